"""Sounds in the scene, as `app.camera` hears them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import cos, hypot, pi, sin
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from engine.clips import RATE, clip_of_array, clip_of_file, has_miniaudio
from engine.component import Component, Setting
from engine.maths import Array, flag, not_negative, positive
from engine.mixer import Mixer, Voice
from engine.render.poses import rigid_and_inverse

if TYPE_CHECKING:
    from engine.app import App

Source: TypeAlias = str | PathLike[str] | Array

WIDEST_PAN = 0.8  # even a sound straight to one side reaches the other ear
HEAD_RADIUS = 0.3  # metres within which a sound moves to the middle, so that it never jumps from ear to ear
FADING_SHARE = 0.25  # of `far`
NO_MINIAUDIO = "This game has sound. To hear it: pip install 'splatwalk[sound]'"


class Sound(Component):
    """A file, or samples at `rate`, heard from its entity: in full within `near` metres, and not at all past `far`."""

    volume = Setting(not_negative)
    loop = Setting(flag)
    pitch = Setting(positive)
    """2 is an octave higher, and twice as fast."""
    near = Setting(positive)
    far = Setting(positive)
    positional = Setting(flag)
    """If false it is heard as it is, in stereo, wherever the camera goes."""

    def __init__(
        self,
        source: Source,
        volume: float = 1,
        loop: bool = False,
        *,
        autoplay: bool | None = None,
        pitch: float = 1,
        near: float = 1,
        far: float = 30,
        positional: bool = True,
        rate: float = RATE,
    ) -> None:
        self.volume, self.loop, self.pitch = volume, loop, pitch
        self.near, self.far, self.positional = near, far, positional
        self.autoplay = autoplay
        """Whether it starts as it is spawned. If None, a loop does."""
        self._rate = positive(rate, "rate")
        self._source = source if isinstance(source, np.ndarray) else Path(source).resolve()
        self._clip = clip_of_file(self._source) if isinstance(self._source, Path) else clip_of_array(self._source, rate)
        self._audio: Audio | None = None
        self._playings: list[Playing] = []
        self._last_place = np.zeros(3)

    @property
    def app(self) -> App:
        return self._audio._app if self._audio else super().app

    @property
    def source(self) -> Path | Array:
        return self._source

    @property
    def rate(self) -> float:
        """Samples a second, of an array."""
        return self._rate

    @property
    def seconds(self) -> float:
        """Its length at a pitch of 1."""
        return self._clip.seconds

    @property
    def playing(self) -> bool:
        """By game time, so it is the same with no sound device."""
        return bool(self._playings)

    def play(self, volume: float = 1) -> None:
        """Start it, over any earlier playings; a loop that plays just goes on. `volume` multiplies its own."""
        volume, audio = not_negative(volume, "volume"), self.app.audio
        if not (self.loop and self.playing):
            self._playings.append(Playing(Voice(self._clip), volume))
            audio.begin(self)

    def stop(self) -> None:
        """End all its playings."""
        for playing in self._playings:
            playing.voice.stopped = True
        self._playings = []

    def to_saved(self) -> dict[str, Any]:
        """Loading starts a loop that is playing, and no sound that has ended or was stopped."""
        starts = self.playing and bool(self.loop or self.autoplay) if self.is_attached else self.autoplay
        return super().to_saved() | {"autoplay": starts}

    def attached(self) -> None:
        self._audio = None
        if self.loop if self.autoplay is None else self.autoplay:
            self.play()

    def detached(self) -> None:
        """A loop stops. Any other rings out where it was, so a thing can make a sound and be destroyed."""
        self._last_place = self.entity.world_position
        if self.loop:
            self.stop()

    def _age(self, dt: float) -> None:
        for playing in self._playings:
            playing.seconds += dt * self.pitch
            if self.loop:
                playing.seconds %= self.seconds or 1
        self._playings = [each for each in self._playings if self.loop or each.seconds < self.seconds - 1e-9]

    def _tune(self, to_head: Array, volume: float) -> None:
        gains = np.eye(2)
        if self.positional:
            place = self.entity.world_position if self.is_attached else self._last_place
            gains = _gains_at(to_head[:3, :3] @ place + to_head[:3, 3], self.near, self.far)
        for playing in self._playings:
            voice = playing.voice
            voice.gains, voice.pitch, voice.loop = (
                gains * (volume * self.volume * playing.volume),
                self.pitch,
                self.loop,
            )


@dataclass
class Playing:
    voice: Voice
    volume: float
    seconds: float = 0


def _gains_at(offset: Array, near: float, far: float) -> Array:
    """Both channels become one, whose power is shared between the ears."""
    distance = hypot(*offset)
    loudness = near / max(distance, near) * min(max((1 - distance / far) / FADING_SHARE, 0), 1)
    angle = (1 + WIDEST_PAN * offset[0] / max(distance, HEAD_RADIUS)) * pi / 4
    return np.array([[cos(angle) * loudness / 2, sin(angle) * loudness / 2]] * 2)


class Audio:
    """`app.audio`. The sound device is opened when the first sound plays."""

    def __init__(self, app: App) -> None:
        self._app, self._volume = app, 1.0
        self._sounds: dict[int, Sound] = {}
        self._disconnect: Callable[[], object] | None = None
        self._has_advised = self._closed = False

    @property
    def volume(self) -> float:
        """Multiplies that of every sound."""
        return self._volume

    @volume.setter
    def volume(self, volume: float) -> None:
        self._volume = not_negative(volume, "volume")

    @property
    def sounds(self) -> tuple[Sound, ...]:
        """Those that are playing."""
        return tuple(sound for sound in self._sounds.values() if sound.playing)

    def play(self, source: Source, volume: float = 1, loop: bool = False, *, rate: float = RATE) -> Sound:
        """Play music or a click, from no place. The `Sound` can be changed, stopped and played again."""
        sound = Sound(source, volume, loop, positional=False, rate=rate)
        sound._audio = self
        sound.play()
        return sound

    def begin(self, sound: Sound) -> None:
        """Take up the sound's newest playing."""
        if self._closed:
            return sound.stop()
        self._sounds[id(sound)] = sound
        if not self._has_advised and not (sound.seconds and self._app.display.headless):
            self._has_advised = True
            if not has_miniaudio():
                print(NO_MINIAUDIO)
        if sound.seconds and self._mixer:
            sound._tune(self._to_head(), self._volume)
            self._mixer.add(sound._playings[-1].voice)
        return None

    def update(self, dt: float) -> None:
        if not self._sounds:
            return
        to_head = self._to_head() if self._disconnect else None
        for key, sound in list(self._sounds.items()):
            if to_head is not None:
                sound._tune(to_head, self._volume)
            sound._age(dt)
            if not sound.playing:
                del self._sounds[key]

    def close(self) -> None:
        self._closed = True
        while self._sounds:
            self._sounds.popitem()[1].stop()
        if self._disconnect:
            self._disconnect()

    def _to_head(self) -> Array:
        return rigid_and_inverse(self._app.camera.world_matrix)[1]

    @cached_property
    def _mixer(self) -> Mixer | None:
        """None where nothing can be heard."""
        mixer = Mixer()
        self._disconnect = mixer.connect() if not self._app.display.headless and has_miniaudio() else None
        return mixer if self._disconnect else None
