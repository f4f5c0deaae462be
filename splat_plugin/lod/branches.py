"""As much of a tree as has been read, in the form that selection walks.

Splats are kept in chunks. A splat's address is its chunk's number times CHUNK, plus its place there.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from engine import Array
from splat_plugin.formats.trees import Part, SplatTree, Tile, TileTree, Tree
from splat_plugin.lod.eyes import Judge
from splat_plugin.lod.sizes import WORTHS, drawn_sizes, hidden_areas
from splat_plugin.packing import CHUNK, radii_of

BLOCK = 1 << 14  # nodes that are judged together, within the processor's cache
SUBTREE_SIZES = 4  # a node's descendants are taken to lie within this many of its sizes


class Shelf:
    """What the host keeps at each address. Memory is taken only where it is written."""

    def __init__(self, chunks: int) -> None:
        self.spheres = np.empty((chunks * CHUNK, 4), np.float32)
        self.areas = np.empty(chunks * CHUNK, np.float32)
        self.contrasts = np.empty(chunks * CHUNK, np.uint8)
        self.sizes = np.empty(chunks * CHUNK, np.float32)
        self.child_starts, self.child_counts = np.empty(chunks * CHUNK, np.uint32), np.empty(chunks * CHUNK, np.uint16)


def runs(starts: Array, counts: Array) -> Array:
    """All the numbers from each start on, that many of them."""
    ends = np.cumsum(counts, dtype=np.intp)
    return np.asarray(np.arange(ends[-1] if len(ends) else 0) + np.repeat(starts - ends + counts, counts))


def addresses_in(chunks: Array, rows: Array) -> Array:
    return np.asarray(chunks.take(rows >> 8) << 8 | rows & 255)


def _fill(column: Array, chunks: Array, values: Array) -> None:
    padding = [(0, len(chunks) * CHUNK - len(values)), *[(0, 0)] * (values.ndim - 1)]
    column.reshape(-1, CHUNK, *values.shape[1:])[chunks] = np.pad(values, padding).reshape(-1, CHUNK, *values.shape[1:])


class Branches(ABC):
    """Nodes come in arrays. `needs` has, for each part, the priority of the node that needs it most."""

    def __init__(self, tree: Tree, shelf: Shelf) -> None:
        self.tree, self.shelf = tree, shelf
        self.chunks: dict[int, Array] = {}
        """Of each part that is here."""
        self.counts: dict[int, int] = {}

    @staticmethod
    def of(tree: Tree, shelf: Shelf) -> "Branches":
        return TileBranches(tree, shelf) if isinstance(tree, TileTree) else SplatBranches(tree, shelf)

    def put(self, number: int, part: Part, chunks: Array) -> None:
        cloud = part.cloud
        centers = cloud.centers + (cloud.origin - self.tree.origin)
        _fill(self.shelf.spheres, chunks, np.column_stack([centers, radii_of(cloud.scales.T, cloud.opacities)]))
        self.chunks[number], self.counts[number] = chunks, len(cloud)

    def drop(self, number: int) -> None:
        del self.chunks[number], self.counts[number]

    @abstractmethod
    def roots(self, needs: Array) -> Array:
        """Those that are here."""

    @abstractmethod
    def priorities(self, nodes: Array, judge: Judge) -> Array:
        """Zero for a leaf."""

    def worths(self, nodes: Array) -> Array | int:
        """Under a budget, what their priorities are multiplied by."""
        return 1

    @abstractmethod
    def children(self, nodes: Array, priorities: Array, needs: Array) -> tuple[Array, Array]:
        """How many each has, or zero if any is not here yet; and all of them."""

    @abstractmethod
    def costs(self, nodes: Array) -> Array:
        """The splats in each."""

    @abstractmethod
    def addresses(self, nodes: Array) -> Array: ...


class SplatBranches(Branches):
    """A node is an address."""

    def __init__(self, tree: Tree, shelf: Shelf) -> None:
        assert isinstance(tree, SplatTree)
        super().__init__(tree, shelf)
        self._part_rows = tree.part_counts[0]
        self._table = np.full((len(tree.part_counts), -(-self._part_rows // CHUNK)), -1, np.intp)

    def put(self, number: int, part: Part, chunks: Array) -> None:
        assert part.child_starts is not None and part.child_counts is not None
        super().put(number, part, chunks)
        sizes = drawn_sizes(part.cloud.scales, part.cloud.opacities).clip(1e-12) * (part.child_counts > 0)
        _fill(self.shelf.sizes, chunks, sizes)
        _fill(self.shelf.contrasts, chunks, np.zeros(len(sizes), np.uint8) if part.hints is None else part.hints[1])
        _fill(self.shelf.areas, chunks, hidden_areas(part.cloud.scales.T, part.cloud.opacities))
        _fill(self.shelf.child_starts, chunks, part.child_starts)
        _fill(self.shelf.child_counts, chunks, part.child_counts)
        self._table[number, : len(chunks)] = chunks

    def drop(self, number: int) -> None:
        super().drop(number)
        self._table[number] = -1

    def roots(self, needs: Array) -> Array:
        needs[0] = inf
        return self._table[0, : int(0 in self.chunks)] * CHUNK

    def priorities(self, nodes: Array, judge: Judge) -> Array:
        priorities = self.shelf.sizes.take(nodes)
        merged = np.flatnonzero(priorities > 0)
        for start in range(0, len(merged), BLOCK):
            some = merged[start : start + BLOCK]
            centres, sizes = self.shelf.spheres.take(nodes.take(some), axis=0).T[:3], priorities.take(some)
            priorities[some] = judge(centres, sizes, SUBTREE_SIZES * sizes, None)
        return priorities

    def children(self, nodes: Array, priorities: Array, needs: Array) -> tuple[Array, Array]:
        starts, counts = (
            column.take(nodes).astype(np.intp) for column in (self.shelf.child_starts, self.shelf.child_counts)
        )
        parts, lasts = starts // self._part_rows, (starts + counts - 1) // self._part_rows
        is_here, pending = self._table[:, 0] >= 0, np.arange(len(nodes))
        while len(pending):  # siblings may run on into further parts
            np.maximum.at(needs, parts, priorities)
            counts[pending[~is_here.take(parts)]] = 0
            further = np.flatnonzero(parts < lasts)
            pending, parts, lasts, priorities = (
                pending[further],
                parts[further] + 1,
                lasts[further],
                priorities[further],
            )
        rows = runs(starts, counts)
        if self._part_rows % CHUNK:
            rows += rows // self._part_rows * (-self._part_rows % CHUNK)
        return counts, addresses_in(self._table.ravel(), rows)

    def worths(self, nodes: Array) -> Array:
        return np.asarray(WORTHS.take(self.shelf.contrasts.take(nodes)))

    def costs(self, nodes: Array) -> Array:
        return np.broadcast_to(1, nodes.shape)

    def addresses(self, nodes: Array) -> Array:
        return nodes


class TileBranches(Branches):
    """A node is a `Tile`."""

    def __init__(self, tree: TileTree, shelf: Shelf) -> None:
        super().__init__(tree, shelf)
        self._roots = tree.roots
        self._linked: dict[int | None, Sequence[Tile]] = {}

    def put(self, number: int, part: Part, chunks: Array) -> None:
        super().put(number, part, chunks)
        self._linked.setdefault(number, part.tiles)

    def roots(self, needs: Array) -> Array:
        return np.array([tile for tile in self._drawable(self._roots, inf, needs) if tile], object)

    def priorities(self, nodes: Array, judge: Judge) -> Array:
        low, high = (np.reshape([tile.bounds for tile in nodes], (-1, 2, 3)) - self.tree.origin).transpose(1, 2, 0)
        sizes = np.array([max(tile.size, 1e-12) * bool(tile.children) for tile in nodes])
        halves = (high - low) / 2
        return judge(low + halves, sizes, np.linalg.norm(halves, axis=0) + SUBTREE_SIZES * sizes, halves).astype(
            np.float32
        )

    def children(self, nodes: Array, priorities: Array, needs: Array) -> tuple[Array, Array]:
        found = [list(self._drawable(tile.children, one, needs)) for tile, one in zip(nodes, priorities, strict=True)]
        found = [tiles if all(tiles) else [] for tiles in found]
        return np.array(list(map(len, found)), np.intp), np.array([tile for tiles in found for tile in tiles], object)

    def costs(self, nodes: Array) -> Array:
        return np.array([len(self._rows(tile)) for tile in nodes], np.intp)

    def addresses(self, nodes: Array) -> Array:
        spans = [(self.chunks[tile.part], rows) for tile in nodes if (rows := self._rows(tile))]
        return np.concatenate([np.empty(0, np.intp), *(addresses_in(c, np.arange(r.start, r.stop)) for c, r in spans)])

    def _rows(self, tile: Tile) -> range:
        whole = range(0 if tile.part is None else self.counts[tile.part])
        return whole if tile.rows is None else whole[tile.rows.start : tile.rows.stop]

    def _drawable(self, tiles: Sequence[Tile], priority: float, needs: Array) -> Iterator[Tile | None]:
        """The tiles, or those that they lead to. None stands for any that is not here."""
        waiting = list(reversed(tiles))
        while waiting:
            tile = waiting.pop()
            if tile.part is not None:
                needs[tile.part] = max(needs[tile.part], priority)
            if tile.part is not None and tile.part not in self.chunks:
                yield None
            elif tile.size == inf:
                waiting += reversed([*tile.children, *self._linked.get(tile.part, ())])
            else:
                yield tile
