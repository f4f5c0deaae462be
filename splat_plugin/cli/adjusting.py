"""The keys with which a walker corrects how the scan stands."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from engine import Array, Character, Entity, FirstPerson, Script, transform_points
from splat_plugin import SplatCollider, Splats
from splat_plugin.axes import up_vector
from splat_plugin.cli.placement import Placement, measured_scale, named

TILT = np.tan(np.radians(1))
GROWTH = 1.1
CONTROLS = {"R": "back to the start", "V": "show the collider", "M": "measure", "- =": "shrink, grow"}
CONTROLS |= {"I J K L": "tilt", "F": "flip"}


class Adjuster(Script):
    """For the player. `report` is given each new placement."""

    def __init__(self, scan: Entity, placement: Placement, report: Callable[[Placement], None]) -> None:
        self._scan, self._placement, self._report = scan, placement, report
        self._marks: list[Array] = []
        self._typed = ""
        self._measuring = False

    def start(self) -> None:
        keys: dict[str, Callable[[], None]] = {"r": self.entity[FirstPerson].respawn, "v": self._toggle_collider}
        keys |= {"f": self._flip, "m": self._mark, "enter": self._finish_measuring, "backspace": self._untype}
        keys |= {"minus": partial(self._grow, 1 / GROWTH), "equal": partial(self._grow, GROWTH)}
        keys |= {
            key: partial(self._tilt, *way)
            for key, way in {"i": (1, 0), "k": (-1, 0), "l": (0, 1), "j": (0, -1)}.items()
        }
        keys |= {key: partial(self._type, key.replace("period", ".")) for key in [*"0123456789", "period"]}
        for key, handler in keys.items():
            self.app.on_press(key)(handler)
        self.app.hud.controls = CONTROLS | self.app.hud.controls

    def update(self, dt: float) -> None:
        prompts = ["Aim at a point, and press M", "Aim at a second point, and press M"]
        prompt = [*prompts, f"Type their real distance, then Enter: {self._typed} m"][len(self._marks)]
        physics, ahead = self.app.physics, self.entity.world_position + self.entity[Character].wish / 10
        is_ready = physics.settle() and self.entity[FirstPerson].stance and not physics.terrains.lack(ahead.tolist())
        self.app.hud.text = (prompt if self._measuring else "") if is_ready else "Making it walkable..."
        self.app.hud.center = "+" if self._measuring and len(self._marks) < 2 else ""

    def _toggle_collider(self) -> None:
        self._scan[SplatCollider].visible ^= True

    def _flip(self) -> None:
        self._apply(replace(self._placement, up=named(-up_vector(self._placement.up))), find_place=True)

    def _tilt(self, ahead: int, aside: int) -> None:
        """Raise the ground in front of the player, or to its right."""
        leaning = np.array([0, 1, 0]) + TILT * (ahead * self.entity.forward + aside * self.entity.right)
        self._apply(replace(self._placement, up=named(up_vector(leaning @ self._placement.righting))))

    def _grow(self, factor: float) -> None:
        self._apply(replace(self._placement, scale=float(f"{self._placement.scale * factor:.4g}")))

    def _mark(self) -> None:
        camera = self.app.camera
        if not self._measuring or len(self._marks) == 2:
            self._measuring, self._marks, self._typed = not self._measuring, [], ""
        elif hit := self.app.physics.raycast(camera.world_position, camera.forward, ignore=self.entity):
            point = self._in_file(hit.point)
            if not self._marks or np.linalg.norm(point - self._marks[0]) > 1e-6:
                self._marks.append(point)

    def _type(self, character: str) -> None:
        if len(self._marks) == 2 and not (character == "." and "." in self._typed):
            self._typed += character

    def _untype(self) -> None:
        self._typed = self._typed[:-1]

    def _finish_measuring(self) -> None:
        if metres := float(f"0{self._typed}"):
            scale = measured_scale(self._marks[0], self._marks[1], metres)
            self._measuring, self._marks, self._typed = False, [], ""
            self._apply(replace(self._placement, scale=scale), find_place=True)

    def _in_file(self, point: Array) -> Array:
        return transform_points(np.linalg.inv(self._scan[Splats].matrix), point)

    def _apply(self, placement: Placement, find_place: bool = False) -> None:
        feet, splats = self._in_file(self.entity.position), self._scan[Splats]
        self._placement, splats.up, self._scan.scale = placement, placement.up, placement.scale
        self.entity[Character].teleport(transform_points(splats.matrix, feet))
        self.entity[FirstPerson].find_place(keep_if_standing=not find_place)
        self._report(placement)
