"""What one request may still use of the limits. Sizes are reserved before the work is done."""

from collections.abc import Callable

from polyfitd.deadline import Deadline
from polyfitd.refusal import check_size
from polyfitd.settings import Settings


class Budget:
    def __init__(
        self, settings: Settings, on_work: Callable[[float], None] = lambda work: None, spent: float = 0.0
    ) -> None:
        """`on_work` learns the rough seconds of work ahead, and may raise to have it done elsewhere."""
        self.settings, self.deadline = settings, Deadline(settings.max_seconds, spent)
        self.points = self.samples = self.reply_values = 0
        self.expect_work = on_work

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
