"""Telling the user how far long work has come."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[float], None]
"""Is told the share of the work that is done, from 0 to 1. If it raises, the work ends."""


def silent(done: float) -> None:
    pass


class Stages:
    """One progress, for steps of which some may turn out not to be needed."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._done = progress, 0.0

    def next(self, share: float) -> Progress:
        """For a step that takes this share of what is left."""
        start = self._done

        def report(done: float) -> None:
            self._done = max(self._done, start + (1 - start) * share * done)
            self._progress(self._done)

        return report
