"""Which kind of table a file holds."""

import re
from pathlib import PurePath

# Each kind: what people call it, its media type, and how its files begin.
CONTAINERS = {
    "workbook": ("a workbook", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", b"PK\x03\x04"),
    "parquet": ("Parquet", "application/vnd.apache.parquet", b"PAR1\x15"),
    "arrow_file": ("an Arrow file", "application/vnd.apache.arrow.file", b"ARROW1\0\0"),
    "arrow": ("an Arrow stream", "application/vnd.apache.arrow.stream", b"\xff\xff\xff\xff"),
}
JSON_LINES = "application/x-ndjson"
KINDS_BY_TYPE = {media_type: kind for kind, (_, media_type, _) in CONTAINERS.items()} | dict.fromkeys(
    (JSON_LINES, "application/jsonl", "application/x-jsonlines"), "records"
)
GZIP, OLD_WORKBOOK = b"\x1f\x8b", b"\xd0\xcf\x11\xe0"

_KINDS_BY_SUFFIX = {
    ".xlsx": "workbook",
    ".parquet": "parquet",
    ".feather": "arrow_file",
    ".arrow": "arrow_file",
    ".arrows": "arrow",
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "records"),
}
# Not `[Header]` or `[1] Time`, with which instruments begin text.
_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*+(?:\{\s*+"|\[\s*+(?:[\[{"]|[-+.\deE]++\s*+,))')


def recognise(content: bytes, name: str = "", media_type: str = "") -> str:
    """A key of CONTAINERS, "records" or "text": by signature, then by type, then by name. Undo any gzip first."""
    for kind, (_, _, signature) in CONTAINERS.items():
        if content.startswith(signature):
            return kind
    if _JSON.match(content):
        return "records"
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    return KINDS_BY_TYPE.get(media_type) or _KINDS_BY_SUFFIX.get(suffix, "text")
