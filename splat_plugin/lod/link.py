"""The game's end of the streaming process: it starts it, and copies what it sends to the GPU."""

import pickle
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO

import moderngl

from engine import Array, Gpu
from splat_plugin.child import Child
from splat_plugin.lod.messages import CUT_WIDTH, Chosen, Done, Grant, Short, Upload
from splat_plugin.packing import Precision
from splat_plugin.shared import SharedArray
from splat_plugin.store import Store

ROWS_AT_A_TIME = 16  # of a cut's addresses
TEXTURE_STEP = 64  # rows


class Cut:
    """One that is on the GPU. The pages that it names keep their splats for as long as it lives."""

    def __init__(self, chosen: Chosen, addresses: moderngl.Texture, bounds: Array, pages: object) -> None:
        self.chosen, self.addresses, self.bounds, self._pages = chosen, addresses, bounds, pages


class Pages(list[int]):
    """The store's, which it gets back once neither the link nor a cut is left."""


class Link:
    def __init__(self, arena: SharedArray, most_pages: int, precision: Precision) -> None:
        self._arena, self._most_pages = arena, most_pages
        script = "import sys, splat_plugin.lod.streamer as streamer; streamer.serve(*sys.argv[1:])"
        self._child = Child(["-c", script, arena.name, str(most_pages), precision.name], [arena.descriptor])
        self._inbox: SimpleQueue[object] = SimpleQueue()
        Thread(target=_listen, args=(self._child.replies, self._inbox), name="splatwalk-streams", daemon=True).start()
        self._pages = Pages()
        self.likely_pages = 0
        """That all the scans would take."""
        self._finished: deque[tuple[range, moderngl.Texture]] = deque()
        self._spare: deque[moderngl.Texture] = deque(maxlen=2)
        self._steps: Iterator[None] | None = None

    @property
    def pid(self) -> int:
        return self._child.process.pid

    def send(self, message: object) -> None:
        with suppress(OSError):  # if it is dead, that is heard of soon
            self._child.jobs.write(pickle.dumps(message))
            self._child.jobs.flush()

    def grant(self, store: Store, pages: int) -> None:
        """Bring the pool up to that many."""
        if (count := min(pages, self._most_pages) - len(self._pages)) > 0:
            self._pages += (granted := store.lend(self._pages, count))
            self.send(Grant(granted))

    def give_back(self) -> None:
        """Tell of the cuts that are no longer drawn."""
        while self._finished:
            blocks, texture = self._finished.popleft()
            self._spare.append(texture)
            self.send(Done(blocks))

    def step(self, gpu: Gpu, store: Store, hear: Callable[[object], None], patience: float | None) -> bool:
        """Do a moment's work, and say whether there was any. `hear` gets each `Cut` and report, or None if it died."""
        if self._steps is None:
            try:
                self._steps = self._take(self._inbox.get(patience != 0, patience), gpu, store, hear)
            except Empty:
                return False
        if next(self._steps, self) is self:
            self._steps = None
        return True

    def close(self) -> None:
        self._child.process.kill()  # first, so that the listener lets go of the pipe
        self._child.stop()
        self._steps = None
        self._arena.discard()

    def _take(self, message: object, gpu: Gpu, store: Store, hear: Callable[[object], None]) -> Iterator[None]:
        match message:
            case Upload(blocks, runs):
                arena, block = self._arena.reserve(blocks.stop), blocks.start
                for row, count in runs:
                    store.write(row, arena[block : (block := block + count)])
                    yield
                self.send(Done(blocks))
            case Chosen():
                addresses, bounds, _ = message.arrays(self._arena.reserve(message.blocks.stop))
                texture = self._texture(gpu, len(addresses))
                for first in range(0, len(addresses), ROWS_AT_A_TIME):
                    rows = addresses[first : first + ROWS_AT_A_TIME]
                    texture.write(rows, (0, first, CUT_WIDTH, len(rows)))
                    yield
                cut = Cut(message, texture, bounds.copy(), self._pages)
                weakref.finalize(cut, self._finished.append, (message.blocks, texture))
                hear(cut)
            case Short():
                self.grant(store, self.likely_pages if self.likely_pages > len(self._pages) else self._most_pages)
            case _:
                hear(message)

    def _texture(self, gpu: Gpu, rows: int) -> moderngl.Texture:
        while self._spare:
            if rows <= (texture := self._spare.pop()).height <= 2 * rows + TEXTURE_STEP:
                return texture
        return gpu.texture("splat lists", (CUT_WIDTH, (rows // TEXTURE_STEP + 1) * TEXTURE_STEP), 1, "u4")


def _listen(replies: IO[bytes], inbox: SimpleQueue[object]) -> None:
    with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(replies))
    inbox.put(None)
