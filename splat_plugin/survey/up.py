"""Finds which way is up.

The axis is the one across which the most ground is floored. Walls, trunks and posts then say whether that
floor is level or a hillside. The sign is the side on which things stand.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from engine import Array
from splat_plugin.axes import AXES, righting_matrix, up_vector
from splat_plugin.cloud import SplatCloud, sample
from splat_plugin.survey.patches import Patches, gather
from splat_plugin.survey.storey import Storey

STEEPEST_HILL = 30  # degrees
HABIT_BONUS = 1.4  # a narrow room has as much wall as floor, and most files do keep their format's habit
CLEAR_LEAD = 1.15
LEAST_FLOORED = 0.25  # of the ground that the scan covers
LEAST_SIDE = 0.25
SNAP = 0.25  # degrees from a named axis, within which the estimate is no better than the axis


class Estimate(NamedTuple):
    up: Array
    sure: bool
    """If not, `up` is the cloud's own."""


_estimates: WeakKeyDictionary[SplatCloud, Estimate] = WeakKeyDictionary()


def find_up(cloud: SplatCloud) -> Array:
    """A unit vector, in the cloud's coordinates. When the splats do not say, it is that of `cloud.up`."""
    return estimate_up(cloud).up.copy()


def estimate_up(cloud: SplatCloud) -> Estimate:
    if cloud not in _estimates:
        habit, patches = up_vector(cloud.up), gather(cloud)
        up = _estimate(patches, habit) if patches else None
        _estimates[cloud] = Estimate(habit, sure=False) if up is None else Estimate(_snapped(up), sure=True)
    return _estimates[cloud]


class Candidate(NamedTuple):
    score: float
    floored: float
    """The share of the ground covered by the scan that has a surface across this axis."""
    axis: Array
    side: float


def _estimate(patches: Patches, habit: Array) -> Array | None:
    candidates = sorted((_judge(patches, axis, habit) for axis in _common_normals(patches)), key=lambda one: -one.score)
    if not candidates or candidates[0].floored < LEAST_FLOORED:
        return None
    best = candidates[0]
    is_clear = all(best.score > CLEAR_LEAD * other.score for other in candidates[1:])
    if is_clear and abs(best.side) >= LEAST_SIDE:
        ground = best.axis * np.sign(best.side)
    elif _is_near(best.axis, habit):
        ground = best.axis * np.sign(best.axis @ habit)
    else:
        return None
    plumb = _plumb_line(patches, ground)
    if plumb is None and _is_near(ground, habit) and _is_bare(patches, ground):
        return None  # nothing tells a tilted floor from a slope
    return ground if plumb is None else plumb


def _is_near(axis: Array, habit: Array) -> bool:
    return bool(abs(axis @ habit) > np.cos(np.radians(STEEPEST_HILL)))


def _near(sines: Array, degrees: float) -> Array:
    """From 1 at an angle of nothing, to 0 well past `degrees`."""
    return np.asarray(np.exp(-0.5 * (sines / np.sin(np.radians(degrees))) ** 2))


def _sines(cosines: Array) -> Array:
    return np.asarray(np.sqrt((1 - cosines**2).clip(0)))


def _mean_axis(directions: Array, weights: Array, start: Array, windows: tuple[float, ...]) -> Array:
    axis = start
    for degrees in windows:
        near = weights * _near(_sines(directions @ axis), degrees)
        axis = np.linalg.eigh((directions * near[:, None]).T @ directions + 1e-9 * np.outer(axis, axis))[1][:, 2]
    return np.asarray(axis * np.sign(axis @ start))


def _common_normals(patches: Patches) -> list[Array]:
    weights = patches.weights * patches.flatness
    tried = sample(patches.normals[np.argsort(-weights)[: len(weights) // 2 + 1]], 600)
    votes = _near(_sines(tried @ patches.normals.T), 8) @ weights
    axes: list[Array] = []
    while len(axes) < 4 and votes.max() > 0:
        axes.append(_mean_axis(patches.normals, weights, tried[votes.argmax()], (10, 10, 6, 6)))
        votes[np.abs(tried @ tried[votes.argmax()]) > np.cos(np.radians(50))] = 0
    return axes


def _judge(patches: Patches, axis: Array, habit: Array) -> Candidate:
    columns, level = patches.columns(axis, 1.5), patches.level_with(axis)
    covered, floored = np.zeros((2, columns.max() + 1))
    np.maximum.at(covered, columns, patches.weights)
    np.maximum.at(floored, columns[level], patches.weights[level])
    # What is neither level nor upright speaks against an axis.
    flat = patches.weights * patches.flatness
    square = flat @ np.maximum(level, _near(patches.normals @ axis, 12)) / flat.sum()
    side = Storey(patches, axis).standing_side()
    score = floored.sum() * square**2 * (1 + min(abs(side), 1)) * (HABIT_BONUS if _is_near(axis, habit) else 1)
    return Candidate(score, floored.sum() / covered.sum() * square, axis, side)


def _is_bare(patches: Patches, ground: Array) -> bool:
    return bool(patches.weights @ patches.level_with(ground) > 0.9 * patches.weights.sum())


def _plumb_line(patches: Patches, ground: Array) -> Array | None:
    """The direction that walls and poles stand along, if it is plainly not the ground's normal."""
    reach = np.tan(np.radians(STEEPEST_HILL))
    x, z = np.mgrid[-reach:reach:61j, -reach:reach:61j].reshape(2, -1)
    tried = np.column_stack([x, np.ones_like(x), z]) @ righting_matrix(ground)[:3, :3]
    tried /= np.linalg.norm(tried, axis=1, keepdims=True)
    walls = sample(np.flatnonzero((np.abs(patches.normals @ ground) < 0.6) & (patches.flatness > 0.2)), 1500)
    poles = sample(np.flatnonzero((np.abs(patches.lengthwise @ ground) > 0.8) & (patches.slimness > 0.2)), 1500)
    weights = np.append((patches.weights * patches.flatness)[walls], (patches.weights * patches.slimness)[poles])
    leaning = np.hstack([tried @ patches.normals[walls].T, _sines(tried @ patches.lengthwise[poles].T)])
    support = _near(leaning, 3.5) @ weights
    # One wall leaves a line of equally good answers. Of those, the nearest to the ground's wins.
    best = np.argmax(support * (tried @ ground) ** 4)
    rival = max(1.5 * support[len(tried) // 2], 2.5 * np.median(support), 0.4 * weights.sum(), 3)
    return tried[best] if support[best] > rival else None


def _snapped(up: Array) -> Array:
    nearest = max(AXES.values(), key=lambda axis: axis @ up)
    return nearest if nearest @ up > np.cos(np.radians(SNAP)) else up
