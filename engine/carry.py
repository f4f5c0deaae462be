"""Picking things up, carrying them and throwing them."""

from collections.abc import Callable
from typing import Any

from pyglm import glm

from engine.component import Setting
from engine.entity import Entity
from engine.events import Event
from engine.maths import not_negative, positive
from engine.physics.body import Body
from engine.physics.character import Character
from engine.physics.solid import Solid, placing_of, turn_vector
from engine.script import Script

CONTROLS = {"E": "pick up or drop", "Click": "throw"}
GAP = 0.45  # metres from the eye to the nearest that the thing can come
FOLLOWING = 15  # per second: how quickly it closes on its place
FASTEST, FASTEST_SPIN = 8, 10  # metres and radians a second
STRENGTH = 40  # newtons for each kilogram of `max_mass`: about four times its weight
HARDEST_PULL = 150  # metres a second squared, however light the thing
DROPPED_SPEED = 2.5
FULL_THROW = 2  # kilograms; a heavier thing is thrown more slowly


class Carry(Script):
    """For the player. "interact" picks up the dynamic body that the camera looks at, or drops it. "throw" throws it."""

    reach = Setting(positive)
    """Metres from the camera."""
    max_mass = Setting(positive)
    throw_speed = Setting(not_negative)

    def __init__(self, reach: float = 2.5, max_mass: float = 20, throw_speed: float = 8) -> None:
        self.reach, self.max_mass, self.throw_speed = reach, max_mass, throw_speed
        self.picked_up, self.dropped = Event(), Event()
        self._held: tuple[Entity, Body] | None = None
        self._grip = glm.dquat()
        """How the thing is turned, seen from the player."""
        self._farthest = 0.0

    @property
    def held(self) -> Entity | None:
        """What is being carried."""
        return self._held[0] if self._held and self._held[0].alive else None

    def can_pick_up(self, entity: Entity) -> bool:
        """Whether it is a dynamic body that is light enough, that nobody holds, and that no joint ties down."""
        body = entity.get(Body)
        is_free = body is not None and body.is_dynamic and body.mass <= self.max_mass and not body.carried
        return is_free and not self.app.physics.joints.anchors(entity)

    def pick_up(self, entity: Entity | None = None) -> bool:
        """Take that entity, or the one that the camera looks at within reach, in place of any other. False if not."""
        camera = self.app.camera
        if entity is None:
            hit = self.app.physics.raycast(camera.world_position, camera.forward, self.reach, ignore=self.entity)
            entity = hit.entity if hit else None
        if entity is None or not self.can_pick_up(entity):
            return entity is not None and entity is self.held
        before, body = self._let_go(), entity[Body]
        self._held, self._farthest, body.carried = (entity, body), float("inf"), True
        self._grip = glm.inverse(placing_of(self.entity)[1]) * placing_of(entity)[1]
        player = self.entity
        if before:
            self.dropped.emit(before, about=before, source=player)
        if self.held is entity:  # unless a handler of the drop has seen to that
            self.picked_up.emit(entity, about=entity, source=player)
        return True

    def drop(self) -> None:
        """Let go of what is held, if anything."""
        if self._held and self._held[1].is_dynamic:
            body = self._held[1]
            body.velocity = tuple(_at_most(glm.dvec3(*body.velocity.tolist()), DROPPED_SPEED))
        self._release()

    def throw(self) -> None:
        """Throw what is held, if anything, the way that the camera looks."""
        if self._held and self._held[1].is_dynamic:
            body = self._held[1]
            body.velocity = self.app.camera.forward * self.throw_speed * min(1, FULL_THROW / body.mass) ** 0.5
        self._release()

    def on_pick_up(self, which: Entity | Callable[..., object] | None = None) -> Any:
        """Decorate a function to be given each entity that is picked up, or only that one. Or await that."""
        return self.picked_up.subscribe(which)

    def on_drop(self, which: Entity | Callable[..., object] | None = None) -> Any:
        """As `on_pick_up`, for one that is dropped, thrown, or lost behind something."""
        return self.dropped.subscribe(which)

    def attached(self) -> None:
        super().attached()
        self.app.hud.controls |= CONTROLS

    def detached(self) -> None:
        super().detached()
        self._let_go()
        if not any(Carry in other for other in self.app.scene if other is not self.entity):
            for keys, _ in CONTROLS.items() & self.app.hud.controls.items():
                del self.app.hud.controls[keys]

    def update(self, dt: float) -> None:
        if self.app.input.pressed("interact"):
            self.drop() if self.held else self.pick_up()
        elif self._held and self.app.input.pressed("throw"):
            self.throw()

    def fixed_update(self, dt: float) -> None:
        if not self._held:
            return
        (entity, body), physics = self._held, self.app.physics
        if entity.get(Body) is not body or not body.is_dynamic:
            self._release()
        elif physics.settle() and body.solid and (self._lifts_player(entity) or not self._pull(body.solid, dt)):
            self.drop()

    def _pull(self, solid: Solid, dt: float) -> bool:
        """Steer it towards its place by its velocity, so that it collides. False if it has been left behind."""
        camera, (centre, rotation), size = self.app.camera, solid.mass_pose(), solid.form.reach
        eye, ahead = placing_of(camera)[0], glm.dvec3(*camera.forward.tolist())
        apart = glm.distance(centre, eye) - size
        self._farthest = max(self.reach + GAP, min(self._farthest, apart + GAP))
        if apart > self._farthest:
            return False
        distance = GAP + size
        hit = self.app.physics.raycast(tuple(eye), tuple(ahead), distance + size, ignore=solid.entity)
        if hit and hit.entity is not self.entity:
            distance = min(distance, max(hit.distance - solid.form.core, 0))
        wanted = _at_most((eye + ahead * distance - centre) * min(FOLLOWING, 1 / dt), FASTEST)
        velocity, gravity = solid.motion()[0], glm.dvec3(*self.app.physics.gravity.tolist())
        hardest = min(STRENGTH * self.max_mass / solid.inertia[0], HARDEST_PULL)
        turn = turn_vector(placing_of(self.entity)[1] * self._grip * glm.inverse(rotation))
        pull = _at_most(wanted - gravity * dt - velocity, hardest * dt)
        solid.set_motion(velocity + pull, _at_most(turn * min(FOLLOWING, 1 / dt), FASTEST_SPIN))
        self.app.physics.wake()
        return True

    def _lifts_player(self, held: Entity) -> bool:
        """Whether it bears on a loose thing that the player stands on. A character has no weight to hold that down."""
        ground = self.entity[Character].ground if Character in self.entity else None
        solid = self.app.physics.solid_of(ground) if ground and ground.alive else None
        return solid is not None and solid.is_dynamic and self.app.physics.touching(held, solid.entity)

    def _let_go(self) -> Entity | None:
        entity = self.held
        if self._held:
            self._held[1].carried, self._held = False, None
        return entity

    def _release(self) -> None:
        if entity := self._let_go():
            self.dropped.emit(entity, about=entity, source=self.entity)


def _at_most(vector: glm.dvec3, length: float) -> glm.dvec3:
    return vector * (length / max(glm.length(vector), length))
