"""What one request may still use of the limits. Sizes are reserved before the work is done."""

import math

from polyfitd.deadline import Deadline, Heavier
from polyfitd.refusal import Refusal, check_size
from polyfitd.settings import Settings

SECONDS_PER_BYTE = 1e-8  # to read a body and fit it, roughly
_OVERRUN = 20  # how far work may pass its estimate before it is moved


def body_too_large(what: str, limit: int) -> Refusal:
    return Refusal(
        "too_large", f"{what} is past the limit of {limit:,} bytes (max_body_bytes). Send fewer points or columns."
    )


class Budget:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.deadline = settings, Deadline(settings.max_seconds)
        self.begin(math.inf)

    def begin(self, most_work: float) -> None:
        """Start, or start again, on a thread that takes work of up to this many seconds."""
        self.points = self.samples = self.reply_values = 0
        self._most_work = most_work
        self.deadline.resume(_OVERRUN * most_work)

    def expect_work(self, seconds: float) -> None:
        if seconds > self._most_work:
            raise Heavier(seconds)

    def reserve(self, points: int = 0, samples: int = 0, reply_values: int = 0) -> None:
        self.check_points(self.points + points)
        check_size(
            self.samples + samples,
            "curve samples, evaluations and inversions",
            self.settings.max_samples,
            "max_samples",
            "Ask for fewer in each request.",
        )
        self.check_reply(reply_values)
        self.points += points
        self.samples += samples
        self.reply_values += reply_values

    def check_points(self, count: int) -> None:
        check_size(count, "points", self.settings.max_points, "max_points", "Send fewer in each request.")

    def check_series(self, count: int) -> None:
        check_size(count, "series", self.settings.max_series, "max_series", "Split the batch.")

    def check_reply(self, more_values: int) -> None:
        check_size(
            self.reply_values + more_values,
            "numbers in the reply",
            self.settings.max_reply_values,
            "max_reply_values",
            "Set `residuals: false`, leave out `diagnostics`, or ask for less in each request.",
        )
