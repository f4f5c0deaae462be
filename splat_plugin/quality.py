"""What each quality may leave out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Quality:
    may_lag: bool
    """Whether a window may draw with an order made for a slightly earlier view."""
    faint: float
    """A splat's fringe is cut where it would add less than this to a pixel."""
    faint_speck: float
    """Added to `faint`, divided by the splat's area in pixels: a speck has no edge to be seen."""
    least_mass: float
    """A splat is dropped if its opacity times its area times the light that gets through to it is less."""


EXACT = Quality(may_lag=False, faint=0, faint_speck=0, least_mass=0)
FAST = Quality(may_lag=True, faint=3 / 255, faint_speck=6 / 255, least_mass=0.06)
QUALITIES = {"exact": EXACT, "fast": FAST}
