import numpy as np
import pytest
from helpers import add_floor
from pytest import approx

from engine import Body, Box, Camera, Character, FirstPerson, Fly, Orbit, Sphere


@pytest.fixture
def walker(app):
    add_floor(app)
    entity = app.scene.spawn(Character())
    app.step(0.1)
    return entity


def block(app, size, position, **angles):
    entity = app.scene.spawn(Box(size), Body(mass=0), position=position)
    for name, degrees in angles.items():
        setattr(entity, name, degrees)
    return entity


def walk(app, walker, velocity, seconds):
    walker[Character].move(velocity)
    app.step(seconds)
    return walker.position


def test_it_walks_with_its_feet_on_the_floor(app, walker):
    assert walk(app, walker, (2, 0, 0), 1) == approx((2, 0, 0), abs=0.005)
    assert walker[Character].grounded and walker[Character].velocity == approx((2, 0, 0), abs=0.05)


@pytest.mark.parametrize("speed", [2, 50])
def test_it_slides_along_a_thin_wall(app, walker, speed):
    block(app, (0.02, 3, 30), (1, 1.5, 0))
    assert walk(app, walker, (speed, 0, 1), 2) == approx((0.74, 0, 2), abs=0.02)


def test_it_stops_in_a_sharp_corner_and_under_a_sloping_roof(app, walker):
    for side in -1, 1:
        block(app, (8, 3, 0.05), (3, 1.5, side * 0.3), yaw=side * 12)
    roof = block(app, (8, 0.05, 4), (-3, 1.7, 0), roll=8)
    assert 2 < walk(app, walker, (3, 0, 0), 3).x < 3.3
    assert walk(app, walker, (-3, 0, 0), 4) == approx((roof.position.x, 0, 0), abs=0.45)


def test_it_climbs_stairs_and_keeps_to_them_going_down(app, walker):
    for step in range(6):
        block(app, (6, 0.18, 2), (4 + 0.26 * step, 0.09 + 0.18 * step, 0))
    assert walk(app, walker, (2, 0, 0), 2) == approx((4, 1.08, 0), abs=0.02)
    walker[Character].move((-2, 0, 0))
    assert all(app.step() or walker[Character].grounded for _ in range(120))
    assert walker.position.y == approx(0, abs=0.005)


def test_a_knee_high_ledge_takes_a_jump(app, walker):
    block(app, (6, 0.5, 2), (4, 0.25, 0))
    assert walk(app, walker, (2, 0, 0), 2) == approx((0.77, 0, 0), abs=0.03)
    walker[Character].jump()
    assert walk(app, walker, (2, 0, 0), 1.5).y == approx(0.5, abs=0.005)


@pytest.mark.parametrize(("slope", "climbs"), [(20, True), (45, True), (57, False), (75, False)])
def test_slopes(app, walker, slope, climbs):
    block(app, (20, 0.001, 4), (1, 0, 0), roll=slope)
    x, y, _ = walk(app, walker, (1.5, 0, 0), 2)
    assert y == approx(2 * np.tan(np.radians(slope)), abs=0.03) if climbs else y < 0.15
    assert walk(app, walker, (0, 0, 0), 2).x == approx(x, abs=0.001 if climbs else 0.15)


@pytest.mark.parametrize(("ceiling", "top"), [(9, 0.8), (2, 0.3)])
def test_it_jumps_once_and_no_higher_than_the_ceiling(app, walker, ceiling, top):
    block(app, (4, 0.1, 4), (0, ceiling + 0.05, 0))
    walker[Character].jump()
    app.step(0.05)
    assert not walker[Character].grounded
    walker[Character].jump()
    heights = [app.step() or walker.position.y for _ in range(90)]
    assert (max(heights), heights[-1]) == approx((top, 0), abs=0.02)


def test_a_long_fall_ends_on_a_thin_floor(app):
    block(app, (4, 0.01, 4), (0, 0, 0))
    walker = app.scene.spawn(Character(), position=(0, 150, 0))
    app.step(7)
    assert walker.position == approx((0, 0.005, 0), abs=0.005)


@pytest.mark.parametrize(("mass", "pushed"), [(3, True), (200, False)])
def test_it_pushes_only_light_bodies(app, walker, mass, pushed):
    crate = app.scene.spawn(Box(0.6), Body(mass=mass), position=(1, 0.3, 0))
    app.step(4)
    x = walk(app, walker, (1, 0, 0), 2).x
    assert (x, crate.position.x) == approx((2, 2.55) if pushed else (0.45, 1), abs=0.12)


def test_it_cannot_push_a_crate_through_a_wall(app, walker):
    block(app, (0.05, 3, 9), (2, 1.5, 0))
    crate = app.scene.spawn(Box((0.6, 0.6, 3)), Body(), position=(1, 0.3, 0))
    walk(app, walker, (2, 0, 0), 3)
    assert walker.position.x < crate.position.x < 1.75


def test_a_ball_thrown_from_inside_it_flies_freely_and_bounces_off_it_later(app, walker):
    app.physics.gravity = (0, 0, 0)
    block(app, (0.1, 5, 5), (3, 1, 0))
    ball = app.scene.spawn(Sphere(0.06), Body(bounce=1, velocity=(4, 0, 0)), position=(0, 1.6, 0))
    app.step(0.5)
    assert ball.position == approx((2, 1.6, 0))
    app.step(1.5)
    assert ball.position.x > 0.25 and walker.position == approx((0, 0, 0), abs=0.02)


def test_first_person_follows_the_keys_and_the_mouse(app):
    add_floor(app)
    player = app.scene.spawn(FirstPerson(speed=2), position=(0, 0, 0))
    app.input.sensitivity = 0.5
    app.input.move_mouse(right=180, down=1000)
    app.step()
    app.input.press("w")
    app.step(1)
    app.input.release("w")
    app.step(1)
    assert app.camera.world_position == approx((2, 1.6, 0), abs=0.01)
    assert (player.yaw, app.camera.pitch) == (-90, -89.5)
    app.input.press("space")
    app.step(0.3)
    assert player.position.y > 0.5


def test_first_person_finds_the_largest_floor_and_not_the_roof(app):
    block(app, (2, 0.2, 2), (0, -0.1, 0))
    block(app, (12, 0.2, 5), (20, 2.9, 0))
    block(app, (13, 0.2, 6), (20, 6, 0))
    block(app, (5, 2.5, 5), (16.5, 4.25, 0))
    player = app.scene.spawn(FirstPerson())
    app.step(1)
    assert 20.5 < player.position.x < 24.5 and player.position.y == approx(3, abs=0.01)


def test_orbit_circles_zooms_and_pans(app):
    app.camera.position = (1, 0, 4)
    app.camera.add(Orbit((1, 0, 0)))
    app.input.press("mouse_left")
    app.input.move_mouse(right=45 / app.input.sensitivity, scroll=1)
    app.step()
    assert (*app.camera.position, *app.camera.forward) == approx((1 - 3.52, 0, 0, 1, 0, 0))
    app.input.release("mouse_left")
    app.input.press("mouse_right")
    app.input.move_mouse(down=app.camera[Camera].focal_length(72))
    app.step()
    assert app.camera[Orbit].target == approx((1, 3.52, 0))


def test_fly_goes_where_it_looks(app):
    app.camera.look_at((0, 3, -4))
    app.camera.add(Fly(speed=5))
    app.input.press("w")
    app.step(1)
    assert app.camera.position == approx((0, 3, -4))


def test_what_it_holds_does_not_push_it(app):
    add_floor(app)
    player = app.scene.spawn(FirstPerson(), position=(0, 0, 0))
    app.scene.spawn(Box(0.3), Body(kinematic=True), parent=app.camera, position=(0, 0, -0.8))
    app.camera.pitch = -75
    app.step(1)
    assert player.position == approx((0, 0, 0), abs=0.005)


def test_a_new_player_takes_over_from_an_old_one(app):
    add_floor(app)
    old = app.scene.spawn(FirstPerson(), position=(0, 0, 0))
    app.input.press("w")
    app.step(0.4)
    app.scene.spawn(FirstPerson(), position=(5, 0, 0))
    old.remove(FirstPerson)
    app.step(1)
    assert app.input.mouse_captured and old.position.z == approx(-1, abs=0.01)


def test_it_crouches_under_a_beam_and_stands_when_there_is_room(app):
    add_floor(app)
    block(app, (9, 1, 2), (0, 1.7, -2))
    player = app.scene.spawn(FirstPerson(speed=2), position=(0, 0, 0))
    app.input.press("w")
    app.step(1)
    assert player.position.z == approx(-0.75, abs=0.02)
    app.input.press("crouch")
    app.step(1)
    app.input.release("crouch")
    app.step(0.5)
    assert player[Character].crouching and app.camera.world_position.y == approx(0.96, abs=0.01)
    app.input.press("sprint")
    app.step(2)
    assert not player[Character].crouching and player[Character].velocity.z == approx(-4)


def test_a_player_who_falls_off_the_world_comes_back(app):
    add_floor(app, 4)
    player = app.scene.spawn(FirstPerson(), position=(1, 0, 1))
    app.step(0.1)
    player.position = (9, 0, 0)
    app.step(4)
    assert player.position == approx((1, 0, 1), abs=0.005)


@pytest.mark.parametrize("position", [None, (0, 0, 0)])
def test_with_no_floor_a_player_gets_ground_to_stand_on(app, position):
    block(app, 0.5, (3, -2, 0))
    player = app.scene.spawn(FirstPerson(), position=position)
    app.step(4)
    assert player[Character].grounded and player.position.y == approx(-2.25, abs=0.005)
    assert app.physics.raycast(app.camera.world_position, app.camera.forward).point.y == approx(-2, abs=0.3)


def test_walk_to_goes_round_walls_and_knows_what_is_out_of_reach(app, walker):
    wall = block(app, (0.2, 3, 8), (2, 1.5, 0))
    character = walker[Character]
    assert not character.walk_to((2, 3, 0)) and not character.walk_to((90, 0, 0)) and not character.travelling
    for goal, seconds in ((4, 0, 0), 8), ((0, 0, 0), 3):
        assert character.walk_to(goal) and character.travelling
        app.step(seconds)
        assert walker.position == approx(goal, abs=0.04) and not character.travelling
        wall.destroy()
