"""Scripts that steer the camera from the keys and the mouse."""

from math import exp

import numpy as np

from engine.camera import Camera
from engine.entity import Entity
from engine.input import Input
from engine.maths import Array, Numbers, positive, triple
from engine.physics.character import LEVEL, Character
from engine.script import Script

STEEPEST_LOOK = 89.5  # degrees
SPRINT = 2.0
EYE_HEIGHT = 0.94  # of a character's height
EYE_RATE = 14  # per second: how quickly the eye follows the feet up a step


def _turn(input: Input, yawing: Entity, pitching: Entity, gain: float = 1) -> None:
    right, down = (pixels * input.sensitivity * gain for pixels in input.mouse_delta)
    if right or down:
        yawing.yaw -= right
        pitching.pitch = min(max(pitching.pitch - down, -STEEPEST_LOOK), STEEPEST_LOOK)


def _velocity(input: Input, direction: Array, speed: float) -> Array:
    length = float(np.linalg.norm(direction))
    return direction / (length or 1) * speed * (SPRINT if input.held("sprint") else 1)


def _walk_direction(input: Input, entity: Entity) -> Array:
    ahead, aside = input.axis("move_back", "move_forward"), input.axis("move_left", "move_right")
    return np.asarray(entity.forward * ahead + entity.right * aside) if ahead or aside else np.zeros(3)


class FirstPerson(Script):
    """Walks its entity's `Character`, which it adds if there is none, and carries `app.camera`."""

    def __init__(self, speed: float = 2.5) -> None:
        self.speed = positive(speed, "speed")
        self._steering = False
        self._last_height = 0.0

    def attached(self) -> None:
        super().attached()
        if Character not in self.entity:
            self.entity.add(Character())
        self._eye = self.app.camera
        self._eye.parent, self._eye.rotation = self.entity, (0, 0, 0, 1)
        self._eye.position = (0, EYE_HEIGHT * self.entity[Character].height, 0)
        self.app.input.mouse_captured = True
        self.app.hud.controls |= {"Esc": "free the mouse", "Space": "jump", "Shift": "run", "W A S D": "walk"}

    def start(self) -> None:
        if not self.entity.placed:
            from engine.physics.standing import find_standing_place  # brings in scipy, which is slow

            if place := find_standing_place(self.entity[Character]):
                self.entity.world_position, self.entity.yaw = place

    def fixed_update(self, dt: float) -> None:
        input, character = self.app.input, self.entity[Character]
        velocity = _velocity(input, _walk_direction(input, self.entity) * LEVEL, self.speed)
        if velocity.any() or self._steering:  # with no key down, other scripts may move it
            character.move(velocity)
            self._steering = bool(velocity.any())

    def update(self, dt: float) -> None:
        input = self.app.input
        if input.mouse_captured:
            _turn(input, self.entity, self._eye)
        if input.pressed("jump"):
            self.entity[Character].jump()
        self._ease_eye(dt)

    def _ease_eye(self, dt: float) -> None:
        """Feet take a step at once; the eye stays where it was, and catches up."""
        character, height = self.entity[Character], self.entity.position.y
        rest, stepped = EYE_HEIGHT * character.height, height - self._last_height
        self._last_height = height
        lag = self._eye.position.y - rest
        if character.grounded and abs(stepped) <= character.step_height:
            lag -= stepped
        if lag:
            self._eye.position = (0, rest + (lag * exp(-EYE_RATE * dt) if abs(lag) > 1e-3 else 0), 0)

    def detached(self) -> None:
        super().detached()
        self.app.input.mouse_captured = False


class Fly(Script):
    """For the camera: keys fly it, and the mouse turns it while captured or while a button is held."""

    def __init__(self, speed: float = 3) -> None:
        self.speed = positive(speed, "speed")

    def start(self) -> None:
        self.app.hud.controls |= {"Wheel": "speed", "Drag": "look", "Q E": "sink, rise", "W A S D": "fly"}

    def update(self, dt: float) -> None:
        input = self.app.input
        self.speed *= 1.2**input.scroll
        if input.mouse_captured or input.held("mouse_left") or input.held("mouse_right"):
            _turn(input, self.entity, self.entity)
        _fly(input, self.entity, self.speed, dt)


def _fly(input: Input, entity: Entity, speed: float, dt: float) -> Array:
    direction = _walk_direction(input, entity) + np.array([0, input.axis("move_down", "move_up"), 0])
    travelled = _velocity(input, direction, speed) * dt
    if travelled.any():
        entity.world_position += travelled
    return travelled


class Orbit(Script):
    """For the camera: drag to circle `target`, right-drag to pan, the wheel to zoom and keys to fly."""

    def __init__(self, target: Numbers = (0, 0, 0), distance: float | None = None) -> None:
        self.target = np.array(triple(target, "target"), float)
        self.distance = None if distance is None else positive(distance, "distance")
        """None keeps the camera as far away as it is."""

    def start(self) -> None:
        away = float(np.linalg.norm(self.entity.world_position - self.target))
        if away:
            self.entity.look_at(self.target)
        self.distance = self.distance or away or 3
        self.app.hud.controls |= {"W A S D Q E": "fly", "Wheel": "zoom", "Right drag": "pan", "Drag": "orbit"}

    def update(self, dt: float) -> None:
        input, entity, lens = self.app.input, self.entity, self.entity[Camera]
        zoom = 0.88**input.scroll
        self.distance = distance = (self.distance or 3) * zoom
        if lens.ortho_height:
            lens.ortho_height *= zoom
        if input.held("mouse_left"):
            _turn(input, entity, entity, gain=2)
        elif input.held("mouse_right") or input.held("mouse_middle"):
            metres_per_pixel = (1 if lens.ortho_height else distance) / lens.focal_length(self.app.display.size[1])
            right, down = input.mouse_delta
            self.target = self.target + (entity.up * down - entity.right * right) * metres_per_pixel
        self.target = self.target + _fly(input, entity, distance / 2, dt)
        position = self.target - entity.forward * distance
        if not np.array_equal(position, entity.world_position):
            entity.world_position = position
