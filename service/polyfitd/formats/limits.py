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

    def check_points(self, count: int) -> None:
        check_size(count, "points", self.max_points, "max_points", "Send fewer in each request.")

    def check_decoded(self, what: str, size: int) -> None:
        if size > self.max_body_bytes:
            raise body_too_large(what, self.max_body_bytes)

    def check_series(self, count: int) -> None:
        check_size(count, "series", self.max_series, "max_series", "Split the batch.")


def body_too_large(what: str, limit: int) -> Refusal:
    return Refusal(
        "too_large", f"{what} is past the limit of {limit:,} bytes (max_body_bytes). Send fewer points or columns."
    )
