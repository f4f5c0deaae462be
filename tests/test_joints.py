import numpy as np
import pytest
from helpers import add_floor
from pytest import approx

from engine import Body, Box, Character, Cylinder, FixedJoint, Hinge, PhysicsError, Sphere


def add_door(app, mass=15, **hinge):
    """A metre wide, in a wall across z = 0, with its hinge at x = 0. It scrapes the floor and the wall."""
    add_floor(app)
    for x in -2, 3:
        app.scene.spawn(Box((4, 2, 0.1)), Body(mass=0), position=(x, 1, 0))
    hinge = Hinge(anchor=(-0.5, 0, 0), **hinge)
    return app.scene.spawn(Box((1, 2.02, 0.05)), Body(mass), hinge, position=(0.5, 1, 0))


def hinge_line(door):
    return np.array([door.world_position - door.right / 2 + door.up * side for side in (-1, 1)])


def walk_in(app, speed=2):
    walker = app.scene.spawn(Character(), position=(0.55, 0, 1))
    walker[Character].move((0, 0, -speed))
    return walker


@pytest.mark.parametrize("mass", [1, 15, 60])
def test_a_door_holds_while_locked_and_is_then_pushed_open(app, mass):
    door, walker = add_door(app, mass, limits=(0, 100), locked=True), walk_in(app, speed=6)
    app.step(3)
    assert walker.position.z > 0.2 and door.position == approx((0.5, 1, 0), abs=0.005)
    door[Hinge].locked = False
    walker[Character].move((0, 0, -2))
    angles = [app.step() or door[Hinge].angle for _ in range(240)]
    assert walker.position.z < -2 and 60 < max(angles) < 102 and door.yaw == approx(angles[-1], abs=0.01)
    assert hinge_line(door) == approx(np.array([(0, 0, 0), (0, 2, 0)]), abs=0.005)


@pytest.mark.parametrize("mass", [1, 40])
def test_a_door_does_not_give_way_past_its_limit(app, mass):
    door, walker = add_door(app, mass, limits=(-90, 0)), walk_in(app, speed=6)
    assert max(app.step() or door[Hinge].angle for _ in range(240)) < 3
    assert walker.position.z > 0.2


def test_a_motor_turns_to_its_target_and_holds_there(app):
    door = add_door(app, locked=True)
    app.step(3)
    door[Hinge].locked, door[Hinge].target, door[Hinge].speed = False, 80, 40
    app.step(1)
    assert door[Hinge].angle == approx(40, abs=2)
    app.step(2)
    door[Body].push((20, 0, 0))
    app.step(1)
    assert door.yaw == approx(80, abs=0.1)
    door[Hinge].target, door[Hinge].speed = None, 360
    app.step(2)
    assert door[Hinge].angle == approx(800, abs=30)


def test_a_pendulum_keeps_its_period_and_damping_stills_it(app):
    bob = app.scene.spawn(Sphere(0.05), Body(velocity=(0.5, 0, 1)), Hinge(None, (0, 1, 0), (0, 0, 1), damping=0))
    angles = np.array([app.step() or bob[Hinge].angle for _ in range(250)])
    assert np.flatnonzero(np.diff(np.sign(angles))) / 60 == approx([1, 2, 3, 4], rel=0.02)
    assert angles[120:].max() == approx(9.15, abs=0.3)
    assert bob.position.z == approx(0, abs=0.002)
    bob[Hinge].damping = 4
    app.step(4)
    assert bob[Hinge].angle == approx(0, abs=0.1)


@pytest.mark.parametrize("load", [0, 25])
def test_a_flap_rests_on_its_limit_under_a_load(app, load):
    hinge = Hinge(anchor=(-0.5, 0, 0), axis=(0, 0, 1), limits=(-10, 90))
    flap = app.scene.spawn(Box((1, 0.05, 1)), Body(2, friction=2), hinge)
    crate = load and app.scene.spawn(Box(0.3), Body(load), position=(0.2, 0.18, 0))
    app.step(4)
    assert hinge.angle == approx(-10, abs=2) and (not crate or crate.position.y > 0)
    if not load:
        flap[Body].push((0, 5, 0))
        app.step(0.2)
        assert hinge.angle > 0


def test_driven_wheels_move_a_cart(app):
    add_floor(app)
    cart = app.scene.spawn(Box((1.2, 0.1, 0.8)), Body(10), position=(0, 0.2, 0))
    for x, z in np.ndindex(2, 2):
        hinge = Hinge(cart, speed=-np.degrees(1 / 0.2))
        place = {"position": (x - 0.5, 0.2, 0.8 * z - 0.4), "rotation": (1, 0, 0, 1)}
        app.scene.spawn(Cylinder(0.2, 0.1), Body(2, friction=1), hinge, **place)
    app.step(4)
    assert cart.position == approx((3.8, 0.2, 0), abs=0.3)


def test_a_fixed_joint_makes_one_thing_of_two(app):
    add_floor(app)
    handle = app.scene.spawn(Box((1, 0.1, 0.1)), Body(velocity=(1, 0, 2)), position=(0, 2, 0), rotation=(1, 2, 3, 9))
    head = app.scene.spawn(Box(0.3), Body(3), FixedJoint(handle), position=(0.4, 2.2, 0), rotation=(3, 1, 0, 2))
    before = np.linalg.inv(handle.world_matrix) @ head.world_matrix
    app.step(1)
    handle[Body].mass, head[Body].friction = 2, 0.9
    app.step(3)
    assert head.position.y < 0.4
    assert np.linalg.inv(handle.world_matrix) @ head.world_matrix == approx(before, abs=0.01)
    handle.position += (10, 5, 0)
    app.step()
    assert np.linalg.inv(handle.world_matrix) @ head.world_matrix == approx(before, abs=0.01)


@pytest.mark.parametrize("make", [lambda: [], lambda: [Box(), Body(0)], lambda: [Box(), Body(kinematic=True)]])
def test_a_joint_follows_the_other_entity_and_goes_with_it(app, make):
    post = app.scene.spawn(*make())
    sign = app.scene.spawn(Box(0.4), Body(), FixedJoint(post), position=(0.6, 0, 0))
    app.step(3)
    post.animate(position=(0, 1, 0), yaw=90, seconds=1)
    app.step(1.5)
    assert (*sign.position, sign.yaw) == approx((0, 1, -0.6, 90), abs=0.02)
    post.destroy()
    assert FixedJoint not in sign
    app.step(1)
    assert sign.position.y < -3


def test_a_hinge_outlives_changes_to_its_body_and_moves_with_it(app):
    door = add_door(app, target=30)
    app.step(2)
    door[Body].mass, door[Hinge].target = 5, 60
    app.step(2)
    assert door.yaw == approx(60, abs=0.1)
    door.position += (0, 0, 5)
    door[Hinge].target = 0
    app.step(2)
    assert (*door.position, door.yaw) == approx((0.5, 1, 5, 0), abs=0.02)


def test_bodies_collide_again_once_parted_and_so_do_those_that_come_after(app):
    table = app.scene.spawn(Box(1), Body(mass=0), position=(0, -0.5, 0))
    for _ in range(3):
        crate = app.scene.spawn(Box(0.2), Body(), FixedJoint(table), position=(0, 1, 0))
        app.step()
        crate.remove(FixedJoint)
        app.step(1.5)
        assert crate.position.y == approx(0.1, abs=0.01)
        crate.destroy()


def test_with_collide_a_wall_stops_a_hinge(app):
    app.scene.spawn(Box(4), Body(mass=0), position=(0, -2.52, 0))
    hinge = Hinge(anchor=(-0.5, 0, 0), axis=(0, 0, 1), collide=True)
    app.scene.spawn(Box((1, 0.04, 1)), Body(), hinge)
    app.step(2)
    assert hinge.angle == approx(-30, abs=1)


def test_bad_joints_are_named(app):
    for bad in {"axis": (0, 0, 0)}, {"limits": (90, 0)}, {"limits": 90}, {"target": np.nan}, {"damping": -1}:
        with pytest.raises(ValueError, match=next(iter(bad))):
            Hinge(**bad)
    crate = app.scene.spawn(Box(), Body())
    with pytest.raises(ValueError, match="another entity"):
        crate.add(FixedJoint(crate))
    app.scene.spawn(Box(), Hinge(), name="door")
    with pytest.raises(PhysicsError, match=r"'door'.* Body"):
        app.step()


def test_a_saved_door_keeps_its_angle_and_its_limits(app, tmp_path):
    door = add_door(app, limits=(0, 90), target=40)
    door.name, door[Hinge].other = "door", app.scene.spawn(name="frame")
    door[Hinge].collide, door.position = True, (0.5, 3.1, 0)
    app.step(2)
    app.scene.save(tmp_path / "scene.json")
    app.scene.load(tmp_path / "scene.json")
    door = app.scene.find("door")
    assert door[Hinge].other is app.scene.find("frame") and door[Hinge].angle == approx(40, abs=0.1)
    door[Hinge].target = -50
    app.step(2)
    assert (*door.position, door.yaw) == approx((0.5, 3.1, 0, 0), abs=0.02)


@pytest.mark.parametrize("scale", [(-1, 1, 1), (1, -1, 1), (-1, 1, -1), -1])
def test_a_door_in_a_mirrored_house_stays_on_its_hinge(app, scale):
    house = app.scene.spawn(scale=scale)
    wall = app.scene.spawn(parent=house, rotation=(0.1, 0.2, 0.3, 1))
    hinge = Hinge(anchor=(-0.5, 0, 0), target=60)
    door = app.scene.spawn(Box((1, 2, 0.1)), Body(5), hinge, parent=wall, position=(0.5, 0, 0))
    app.step(2)
    assert hinge.angle == approx(60, abs=1) and door.world_matrix @ (-0.5, 0, 0, 1) == approx((0, 0, 0, 1), abs=0.005)


@pytest.mark.parametrize("which", [0, 1])
def test_a_hinged_body_or_its_parent_can_shrink_to_nothing(app, which):
    parent = app.scene.spawn()
    wheel = app.scene.spawn(Box(), Body(), Hinge(speed=90), parent=parent)
    (parent, wheel)[which].animate(scale=0, seconds=0.2)
    app.step(0.5)
    assert wheel.world_position == approx((0, 0, 0), abs=0.01)
