"""The samples of a sound, from a file or an array."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from engine.maths import Array

RATE = 48_000  # samples a second, of decoded files and of the mix


@dataclass(frozen=True, eq=False)
class Clip:
    samples: Array
    """(N, 2) float32, left and right. None are known of a file that there is nothing to decode with."""
    rate: float

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


# Sounds that name one file share its samples.
_decoded: WeakValueDictionary[tuple[Path, int], Clip] = WeakValueDictionary()


def has_miniaudio() -> bool:
    return find_spec("miniaudio") is not None


def clip_of_file(path: Path) -> Clip:
    key = path, path.stat().st_mtime_ns
    if (clip := _decoded.get(key)) is None:
        clip = _decoded[key] = Clip(_decode(path) if has_miniaudio() else np.zeros((0, 2), np.float32), RATE)
    return clip


def clip_of_array(array: Array, rate: float) -> Clip:
    if array.dtype != np.int16 and array.dtype.kind != "f":
        raise ValueError(f"samples must be floats from -1 to 1, or int16, not {array.dtype}")
    if not (array.ndim and array.size) or array.shape[1:] not in {(), (1,), (2,)} or not np.isfinite(array).all():
        raise ValueError(f"samples must be finite, and of shape (N,) or (N, 2); these are of shape {array.shape}")
    samples = (array / 32768 if array.dtype == np.int16 else array).astype(np.float32)
    return Clip(np.broadcast_to(samples.reshape(len(array), -1), (len(array), 2)), rate)


def _decode(path: Path) -> Array:
    import miniaudio

    try:
        decoded = miniaudio.decode(path.read_bytes(), miniaudio.SampleFormat.FLOAT32, 2, RATE)
    except miniaudio.DecodeError as error:
        raise ValueError(f"{path} is not a sound in WAV, FLAC, MP3 or Ogg Vorbis") from error
    return np.frombuffer(decoded.samples, np.float32).reshape(-1, 2)
