"""A walking capsule.

The capsule floats a step above the feet, and rays find the ground beneath it. So it rides over kerbs,
stairs and the noise of a scan, which would catch a capsule that was dragged along the floor.
"""

from __future__ import annotations

from math import ceil, cos, hypot, radians, sqrt
from typing import NamedTuple

import numpy as np
from pyglm import glm

from engine.component import Setting
from engine.entity import Entity
from engine.geometry import unit_cylinder
from engine.maths import Array, Numbers, Vector, not_negative, positive, triple, vector
from engine.physics.floors import FloorMap
from engine.physics.footing import LEVEL, SOLE, UP, EdgeGuard, probe
from engine.physics.journey import Journey
from engine.physics.shape import Collider, Shape
from engine.physics.solid import Group, Solid

UPRIGHT = (sqrt(0.5), 0, 0, sqrt(0.5))  # pybullet's capsules lie along z
TOUCH = 0.002  # metres of overlap that are let be
SQUEEZE = 0.02  # a move that leaves more overlap than this is refused
PUSH_DEPTH = 0.04  # how far it leans into a light body, which physics then moves out of the way
SHOVE = 300  # newtons, with which it pushes a door
TERMINAL_SPEED = 55
CROUCH = 0.6  # of its height
LONGEST_LEG, LEAST_LEG = 30, 1.0  # metres of a way over a terrain that are planned at once
NEAR_ENOUGH = 1.0  # metres between a goal and the floor that stands for it


class Ground(NamedTuple):
    height: float
    normal: Array
    solid: Solid


class Overlap(NamedTuple):
    depth: float
    normal: Array
    """The way out."""
    solid: Solid | None
    point: Numbers


CLEAR = Overlap(0, UP, None, (0, 0, 0))
FOOTHOLDS = ~(Group.CHARACTER | Group.LEAVING)


class Character(Collider):
    """The entity's position is at its feet. It stays upright, whatever the entity's rotation and scale."""

    height = Setting(positive)
    radius = Setting(positive)
    step_height = Setting(positive)
    max_slope = Setting(not_negative)
    jump_height = Setting(not_negative)

    def __init__(
        self,
        height: float = 1.7,
        radius: float = 0.25,
        step_height: float | None = None,
        max_slope: float = 50,
        jump_height: float = 0.8,
    ) -> None:
        self.height, self.radius, self.max_slope, self.jump_height = height, radius, max_slope, jump_height
        self.step_height = 0.18 * height if step_height is None else step_height
        if self.step_height + 2 * self.radius > self.height:
            raise ValueError("a Character's height must be at least its step_height and twice its radius")
        self._wish: Array = np.zeros(3)
        self._rise = 0.0
        self._jumping = False
        self._support: Solid | None = None
        self._perch: Solid | None = None  # what the capsule itself rests on, with no ground in reach
        self._leant_on = CLEAR
        self._velocity = np.zeros(3)
        self._journey: Journey | None = None
        self._guard = EdgeGuard(self)
        self._perched = False
        self._left_at = np.zeros(3)
        self._wants_crouch = self._crouching = False

    @property
    def grounded(self) -> bool:
        return self._support is not None

    @property
    def ground(self) -> Entity | None:
        """What it stands on."""
        return self._support.entity if self._support else None

    @property
    def velocity(self) -> Vector:
        """How it really moved in the last step."""
        return vector(self._velocity)

    @property
    def wish(self) -> Vector:
        """How it is trying to move."""
        return vector(self._wish)

    @property
    def crouching(self) -> bool:
        return self._crouching

    @property
    def present_height(self) -> float:
        return max(CROUCH * self.height, self.step_height + 2 * self.radius) if self._crouching else self.height

    @property
    def travelling(self) -> bool:
        """Whether it is on its way to the point of `walk_to`."""
        return self._journey is not None

    def move(self, velocity: Numbers) -> None:
        """Walk at this velocity in the world, until the next call. Its upward part is ignored."""
        self._wish = LEVEL * triple(velocity, "velocity")
        self._journey = None
        self._wake()

    def walk_to(self, point: Numbers, speed: float = 1.5) -> bool:
        """Set off over the static floor to a point in the world. False, and nothing changes, if there is no way.

        It stops there, at the next `move`, or when something has held it up for two seconds. A far point of a
        `Terrain` is made for in legs, and it stops short if one of those leads no nearer.
        """
        journey = self._plan(np.array(triple(point, "point"), float), positive(speed, "speed"))
        if journey:
            self._journey = journey
            self._wake()
        return journey is not None

    def floors(self) -> FloorMap:
        """Where it fits, among all that is static. Of a `Terrain`, the part around it."""
        physics, around = self.app.physics, self.entity.world_position[None]
        if not self.entity.placed and physics.settle() and (starts := physics.terrains.starts()) is not None:
            around = starts[:1]
        return physics.floors(self.height, self.step_height, around)

    def crouch(self, down: bool = True) -> None:
        """Duck, or stand up again as soon as there is room."""
        self._wants_crouch = down
        self._wake()

    def jump(self) -> None:
        """Leap in the next step, if then on the ground."""
        self._jumping = True
        self._wake()

    def teleport(self, point: Numbers) -> None:
        """Put its feet at a point in the world, at rest."""
        self.entity.world_position = point
        self._rise, self._support, self._journey = 0.0, None, None

    def shape(self, dynamic: bool) -> Shape:
        """What light bodies, rays and triggers meet."""
        height = self.present_height
        return Shape(unit_cylinder(), (2 * self.radius, height, 2 * self.radius), (0, height / 2, 0))

    def advance(self, dt: float, own: Solid) -> None:
        """For the physics world: one fixed step."""
        gravity = -self.app.physics.gravity.y
        start = feet = np.array(self.entity.world_position)
        self._guard.start_from(feet, self._left_at)
        terrains = self.app.physics.terrains
        if terrains and terrains.lack(feet.tolist()):
            self._velocity = np.zeros(3)
            self._wake()
            return
        if self._journey:
            self._steer(self._journey, feet, dt)
        velocity = self._wish
        if self._support and self._support.exists:
            velocity = velocity + self._support.carries(feet, dt) * LEVEL / dt
        if terrains and terrains.lack((feet + 2 * dt * velocity).tolist()):
            velocity = np.zeros(3)
            if self._journey:
                self._journey.excuse()
        if self._jumping and self.grounded:
            self._rise, self._support = sqrt(2 * max(gravity, 0) * self.jump_height), None
        self._jumping = False
        rise = self._rise
        self._rise = max(rise - gravity * dt, -TERMINAL_SPEED)
        motion = (velocity + UP * (rise + self._rise) / 2) * dt
        strides = max(1, ceil(hypot(*motion.tolist()) / (min(self.radius, self.step_height) / 2)))
        for _ in range(strides):
            feet = self._stride(feet, motion / strides, own)
        self._shove(dt)
        self._velocity, self._left_at = (feet - start) / dt, feet
        if np.abs(feet - start).max() > 1e-7:
            self.entity.world_position = feet
        elif self._wish.any():
            self._wake()  # whatever blocks it may be about to move
        if self._wants_crouch != self._crouching:
            self._change_stance(feet, own)

    def _plan(self, goal: Array, speed: float) -> Journey | None:
        physics, feet = self.app.physics, np.array(self.entity.world_position)
        distance = float(np.linalg.norm(goal - feet))
        way = np.linspace(feet, feet + (goal - feet) * min(1, LONGEST_LEG / max(distance, 1e-9)), 8)
        floors = physics.floors(self.height, self.step_height, way)
        route = floors.route(feet, goal, self.radius)
        if route is not None and np.linalg.norm((route[-1] - goal) * (1, 0.5, 1)) <= NEAR_ENOUGH + floors.cell:
            if np.linalg.norm((route[-1] - goal) * LEVEL) < floors.cell:
                route[-1] = goal
            return Journey(route, speed)
        has_arrived = physics.terrains.surround(way)
        if not physics.terrains or (has_arrived and distance <= LONGEST_LEG):
            return None
        stop = floors.towards(feet, goal, self.radius)
        if np.linalg.norm(stop - goal) < distance - LEAST_LEG:
            route = floors.route(feet, stop, self.radius)
            return None if route is None else Journey(route, speed, beyond=goal)
        return None if physics.terrains.surround(feet[None]) else Journey(feet[None], speed, beyond=goal)

    def _steer(self, journey: Journey, feet: Array, dt: float) -> None:
        wish = journey.velocity(feet, dt)
        self._wish = np.zeros(3) if wish is None else wish
        if wish is None and journey.beyond is not None and journey.has_arrived:
            self._wake()
            if self.app.physics.terrains.surround(feet[None]):
                self._journey = self._plan(journey.beyond, journey.speed)
        elif wish is None:
            self._journey = None

    def _shove(self, dt: float) -> None:
        """Push what has a joint, no faster than it walks, and with a force that the joint can bear."""
        (_, normal, solid, at), self._leant_on = self._leant_on, CLEAR
        if solid:
            point, inward = glm.dvec3(*at), -glm.dvec3(*normal.tolist())
            twist = glm.cross(point - solid.mass_pose()[0], inward)
            closing = glm.dot(glm.dvec3(*self._wish.tolist()) - solid.velocity_at(point), inward)
            impulse = min(SHOVE * dt, closing / (1 / solid.inertia[0] + glm.dot(twist, solid.spin_from(twist))))
            if impulse > 0:
                solid.wake()
                solid.strike(impulse * inward, impulse * twist)

    def _change_stance(self, feet: Array, own: Solid) -> None:
        self._crouching = self._wants_crouch
        if not self._crouching and self._overlap(feet, own).depth > SQUEEZE:
            self._crouching = True
        else:
            self.app.physics.reshape(self.entity)

    def _wake(self) -> None:
        if self.is_attached:
            self.app.physics.wake()

    def _stride(self, start: Array, motion: Array, own: Solid) -> Array:
        """Try a move that is too short to pass through anything. If it would wedge, only rise or fall."""
        before = self._support, self._rise
        feet = self._land(self._guard.hold(start, self._push_out(start + motion, own)))
        depth = self._overlap(feet, own).depth
        if depth > SQUEEZE and depth > self._overlap(start, own).depth:
            self._support, self._rise = before
            feet = self._land(self._guard.hold(start, self._push_out(start + motion * UP, own)))
        return self._guard.rescue(feet, self._support, perched=self._perched)

    def _push_out(self, feet: Array, own: Solid) -> Array:
        was_grounded, self._perch = self.grounded, None
        for _ in range(4):
            depth, normal, solid, _ = overlap = self._overlap(feet, own)
            if depth <= TOUCH:
                break
            if solid and solid.is_dynamic and self.app.physics.joints.of(solid.entity):
                self._leant_on = overlap
            sideways = hypot(normal[0], normal[2])
            if was_grounded and sideways > 0.3:  # along the floor, so that walls neither lift nor sink it
                feet = feet + normal * LEVEL / sideways * min(depth / sideways, self.radius / 2)
            else:
                feet = feet + normal * depth
                if normal[1] < -0.5:
                    self._rise = min(self._rise, 0)
                elif normal[1] > 0.5:
                    self._perch = solid
        return feet

    def _land(self, feet: Array) -> Array:
        """Stand on the ground if it is within a step, or slide off it if it is too steep."""
        ground = self._ground(feet, below=self.step_height if self.grounded else 0)
        self._support = None
        if ground and ground.normal[1] < cos(radians(self.max_slope)):
            downhill = ground.normal * LEVEL
            sunk = max(0, ground.height - feet[1])
            return np.asarray(feet + downhill * sunk * ground.normal[1] / max(downhill @ downhill, 1e-6))
        if ground:
            feet = feet * LEVEL + UP * ground.height
        if self._rise <= 0 and (support := ground.solid if ground else self._perch):
            self._support, self._rise, self._perched = support, 0, not ground
        return feet

    def _ground(self, feet: Array, below: float) -> Ground | None:
        """What the middle half of the rays agree on. A hole or a spike under one of them is ignored."""
        # It can land on a light body and stay there, but walks into one to push it.
        on_obstacle = self._support and self._support.group in Group.OBSTACLE
        rays = probe(self, feet, self.step_height + self.radius, Group.OBSTACLE if on_obstacle else FOOTHOLDS)
        solids = self.app.physics.by_id
        others = {body for body in {ray[0] for ray in rays} if body >= 0 and not self._holds(solids[body])}
        hits = [(point, normal, body) for body, _, _, point, normal in rays if body in others]
        hits.sort(key=lambda hit: hit[0][1])
        middle = hits[len(hits) // 4 : len(hits) - len(hits) // 4]
        if not middle or (height := sum(hit[0][1] for hit in middle) / len(middle)) < feet[1] - below - TOUCH:
            return None
        normal = np.array(sorted((hit[1] for hit in hits), key=lambda normal: normal[1])[len(hits) // 2])
        if normal[1] < cos(radians(self.max_slope)) and len(hits) > len(SOLE) / 2:
            # Most rays may meet the risers of a scan's rounded stairs, which as a whole are not steep.
            points = np.array([hit[0] for hit in hits]) - feet
            slope_x, _, slope_z = np.linalg.lstsq(points * LEVEL + UP, points[:, 1])[0]
            normal = max(
                normal, np.array([-slope_x, 1, -slope_z]) / sqrt(1 + slope_x**2 + slope_z**2), key=lambda n: n[1]
            )
        return Ground(height, normal, solids[middle[len(middle) // 2][2]])

    def _holds(self, solid: Solid) -> bool:
        """Whether the solid is its own, or a descendant's that would move away as it does."""
        entity: Entity | None = solid.entity
        while entity and entity is not self.entity:
            entity = entity.parent
        return entity is not None

    def _overlap(self, feet: Array, own: Solid) -> Overlap:
        """With the thing that it is deepest in."""
        physics, radius, height = self.app.physics, self.radius, self.present_height
        bullet, (x, y, z) = physics.bullet, feet.tolist()
        capsule = bullet.capsule(radius, max(0, height - self.step_height - 2 * radius))
        centre, deepest = (x, y + (height + self.step_height) / 2, z), CLEAR
        for body in bullet.bodies_within((x - radius, y, z - radius), (x + radius, y + height, z + radius)):
            solid = physics.by_id[body]
            if solid.group is Group.LEAVING or self._holds(solid):
                continue
            if solid.group is Group.LIGHT:
                whole = bullet.shape(own.form.pieces[0])
                points, allowed = bullet.touches(whole, (x, y, z), (0, 0, 0, 1), body), PUSH_DEPTH
            else:
                points, allowed = bullet.touches(capsule, centre, UPRIGHT, body), 0
            for point in points:
                if (depth := -point[8] - allowed) > deepest.depth:
                    deepest = Overlap(depth, np.array(point[7]), solid, point[6])
        return deepest
