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
BLOCK = 256  # chunks that are worked on together, within the processor's cache
LEAST_TO_SHARE = 50_000  # keys; fewer are sorted sooner than a thread wakes
THREADS = 4 if (os.cpu_count() or 1) >= 8 else 2
# A splat's picture can be this much wider than the splat, as its projection is linearised. Near and far
# judge only its centre.
FOOTPRINTS = np.array([[1.3], [1.3], [1.3], [1.3], [0], [0]], np.float32)
LANES = np.arange(CHUNK)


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


class Spheres(NamedTuple):
    stored: Array
    picked: Array
    """Those of cuts. A chunk's id there is the complement of its place."""

    def of(self, ids: Array) -> Array:
        if (is_picked := ids < 0).all():
            return self.picked.take(~ids, axis=0)
        block = self.stored.take(ids, axis=0, mode="clip")
        block[is_picked] = self.picked.take(~ids[is_picked], axis=0)
        return block


def cull(chunks: Chunks, job: Job) -> tuple[Array, Array, Array, Array]:
    """The chunks wholly in view; those partly so; and the test for their splats: `weights @ sphere >= least`."""
    middles, halves, radii, is_full = chunks.bounds[:3], chunks.bounds[3:6], chunks.bounds[6], chunks.bounds[7] > 0
    stretch = np.linalg.norm(job.to_view[:, :3, :3], 2, axis=(1, 2))
    rows: Array = np.concatenate([job.planes @ job.to_view, job.to_view[:, :3]], axis=1).reshape(-1, 36)
    # Chunks run along the last axis, as numpy is slow along short ones.
    by_entry = np.vstack([rows.T, stretch, job.margins.T]).astype(np.float32)
    by_chunk = np.repeat(by_entry, np.bincount(chunks.owners), axis=1)
    rows, (stretch, turn, step) = by_chunk[:36].reshape(9, 4, -1), by_chunk[36:]
    seen = np.einsum("pkc,kc->pc", rows[:, :3], middles) + rows[:, 3]
    spread = np.einsum("pkc,kc->pc", np.abs(rows[:6, :3]), halves)
    distances = np.linalg.norm(seen[6:], axis=0) + stretch * np.linalg.norm(halves, axis=0)
    slack = turn * np.minimum(distances, 1e38) + step  # no turn times infinity would be NaN
    gaps, reach = seen[:6] + slack, FOOTPRINTS * stretch
    shows = (gaps + spread + reach * radii >= 0).all(axis=0)
    # Few splats are cut by the near or far plane alone, so those are left to the GPU.
    whole = shows & is_full & (gaps[:4] >= spread[:4]).all(axis=0)
    part = np.flatnonzero(shows & ~whole)
    weights = rows[:4, :, part]
    least = -(weights[:, 3:] + slack[part])
    weights[:, 3] = reach[:4, part]
    return np.flatnonzero(whole), part, weights.transpose(2, 0, 1).copy(), least.transpose(2, 0, 1)


class Sorter:
    """A key is a float32 depth above a splat id. Read as a double, it sorts by both, exactly and fastest."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(THREADS)
        self._keys = np.empty(0)

    def sort(self, chunks: Chunks, job: Job, spheres: Spheres, order: Array) -> int:
        """Write the ids of the splats in view into `order`, and say how many they are."""
        whole, part, weights, least = cull(chunks, job)
        if len(self._keys) < (len(whole) + len(part)) * CHUNK:
            self._keys = np.empty(len(chunks.ids) * CHUNK)
        depth_rows = -job.to_view[:, 2].astype(np.float32)

        def write_keys(some: Array, at: int) -> tuple[Array, Array]:
            block, rows = spheres.of(chunks.ids[some]), depth_rows[chunks.owners[some]]
            keys = self._keys[at : at + len(some) * CHUNK]
            np.add(some[:, None] * CHUNK, LANES, out=keys.view(np.int64).reshape(-1, CHUNK))
            depths = keys.view(np.float32)[1::2].reshape(-1, CHUNK)
            np.add(np.einsum("ck,ckl->cl", rows[:, :3], block[:, :3]), rows[:, 3:], out=depths)
            return keys, block

        starts = iter(range(0, len(whole), BLOCK))

        def write_whole() -> None:
            for start in starts:  # each block goes to whichever thread is free
                write_keys(whole[start : start + BLOCK], start * CHUNK)

        helpers = [self._threads.submit(write_whole) for _ in range(THREADS - 1)]
        count = len(whole) * CHUNK
        for start in range(0, len(part), BLOCK):
            span = slice(start, start + BLOCK)
            keys, block = write_keys(part[span], count)
            kept = keys[(weights[span] @ block >= least[span]).all(axis=1).ravel()]
            keys[: len(kept)] = kept
            count += len(kept)
        write_whole()
        for helper in helpers:
            helper.result()
        self._sort_keys(self._keys[:count], order[:count], THREADS)
        return count

    def _sort_keys(self, keys: Array, order: Array, threads: int) -> None:
        if threads == 1 or len(keys) < LEAST_TO_SHARE:
            keys.sort()
            np.copyto(order, keys.view(np.uint64), casting="unsafe")  # keeps the low half
            return
        middle = len(keys) // 2
        keys.partition(middle)
        far_half = self._threads.submit(self._sort_keys, keys[middle:], order[middle:], threads // 2)
        self._sort_keys(keys[:middle], order[:middle], threads // 2)
        far_half.result()


def map_file(descriptor: int, dtype: type) -> Array:
    return np.frombuffer(mmap.mmap(descriptor, 0), dtype)


def serve(spheres_file: int, order_file: int, arena_file: int) -> None:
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
        if sizes != (sizes := [os.fstat(file).st_size for file in (spheres_file, order_file, arena_file)]):
            spheres = Spheres(
                *(map_file(file, np.float32).reshape(-1, 4, CHUNK) for file in (spheres_file, arena_file))
            )
            order = map_file(order_file, np.uint32)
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
