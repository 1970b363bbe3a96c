"""Every setting is a flag (--max-points) and a variable (POLYFITD_MAX_POINTS)."""

import json
import re
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

ENVIRONMENT_PREFIX = "POLYFITD_"
MEBIBYTE = 2**20


class Settings(BaseSettings):
    """Serve polynomial fits over HTTP. Each flag is also a variable: --port is POLYFITD_PORT.

    To fit local files with no server, see `polyfitd fit --help`. `polyfitd --version` prints the version.
    """

    model_config = SettingsConfigDict(
        env_prefix=ENVIRONMENT_PREFIX,
        cli_prog_name="polyfitd",
        cli_kebab_case=True,
        cli_hide_none_type=True,
        hide_input_in_errors=True,
    )

    host: str = Field("127.0.0.1", description="Address to listen on")
    port: int = Field(8000, ge=0, le=65535, description="Port to listen on")
    workers: PositiveInt = Field(1, description="Processes; each uses about one core")
    root_path: str = Field("", description="The prefix under which a proxy serves polyfitd, such as /polyfitd")

    max_body_bytes: PositiveInt = Field(128 * MEBIBYTE, description="Per request, after decompression too")
    max_points: PositiveInt = Field(5_000_000, description="Per request, generated ones too")
    max_samples: PositiveInt = Field(1_000_000, description="Curve samples, evaluations and inversions per request")
    max_series: PositiveInt = Field(10_000, description="Series per batch with JSON in or out")
    max_table_series: PositiveInt = Field(1_000_000, description="Series per batch with a table in and a table out")
    max_reply_values: PositiveInt = Field(30_000_000, description="Numbers per reply")
    max_seconds: PositiveFloat = Field(30, description="Computing and rendering per request")

    max_buffered_bytes: PositiveInt = Field(
        256 * MEBIBYTE, description="Bodies and replies that a worker holds at once; more gets a 503"
    )
    stall_seconds: PositiveFloat = Field(10, description="How long headers may take, and a transfer may stand still")
    drain_seconds: NonNegativeInt = Field(1, description="How long to keep serving after SIGTERM, with /readyz failing")
    shutdown_seconds: PositiveInt = Field(35, description="How long requests in flight then have to finish")

    api_key: SecretStr | None = Field(None, description="When set, /v1 needs it as a bearer token")
    cors_origins: Annotated[list[str], NoDecode] = Field(
        [], description="Origins whose pages may call the service, separated by commas"
    )
    log_format: Literal["text", "json", "off"] = Field("text", description="Of the one line per request")

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, value: object) -> object:
        """The variable may be a JSON list too, which is how the flag arrives."""
        if not isinstance(value, str):
            return value
        return json.loads(value) if value.startswith("[") else value.replace(",", " ").split()

    @field_validator("root_path")
    @classmethod
    def _check_prefix(cls, prefix: str) -> str:
        """It goes into links and pages as it is."""
        prefix = f"/{prefix.strip('/')}".rstrip("/")
        if not re.fullmatch(r"(/[\w.~:@+-]+)*", prefix, re.ASCII):
            raise ValueError("give only a path of letters, digits and _.~:@+-, such as /tools/polyfitd")
        return prefix

    @field_validator("api_key")
    @classmethod
    def _trim_key(cls, key: SecretStr | None) -> SecretStr | None:
        """A key from a file ends in a line end; an empty one must not leave the service open."""
        if key is not None and not key.get_secret_value().strip():
            raise ValueError("the key is empty; give one, or leave the setting out")
        return key and SecretStr(key.get_secret_value().strip())
