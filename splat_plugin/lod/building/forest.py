"""Merges splats that are in memory, level by level, and puts the nodes in the order in which they are streamed."""

from typing import NamedTuple

import numpy as np

from engine import Array
from splat_plugin.lod.branches import runs
from splat_plugin.lod.building.methods import Method
from splat_plugin.lod.building.nodes import Level, Nodes
from splat_plugin.lod.building.rows import links
from splat_plugin.lod.building.sorting import morton_codes, sorting

BASE = 1.5  # each level's edge over the last one's
MOST_CHILDREN = 64
TIER = 8  # each has this many times the rows of the one before


class Forest(NamedTuple):
    rows: Array
    """The roots, and then each tier. A node's children are consecutive, and come after it."""
    ends: list[int]
    """Of the roots and of each tier."""
    sources: Array
    """Each row's place among the leaves, or a higher number if it is merged."""


def grow(leaves: Array, method: Method, training: str, most_roots: int, tiers: int) -> Forest:
    nodes = Nodes(leaves, training)
    levels, roots = _merge(nodes, method, most_roots)
    if not levels:
        return Forest(leaves, [len(leaves)] * (tiers + 1), np.arange(len(leaves)))
    rows = nodes.rows()
    children, counts = (np.concatenate([getattr(level, name) for level in levels]) for name in ("children", "counts"))
    order, tier_sizes = _opening_order(nodes.places[: len(rows)], levels, counts, tiers)
    ends = np.concatenate([[0], counts.take(order).cumsum()]) + len(roots)
    starts = np.empty(len(order), np.uint32)
    starts[order] = ends[:-1]
    links(rows[len(leaves) :])[:] = starts, counts
    sources = np.concatenate([roots, children.take(runs((counts.cumsum() - counts).take(order), counts.take(order)))])
    return Forest(rows.take(sources, axis=0), ends[np.cumsum([0, *tier_sizes])].tolist(), sources)


def _merge(nodes: Nodes, method: Method, most_roots: int) -> tuple[list[Level], Array]:
    """A leaf joins in at the first level whose edge it fits."""
    joining = np.ceil(np.log(nodes.leaf_sizes) / np.float32(np.log(BASE))).astype(np.int16)
    waiting, active, levels = joining.argsort(kind="stable"), np.empty(0, np.intp), list[Level]()
    level = int(joining.min()) if len(joining) else 0
    arrivals = iter(np.bincount(joining - level))
    while len(active) + len(waiting) > most_roots:
        joined, edge, level = next(arrivals, 0), BASE**level, level + 1
        active, waiting = np.concatenate([active, waiting[:joined]]), waiting[joined:]
        if len(active) < 2:
            continue
        order, sizes = _groups(method(nodes, active, edge))
        if len(sizes) < len(active):
            active, has_siblings = active.take(order), (sizes > 1).repeat(sizes)
            levels.append(nodes.merge(active.compress(has_siblings), sizes.compress(sizes > 1), edge))
            active = np.concatenate([active.compress(~has_siblings), np.arange(levels[-1].parents.start, nodes.count)])
    return levels, np.concatenate([active, waiting])


def _groups(keys: Array) -> tuple[Array, Array]:
    """An order that has equal keys together, and the length of each run. Runs that are too long are broken up."""
    order = sorting(keys)
    keys = keys.take(order)
    is_first, most = np.concatenate([[True], keys[1:] != keys[:-1], [True]]), MOST_CHILDREN // 2
    is_first[most:-1:most] |= keys[most::most] == keys[:-most:most]
    return order, np.diff(np.flatnonzero(is_first))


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
    keys[tops] = tier_of[tops].astype(np.uint64) << 60 | _curve(places[tops, :3]) >> 4
    return len(counts) - 1 - sorting(keys.take(heads[first:][::-1])), sizes


def _curve(points: Array) -> Array:
    """Through a cube that ignores a far-off sky."""
    low, high = np.percentile(points[:: len(points) // 1024 + 1].astype(float), (2, 98), axis=0)
    cells = ((points - low) * (1023 / max((high - low).max(), 1e-9))).clip(0, 1023)
    return morton_codes(8 * cells.T.astype(np.intp))
