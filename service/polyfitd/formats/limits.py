"""The limits that a reader must enforce as it goes, because passing them would take the time or memory first."""

from dataclasses import dataclass

from polyfitd.deadline import Deadline
from polyfitd.refusal import Refusal, check_size


@dataclass(slots=True)
class ReadLimits:
    deadline: Deadline
    max_body_bytes: int
    max_points: int
    max_samples: int
    max_series: int
    series_setting: str = "max_series"  # the one that `max_series` came from

    def check_points(self, count: int) -> None:
        check_size(count, "points", self.max_points, "max_points", "Send fewer in each request.")

    def check_decoded(self, what: str, size: int) -> None:
        if size > self.max_body_bytes:
            raise body_too_large(what, self.max_body_bytes)

    def check_series(self, count: int) -> None:
        other = ", or send a table and ask for format=csv, arrow or parquet" * (self.series_setting == "max_series")
        check_size(count, "series", self.max_series, self.series_setting, f"Split the batch{other}.")


def body_too_large(what: str, limit: int) -> Refusal:
    return Refusal(
        "too_large", f"{what} is past the limit of {limit:,} bytes (max_body_bytes). Send fewer points or columns."
    )
