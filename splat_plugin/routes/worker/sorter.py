"""The worker process: it culls a draw list's splats and sorts them, nearest first.

It is run as a script and imports only numpy, so it starts quickly and never runs the game's own code.
Jobs come pickled on standard input, and it ends when that closes, however the game has ended.
"""

import mmap
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CHUNK = 256
BLOCK = 192  # chunks that are worked on together, within the processor's cache
LEAST_TO_SHARE = 50_000  # keys; fewer are sorted sooner than a thread wakes
THREADS = 4 if (os.cpu_count() or 1) >= 8 else 2
FOOTPRINT = 1.3  # a splat's picture can be this much wider than the splat, as the projection is linearised
LANES = np.arange(CHUNK, dtype=np.uint32)


class Chunks(NamedTuple):
    """A draw list."""

    ids: Array
    bounds: Array
    owners: Array


class Job(NamedTuple):
    to_view: Array
    """(entries, 4, 4)."""
    planes: Array
    """(6, 4), in view space and facing inwards: the four sides, then near and far."""
    margins: Array
    """(entries, 2): a splat is kept if it is within the first times its distance, plus the second, of view."""


def cull(chunks: Chunks, job: Job, spheres: Array) -> tuple[Array, Array, Array, Array]:
    """The chunks wholly in view; those partly so; and the test for their splats: `weights @ sphere >= least`."""
    owners = chunks.owners
    middles, halves, radii = chunks.bounds[:, :3], chunks.bounds[:, 3:6], chunks.bounds[:, 6:]
    stretch = np.linalg.norm(job.to_view[:, :3, :3], 2, axis=(1, 2))
    rows = np.concatenate([job.planes @ job.to_view, job.to_view[:, :3]], axis=1).astype(np.float32)[owners]
    seen = np.einsum("cpk,ck->cp", rows[:, :, :3], middles) + rows[:, :, 3]
    spread = np.einsum("cpk,ck->cp", np.abs(rows[:, :6, :3]), halves)
    farthest = np.linalg.norm(seen[:, 6:], axis=1) + stretch[owners] * np.linalg.norm(halves, axis=1)
    slack = (job.margins[owners, 0] * farthest + job.margins[owners, 1])[:, None]
    reach = np.outer(stretch * FOOTPRINT, [1, 1, 1, 1, 0, 0])[owners]  # near and far judge only the centre
    gaps = seen[:, :6] + slack
    whole = (gaps >= spread).all(axis=1) & ~np.isnan(spheres[chunks.ids, 3, -1])
    part = np.flatnonzero((gaps + spread + reach * radii >= 0).all(axis=1) & ~whole)
    weights = rows[part, :6]
    least = (-weights[:, :, 3:] - slack[part, None]).astype(np.float32)
    weights[:, :, 3] = reach[part]
    return np.flatnonzero(whole), part, weights, least


class Sorter:
    """A key is a float32 depth above a splat id. Read as a double, it sorts by both, exactly and fastest."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(THREADS)
        self._keys = np.empty(0)

    def sort(self, chunks: Chunks, job: Job, spheres: Array, order: Array) -> int:
        """Write the ids of the splats in view into `order`, and say how many they are."""
        whole, part, weights, least = cull(chunks, job, spheres)
        if len(self._keys) < (len(whole) + len(part)) * CHUNK:
            self._keys = np.empty(len(chunks.ids) * CHUNK)
        depth_rows = -job.to_view[:, 2:3].astype(np.float32)

        def write_keys(some: Array, keys: Array) -> Array:
            block, rows = spheres.take(chunks.ids[some], axis=0), depth_rows[chunks.owners[some]]
            halves = keys.view(np.uint32).reshape(-1, CHUNK, 2)
            np.add((some * CHUNK).astype(np.uint32)[:, None], LANES, out=halves[..., 0])
            np.add((rows[:, :, :3] @ block[:, :3])[:, 0], rows[:, :, 3], out=halves.view(np.float32)[..., 1])
            return block

        def key_whole(start: int) -> None:
            some = whole[start : start + BLOCK]
            write_keys(some, self._keys[start * CHUNK : (start + len(some)) * CHUNK])

        def key_part(start: int) -> Array:
            span = slice(start, start + BLOCK)
            keys = np.empty(len(part[span]) * CHUNK)
            block = write_keys(part[span], keys)
            return np.asarray(keys[(weights[span] @ block >= least[span]).all(axis=1).ravel()])

        partial_keys = self._threads.map(key_part, range(0, len(part), BLOCK))
        list(self._threads.map(key_whole, range(0, len(whole), BLOCK)))
        count = len(whole) * CHUNK
        for keys in partial_keys:
            self._keys[count : count + len(keys)] = keys
            count += len(keys)
        self._sort_keys(self._keys[:count], order[:count])
        return count

    def _sort_keys(self, keys: Array, order: Array) -> None:
        def halve(piece: slice) -> tuple[slice, slice]:
            middle = (piece.start + piece.stop) // 2
            keys[piece].partition(middle - piece.start)
            return slice(piece.start, middle), slice(middle, piece.stop)

        def finish(piece: slice) -> None:
            keys[piece].sort()
            order[piece] = keys[piece].view(np.uint32)[::2]

        pieces = [slice(0, len(keys))]
        while len(pieces) < THREADS and len(keys) > LEAST_TO_SHARE * len(pieces):
            pieces = [half for halves in self._threads.map(halve, pieces) for half in halves]
        list(self._threads.map(finish, pieces))


def map_file(descriptor: int, dtype: type) -> Array:
    return np.frombuffer(mmap.mmap(descriptor, 0), dtype)


def serve(spheres_file: int, order_file: int) -> None:
    replies = os.dup(1)
    os.dup2(2, 1)  # a stray print must not end up among the replies
    sorter, sizes = Sorter(), None
    while True:
        try:
            new_chunks, job = pickle.load(sys.stdin.buffer)
        except (EOFError, pickle.UnpicklingError):
            return
        started = perf_counter()
        if new_chunks:
            chunks = Chunks(*new_chunks)
        if sizes != (sizes := (os.fstat(spheres_file).st_size, os.fstat(order_file).st_size)):
            spheres, order = map_file(spheres_file, np.float32).reshape(-1, 4, CHUNK), map_file(order_file, np.uint32)
        count = sorter.sort(chunks, Job(*job), spheres, order)
        try:
            os.write(replies, pickle.dumps((count, perf_counter() - started)))
        except OSError:
            return


def open_shared(name: str) -> int:
    if sys.platform == "win32":
        return os.open(name, os.O_RDWR | os.O_BINARY | os.O_TEMPORARY)  # as the game opened it
    return int(name)


if __name__ == "__main__":
    np.seterr(all="ignore")
    serve(*map(open_shared, sys.argv[1:]))
