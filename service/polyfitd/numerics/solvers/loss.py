"""What to minimise, and how."""

from typing import Protocol

from polyfitd.numerics.linear.solution import Solution


class Loss(Protocol):
    """An objective with its settings. Every one starts from the least-squares fit."""

    def minimise(self, solution: Solution) -> None:
        """Move each series that has not failed to its optimum, or give it a status."""
