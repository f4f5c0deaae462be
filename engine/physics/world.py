"""Keeps the scene and pybullet in step. Nothing starts until an entity is solid."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from engine.maths import Array, Numbers, Vector, positive, triple, vector
from engine.physics.body import Body
from engine.physics.bullet import Bullet, Lists, PhysicsError
from engine.physics.character import Character
from engine.physics.contacts import Contacts
from engine.physics.floors import FloorMap
from engine.physics.grouping import Leaving, group_of, shape_of
from engine.physics.handover import Handover
from engine.physics.linkage import Linkage
from engine.physics.paving import Paving
from engine.physics.renewal import Renewal
from engine.physics.roster import Rosters
from engine.physics.shape import Collider, Physical
from engine.physics.solid import Group, Solid
from engine.physics.terrains import Terrains
from engine.physics.trigger import Triggers

if TYPE_CHECKING:
    from engine.entity import Entity
    from engine.scene import Scene

ASLEEP_AFTER = 3  # looks that find nothing moved; one alone might catch a ball at the top of its flight
NO_SLOTS, NO_POINTS = np.empty(0, np.intp), np.empty((0, 3))
LONGEST_FETCH = 50  # metres of a ray along which a terrain is waited for
TRAILED, MOVERS = Group.DYNAMIC | Group.CHARACTER, ~Group.STATIC


@dataclass(frozen=True, eq=False)
class Hit:
    """Where a ray met something. `point` and `normal` are in the world."""

    entity: Entity
    point: Vector
    normal: Vector
    distance: float


class Physics:
    def __init__(self, scene: Scene, dt: float) -> None:
        self._transforms, self._dt = scene.transforms, dt
        self._transforms.on_moved = self._follow
        self.contacts, self.triggers = Contacts(), Triggers(scene.transforms)
        self.joints, self._renewal, self._lists = Linkage(), Renewal(self._connect), Lists()
        self._transforms.on_released = self.joints.forget
        self.by_id: dict[int, Solid] = {}
        self._by_slot: dict[int, Solid] = {}
        self._unbuilt: dict[Entity, None] = {}
        self._driven: dict[Solid, None] = {}
        self._leaving, self._handover = Leaving(), Handover()
        self._rosters = Rosters(self._by_slot.values())
        self._gravity = vector((0, -9.81, 0))
        self._last_poses: Array = np.empty(0)
        self._still_looks = ASLEEP_AFTER
        self._floors: dict[tuple[float, float], tuple[FloorMap, dict[Solid, None]]] = {}
        """With the pieces of terrain that each shows."""
        self.terrains = Terrains()
        self.patient = True
        """Whether to wait for colliders that are still being built. The frames of a window do not."""

    @cached_property
    def bullet(self) -> Bullet:
        return self._connect()

    def _connect(self) -> Bullet:
        bullet = Bullet(self._lists)
        bullet.setPhysicsEngineParameter(fixedTimeStep=self._dt, deterministicOverlappingPairs=1)
        bullet.setPhysicsEngineParameter(collisionFilterMode=0)  # each of a pair must accept the other
        bullet.setGravity(*self._gravity)
        return bullet

    @property
    def gravity(self) -> Vector:
        return self._gravity

    @gravity.setter
    def gravity(self, value: Numbers) -> None:
        self._gravity = vector(triple(value, "gravity"))
        if "bullet" in vars(self):
            self.bullet.setGravity(*self._gravity)
        self._wake_all()

    def raycast(
        self, origin: Numbers, direction: Numbers, distance: float = 1000, ignore: Entity | None = None
    ) -> Hit | None:
        """The first solid along a ray. One that the ray starts inside, such as the player, is passed.

        Of a `Terrain`, a window's ray meets only what has arrived. Any other waits for its first 50 m.
        """
        start, heading = np.array(triple(origin, "origin")), np.array(triple(direction, "direction"))
        heading = heading / positive(float(np.linalg.norm(heading)), "the length of direction")
        end = start + heading * positive(distance, "distance")
        self.settle()
        hit = self.first_hit(start, end, ignore)
        for paving in list(self.terrains.values()) if self.patient else ():
            while True:
                clear = min(hit.distance if hit else distance, LONGEST_FETCH)
                missing = [one for one in paving.along(start, start + heading * clear) if one not in paving.laid]
                if not missing:
                    break
                paving.complete(missing[:1])
                hit = self.first_hit(start, end, ignore)
        return hit

    def first_hit(self, start: Array, end: Array, ignore: Entity | None) -> Hit | None:
        """Between two points, of what pybullet holds now."""
        at, heading = start, (end - start) / np.linalg.norm(end - start)
        while self.by_id and (end - at) @ heading > 0:
            body, _, _, point, normal = self.bullet.rayTest(at, end)[0]
            if body < 0:
                break
            entity, travelled = self.by_id[body].entity, float((point - start) @ heading)
            if entity is not ignore and (travelled > 1e-6 or self.by_id[body].group is not Group.CHARACTER):
                return Hit(entity, vector(point), vector(normal), travelled)
            at = point + heading * 0.002
        return None

    def static_triangles(self) -> Array:
        """(N, 3, 3): the corners, in the world, of all that never moves. Of a `Terrain`, what has arrived."""
        self.settle()
        return self._triangles_with(solid for paving in self.terrains.values() for solid in paving.solids)

    def floors(self, height: float, step_height: float, around: Array = NO_POINTS) -> FloorMap:
        """Kept until something static changes, or it lacks some of a `Terrain` that is `around` those points."""
        self.settle()
        size, pieces = (height, step_height), dict.fromkeys(self.terrains.solids_around(around))
        floors, shown = self._floors.get(size, (None, {}))
        if floors is None or not pieces.keys() <= shown.keys():
            pieces |= {solid: None for solid in shown if solid.exists}
            floors = self._map_floors(self._triangles_with(pieces), size)
            self._floors[size] = floors, pieces
        return floors

    def _map_floors(self, triangles: Array, size: tuple[float, float]) -> FloorMap:
        return FloorMap.of_triangles(triangles, *size)

    def _triangles_with(self, pieces: Iterable[Solid]) -> Array:
        solids = *self._rosters[Group.STATIC].solids, *pieces
        return np.concatenate([np.empty((0, 3, 3)), *(solid.world_triangles() for solid in solids)])

    def solid_of(self, entity: Entity) -> Solid | None:
        return self._by_slot.get(entity.slot)

    def touching(self, first: Entity, second: Entity) -> bool:
        """Whether their bodies were in contact in the last step."""
        for one, other in (first, second), (second, first):
            if solid := self.solid_of(one):
                points = (point for body in solid.ids for point in self.bullet.getContactPoints(body))
                return any(point[2] in self.by_id and self.by_id[point[2]].entity is other for point in points)
        return False

    def reshape(self, entity: Entity) -> None:
        """An entity's body, collider or mesh has changed. Its solid is made anew when next needed."""
        self._handover.forget(entity)
        if solid := self._by_slot.get(entity.slot):
            self._remove(solid)
        if paving := self.terrains.pop(entity.slot, None):
            paving.close()
            self._disturb_all()
        if solid or Physical in entity:
            self._unbuilt[entity] = None

    def wake(self) -> None:
        self._still_looks, self._last_poses = 0, NO_SLOTS

    def begin_frame(self, steps: int) -> None:
        """What the last frame's `update` moved gets there evenly, over this frame's steps."""
        self._transforms.announce()
        for solid in self._driven:
            solid.steps_to_go = max(steps, 1)
        if self._handover and not self.patient:
            self._handover.advance(self.bullet)

    def settle(self) -> bool:
        """Give pybullet all that the program has changed. False if a collider is not ready yet."""
        self._transforms.announce()
        for entity in list(self._unbuilt):
            try:
                collider = entity.get(Collider)
                if not self.patient and collider and not collider.ready(bool(group_of(entity) & Group.DYNAMIC)):
                    continue
                if entity.alive and not self._build(entity):
                    continue
            except PhysicsError:  # it is left out until it changes, so that the rest can go on
                del self._unbuilt[entity]
                raise
            del self._unbuilt[entity]  # only now, or Ctrl-C in a long build would lose the floor
        if self._unbuilt:
            return False
        self.joints.fasten()
        return True

    def step(self, interpolate: bool) -> None:
        """With `interpolate`, also note where things were, for frames drawn before the next step."""
        transforms = self._transforms
        is_settled = self.settle()
        if is_settled and self.terrains:
            self._pave()
        if not is_settled or self._still_looks >= ASLEEP_AFTER or not (self.by_id or "bullet" in vars(self)):
            transforms.trail(NO_SLOTS, NO_SLOTS)
            return
        if fresh := self._renewal.advance(self.bullet, self.by_id.values()):
            self._move_to(fresh)
        trailed = self._rosters[TRAILED].slots if interpolate else NO_SLOTS
        before = transforms.poses(trailed) if interpolate else NO_SLOTS
        movers = self._rosters[MOVERS] if self.triggers else None
        starts = transforms.world_positions(movers.slots) if movers else NO_SLOTS
        self._simulate()
        transforms.trail(trailed, before)
        begun = self.contacts.find(self.bullet, self.by_id, self._dt)
        if movers:
            self.triggers.check(
                self.bullet, movers.solids, starts, transforms.world_positions(movers.slots), movers.radii
            )
        for body, contact in begun:
            if body.is_attached:
                body.contacts.emit(contact, about=contact.other, source=body.entity)

    def close(self) -> None:
        for collider in filter(None, (entity.get(Collider) for entity in self._unbuilt)):
            collider.abandon()
        self._close_terrains()
        self._renewal.close()
        self.joints.close()
        if "bullet" in vars(self):
            for solid in self._rosters[Group.DYNAMIC | Group.KINEMATIC | Group.STATIC].solids:
                if solid.body:
                    solid.body.bind(None)
            self._catch_up()
            vars(self).pop("bullet").disconnect()
            for known in self.by_id, self._by_slot, self._rosters:
                known.clear()

    def _close_terrains(self) -> None:
        while self.terrains:
            self.terrains.popitem()[1].close()

    def _pave(self) -> None:
        if self._still_looks < ASLEEP_AFTER:
            self.terrains.review(self._rosters[Group.CHARACTER], self._rosters[Group.DYNAMIC], self._dt)
        for paving in self.terrains.values():
            paving.advance()

    def _move_to(self, fresh: Bullet) -> None:
        self._catch_up()
        solids, sleepers = dict.fromkeys(self.by_id.values()), self.terrains.resting_on_nothing()
        fresh.setGravity(*self._gravity)
        fresh.inherit(self.bullet, {solid.form for solid in solids})
        for solid in solids:
            self.joints.loosen(solid.entity)
        for solid in solids:
            solid.move_to(fresh)
        self.bullet.disconnect()
        self.bullet = fresh
        self._rosters.clear()
        self.by_id = {body: solid for solid in solids for body in solid.ids}
        self.joints.fasten()
        for solid in sleepers:
            solid.sleep()

    def _simulate(self) -> None:
        self._leaving.advance(self.bullet, self.by_id)
        for solid in self._rosters[Group.CHARACTER].solids:
            solid.entity[Character].advance(self._dt, solid)
        self.settle()
        self._driven = {solid: None for solid in self._driven if solid.drive(self._dt, self._gravity)}
        self.joints.advance(self._dt)
        dynamic = self._rosters[Group.DYNAMIC]
        self.terrains.hold(dynamic, self._dt)
        self.bullet.stepSimulation()
        if self.terrains.put_back():
            self.wake()
        self.joints.measure()
        if not dynamic.solids:
            self._still_looks += 1
            return
        # Reading the poses back costs as much as the step, so it waits until something asks for one.
        self._transforms.catch_up = self._read_poses
        if dynamic.children or self._transforms.children.keys() & dynamic.slot_set:
            self._read_poses()

    def _catch_up(self) -> None:
        if self._transforms.catch_up:
            self._read_poses()

    def _read_poses(self) -> None:
        self._transforms.catch_up = None
        dynamic = self._rosters[Group.DYNAMIC]
        poses = dynamic.read(self.bullet)
        if np.array_equal(poses, self._last_poses):
            self._still_looks += 1
        else:
            self._last_poses, self._still_looks = poses, 0
            dynamic.place(self._transforms, poses)

    def _follow(self, moved: set[int]) -> None:
        if self.triggers.follow(moved):
            self.wake()
        for slot in moved & self.terrains.keys():
            self._disturb_all()
            if not self.terrains[slot].follow_entity():
                self.reshape(self.terrains[slot].entity)
        for slot in sorted(moved & self._by_slot.keys()):
            self._catch_up()
            solid = self._by_slot[slot]
            self.wake()
            if solid.group is not Group.CHARACTER:
                self._disturb_around(solid)
            if not solid.follow_entity():
                self.reshape(solid.entity)
            elif solid.group & Group.DRIVEN:
                self._driven[solid] = None
                if solid.group is Group.KINEMATIC:
                    self._disturb_around(solid)
            else:
                self._rosters.pop(Group.DYNAMIC, None)  # its parent may have changed
                self._disturb_around(solid)
                self._leaving.admit(solid, self.bullet, self.by_id)
        self.joints.follow(moved)

    def _build(self, entity: Entity) -> bool:
        """False if there is more to do in a later frame."""
        group, collider = group_of(entity), entity.get(Collider)
        if collider and not group & Group.DYNAMIC and (terrain := collider.terrain()):
            self.terrains[entity.slot] = Paving(self, entity, terrain)
            self._disturb_all()
            return True
        shape = self._handover.shape_of(entity) or shape_of(entity, group)
        is_gradual = collider and group is Group.STATIC and not self.patient
        if shape and is_gradual and not self._handover.is_done(self.bullet, entity, shape):
            return False
        self._handover.forget(entity)
        if shape is None:
            return True
        self._catch_up()
        body = entity.get(Body)
        solid = self._by_slot[entity.slot] = Solid(self.bullet, entity, shape, group, body)
        self.by_id |= dict.fromkeys(solid.ids, solid)
        self._rosters.forget(group)
        self.joints.loosen(entity)
        if body:
            body.bind(solid)
        self._disturb_around(solid)
        self._leaving.admit(solid, self.bullet, self.by_id)
        return True

    def _remove(self, solid: Solid) -> None:
        self._catch_up()
        self._disturb_around(solid)
        self.joints.loosen(solid.entity)
        if solid.body:
            solid.body.bind(None)
        for body in solid.ids:
            del self.by_id[body]
        solid.remove()
        del self._by_slot[solid.entity.slot]
        self._driven.pop(solid, None)
        self._leaving.forget(solid)
        self._rosters.forget(solid.group)

    def _disturb_all(self) -> None:
        """A terrain has come, gone or moved."""
        self._floors.clear()
        self._wake_all()

    def _wake_all(self) -> None:
        self.wake()
        for solid in self._rosters[Group.DYNAMIC].solids:
            solid.wake()

    def _disturb_around(self, solid: Solid) -> None:
        """It has come, gone or moved."""
        self.wake()
        if solid.group is Group.STATIC:
            self._floors.clear()
        for body in solid.neighbours():
            if self.by_id[body].is_dynamic:
                self.by_id[body].wake()
