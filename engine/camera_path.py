"""A smooth way for a camera, through keyframes."""

from collections.abc import Callable, Iterable
from functools import cached_property
from math import pi, sin
from typing import Self

import numpy as np

from engine import turns
from engine.entity import Entity
from engine.maths import Array, Numbers, Triple, pose_matrix, share, triple
from engine.render.poses import to_opencv

METRES_A_RADIAN = 1  # a turn takes as long as a move of this much, so it slows down for a sharp one
SLOWEST = 0.5  # of the spline's mean speed: where it is slower, as at a reversal, the camera slows down with it
EASED_SHARE = 0.2  # of the time, at each end
SAMPLES = 256  # between two keyframes, for measuring
AIMS = 16  # between two keyframes that watch one target
STEEPEST_AIM = np.radians(75)  # nearer to overhead, following a target would spin the picture


class CameraPath:
    """Goes through keyframes, each an eye and a target, at an even speed and with a level horizon."""

    def __init__(self, keyframes: Iterable[Entity | tuple[Numbers, Numbers]] = ()) -> None:
        self._keyframes: list[tuple[Triple, Triple]] = []
        for keyframe in keyframes:
            if not isinstance(keyframe, Entity) and len(keyframe) != 2:
                raise ValueError(f"a keyframe is an entity, or an eye and a target, not {keyframe!r}")
            self.add(keyframe) if isinstance(keyframe, Entity) else self.add(*keyframe)

    @property
    def keyframes(self) -> tuple[tuple[Triple, Triple], ...]:
        """Each eye, with its target."""
        return tuple(self._keyframes)

    def add(self, eye: Entity | Numbers, target: Numbers | None = None) -> Self:
        """Add a keyframe. An entity, such as `app.camera`, gives its place now, and needs no target."""
        if isinstance(eye, Entity):
            ahead = eye.forward - 1e-6 * eye.forward.y * eye.up  # straight down, its top still gives a heading
            return self.add(eye.world_position, eye.world_position + ahead if target is None else target)
        if target is None or triple(eye, "eye") == triple(target, "target"):
            raise ValueError(f"a keyframe needs a target to look at, away from its eye, not {target!r}")
        self._keyframes.append((triple(eye, "eye"), triple(target, "target")))
        vars(self).pop("_course", None)
        return self

    @property
    def length(self) -> float:
        """In metres, where a radian of turning on the spot counts as one."""
        return self._course[0]

    def pose(self, time: float) -> Array:
        """At that share of the time, from 0 to 1: a matrix for `capture` or `stream`. The ends are eased."""
        x, y, z, yaw, pitch = self._course[1](_eased(share(time, "time")))
        return to_opencv(pose_matrix((x, y, z), turns.xyzw(turns.from_angles(*np.degrees([yaw, pitch, 0]))), 1))

    @cached_property
    def _course(self) -> tuple[float, Callable[[float], Array]]:
        """The length, and a function from a share of it to x, y, z, yaw and pitch."""
        from scipy.interpolate import CubicHermiteSpline, PchipInterpolator

        if not self._keyframes:
            raise ValueError("this CameraPath has no keyframes: add some")
        eyes, targets = np.array(self._keyframes, float).transpose(1, 0, 2)
        angles = _angles(targets - eyes)
        efforts = _efforts(eyes, angles)
        kept = np.append(True, efforts > 1e-9)
        if kept.sum() == 1:
            return 0, lambda _: np.append(eyes[0], angles[0])
        eyes, targets, angles, knots = eyes[kept], targets[kept], angles[kept], np.append(0, efforts).cumsum()[kept]
        eye_at = CubicHermiteSpline(knots, eyes, _tangents(knots, eyes))
        angles_at = PchipInterpolator(*_aims(knots, angles, targets, eye_at))
        dense = np.append(np.linspace(knots[:-1], knots[1:], SAMPLES, endpoint=False).T, knots[-1])
        strides = np.maximum(_efforts(eye_at(dense), angles_at(dense)), SLOWEST * np.diff(dense))
        travelled = np.append(0, strides).cumsum()
        knot_at = PchipInterpolator(travelled / travelled[-1], dense)
        return float(travelled[-1]), lambda part: np.append(eye_at(knot_at(part)), angles_at(knot_at(part)))


def _angles(sights: Array) -> Array:
    """Yaw and pitch. Each yaw is the short way round from the last, which a sight straight up or down keeps."""
    x, y, z = sights.T
    level = np.hypot(x, z)
    with_heading = np.maximum.accumulate(np.where(level > 0, np.arange(len(x)), np.argmax(level > 0)))
    yaws = np.where(level > 0, np.arctan2(-x, -z), 0)[with_heading]
    return np.column_stack([np.unwrap(yaws), np.arctan2(y, level)])


def _efforts(eyes: Array, angles: Array) -> Array:
    moves, turned = (np.linalg.norm(np.diff(values, axis=0), axis=1) for values in (eyes, angles))
    return np.asarray(np.maximum(moves, METRES_A_RADIAN * turned))


def _tangents(knots: Array, eyes: Array) -> Array:
    """Halfway between the two legs, and no faster than the slower, so a turn on the spot stays on it."""
    legs = np.diff(eyes, axis=0) / np.diff(knots)[:, None]
    legs = np.vstack([legs[:1], legs, legs[-1:]])
    speeds = np.linalg.norm(legs, axis=1, keepdims=True)
    headings = legs / np.maximum(speeds, 1e-12)
    return np.asarray((headings[:-1] + headings[1:]) / 2 * np.minimum(speeds[:-1], speeds[1:]))


def _aims(knots: Array, angles: Array, targets: Array, eye_at: Callable[[Array], Array]) -> tuple[Array, Array]:
    """More knots and angles, which keep a target in the middle between two keyframes that share it."""
    times, aims = [knots[:1]], [angles[:1]]
    for leg in range(len(knots) - 1):
        between = np.linspace(knots[leg], knots[leg + 1], AIMS + 1)
        aimed = _angles(targets[leg] - eye_at(between))
        is_gentle = np.abs(aimed[:, 1]).max() < STEEPEST_AIM and np.abs(np.diff(aimed, axis=0)).max() < pi / 4
        follows = is_gentle and np.array_equal(targets[leg], targets[leg + 1])
        times.append(between[1:] if follows else between[-1:])
        aims.append(aimed[1:] if follows else angles[leg + 1 : leg + 2])
    yaws, pitches = np.vstack(aims).T
    return np.concatenate(times), np.column_stack([np.unwrap(yaws), pitches])


def _eased(time: float) -> float:
    """The share of the way. The speed rises as half a cosine, holds, and falls again."""
    if time > 0.5:
        return 1 - _eased(1 - time)
    rising = min(time, EASED_SHARE)
    return (time - rising / 2 - EASED_SHARE / (2 * pi) * sin(pi * rising / EASED_SHARE)) / (1 - EASED_SHARE)
