"""What each quality may leave out."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Quality:
    may_lag: bool
    """Whether a window may draw with an order made for a slightly earlier view."""
    faint: float
    """A splat is cut off where its alpha, times the light that still gets through to it, is less than this."""
    saturated: float
    """The tiles route leaves a pixel once less light than this gets through."""
    saturated_with_depth: float
    """Something far behind moves a pixel's depth by more than its colour."""


EXACT = Quality(may_lag=False, faint=0, saturated=1 / 256, saturated_with_depth=1 / 1024)
FAST = Quality(may_lag=True, faint=4 / 255, saturated=1 / 32, saturated_with_depth=1 / 256)
ROUGH = replace(FAST, may_lag=False)
QUALITIES = {"exact": EXACT, "fast": FAST}
