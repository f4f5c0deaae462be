"""The best method: pair off the neighbours that are most alike, for as long as what they make fits the level."""

import numpy as np

from engine import Array
from splat_plugin.lod.building.moments import COLOR, MEAN, PAIRS, covariances
from splat_plugin.lod.building.nodes import Nodes
from splat_plugin.lod.building.rows import planes
from splat_plugin.lod.building.sorting import morton_codes, sorting

# These were chosen by the PSNR of two real scans at a budget.
ROUNDS, WINDOW = 3, 6
LIMIT = 0.3
COLOR_COST, SHAPE_COST, DISTANCE_COST = 0.3, 1.5, 2.5
LEAST_DISTANCE_COST = 0.01  # or a faint splat could join any other
WEIGHT, CENTER, COVARIANCE, RGB = 0, slice(1, 4), slice(4, 10), slice(10, 13)
"""The rows of an array of groups, whose lengths are in edges."""


def by_likeness(nodes: Nodes, active: Array, edge: float) -> Array:
    """Neighbours are looked for along a curve through space, where they are slices of one array."""
    moments, influences = planes([nodes.moments.take(active, axis=0)]), nodes.influences(active, edge)
    weights, colors = (influences / edge**2).clip(1e-9, 1e9), moments[COLOR][:3].clip(-9, 9)
    groups = np.vstack([weights, moments[MEAN] / edge, covariances(moments) / edge**2, colors], dtype=np.float32)
    labels, random = np.arange(len(active)), np.random.default_rng(len(active))
    for _ in range(ROUNDS):
        # Each round has its own curve, so that neighbours which one parts meet on another.
        cells = (groups[CENTER] * 2 + 64 * random.random((3, 1), np.float32)).astype(np.int32)
        order = sorting(morton_codes(cells[random.permutation(3)]))
        groups = groups.take(order, axis=1)
        firsts, seconds = _mutual_choices(groups, random)
        groups[:, firsts] = _joined(groups.take(firsts, axis=1), groups.take(seconds, axis=1))
        is_kept = np.ones(len(order), bool)
        is_kept[seconds] = False
        numbers, renumbered = is_kept.cumsum() - 1, np.empty_like(order)
        numbers[seconds] = numbers[firsts]
        renumbered[order] = numbers
        groups, labels = groups.compress(is_kept, axis=1), renumbered.take(labels)
    return labels.astype(np.uint64) << 32


def _mutual_choices(groups: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """The pairs, close on the curve, of which each is the other's cheapest partner."""
    count = groups.shape[1]
    # The last five bits of a cost are 16 plus the step to that partner, so that one minimum finds both.
    best = np.full(count, np.float32(LIMIT).view(np.int32) & ~31 | 16, np.int32)
    ties = random.random(count + WINDOW**2, np.float32) * np.float32(1e-5)  # or equals would never agree
    for step in range(1, min(WINDOW + 1, count)):
        costs = _costs(groups[:, :-step], groups[:, step:]) + ties[step**2 :][: count - step]
        costs = np.abs(costs).view(np.int32) & ~31
        np.minimum(best[:-step], costs | 16 + step, out=best[:-step])
        np.minimum(best[step:], costs | 16 - step, out=best[step:])
    steps = (best & 31) - 16
    firsts = np.flatnonzero(steps > 0)
    seconds = firsts + steps.take(firsts)
    is_mutual = steps.take(seconds) == firsts - seconds
    return firsts[is_mutual], seconds[is_mutual]


def _costs(a: Array, b: Array) -> Array:
    """The variance of what each pair would make, in square edges, with more for all in which the two differ."""
    share, apart = a[WEIGHT] / (a[WEIGHT] + b[WEIGHT]), np.square(a - b)
    mixing, distance = share * (1 - share), apart[CENTER].sum(axis=0)
    shape = np.sqrt(apart[COVARIANCE].sum(axis=0) + apart[COVARIANCE][3:].sum(axis=0))
    own = share * a[COVARIANCE][:3].sum(axis=0) + (1 - share) * b[COVARIANCE][:3].sum(axis=0)
    size = own + (mixing * DISTANCE_COST + LEAST_DISTANCE_COST) * distance + mixing * SHAPE_COST * shape
    return np.asarray(size * (1 + COLOR_COST * mixing * apart[RGB].sum(axis=0)))


def _joined(a: Array, b: Array) -> Array:
    share, apart = a[WEIGHT] / (a[WEIGHT] + b[WEIGHT]), a - b
    both = b + share * apart
    both[WEIGHT] = a[WEIGHT] + b[WEIGHT]
    both[COVARIANCE] += share * (1 - share) * np.array([apart[CENTER][i] * apart[CENTER][j] for i, j in PAIRS])
    return np.asarray(both)
