"""Brings captures to the host while the next ones are drawn.

The GPU copies a picture into a host buffer when it gets to it. Threads then copy that into the frame's arrays.
"""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from math import prod
from os import cpu_count
from weakref import finalize

import moderngl
import numpy as np

from engine.maths import Array
from engine.render.context import Context
from engine.render.frame import Frame
from engine.render.gpu import Gpu
from engine.render.poses import to_opencv
from engine.render.target import Target
from engine.render.view import View

IN_FLIGHT = 3
PIECE_BYTES, LEAST_PIECE = 3 << 19, 1 << 18  # for one thread to copy; less is copied sooner than a thread wakes


class PendingFrame:
    """A capture that is drawn, and on its way to the host."""

    def __init__(self, readback: "Readback", frame: Frame, buffer: moderngl.Buffer) -> None:
        self._readback, self._frame, self._buffer = readback, frame, buffer
        self._copies: list[Future[None]] | None = None

    def result(self) -> Frame:
        """Waits for it. It can be asked for at any later time, also after the app is closed."""
        if self._copies is None:
            with self._readback.context:
                self._readback.start_copying(self)
        for copy in self._copies or ():
            copy.result()
        return self._frame


class Readback:
    def __init__(self, context: Context, gpu: Gpu) -> None:
        self.context, self._gpu = context, gpu
        self._threads = ThreadPoolExecutor(min(8, cpu_count() or 1), "splatwalk-readback")
        self._flying: deque[PendingFrame] = deque()
        self._spare: deque[Array] = deque(maxlen=3 * IN_FLIGHT)

    def begin(self, view: View, target: Target, with_ids: bool) -> PendingFrame:
        shape = target.size[::-1]
        rgb, depth = self._array((*shape, 3), np.uint8), self._array(shape, np.float32)
        ids = self._array(shape, np.int32) if with_ids else None
        frame = Frame(rgb, depth, view.lens.intrinsics, to_opencv(view.view_to_world), ids)
        for earlier in self._flying:
            self.start_copying(earlier)
        buffer = self._free_buffer(sum(layer.nbytes for layer in _layers(frame)))
        target.picture.read_into(buffer, components=1, attachment=1, dtype="f4")
        if with_ids:
            target.ids.read_into(buffer, components=1, dtype="i4", write_offset=depth.nbytes)
        target.picture.read_into(buffer, write_offset=buffer.size - rgb.nbytes)
        self._gpu.flush()
        self._flying.append(PendingFrame(self, frame, buffer))
        return self._flying[-1]

    def start_copying(self, pending: PendingFrame) -> None:
        if pending._copies is not None:
            return
        self._gpu.flush()
        mapped = self._gpu.map(pending._buffer)
        pending._copies = []
        for layer in _layers(pending._frame):
            top_first, mapped = np.ndarray(layer.shape, layer.dtype, mapped)[::-1], mapped[layer.nbytes :]
            if layer.nbytes < LEAST_PIECE:
                layer[:] = top_first
                continue
            rows = -(-len(layer) // max(1, layer.nbytes // PIECE_BYTES))
            for piece in (slice(first, first + rows) for first in range(0, len(layer), rows)):
                pending._copies.append(self._threads.submit(np.copyto, layer[piece], top_first[piece]))

    def close(self) -> None:
        while self._flying:
            self._land()
        self._threads.shutdown()

    def _array(self, shape: tuple[int, ...], dtype: type) -> Array:
        """In the memory of a frame that the program has let go of, if there is any: fresh pages are slow to fill."""
        size = prod(shape) * np.dtype(dtype).itemsize
        for _ in range(len(self._spare)):
            if len(block := self._spare.popleft()) == size:
                break
            self._spare.append(block)
        else:
            block = np.empty(size, np.uint8)
        flat: Array = np.frombuffer(block.data, dtype)  # every view of it keeps it alive
        finalize(flat, self._spare.append, block)
        return flat.reshape(shape)

    def _free_buffer(self, size: int) -> moderngl.Buffer:
        has_landed = bool(self._flying) and all(copy.done() for copy in self._flying[0]._copies or ())
        if (has_landed or len(self._flying) == IN_FLIGHT) and (buffer := self._land()).size == size:
            return buffer
        return self._gpu.host_buffer(size)

    def _land(self) -> moderngl.Buffer:
        """Finish the oldest, and take back its buffer."""
        oldest = self._flying[0]
        self.start_copying(oldest)
        wait(oldest._copies or ())
        self._gpu.unmap(self._flying.popleft()._buffer)
        return vars(oldest).pop("_buffer")  # type: ignore[no-any-return]


def _layers(frame: Frame) -> list[Array]:
    """In the order of the buffer, where the bytes come last so that all are aligned."""
    return [layer for layer in (frame.depth, frame.ids, frame.rgb) if layer is not None]
