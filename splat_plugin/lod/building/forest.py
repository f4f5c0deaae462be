"""Merges splats that are in memory, level by level, and puts the nodes in the order in which they are streamed."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from engine import Array
from splat_plugin.formats.common import as_records
from splat_plugin.lazy import batches
from splat_plugin.lod.branches import runs
from splat_plugin.lod.building.grouping import Method, Nodes, sorting
from splat_plugin.lod.building.moments import COLOR, MEAN, moments_of, splats_of, weights_of
from splat_plugin.lod.building.rows import CENTER, OPACITY, SCALES, SH, links, planes
from splat_plugin.lod.sizes import core_reach

BASE = 1.5
TIER = 8  # each has this many times the rows of the one before


class Forest(NamedTuple):
    rows: Array
    """The roots, and then each tier. A node's children are consecutive, and come after it."""
    ends: list[int]
    """Of the roots and of each tier."""
    sources: Array
    """Each row's place among the leaves, or a higher number if it is merged."""


class Level(NamedTuple):
    parents: slice
    children: Array
    counts: Array


def grow(leaves: Array, method: Method, most_roots: int, tiers: int, is_flat: bool) -> Forest:
    nodes, joining = Nodes(len(leaves), COLOR.start + leaves[:, SH].shape[1]), np.empty(len(leaves), np.int16)
    for some in batches(len(leaves)):
        splats = planes([leaves[some]])
        nodes.moments[some], nodes.weights[some] = moments_of(splats).T, weights_of(splats)
        as_records(nodes.places[some, :3])[:] = as_records(leaves[some, CENTER])
        joining[some] = _first_levels(splats)
    levels, roots = _merge(nodes, joining, method, most_roots)
    if not levels:
        return Forest(leaves, [len(leaves)] * (tiers + 1), np.arange(len(leaves)))

    rows = np.empty((levels[-1].parents.stop, leaves.shape[1]), np.float32)
    rows[: len(leaves)], merged = leaves, slice(len(leaves), len(rows))
    for some in batches(len(rows) - len(leaves)):
        moments = planes([nodes.moments[merged][some]])
        rows[merged][some] = splats_of(moments, nodes.weights[merged][some], is_flat).T

    children, counts = (np.concatenate([getattr(level, name) for level in levels]) for name in ("children", "counts"))
    order, tier_sizes = _opening_order(nodes.places[: len(rows)], levels, counts, tiers)
    ends = np.concatenate([[0], counts.take(order).cumsum()]) + len(roots)
    starts = np.empty(len(order), np.uint32)
    starts[order] = ends[:-1]
    links(rows[merged])[:] = starts, counts
    sources = np.concatenate([roots, children.take(runs((counts.cumsum() - counts).take(order), counts.take(order)))])
    return Forest(rows.take(sources, axis=0), ends[np.cumsum([0, *tier_sizes])].tolist(), sources)


def _first_levels(splats: Array) -> Array:
    """A splat joins at the first level whose edge it fits. No edge is finer than float32 can place it."""
    sizes = splats[SCALES].max(axis=0).clip(1e-7, 1e30) * 2 * core_reach(splats[OPACITY])
    sizes = np.maximum(sizes, np.abs(splats[CENTER]).max(axis=0) * np.float32(1e-6))
    return np.asarray(np.ceil(np.log(sizes) / np.float32(np.log(BASE))))


def _merge(nodes: Nodes, joining: Array, method: Method, most_roots: int) -> tuple[list[Level], Array]:
    waiting, active, levels = joining.argsort(kind="stable"), np.empty(0, np.intp), list[Level]()
    end, level = len(joining), int(joining.min(initial=0))
    arrivals = iter(np.bincount(joining - level))
    while len(active) + len(waiting) > most_roots:
        joined = next(arrivals, 0)
        active, waiting = np.concatenate([active, waiting[:joined]]), waiting[joined:]
        edge, level = BASE**level, level + 1
        if len(active) < 2:
            continue
        active, sizes = method(nodes, active, edge)
        has_siblings = (sizes > 1).repeat(sizes)
        children, counts = active.compress(has_siblings), sizes.compress(sizes > 1)
        if len(counts):
            levels.append(Level(slice(end, end := end + len(counts)), children, counts))
            _average(nodes, levels[-1])
            active = np.concatenate([active.compress(~has_siblings), np.arange(end - len(counts), end)])
    return levels, np.concatenate([active, waiting])


def _average(nodes: Nodes, level: Level) -> None:
    parents, children, counts = level
    ends, weights = np.concatenate([[0], counts.cumsum()]), nodes.weights.take(children)
    nodes.weights[parents] = totals = np.add.reduceat(weights, ends[:-1])
    shares = csr_array((weights / totals.repeat(counts), children, ends), (len(counts), parents.start))
    nodes.moments[parents] = means = shares @ nodes.moments[: parents.start]
    nodes.places[parents, :3] = means[:, MEAN]


def _opening_order(places: Array, levels: list[Level], counts: Array, tiers: int) -> tuple[Array, list[int]]:
    """Of the merged nodes: coarse tiers first, and within a tier whole branches, along a curve through space."""
    first, rows_above = levels[0].parents.start, counts[::-1].cumsum()
    cuts = [0, *rows_above.searchsorted(rows_above[-1] / TIER ** np.arange(tiers)[::-1], "right")]
    sizes = np.diff(cuts).tolist()
    tier_of = np.concatenate([np.full(first, tiers), np.arange(tiers).repeat(sizes)[::-1]]).astype(np.uint8)
    heads = np.arange(len(places))  # each node's highest ancestor within its tier
    for parents, children, level_counts in reversed(levels):
        within = np.flatnonzero(tier_of.take(children) == tier_of[parents].repeat(level_counts))
        heads[children.take(within)] = heads[parents].repeat(level_counts).take(within)
    tops = first + np.flatnonzero(heads[first:] == np.arange(first, len(places)))
    keys = np.empty(len(places), np.uint64)
    keys[tops] = tier_of[tops].astype(np.uint64) << 60 | _curve(places[tops, :3]) << 30
    return len(counts) - 1 - sorting(keys.take(heads[first:][::-1])), sizes


def _curve(points: Array) -> Array:
    """30-bit Morton codes, in a cube that ignores a far-off sky."""
    low, high = np.percentile(points[:: len(points) // 1024 + 1].astype(float), (2, 98), axis=0)
    cells = ((points - low) * (1023 / max((high - low).max(), 1e-9))).clip(0, 1023).astype(np.intp)
    spread = sum((np.arange(1024, dtype=np.uint64) >> bit & 1) << 3 * bit for bit in range(10))
    return np.asarray(np.take(spread, cells) @ np.array([1, 2, 4], np.uint64))
