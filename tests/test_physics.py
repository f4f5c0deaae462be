import gc
import subprocess
import sys

import numpy as np
import pytest
from helpers import add_floor
from pytest import approx

from engine import (
    Body,
    Box,
    Character,
    Collider,
    Cylinder,
    Geometry,
    Hinge,
    Mesh,
    PhysicsError,
    Script,
    Shape,
    Sphere,
    Trigger,
)
from engine.physics import renewal

SQUARE = [(-5, 0, -5), (5, 0, -5), (5, 0, 5), (-5, 0, 5)], [(0, 2, 1), (0, 3, 2)]


@pytest.mark.parametrize(("mesh", "scale", "height"), [(Box, 1, 0.5), (Sphere, 2, 1), (Cylinder, (2, 0.4, 2), 0.2)])
def test_a_body_comes_to_rest_on_its_own_shape(app, mesh, scale, height):
    add_floor(app)
    entity = app.scene.spawn(Body(), mesh(), position=(0, 2, 0), scale=scale)
    app.step(3)
    assert entity.position == approx((0, height, 0), abs=0.01)


def test_a_mesh_turns_about_its_centre_of_mass_not_its_origin(app):
    add_floor(app)
    corners = np.add(list(np.ndindex(2, 2, 2)), (5, 0, 0))
    entity = app.scene.spawn(Mesh(corners, [(0, 1, 2)]), Body(), position=(0, 1, 0))
    app.step(3)
    assert (*entity.position, *entity.up) == approx((0, 0, 0, 0, 1, 0), abs=0.02)


def test_bounce_gives_back_that_share_of_the_speed(app):
    add_floor(app)
    app.physics.gravity = (0, 0, 0)
    ball = app.scene.spawn(Sphere(0.06), Body(bounce=0.8, velocity=(0, -10, 0)), position=(0, 1, 0))
    app.step(0.5)
    assert ball[Body].velocity.y == approx(8, abs=0.1)


@pytest.mark.parametrize("thin", [lambda: Box((10, 0.01, 10)), lambda: Mesh(*SQUARE)])
def test_fast_balls_do_not_tunnel(app, thin):
    app.scene.spawn(thin(), Body(mass=0))
    random = np.random.default_rng(0)
    balls = [
        app.scene.spawn(Sphere(0.04), Body(bounce=0.5, velocity=(0, -speed, 0)), position=(x, random.uniform(1, 3), 1))
        for x, speed in zip(np.linspace(-4, 4, 30), np.linspace(3, 90, 30), strict=True)
    ]
    app.step(1)
    assert min(ball.position.y for ball in balls) > 0


def test_a_slow_slide_goes_on(app):
    add_floor(app)
    puck = app.scene.spawn(Box(0.2), Body(friction=0, velocity=(0.3, 0, 0)), position=(0, 0.1, 0))
    app.step(10)
    assert puck.position.x == approx(3, abs=0.01)


def test_a_mesh_too_large_for_pybullet_in_one_piece(app):
    x, z = np.mgrid[0:400, 0:400].reshape(2, -1) / 10
    corner = np.arange(400 * 400).reshape(400, 400)[:-1, :-1].reshape(-1, 1)
    app.scene.spawn(Mesh(np.column_stack([x, 0 * x, z]), corner + np.array([0, 1, 400, 400, 1, 401])), Body(mass=0))
    ball = app.scene.spawn(Sphere(0.1), Body(velocity=(3, 0, 3)), position=(18, 0.1, 18))
    walker = app.scene.spawn(Character(), position=(17, 0, 16))
    walker[Character].move((3, 0, 3))
    heights = [app.step() or ball.position.y for _ in range(120)]
    assert walker.position == approx((23, 0, 22), abs=0.005)  # across the seams between its pieces
    assert ball.position.x > 20.5 and 0.08 < min(heights) < max(heights) < 0.16


@pytest.mark.parametrize("deck", [lambda: Box((10, 0.01, 10)), lambda: Mesh(*SQUARE)])
def test_a_kinematic_body_carries_its_load_and_stays_where_it_is_put(app, deck):
    class Slide(Script):
        def fixed_update(self, dt):
            self.entity.position += (dt, dt / 2, 0)

    platform = app.scene.spawn(deck(), Body(kinematic=True))
    crate = app.scene.spawn(Box(0.4), Body(), position=(0, 0.21, 0))
    walker = app.scene.spawn(Character(), position=(0, 0, 2))
    app.step(4)
    platform.add(Slide())
    app.step(2)
    platform.remove(Slide)
    app.step(2)
    assert platform.position == approx((2, 1, 0))
    assert crate.position == approx((2, 1.2, 0), abs=0.12)  # it skids 9 cm as the platform stops dead
    assert walker.position == approx((2, 1, 2), abs=0.05)


@pytest.mark.parametrize("disturb", ["destroy", "move", "shrink"])
def test_a_sleeping_body_falls_when_its_support_goes(app, disturb):
    floor = add_floor(app, 4)
    crate = app.scene.spawn(Box(0.2), Body(), position=(1, 0.1, 0))
    for _ in range(20):
        app.tick(0.25)
    if disturb == "destroy":
        floor.destroy()
    else:
        setattr(floor, *{"move": ("position", (9, 0, 0)), "shrink": ("scale", 0.1)}[disturb])
    app.step(1)
    assert crate.position.y < -4


def test_a_program_can_move_push_and_change_a_body_at_any_time(app):
    app.physics.gravity = (0, 0, 0)
    ball = app.scene.spawn(Sphere(), Body(mass=2, velocity=(1, 0, 0)))
    app.step(1)
    ball.position += (0, 5, 0)
    ball[Body].push((2, 0, 0))
    ball[Body].mass = 4
    ball[Sphere].radius = 0.1
    app.step(1)
    assert ball.position == approx((3, 5, 0))
    ball[Body].kinematic = True
    app.step(1)
    assert ball.position == approx((3, 5, 0))


def test_a_dynamic_child_falls_straight_down_in_the_world(app):
    add_floor(app)
    parent = app.scene.spawn(position=(1, 2, 3), rotation=(1, 0, 0, 1))
    ball = app.scene.spawn(Sphere(0.5), Body(), parent=parent)
    app.step(2)
    assert ball.world_position == approx((1, 0.5, 3), abs=0.01)


def test_a_contact_is_told_once_as_it_begins(app):
    floor, heard, never = add_floor(app), [], []
    ball = app.scene.spawn(Sphere(0.1), Body(mass=2, velocity=(1, -20, 0)), position=(0, 1, 0))
    ball[Body].on_contact(lambda contact: heard.append(contact))
    ball[Body].on_contact(app.camera)(lambda: never.append(1))
    app.step(2)
    assert [contact.other for contact in heard] == [floor] and not never
    assert (heard[0].point.y, *heard[0].normal) == approx((0, 0, 1, 0), abs=0.03)
    assert heard[0].impulse == approx(41, abs=2)


def test_a_handler_may_destroy_both_parties(app):
    floor = add_floor(app)
    ball = app.scene.spawn(Sphere(0.1), Body(), position=(0, 0.5, 0))
    for entity in floor, ball:
        entity[Body].on_contact(lambda: (floor.destroy(), ball.destroy()))
    app.step(1)
    assert len(app.scene) == 1


def test_a_trigger_tells_who_enters_and_leaves(app):
    add_floor(app)
    zone, heard = app.scene.spawn(Trigger(radius=0.6), position=(2, 0.3, 0)), []
    walker = app.scene.spawn(Character())
    zone[Trigger].on_enter(lambda other: heard.append(("in", other, other.position.x)))
    zone[Trigger].on_exit(walker)(lambda: heard.append(("out", walker, walker.position.x)))
    walker[Character].move((1, 0, 0))
    app.step(2)
    assert zone[Trigger].inside == (walker,)
    app.step(2)
    assert heard == [("in", walker, approx(1.15, abs=0.03)), ("out", walker, approx(2.85, abs=0.03))]


def test_a_thin_trigger_sees_a_fast_ball_and_one_that_is_destroyed_inside(app):
    app.physics.gravity = (0, 0, 0)
    goal, heard = app.scene.spawn(Trigger(size=(0.05, 2, 2)), position=(3.2, 0, 0)), []
    goal[Trigger].on_enter(lambda other: (heard.append("in"), other.destroy()))
    goal[Trigger].on_exit(lambda: heard.append("out"))
    app.scene.spawn(Sphere(0.05), Body(velocity=(40, 0, 0)))
    app.step(1)
    assert heard == ["in", "out"]


def test_rays(app):
    assert app.physics.raycast((0, 0, 0), (1, 0, 0)) is None
    near, far = (app.scene.spawn(Box(1), Body(mass=0), position=(x, 0, 0)) for x in (3, 6))
    hit = app.physics.raycast((0, 0, 0), (2, 0, 0))
    assert hit.entity is near and (hit.distance, *hit.point, *hit.normal) == approx(
        (2.5, 2.5, 0, 0, -1, 0, 0), abs=0.01
    )
    assert app.physics.raycast((0, 0, 0), (1, 0, 0), ignore=near).entity is far
    assert app.physics.raycast((0, 0, 0), (1, 0, 0), distance=2) is None
    assert app.physics.raycast((0, 0, 0), (1, 0, 0), distance=2.501, ignore=near) is None
    near.position = (3, 9, 0)
    assert app.physics.raycast((0, 0, 0), (1, 0, 0)).entity is far


def test_a_body_with_no_shape_is_named(app):
    app.scene.spawn(Body(), name="ghost")
    with pytest.raises(PhysicsError, match=r"'ghost'.* no shape"):
        app.step()


def test_without_pybullet_viewing_works_and_physics_names_the_cure():
    source = """if True:
        import sys; sys.modules["pybullet"] = None
        from engine import *
        app = App(headless=True)
        box = app.scene.spawn(Box(), position=(0, 0, -3))
        app.step(); print(app.capture((4, 4)).rgb.any())
        box.add(Body()); app.step()"""
    result = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert result.stdout == "True\n" and "conda-forge" in result.stderr.splitlines()[-1]


def test_a_repeated_episode_gives_the_same_poses(app):
    ball = app.scene.spawn(Sphere(), Body())
    for _ in range(3):
        ball.position, ball[Body].velocity = (0, 3, 0), (0, 0, 0)
        app.step(0.5)
        assert ball.position.y == approx(1.73, abs=0.01)


@pytest.mark.parametrize("rate", [20, 30, 144])
def test_a_platform_moved_once_a_frame_carries_its_load_at_any_frame_rate(app, rate):
    class Slide(Script):
        def update(self, dt):
            self.entity.position += (dt, 0, 0)

    app.scene.spawn(Box((10, 0.2, 10)), Body(kinematic=True), Slide())
    crate = app.scene.spawn(Box(0.4), Body(), position=(0, 0.3, 0))
    for _ in range(2 * rate):
        app.tick(1 / rate)
    assert crate.position.x == approx(1.85, abs=0.2)


@pytest.mark.parametrize("kinematic", [True, False])
def test_a_sleeping_body_falls_when_the_body_under_it_jumps_away(app, kinematic):
    add_floor(app)
    stand = app.scene.spawn(Box(1), Body(kinematic=kinematic), position=(0, 0.5, 0))
    crate = app.scene.spawn(Box(0.2), Body(), position=(0, 1.1, 0))
    app.step(5)
    stand.position += (3, 0, 0)
    app.step(1)
    assert crate.position.y == approx(0.1, abs=0.02)


def test_a_kinematic_body_that_is_let_go_has_a_dynamic_ones_defaults(app):
    add_floor(app)
    crate = app.scene.spawn(Box(0.2), Body(kinematic=True), position=(0, 2, 0))
    app.step()
    crate[Body].kinematic = False
    app.step(1.2)
    assert crate.position.y == approx(0.1, abs=0.02)


def test_both_sides_hear_a_contact_that_destroys_one(app):
    floor, heard = add_floor(app), []
    ball = app.scene.spawn(Sphere(0.1), Body(), position=(0, 0.5, 0))
    ball[Body].on_contact(lambda: ball.destroy())
    floor[Body].on_contact(lambda contact: heard.append(contact.other))
    app.step(1)
    assert heard == [ball]


def test_an_interrupted_collider_is_built_at_the_next_step(app):
    class Slow(Collider):
        interrupts = 1

        def shape(self, dynamic):
            if self.interrupts:
                self.interrupts -= 1
                raise KeyboardInterrupt
            return Shape(Geometry(*SQUARE))

    app.scene.spawn(Slow())
    with pytest.raises(KeyboardInterrupt):
        app.step()
    assert app.physics.raycast((0, 1, 0), (0, -1, 0)).distance == approx(1)


def test_the_game_goes_on_while_pybullet_is_rid_of_its_waste(app, monkeypatch):
    monkeypatch.setattr(renewal, "LEAST_WASTE", 50_000)
    monkeypatch.setattr(renewal, "BYTES_A_STEP", 1)
    monkeypatch.setattr(app.physics._renewal, "_allowed", 0)
    floor, heard = app.scene.spawn(Mesh(*SQUARE), Body(mass=0)), []
    stack = [app.scene.spawn(Box(0.4), Body(), position=(3, 0.2 + 0.4 * level, 3)) for level in range(3)]
    puck = app.scene.spawn(Sphere(0.1), Body(friction=0, velocity=(1, 0, 0)), position=(-2, 0.1, -3))
    puck[Body].on_contact(lambda contact: heard.append(contact.other))
    wheel = app.scene.spawn(Box(), Body(), Hinge(floor, speed=90), position=(-3, 0.4, 3))
    lift = app.scene.spawn(Box((1, 0.1, 1)), Body(kinematic=True))
    rider = app.scene.spawn(Character(), position=(0, 0.05, 0))
    lift.animate(position=(2, 1, 0), seconds=4, ease="linear")
    worlds = []
    for size in np.linspace(0.1, 0.2, 240):
        passing = app.scene.spawn(Box(size), Body(), position=(0, 9, 0))
        app.step()
        passing.destroy()
        worlds.append(app.physics.bullet)
    assert len(set(worlds)) > 10 and max(world.spent for world in worlds) < 250_000
    assert np.array([box.position for box in stack]) == approx(np.array([(3, y, 3) for y in (0.2, 0.6, 1)]), abs=0.02)
    assert puck.position == approx((2, 0.1, -3), abs=0.02) and heard == [floor]
    assert wheel[Hinge].angle == approx(360, abs=3) and wheel.position == approx((-3, 0.4, 3), abs=0.002)
    assert rider.position == approx((2, 1.05, 0), abs=0.06)


def test_pybullet_keeps_no_python_objects_of_the_meshes_that_it_is_given(app):
    corners, counts = np.random.default_rng(0).normal(size=(3000, 3)), []
    for scale in 1, 2, 3:
        entity = app.scene.spawn(Mesh(corners, np.arange(3000)), Body(mass=0), scale=scale)
        app.step()
        entity.destroy()
        gc.collect()
        counts.append(sys.getallocatedblocks())
    assert counts[2] - counts[1] < 300
