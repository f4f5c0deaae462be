import numpy as np
import pytest
from helpers import add_floor, balls
from pytest import approx

from engine import App, Body, Box, Carry, Character, FirstPerson, Hinge, Mesh, Sphere
from splat_plugin import SplatCollider, SplatPlugin, Splats


def add_player(app, height=0):
    add_floor(app)
    return app.scene.spawn(FirstPerson(), Carry(), position=(0, height, 0))


def tap(app, key, seconds=0.7):
    app.input.press(key)
    app.step()
    app.input.release(key)
    app.step(seconds)


def aim(app, entity):
    app.step(0.3)
    app.camera.look_at(entity.world_position)


@pytest.mark.parametrize("mass", [0.05, 2, 20])
def test_a_thing_is_picked_up_carried_dropped_and_thrown(app, mass):
    player, heard = add_player(app), []
    crate = app.scene.spawn(Box(0.2), Body(mass), position=(0, 0.1, -1))
    player[Carry].on_pick_up(lambda thing: heard.append(("up", thing)))
    player[Carry].on_drop(crate)(lambda: heard.append(("down", crate)))
    aim(app, crate)
    tap(app, "e")
    app.camera.pitch, player.yaw = 0, 90
    tap(app, "w", 0)
    app.step(2)
    assert player[Carry].held is crate and crate.yaw == approx(90, abs=1)
    assert crate.position - app.camera.world_position == approx((-0.62, 0, 0), abs=0.02)
    tap(app, "e", 2)
    assert player[Carry].held is None and crate.position.y == approx(0.1, abs=0.01)
    assert player[Carry].pick_up(crate)
    app.step(1)
    tap(app, "mouse_left", 0)
    assert crate[Body].velocity == approx((-8 if mass <= 2 else -2.53, 0, 0), abs=0.01)
    assert heard == [("up", crate), ("down", crate)] * 2 and "E" in app.hud.controls


@pytest.mark.parametrize(
    ("make", "z"),
    [(lambda: [Body(21)], -1), (lambda: [Body(0)], -1), (lambda: [Body(), Hinge()], -1), (lambda: [Body()], -3)],
)
def test_what_is_heavy_fixed_or_far_is_left(app, make, z):
    player = add_player(app)
    aim(app, app.scene.spawn(Box(0.4), *make(), position=(0, 0.2, z)))
    tap(app, "e", 0)
    assert player[Carry].held is None


@pytest.mark.parametrize("shape", [lambda: Sphere(0.03), lambda: Box((0.1, 0.04, 0.01)), lambda: Box(0.4)])
def test_it_is_not_forced_through_a_thin_wall_and_does_not_shove_the_player(app, shape):
    player = add_player(app)
    app.scene.spawn(Mesh([(-9, 0, -1), (9, 0, -1), (0, 9, -1)], [(0, 1, 2)]), Body(mass=0))
    thing = app.scene.spawn(shape(), Body(0.3), position=(0, 1, -0.6))
    player[Carry].pick_up(thing)
    app.input.press("w")
    app.step(1)
    app.input.release("w")
    stood, random = player.position, np.random.default_rng(0)
    for _ in range(30):
        player.yaw, app.camera.pitch = random.uniform(-180, 180), random.uniform(-80, 80)
        app.step(0.15)
        assert thing.position.z > -1
    assert player[Carry].held is thing and player.position == approx(stood, abs=1e-3)


def test_the_player_cannot_ride_on_it(app):
    player = add_player(app, height=0.5)
    crate = app.scene.spawn(Box((1, 0.4, 1)), Body(5), position=(0, 0.2, 0))
    app.step(1)
    assert player[Character].ground is crate and player[Carry].pick_up(crate)
    app.camera.pitch = 45
    app.step(2)
    assert player.position == approx((0, 0, 0), abs=0.01) and crate.position.y > 2


def test_nor_on_a_plank_that_lies_on_it(app):
    player = add_player(app, height=0.5)
    crate = app.scene.spawn(Box((1, 0.2, 1)), Body(5), position=(0, 0.1, 0))
    app.scene.spawn(Box((2, 0.1, 2)), Body(2), position=(0, 0.25, 0))
    app.step(1)
    player[Carry].pick_up(crate)
    app.camera.pitch = 89
    assert max(app.step() or player.position.y for _ in range(120)) < 0.6


@pytest.mark.parametrize("loss", ["destroy", "freeze", "leave", "remove"])
def test_it_can_be_lost_in_any_way(app, loss):
    player = add_player(app)
    carry, ball = player[Carry], app.scene.spawn(Sphere(0.1), Body(), position=(0, 1, -1))
    body = ball[Body]
    carry.pick_up(ball)
    app.step(0.5)
    {
        "destroy": ball.destroy,
        "freeze": lambda: setattr(body, "kinematic", True),
        "leave": lambda: player[Character].teleport((9, 0, 9)),
        "remove": lambda: player.remove(Carry),
    }[loss]()
    app.step(0.5)
    assert carry.held is None and not body.carried


def test_a_scanned_object_is_carried():
    with App([SplatPlugin()], headless=True) as app:
        player = add_player(app)
        cloud = balls(
            np.random.default_rng(0).uniform((-0.1, 0, -0.1), (0.1, 0.2, 0.1), (500, 3)), (1, 0, 0), radius=0.01
        )
        mug = app.scene.spawn(Splats(cloud), SplatCollider(), Body(0.4), position=(0, 0.02, -1))
        aim(app, mug)
        tap(app, "e")
        app.camera.pitch = 0
        app.step(1)
        assert player[Carry].held is mug and mug.position.y == approx(1.5, abs=0.03)


def test_a_loaded_player_keeps_its_keys_on_screen(app, tmp_path):
    add_player(app)
    controls = dict(app.hud.controls)
    app.scene.save(tmp_path / "scene.json")
    app.scene.load(tmp_path / "scene.json")
    assert app.hud.controls == controls


def test_a_thing_that_a_drop_destroys_is_not_picked_up(app):
    carry, heard = add_player(app)[Carry], []
    first, second = (app.scene.spawn(Box(0.1), Body()) for _ in range(2))
    carry.on_pick_up(heard.append)
    carry.on_drop(second.destroy)
    carry.pick_up(first)
    carry.pick_up(second)
    assert heard == [first] and carry.held is None
