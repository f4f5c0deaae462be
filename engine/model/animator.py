"""Plays a model's clips on its nodes."""

from __future__ import annotations

from collections.abc import Callable
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from engine.maths import Array
from engine.model.clips import Clip, Rig
from engine.script import Script
from engine.waits import Wait

if TYPE_CHECKING:
    from engine.entity import Entity


class Playback(Wait[None]):
    """One playing of a clip. Await it for its end. It is cancelled if it is stopped, or another takes its place."""

    def __init__(self, name: str, clip: Clip, loop: bool, speed: float) -> None:
        super().__init__()
        self.name, self.clip, self.loop, self.speed = name, clip, loop, speed
        self.time = clip.seconds if speed < 0 else 0.0
        """Seconds into the clip."""

    def advance(self, dt: float) -> bool:
        """Say whether it has run out."""
        time, seconds = self.time + self.speed * dt, self.clip.seconds
        self.time = time % seconds if self.loop and seconds else min(max(time, 0), seconds)
        return not self.loop and (time > seconds - 1e-6 if self.speed >= 0 else time < 1e-6)


class Animator(Script):
    """Is among the app's scripts only while a clip plays, and never among its entity's components."""

    def __init__(self, entity: Entity, rig: Rig, nodes: list[Entity], on_end: Callable[[Playback], None]) -> None:
        self._entity, self._rig, self._nodes, self._on_end = entity, rig, nodes, on_end
        self._transforms = entity.scene.transforms
        self._playback: Playback | None = None
        self._outgoing: Playback | Array | None = None
        self._fade = self._faded = 0.0
        slots = np.array([node.slot for node in nodes])
        self._slots = [slots[chosen] for chosen in rig.nodes]
        self._aim()

    def play(self, playback: Playback, fade: float) -> None:
        if not fade:
            self._outgoing = None
        elif self._playback and self._outgoing is None:
            self._outgoing = self._playback
        else:  # at rest, or amid another fade: go on from what shows
            self._outgoing = self._rig.gather(self._arrays(), self._slots)
        if not self._playback:
            self.app.scripts.add(self)
        self._playback, self._fade, self._faded = playback, fade, 0
        self._show(playback)

    def halt(self) -> None:
        self._playback = self._outgoing = None
        self.app.scripts.remove(self)

    def update(self, dt: float) -> None:
        playback = self._playback
        assert playback
        ended = playback.advance(dt)
        self._faded += dt
        if self._faded > self._fade - 1e-9:
            self._outgoing = None
        elif isinstance(self._outgoing, Playback):
            self._outgoing.advance(dt)
        self._show(playback)
        if ended and self._outgoing is None:
            self._on_end(playback)

    def _pose(self, of: Playback | Array) -> Array:
        return self._rig.normalise(of.clip.pose(of.time)) if isinstance(of, Playback) else of

    def _show(self, playback: Playback) -> None:
        pose = self._pose(playback)
        if self._outgoing is not None:
            pose = self._rig.blend(self._pose(self._outgoing), pose, self._faded / self._fade)
        if not all(node.alive for node in self._moving):
            self._aim()
        for array, (slots, rows) in zip(self._arrays(), self._targets, strict=True):
            if len(slots):
                array[slots] = pose[rows, : array.shape[1]]
        self._transforms.moved |= self._moving_slots

    def _arrays(self) -> tuple[Array, Array, Array]:
        return self._transforms.positions, self._transforms.rotations, self._transforms.scales

    def _aim(self) -> None:
        """Find where a pose's rows go. The slot of a destroyed node may be another entity's by now."""
        alive, animated = np.array([node.alive for node in self._nodes]), np.zeros(len(self._nodes), bool)
        self._targets = []
        for rows, nodes, slots in zip(self._rig.rows, self._rig.nodes, self._slots, strict=True):
            self._targets.append((slots[alive[nodes]], rows.start + np.flatnonzero(alive[nodes])))
            animated[nodes] = True
        self._moving = list(compress(self._nodes, alive & animated))
        self._moving_slots = {node.slot for node in self._moving}
