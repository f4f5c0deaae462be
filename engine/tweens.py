"""Values that change smoothly over game time."""

from __future__ import annotations

from collections.abc import Callable
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from pyglm import glm

from engine import turns
from engine.blame import ScriptError
from engine.clock import Clock
from engine.maths import not_negative, per_axis, triple
from engine.waits import Scope, Wait

Ease: TypeAlias = str | Callable[[float], float]
"""A name, or a function from the share of the time to the share of the way."""

EASES: dict[str, Callable[[float], float]] = {
    "linear": lambda t: t,
    "smooth": lambda t: t * t * (3 - 2 * t),
    "in": lambda t: t * t,
    "out": lambda t: t * (2 - t),
    "overshoot": lambda t: 1 + (t - 1) ** 2 * (2.7 * t - 1),  # by a tenth
}
ANGLES = ("yaw", "pitch", "roll")
RIVALS = {"rotation": ANGLES} | dict.fromkeys(ANGLES, ("rotation",))


class Track(NamedTuple):
    at: Callable[[float], Any]
    """The value at a share of the way."""
    end: Any


class Tween(Wait[None]):
    """From `animate`. It runs whether or not it is awaited."""

    def __init__(
        self, target: object, tracks: dict[str, Track], seconds: float, ease: Ease, clock: Clock, scope: Scope
    ) -> None:
        super().__init__()
        if not tracks:
            raise TypeError("animate needs a value to go to, as a keyword")
        if not (callable(ease) or ease in EASES):
            raise ValueError(f"ease must be a function or one of {', '.join(EASES)}, not {ease!r}")
        self._target, self._tracks, self._clock = target, tracks, clock
        self._ease = ease if callable(ease) else EASES[ease]
        self._began, self._seconds = clock.now, not_negative(seconds, "seconds")
        earlier = [wait for wait in scope.waits if isinstance(wait, Tween) and wait._target is target]
        outdone = [tween for tween in earlier if tween._give_up(tracks)]
        self._alarm = clock.alarm(seconds)
        self._alarm.when_done(self._land)
        clock.moving[self] = self._move
        self.when_done(self._stop)
        scope.adopt(self)
        if not seconds:
            self._alarm.finish(None)
        for tween in outdone:
            tween.cancel()

    def _give_up(self, taken: dict[str, Track]) -> bool:
        """Leave some values to a later tween, and say whether that was all of them."""
        lost = set(taken).union(*(RIVALS.get(name, ()) for name in taken))
        self._tracks = {name: track for name, track in self._tracks.items() if name not in lost}
        return not self._tracks

    def _move(self) -> None:
        try:
            share = self._ease(min(max((self._clock.now - self._began) / self._seconds, 0), 1))
            for name, track in self._tracks.items():
                setattr(self._target, name, track.at(share))
        except Exception as error:
            self.cancel()
            raise ScriptError.blame(f"animating {self._target!r}", error)  # noqa: B904

    def _land(self) -> None:
        if self._alarm.cancelled:
            return self.cancel()
        for name, track in self._tracks.items():
            setattr(self._target, name, track.end)
        return self.finish(None)

    def _stop(self) -> None:
        del self._clock.moving[self]
        self._alarm.cancel()


def pose_tracks(pose: object, ends: dict[str, Any]) -> dict[str, Track]:
    if "rotation" in ends and ends.keys() & ANGLES:
        raise ValueError("animate takes a rotation, or yaw, pitch and roll, but not both")
    return {name: _pose_track(name, getattr(pose, name), end) for name, end in ends.items()}


def _pose_track(name: str, start: Any, end: Any) -> Track:
    if name == "rotation":
        first, last = turns.quaternion(start), turns.quaternion(end)
        return Track(lambda share: turns.xyzw(glm.slerp(first, last, share)), tuple(end))
    if name in ANGLES:
        if not (isinstance(end, Real) and isfinite(end)):
            raise ValueError(f"{name} must be a finite number of degrees, not {end!r}")
        return Track(lambda share: start + (end - start) * share, end)
    end = triple(end, name) if name == "position" else per_axis(end, name)
    here, there = glm.dvec3(start), glm.dvec3(end)
    return Track(lambda share: tuple(glm.mix(here, there, share)), end)


def setting_track(name: str, start: Any, end: Any) -> Track:
    """It never passes its ends, whatever the ease, as a setting has limits."""
    first, last = np.asarray(start), np.asarray(end)
    if first.shape != last.shape or not {first.dtype.kind, last.dtype.kind} <= set("iuf"):
        raise TypeError(f"{name} cannot go smoothly from {start!r} to {end!r}: only numbers and colours can")
    low, high = np.minimum(first, last), np.maximum(first, last)
    is_whole = first.dtype.kind == last.dtype.kind == "i"

    def at(share: float) -> Any:
        value = np.clip(first + (last - first) * share, low, high)
        return (value.round().astype(int) if is_whole else value).tolist()

    return Track(at, end)
