"""Scripts that steer the camera from the keys, the mouse and a gamepad."""

from math import hypot

import numpy as np

from engine.camera import Camera
from engine.entity import Entity
from engine.input import Input
from engine.maths import Array, Numbers, positive, triple
from engine.script import Script

STEEPEST_LOOK = 89.5  # degrees
SPRINT = 2.0
WHEEL_RATE = 6  # clicks a second that a held zoom button counts as


def turn(input: Input, yawing: Entity, pitching: Entity, dt: float, mouse_gain: float) -> None:
    right, down = (pixels * input.sensitivity * mouse_gain for pixels in input.mouse_delta)
    aside, below = input.axis("look_left", "look_right"), input.axis("look_up", "look_down")
    degrees = input.stick_speed * dt * hypot(aside, below)  # by the square of the travel, for fine aim
    right, down = right + aside * degrees, down + below * degrees
    if right or down:
        yawing.yaw -= right
        pitching.pitch = min(max(pitching.pitch - down, -STEEPEST_LOOK), STEEPEST_LOOK)


def wanted_velocity(input: Input, entity: Entity, speed: float, flying: bool) -> Array:
    ahead, aside = input.axis("move_back", "move_forward"), input.axis("move_left", "move_right")
    rise = input.axis("move_down", "move_up") if flying else 0
    if not (effort := min(1, hypot(ahead, aside, rise))):
        return np.zeros(3)
    direction = np.array(entity.forward * ahead + entity.right * aside)
    direction[1] = direction[1] + rise if flying else 0
    return (
        direction / (float(np.linalg.norm(direction)) or 1) * effort * speed * (SPRINT if input.held("sprint") else 1)
    )


def _wheel(input: Input, dt: float) -> float:
    return input.scroll + WHEEL_RATE * dt * input.axis("zoom_out", "zoom_in")


class Fly(Script):
    """For the camera: keys fly it, and the mouse turns it while captured or while a button is held."""

    def __init__(self, speed: float = 3) -> None:
        self.speed = positive(speed, "speed")

    def start(self) -> None:
        self.app.hud.controls |= {"Wheel": "speed", "Drag": "look", "Q E": "sink, rise", "W A S D": "fly"}

    def update(self, dt: float) -> None:
        input = self.app.input
        self.speed *= 1.2 ** _wheel(input, dt)
        steers = input.mouse_captured or input.held("mouse_left") or input.held("mouse_right")
        turn(input, self.entity, self.entity, dt, mouse_gain=steers)
        _fly(input, self.entity, self.speed, dt)


def _fly(input: Input, entity: Entity, speed: float, dt: float) -> Array:
    travelled = wanted_velocity(input, entity, speed, flying=True) * dt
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
        zoom = 0.88 ** _wheel(input, dt)
        self.distance = distance = (self.distance or 3) * zoom
        if lens.ortho_height:
            lens.ortho_height *= zoom
        turn(input, entity, entity, dt, mouse_gain=2 * input.held("mouse_left"))
        if not input.held("mouse_left") and (input.held("mouse_right") or input.held("mouse_middle")):
            metres_per_pixel = (1 if lens.ortho_height else distance) / lens.focal_length(self.app.display.size[1])
            right, down = input.mouse_delta
            self.target = self.target + (entity.up * down - entity.right * right) * metres_per_pixel
        self.target = self.target + _fly(input, entity, distance / 2, dt)
        position = self.target - entity.forward * distance
        if not np.array_equal(position, entity.world_position):
            entity.world_position = position
