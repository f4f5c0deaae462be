"""The player: keys, mouse, gamepad and camera on a `Character`."""

from dataclasses import dataclass
from functools import partial
from math import exp

import numpy as np

from engine.controls import turn, wanted_velocity
from engine.entity import Entity
from engine.live.keeping import kept
from engine.maths import Array, positive
from engine.mesh import Box
from engine.physics.body import Body
from engine.physics.character import Character
from engine.physics.standing import find_standing_place
from engine.script import Script

EYE_HEIGHT = 0.94  # of a character's height
EYE_RATE = 14  # per second: how quickly the eye follows the feet up a step
CROUCHED_PACE = 0.5
LONGEST_FALL = 25  # metres below where it last stood, with nothing under it
GROUND_SIZE = 200
CONTROLS = {"Esc": "free the mouse", "C": "crouch", "Space": "jump", "Shift": "run", "W A S D": "walk"}


@dataclass(eq=False)
class Stance:
    feet: Array
    yaw: float
    pitch: float = 0
    home: Array | None = None


class FirstPerson(Script):
    """Walks its entity's `Character`, which it adds if there is none, and carries `app.camera`."""

    def __init__(self, speed: float = 2.5) -> None:
        self.speed = positive(speed, "speed")
        self._steering = self._ducks = self._lost = self._may_stay = False
        self._last_height = self._stood_height = 0.0
        self._starts_tried = 0
        self._home: Array | None = None
        self._ground: Entity | None = None
        self._found: Stance | None = None
        self._resuming: tuple[Stance, Stance] | None = None
        """Where it is to go on from, and where its own script put it."""

    @property
    def stance(self) -> Stance | None:
        """Where it stands and looks. None while it has yet to find a place."""
        if self._lost and not self._resuming:
            return None
        return Stance(self.entity.world_position, self.entity.yaw, self._eye.pitch, self._home)

    def resume(self, stance: Stance) -> None:
        """Go on from the `stance` of an earlier game, unless there turns out to be no floor under it."""
        self._lost |= not self.entity.placed
        self._resuming = stance, Stance(self.entity.world_position, self.entity.yaw, self._eye.pitch)
        self._adopt(stance)

    def find_place(self, keep_if_standing: bool = False) -> None:
        """Go to the most open spot of the largest floor, as soon as all colliders are built.

        With `keep_if_standing`, it stays if there is floor under its feet by then.
        """
        self._may_stay = keep_if_standing and (self._may_stay or not self._lost)
        self._lost, self._home, self._starts_tried = True, None, 0

    def respawn(self) -> None:
        """Go back to where it first stood."""
        if self._home is None:
            self.find_place()
        else:
            self.entity[Character].teleport(self._home)

    def attached(self) -> None:
        super().attached()
        if Character not in self.entity:
            self.entity.add(Character())
        self._eye = self.app.camera
        self._eye.parent, self._eye.rotation = self.entity, (0, 0, 0, 1)
        self._eye.position = (0, EYE_HEIGHT * self.entity[Character].height, 0)
        self.app.input.mouse_captured = True
        self.app.hud.controls |= CONTROLS

    def detached(self) -> None:
        super().detached()
        if self._steering and (character := self.entity.get(Character)):
            character.move((0, 0, 0))
        if self._eye.parent in (self.entity, None):  # and not taken over by another player
            self.app.input.mouse_captured = False

    def start(self) -> None:
        self._lost |= not self.entity.placed
        self._stood_height = self.entity.world_position.y

    def fixed_update(self, dt: float) -> None:
        input, character = self.app.input, self.entity[Character]
        if (self._lost or self._resuming) and self.app.physics.settle():
            self._arrive(character)
        self._watch_for_falls(character)
        speed = self.speed * (CROUCHED_PACE if character.crouching else 1)
        velocity = wanted_velocity(input, self.entity, speed, flying=False)
        if velocity.any() or self._steering:  # with no key down, other scripts may move it
            character.move(velocity)
            self._steering = bool(velocity.any())

    def update(self, dt: float) -> None:
        input, character = self.app.input, self.entity[Character]
        turn(input, self.entity, self._eye, dt, mouse_gain=input.mouse_captured)
        if input.pressed("jump"):
            character.jump()
        if (ducks := input.held("crouch")) != self._ducks:
            character.crouch(ducks)
            self._ducks = ducks
        self._ease_eye(character, dt)

    def _ease_eye(self, character: Character, dt: float) -> None:
        """Feet take a step at once; the eye stays where it was, and catches up."""
        height, eye = self.entity.position.y, self._eye.position.y
        rest, stepped = EYE_HEIGHT * character.present_height, height - self._last_height
        self._last_height = height
        lag = eye - rest - (stepped if character.grounded and abs(stepped) <= character.step_height else 0)
        if lag or eye != rest:
            self._eye.position = (0, rest + (lag * exp(-EYE_RATE * dt) if abs(lag) > 1e-3 else 0), 0)

    def _watch_for_falls(self, character: Character) -> None:
        feet = self.entity.world_position
        if character.grounded:
            self._stood_height = feet.y
            self._home = feet if self._home is None else self._home
        elif feet.y < self._stood_height - LONGEST_FALL and not self.app.physics.raycast(
            feet, (0, -1, 0), ignore=self.entity
        ):
            self.respawn()

    def _arrive(self, character: Character) -> None:
        if (self._resuming or self._may_stay) and not self._is_surrounded():
            return None
        resuming, self._resuming = self._resuming, None
        if resuming is None:
            return self._stand(character)
        old, own = resuming
        if not self._has_floor(old.feet):
            self._adopt(own)
            if self._lost:
                self._stand(character)
            if not self._has_floor(old.feet):  # which the ground that was just laid may be
                return None
            self._adopt(old)
        home = old.home if self._lost else own.feet
        self._lost, self._home = False, home if home is not None and self._has_floor(home) else None
        return None

    def _adopt(self, stance: Stance) -> None:
        self.entity[Character].teleport(stance.feet)
        self.entity.yaw, self._eye.pitch = stance.yaw, stance.pitch
        self._last_height, self._stood_height = self.entity.position.y, stance.feet[1]

    def _has_floor(self, feet: Array) -> bool:
        waist = feet + np.array([0, self.entity[Character].height / 2, 0])
        return bool(self.app.physics.raycast(waist, (0, -1, 0), LONGEST_FALL, self.entity))

    def _stand(self, character: Character) -> None:
        if self._ground:
            self._ground.destroy()
            self._ground = None
        waist = self.entity.world_position + np.array([0, character.height / 2, 0])
        if self._may_stay and (hit := self.app.physics.raycast(waist, (0, -1, 0), character.height, self.entity)):
            feet: Array = hit.point
        else:
            self._may_stay = False
            if not self._search(character):
                return
            feet, self.entity.yaw = (self._found.feet, self._found.yaw) if self._found else self._lay_ground()
        character.teleport(feet)
        self._lost, self._home, self._stood_height = False, None, feet[1]

    def _search(self, character: Character) -> bool:
        """Look for a place: in a terrain, around each of its starts in turn. False while that has to wait."""
        starts = self.app.physics.terrains.starts()
        while starts is not None:
            near = starts[self._starts_tried] if self._starts_tried < len(starts) else None
            if len(starts):  # the last try is for any floor around the first
                character.teleport(starts[0] if near is None else near)
                self._stood_height = self.entity.world_position.y
                if not self._is_surrounded():
                    break
            key = character.floors(), character.radius, self._starts_tried
            self._found = kept(key, partial(_find, character, near))
            if self._found or near is None:
                self._starts_tried = 0
                return True
            self._starts_tried += 1
        return False

    def _is_surrounded(self) -> bool:
        return self.app.physics.terrains.surround(self.entity.world_position[None])

    def _lay_ground(self) -> tuple[Array, float]:
        """There is no floor, as around a scanned object. Make one, and stand back to look at what there is."""
        corners = self.app.physics.static_triangles().reshape(-1, 3)
        low, high = (corners.min(axis=0), corners.max(axis=0)) if len(corners) else np.zeros((2, 3))
        under, size = np.array([(low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2]), float((high - low).max())
        slab = Box((GROUND_SIZE + size, 1, GROUND_SIZE + size), "#55585c", shadows=False)
        slab.visible = bool(len(corners))
        self._ground = self.app.scene.spawn(slab, Body(mass=0), name="ground", position=under - (0, 0.5, 0))
        if not len(corners):
            return under, 0
        feet = under + np.array([0, 0, (high[2] - low[2]) / 2 + max(size, 1.2)])
        self._eye.pitch = np.degrees(np.arctan2((high[1] - low[1]) / 2 - self._eye.position.y, feet[2] - under[2]))
        return feet, 0


def _find(character: Character, near: Array | None) -> Stance | None:
    return Stance(*place) if (place := find_standing_place(character, near)) else None
