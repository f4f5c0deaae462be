"""The component that makes an entity solid."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.component import Setting
from engine.events import Event
from engine.maths import Numbers, Vector, flag, not_negative, optional, triple, vector
from engine.physics.shape import Physical

if TYPE_CHECKING:
    from engine.entity import Entity
    from engine.physics.solid import Solid


@dataclass(frozen=True, eq=False)
class Contact:
    """A touch between two bodies, as it begins."""

    other: Entity
    point: Vector
    normal: Vector
    """Points from `other` towards the body that was hit."""
    impulse: float
    """Newton seconds."""


class Body(Physical):
    """Takes its shape from the entity's collider, mesh or `Model`.

    `mass` 0 is static. A `kinematic` body goes where the program puts it, and pushes dynamic ones aside.
    The `bounce` and `friction` of two bodies multiply, so both are 1 by default for one that is not dynamic.
    """

    mass = Setting(not_negative)
    bounce = Setting(optional(not_negative))
    friction = Setting(optional(not_negative))
    kinematic = Setting(flag)
    also_saved = ("spin",)

    def __init__(
        self,
        mass: float = 1,
        bounce: float | None = None,
        friction: float | None = None,
        velocity: Numbers = (0, 0, 0),
        kinematic: bool = False,
    ) -> None:
        self.mass, self.bounce, self.friction, self.kinematic = mass, bounce, friction, kinematic
        self._carried = False
        self.contacts = Event()
        self.solid: Solid | None = None
        self._watched = False
        self._motion = np.zeros((2, 3))  # velocity and spin, while there is no solid to hold them
        self.velocity = velocity

    @property
    def is_dynamic(self) -> bool:
        return self.mass > 0 and not self.kinematic

    @property
    def carried(self) -> bool:
        """Whether someone holds it, so that it passes through characters. It is not saved."""
        return self._carried

    @carried.setter
    def carried(self, carried: bool) -> None:
        self._carried = carried
        if self.is_attached:
            self.changed("carried")

    @property
    def velocity(self) -> Vector:
        """Metres a second, in the world."""
        return vector(self._get_motion()[0])

    @velocity.setter
    def velocity(self, value: Numbers) -> None:
        self._set_motion(0, triple(value, "velocity"))

    @property
    def spin(self) -> Vector:
        """Degrees a second about each axis of the world."""
        return vector(np.degrees(self._get_motion()[1]))

    @spin.setter
    def spin(self, value: Numbers) -> None:
        self._set_motion(1, np.radians(triple(value, "spin")))

    def push(self, impulse: Numbers) -> None:
        """Strike the body at its centre of mass, in newton seconds."""
        if self.is_dynamic:
            self.velocity = self.velocity + np.divide(triple(impulse, "impulse"), self.mass)

    def on_contact(self, which: Entity | Callable[..., object] | None = None) -> Any:
        """Decorate a function to be given each `Contact` as it begins, with anything or one entity. Or await it."""
        self._watched = True
        if self.is_attached:
            self.app.physics.contacts.watch(self)
        return self.contacts.subscribe(which)

    def bind(self, solid: Solid | None) -> None:
        """For the physics world: hand the motion over to a new solid, or keep it while there is none."""
        self._motion = self._get_motion()
        self.solid = solid
        if solid and self.is_dynamic:
            solid.set_motion(*self._motion)

    def to_saved(self) -> dict[str, Any]:
        motion = {"velocity": self.velocity, "spin": self.spin}  # a kinematic body's comes from being moved
        return super().to_saved() | {name: tuple(of) if self.is_dynamic else (0, 0, 0) for name, of in motion.items()}

    def attached(self) -> None:
        super().attached()
        if self._watched:
            self.app.physics.contacts.watch(self)

    def detached(self) -> None:
        super().detached()
        self.app.physics.contacts.forget(self)

    def _get_motion(self) -> Any:
        return np.array(self.solid.motion()) if self.solid else self._motion

    def _set_motion(self, row: int, value: Numbers) -> None:
        if any(value) and not self.is_dynamic:
            raise ValueError("only a dynamic body takes a velocity or spin; move any other by its position")
        self._motion = self._get_motion()
        self._motion[row] = value
        if self.solid and self.is_dynamic:
            self.solid.set_motion(*self._motion)
            self.app.physics.wake()
