"""Sums the sounds that play, and hands them to the sound device. That asks for them on a thread of its own."""

from collections.abc import Callable, Generator
from threading import Lock
from weakref import finalize

import numpy as np

from engine.clips import RATE, Clip
from engine.maths import Array
from engine.quiet import no_stderr

MOST_VOICES = 48
SHORTEST_RAMP = RATE // 100  # samples for a change of gain; a sudden one clicks
BLOCK_MILLISECONDS = 20  # the device's thread may wait 5 ms for Python's lock, and then has to mix
SILENT = 1e-4


class Voice:
    """One playing of a clip. The game sets `gains`, `pitch`, `loop` and `stopped` at any time."""

    def __init__(self, clip: Clip) -> None:
        self.clip, self.pitch, self.loop, self.stopped = clip, 1.0, False, False
        self.gains = np.zeros((2, 2))
        """From the clip's left and right, the rows, to the ears."""
        self._reached: Array | None = None
        self._cursor = 0.0

    def add_to(self, block: Array) -> bool:
        """False once there is no more to come."""
        samples, count, loop, stopped = self.clip.samples, len(block), self.loop, self.stopped
        wanted, step = self.gains * (not stopped), self.pitch * self.clip.rate / RATE
        begun = wanted if self._reached is None else self._reached  # a sound keeps its own attack
        ramp = np.arange(1, count + 1)[:, None] / max(count, SHORTEST_RAMP)
        if begun.any() or wanted.any():
            whole, part = np.divmod(self._cursor + step * np.arange(count), 1)
            rows = whole.astype(np.intp) + np.array([[0], [1]])
            before, after = samples[rows % len(samples)] * (loop | (rows < len(samples)))[..., None]
            sound = before + (after - before) * part[:, None]
            block += sound @ begun + sound @ (wanted - begun) * ramp
        self._reached = begun + (wanted - begun) * ramp[-1]
        self._cursor = (self._cursor + step * count) % (len(samples) if loop else np.inf)
        return self._cursor < len(samples) and not (stopped and self._reached.max() < SILENT)


class Mixer:
    def __init__(self) -> None:
        self._voices: list[Voice] = []
        self._lock = Lock()

    def add(self, voice: Voice) -> None:
        """When too many sound at once, the oldest that is no loop makes way."""
        with self._lock:
            shots = [other for other in self._voices if not (other.loop or other.stopped)]
            if len(shots) >= MOST_VOICES:
                shots[0].stopped = True
            self._voices = [other for other in self._voices if not other.stopped or other._reached is not None]
            self._voices.append(voice)

    def mix(self, count: int) -> Array:
        """The next (count, 2) float32 samples."""
        block = np.zeros((count, 2), np.float32)
        with self._lock:
            self._voices = [voice for voice in self._voices if voice.add_to(block)]
        return block.clip(-1, 1)

    def connect(self) -> Callable[[], object] | None:
        """Start playing through the system's device, if there is one. Gives the function that ends that."""
        import miniaudio

        def blocks() -> Generator[Array | None, int, None]:
            count = yield None
            while True:
                count = yield self.mix(count)

        next(stream := blocks())
        real = [backend for backend in miniaudio.Backend if backend.name not in ("NULL", "CUSTOM")]
        try:
            with no_stderr():  # ALSA prints a page for each device that is not there
                device = miniaudio.PlaybackDevice(
                    miniaudio.SampleFormat.FLOAT32, 2, RATE, BLOCK_MILLISECONDS, backends=real
                )
                device.start(stream)
        except miniaudio.MiniaudioError:
            return None
        return finalize(self, device.close)  # also at exit, as its thread must not outlive Python
