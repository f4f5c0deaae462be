"""Joints between bodies.

Between the bodies that the engine uses, pybullet's only sound constraint is a pin through one point. Two pins make a
hinge, and more a fixed joint. A hinge's damping, motor and limits are impulses, given before each step.
"""

from __future__ import annotations

from math import atan2, copysign, degrees, inf, radians, remainder, sqrt, tau
from typing import TYPE_CHECKING

from pyglm import glm

from engine import turns
from engine.component import Component, Setting
from engine.entity import Entity
from engine.maths import Numbers, Triple, finite, flag, not_negative, optional, positive, triple
from engine.physics.body import Body
from engine.physics.bullet import PhysicsError
from engine.physics.solid import Group, Placing, Solid, placing_of

if TYPE_CHECKING:
    from engine.physics.world import Physics

OVERRUN = radians(1)  # past a limit, at which a pin takes over from impulses
ARRIVED = radians(0.5)
EASING = 10  # per second: how a motor slows as it nears its target
USUAL_SPEED = 90
STEADY = 0.17  # of a pin's arm; the solver cannot hold a more compact body. A small bob swings 1.4% slowly for it
TORN = 1.0  # metres; a kinematic body that has gone further at once has jumped there
NOTHING = glm.dvec3()
STILL = NOTHING, NOTHING


def _entity(value: Entity | None, name: str) -> Entity | None:
    if not isinstance(value, Entity | None):
        raise TypeError(f"{name} must be an entity, or None for the world, not {value!r}")
    if value and not value.alive:
        raise ValueError(f"{value!r} was destroyed")
    return value


def _direction(value: Numbers, name: str) -> Triple:
    if not any(direction := triple(value, name)):
        raise ValueError(f"{name} must not be zero")
    return direction


def _range(value: Numbers | None, name: str) -> tuple[float, float] | None:
    if value is None:
        return None
    if not hasattr(value, "__len__") or len(value) != 2 or not -inf < value[0] <= value[1] < inf:
        raise ValueError(f"{name} must be the lowest and the highest angle, not {value!r}")
    return float(value[0]), float(value[1])


class Joint(Component):
    """Holds the entity's dynamic `Body` to `other`, as they lie at the next step, or to the world."""

    other = Setting(_entity)
    collide = Setting(flag)
    """Whether it still collides with `other`, or for the world, with all that is static."""

    def __init__(self, other: Entity | None = None, *, collide: bool = False) -> None:
        self.other, self.collide = other, collide
        self._hold: Placing | None = None
        """In the frame of `other`: where the pivot is, and how the entity is turned at an angle of zero."""
        self._radians = 0.0
        self._own: Solid | None = None
        self._far: Solid | None = None
        """The solid of `other`, if that can move."""
        self._pins: list[int] = []

    def attached(self) -> None:
        other = _entity(self.other, "other")
        if other and (other is self.entity or other.scene is not self.entity.scene):
            raise ValueError(f"{self.entity!r} can be joined only to another entity of the same app")
        self._hold = None
        self.app.physics.joints.add(self)

    def changed(self, setting: str) -> None:
        self.detached()
        self.attached()

    def detached(self) -> None:
        self.app.physics.joints.remove(self)

    def fasten(self) -> None:
        """For the physics world, as are the next five: make the pins, once the solids are built."""
        physics = self._physics
        own, other = physics.solid_of(self.entity), physics.solid_of(self.other) if self.other else None
        if Body not in self.entity or (other and other.group is Group.CHARACTER):
            raise PhysicsError(f"the {type(self).__name__} of {self.entity!r} can join only a Body, and no Character")
        if not (own and own.is_dynamic):
            return
        self._own, self._far = own, other if other and other.group is not Group.STATIC else None
        if self._hold is None:
            (position, rotation), (far_position, far_rotation) = own.pose(), self._far_placing()
            pivot, back = position + rotation * self._pivot(own), glm.inverse(far_rotation)
            self._hold = back * (pivot - far_position), back * rotation * glm.angleAxis(-self._radians, self._axis(own))
        if other and not self.collide:
            physics.bullet.let_pass(own.ids[0], other.ids)
        elif not (self.other or self.collide):
            own.regroup(own.group, meets_static=False)
        self._make_pins(own)
        self._wake()

    def loosen(self) -> None:
        for pin in self._pins:
            self._physics.bullet.removeConstraint(pin)
        self._wake()
        self._pins, self._own, self._far = [], None, None

    def release(self) -> None:
        """The program has moved its entity, which is to be held where it is now."""
        self._hold = None

    def catch_up(self) -> bool:
        """The program has moved `other`. Put the entity beside that, unless physics can pull it there."""
        if not (self._own and self._hold):
            return False
        position, rotation = self._placing(self._own)
        if self._far and not self._far.is_dynamic and glm.distance(position, self._own.pose()[0]) < TORN:
            self._wake()
            return False
        self.entity.world_position, self.entity.world_rotation = tuple(position), turns.xyzw(rotation)
        return True

    def advance(self, dt: float) -> bool:
        """Before a step. True if it is to be measured after it."""
        return False

    def measure(self) -> None:
        pass

    @property
    def _physics(self) -> Physics:
        return self.app.physics

    def _make_pins(self, own: Solid) -> None:
        raise NotImplementedError

    def _pivot(self, own: Solid) -> glm.dvec3:
        """In the entity's frame, but in metres."""
        return own.form.centre

    def _axis(self, own: Solid) -> glm.dvec3:
        return turns.Y

    def _far_placing(self) -> Placing:
        return placing_of(self.other) if self.other else (NOTHING, glm.dquat())

    def _placing(self, own: Solid) -> Placing:
        """Where the joint would have its entity."""
        assert self._hold
        (position, rotation), (pivot, turn) = self._far_placing(), self._hold
        turn = rotation * turn * glm.angleAxis(self._radians, self._axis(own))
        return position + rotation * pivot - turn * self._pivot(own), turn

    def _pin(self, own: Solid, arm: glm.dvec3, angle: float = 0) -> int:
        """Through the point that lies `arm` from the pivot, where that point is when the joint is at `angle`."""
        assert self._hold
        bullet, (pivot, turn) = self._physics.bullet, self._hold
        near = self._pivot(own) + arm - own.form.centre
        far = pivot + turn * glm.angleAxis(angle, self._axis(own)) * arm
        if self._far:
            body, far = self._far.ids[0], far - self._far.form.centre
        else:
            position, rotation = self._far_placing()
            body, far = bullet.ground, position + rotation * far
        pin: int = bullet.createConstraint(
            own.ids[0], -1, body, -1, bullet.JOINT_POINT2POINT, (0, 0, 0), tuple(near), tuple(far)
        )
        return pin

    def _wake(self) -> None:
        for solid in self._own, self._far:
            if solid and solid.is_dynamic:
                solid.wake()
                self._physics.wake()


class FixedJoint(Joint):
    """Holds the entity's dynamic `Body` rigidly to `other`, or to the world, until it is removed."""

    def _make_pins(self, own: Solid) -> None:
        """The solver settles soonest with pins that lie as the mass does of the body that is easier to turn."""
        assert self._hold
        far, centre, turn = self._far, NOTHING, glm.dquat()
        mass, moments = own.inertia
        if far and far.is_dynamic and min(far.inertia[1]) < min(moments):
            (mass, moments), turn = far.inertia, glm.inverse(self._hold[1])
            centre = turn * (far.form.centre - self._hold[0])
        for axis in turns.X, turns.Y, turns.Z:
            arm = turn * axis * sqrt(3 * max(sum(moments) / 2 - glm.dot(moments, axis), min(moments) / 10) / mass)
            self._pins += self._pin(own, centre + arm), self._pin(own, centre - arm)


class Hinge(Joint):
    """Lets the entity's dynamic `Body` only turn about `axis` through `anchor`, which are in the entity's frame.

    Angles are degrees, anticlockwise as the axis points at you. `angle` is the one that it starts at.
    """

    anchor = Setting(triple)
    axis = Setting(_direction)
    limits = Setting(_range)
    damping = Setting(not_negative)
    """Per second."""
    locked = Setting(flag)
    """Whether it is held at its present angle."""
    target = Setting(optional(finite))
    """An angle that its motor turns it to, and holds it at."""
    speed = Setting(optional(finite))
    """Of its motor, in degrees a second. With no `target`, it keeps turning."""
    torque = Setting(positive)
    """The most that its motor gives, in newton metres."""

    def __init__(
        self,
        other: Entity | None = None,
        anchor: Numbers = (0, 0, 0),
        axis: Numbers = (0, 1, 0),
        limits: Numbers | None = None,
        *,
        damping: float = 1,
        locked: bool = False,
        target: float | None = None,
        speed: float | None = None,
        torque: float = 500,
        angle: float = 0,
        collide: bool = False,
    ) -> None:
        super().__init__(other, collide=collide)
        self.anchor, self.axis, self.limits, self.damping = anchor, axis, limits, damping
        self.locked, self.target, self.speed, self.torque = locked, target, speed, torque
        self._radians = radians(finite(angle, "angle"))
        self._stopped_at: float | None = None
        self._load = 0.0
        """The impulse that the motor has found it must give in every step."""

    @property
    def angle(self) -> float:
        """It counts on past a whole turn."""
        return degrees(self._radians)

    def changed(self, setting: str) -> None:
        if setting in ("other", "collide", "anchor", "axis"):
            super().changed(setting)
        elif self._own:
            if not self.locked or setting == "locked":
                self._stop_at(self._own, self._radians if self.locked else None)
            self._wake()

    def advance(self, dt: float) -> bool:
        own, far = self._own, self._far
        if own is None or self.locked:
            return False
        motion, far_motion = own.motion(), far.motion() if far else STILL
        if motion == far_motion == STILL and self.target is None and not self.speed:
            return False
        self.measure()
        low, high = map(radians, self.limits or (-inf, inf))
        within = min(max(self._radians, low), high)
        goal = None if self.target is None else min(max(radians(self.target), low), high)
        if goal is not None and abs(goal - self._radians) < ARRIVED:
            self._stop_at(own, goal)
            return True
        self._stop_at(own, within if abs(within - self._radians) > OVERRUN else None)
        axis = own.mass_pose()[1] * self._axis(own)
        rate, inertia = self._swing(own, axis, glm.dot(motion[1] - far_motion[1], axis))
        wanted = rate / (1 + self.damping * dt)
        slowest, fastest = (low - self._radians) / dt, (high - self._radians) / dt
        if (drive := self._drive(goal)) is not None:
            drive, most = min(max(drive, slowest), fastest), self.torque * dt
            shortfall = (drive - rate) * inertia
            wanted = rate + min(max(shortfall + self._load, -most), most) / inertia
            self._load = min(max(self._load + shortfall / 4, -most), most)
            if abs(drive) > ARRIVED:
                self._wake()
        elif self._stopped_at is None:
            wanted = min(max(wanted, slowest), fastest)
        twist = axis * (wanted - rate) * inertia
        own.strike(NOTHING, twist)
        if far and far.is_dynamic:
            far.strike(NOTHING, -twist)
        return True

    def measure(self) -> None:
        if self._own and self._hold:
            far = self._far.mass_pose()[1] if self._far else self._far_placing()[1]
            turn = glm.inverse(far * self._hold[1]) * self._own.mass_pose()[1]
            angle = 2 * atan2(glm.dot(glm.dvec3(turn.x, turn.y, turn.z), self._axis(self._own)), turn.w)
            self._radians += remainder(angle - self._radians, tau)

    def _drive(self, goal: float | None) -> float | None:
        """The radians a second that the motor tries for."""
        if goal is None:
            return None if self.speed is None else radians(self.speed)
        speed, left = radians(USUAL_SPEED if self.speed is None else abs(self.speed)), goal - self._radians
        return copysign(min(speed, EASING * abs(left)), left)

    def _swing(self, own: Solid, axis: glm.dvec3, spin: float) -> tuple[float, float]:
        """How fast it will turn once the pins have acted on any push, and its inertia about the hinge."""
        far, give = self._far, glm.dot(axis, own.spin_from(axis))
        if far and far.is_dynamic:  # the least that the inertia can be, which never overshoots
            return spin, 1 / (give + glm.dot(axis, far.spin_from(axis)))
        (centre, rotation), mass = own.mass_pose(), own.inertia[0]
        tangent = glm.cross(axis, rotation * (own.form.centre - self._pivot(own)))
        velocity = own.motion()[0] - (far.velocity_at(centre) if far else NOTHING)
        inertia = 1 / give + mass * glm.length2(tangent)
        return (spin / give + mass * glm.dot(velocity, tangent)) / inertia, inertia

    def _stop_at(self, own: Solid, angle: float | None) -> None:
        if angle != self._stopped_at:
            if self._stopped_at is not None:
                self._physics.bullet.removeConstraint(self._pins.pop())
            if angle is not None:
                self._pins.append(self._pin(own, self._arms(own)[2], angle))
            self._stopped_at, self._load = angle, 0

    def _arms(self, own: Solid) -> list[glm.dvec3]:
        """From the pivot to two pins on the axis, and to one that can stop it. They hold best around the mass."""
        axis, centre = self._axis(own), own.form.centre - self._pivot(own)
        middle = axis * glm.dot(axis, centre)
        length = max(own.form.reach, glm.distance(centre, middle))
        sides = centre - middle, glm.cross(axis, turns.X), glm.cross(axis, turns.Y)
        outward = glm.normalize(next(side for side in sides if glm.length(side) > 1e-3))
        return [middle + length * direction for direction in (axis, -axis, outward)]

    def _make_pins(self, own: Solid) -> None:
        arms = self._arms(own)[:2]
        own.steady(STEADY * glm.distance(*arms) / 2)
        self._pins = [self._pin(own, arm) for arm in arms]
        self._stopped_at = None
        self._stop_at(own, self._radians if self.locked else None)

    def _pivot(self, own: Solid) -> glm.dvec3:
        return glm.dvec3(*(own.stretch @ self.anchor).tolist())

    def _axis(self, own: Solid) -> glm.dvec3:
        axis = glm.dvec3(*(own.stretch @ self.axis).tolist())
        return glm.normalize(axis if glm.length(axis) else glm.dvec3(self.axis))  # its scale may be zero
