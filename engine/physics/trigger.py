"""Regions that notice bodies and characters."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from weakref import ref

import numpy as np

from engine.component import Component
from engine.events import Event
from engine.maths import Array, Numbers, Vector, per_axis, positive, vector
from engine.physics.bullet import Bullet
from engine.transforms import Transforms

if TYPE_CHECKING:
    from engine.entity import Entity
    from engine.physics.solid import Solid


class Trigger(Component):
    """A ball of `radius`, or a box of `size`, that grows with its entity. It notices all but static bodies."""

    def __init__(self, radius: float | None = None, size: float | Numbers | None = None) -> None:
        if radius is not None and size is not None:
            raise ValueError("a Trigger takes a radius or a size, not both")
        self._is_box = size is not None
        sides = per_axis(2 * (0.5 if radius is None else radius) if size is None else size, "size")
        self._size = np.array([positive(side, "a Trigger's radius or size") for side in sides])
        self.entered, self.left = Event(), Exits(self)
        self.inside: tuple[Entity, ...] = ()

    @property
    def radius(self) -> float | None:
        """None for a box."""
        return None if self._is_box else float(self._size[0] / 2)

    @property
    def size(self) -> Vector | None:
        """None for a ball."""
        return vector(self._size) if self._is_box else None

    def on_enter(self, which: Entity | Callable[..., object] | None = None) -> Any:
        """Decorate a function to be given each entity that comes in, or only that one. Or await that."""
        return self.entered.subscribe(which)

    def on_exit(self, which: Entity | Callable[..., object] | None = None) -> Any:
        """As `on_enter`. An entity that is destroyed inside has left."""
        return self.left.subscribe(which)

    def attached(self) -> None:
        self.app.physics.triggers.add(self)
        self.app.physics.wake()

    def detached(self) -> None:
        self.app.physics.triggers.remove(self)
        self.inside = ()

    def world_size(self) -> Array:
        size = self._size * self.entity.world_scale
        return np.asarray(size if self._is_box else np.full(3, size.max()))

    def meets(self, bullet: Bullet, solid: Solid, travelled: Array) -> bool:
        """Whether the solid is inside, or was at any point of its last step."""
        size = np.maximum(self.world_size(), 1e-4)
        shape = bullet.box(size) if self._is_box else bullet.sphere(size[0] / 2)
        position, rotation = self.entity.world_position, self.entity.world_rotation
        stride = size.min() / 2 + solid.radius / 2
        shares = np.linspace(0, 1, 1 + min(64, int(np.linalg.norm(travelled) / stride)), endpoint=False)
        places = position + shares[:, None] * travelled
        return any(bullet.touches(shape, place, rotation, body) for place in places for body in solid.ids)

    def hold(self, inside: tuple[Entity, ...]) -> None:
        before, self.inside, entity = self.inside, inside, self.entity
        for event, these, not_those in (self.left, before, inside), (self.entered, inside, before):
            for other in these:
                if other not in not_those and self.is_attached and (other.alive or event is self.left):
                    event.emit(other, about=other, source=entity)
        for other in before:
            if not other.alive:
                self.left.forget(other)


class Exits(Event):
    """An entity that is destroyed inside leaves in the next step, so its listeners are kept until then."""

    def __init__(self, trigger: Trigger) -> None:
        super().__init__()
        self._trigger = ref(trigger)

    def forget(self, gone: object) -> None:
        if not ((trigger := self._trigger()) and gone in trigger.inside):
            super().forget(gone)


class Triggers:
    """Finds what is in each trigger. Only pairs that are near each other cost Python time."""

    def __init__(self, transforms: Transforms) -> None:
        self._transforms = transforms
        self._triggers: dict[int, Trigger] = {}
        self._radii: dict[int, float] = {}
        self._occupied: dict[Trigger, tuple[Entity, ...]] = {}

    def __bool__(self) -> bool:
        return bool(self._triggers)

    def add(self, trigger: Trigger) -> None:
        self._triggers[trigger.entity.slot] = trigger
        self.follow({trigger.entity.slot})

    def remove(self, trigger: Trigger) -> None:
        del self._triggers[trigger.entity.slot], self._radii[trigger.entity.slot]

    def follow(self, moved: set[int]) -> bool:
        """Take note of moved slots, and say whether a trigger is among them."""
        slots = moved & self._triggers.keys()
        for slot in slots:
            self._radii[slot] = float(np.linalg.norm(self._triggers[slot].world_size()) / 2)
        return bool(slots)

    def check(self, bullet: Bullet, solids: list[Solid], starts: Array, ends: Array, radii: Array) -> None:
        slots = np.fromiter(self._radii, np.intp)
        apart = np.linalg.norm(self._transforms.world_positions(slots)[:, None] - ends, axis=2)
        reach = radii + np.linalg.norm(ends - starts, axis=1) + np.fromiter(self._radii.values(), float)[:, None]
        occupied: dict[Trigger, tuple[Entity, ...]] = {}
        for row, column in np.argwhere(apart <= reach):
            trigger, solid = self._triggers[slots[row]], solids[column]
            if solid.entity is not trigger.entity and trigger.meets(bullet, solid, ends[column] - starts[column]):
                occupied[trigger] = (*occupied.get(trigger, ()), solid.entity)
        concerned, self._occupied = self._occupied | occupied, occupied
        for trigger in concerned:
            if trigger.is_attached:
                trigger.hold(occupied.get(trigger, ()))
