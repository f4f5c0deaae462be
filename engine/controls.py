"""Scripts that steer the camera from the keys and the mouse."""

import numpy as np

from engine.camera import Camera
from engine.entity import Entity
from engine.input import Input
from engine.maths import Array, Numbers, positive, triple
from engine.script import Script

STEEPEST_LOOK = 89.5  # degrees
SPRINT = 2.0


def turn(input: Input, yawing: Entity, pitching: Entity, gain: float = 1) -> None:
    right, down = (pixels * input.sensitivity * gain for pixels in input.mouse_delta)
    if right or down:
        yawing.yaw -= right
        pitching.pitch = min(max(pitching.pitch - down, -STEEPEST_LOOK), STEEPEST_LOOK)


def paced(input: Input, direction: Array, speed: float) -> Array:
    length = float(np.linalg.norm(direction))
    return direction / (length or 1) * speed * (SPRINT if input.held("sprint") else 1)


def walk_direction(input: Input, entity: Entity) -> Array:
    ahead, aside = input.axis("move_back", "move_forward"), input.axis("move_left", "move_right")
    return np.asarray(entity.forward * ahead + entity.right * aside) if ahead or aside else np.zeros(3)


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
            turn(input, self.entity, self.entity)
        _fly(input, self.entity, self.speed, dt)


def _fly(input: Input, entity: Entity, speed: float, dt: float) -> Array:
    direction = walk_direction(input, entity) + np.array([0, input.axis("move_down", "move_up"), 0])
    travelled = paced(input, direction, speed) * dt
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
            turn(input, entity, entity, gain=2)
        elif input.held("mouse_right") or input.held("mouse_middle"):
            metres_per_pixel = (1 if lens.ortho_height else distance) / lens.focal_length(self.app.display.size[1])
            right, down = input.mouse_delta
            self.target = self.target + (entity.up * down - entity.right * right) * metres_per_pixel
        self.target = self.target + _fly(input, entity, distance / 2, dt)
        position = self.target - entity.forward * distance
        if not np.array_equal(position, entity.world_position):
            entity.world_position = position
