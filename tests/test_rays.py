"""Rays and picks that meet what is drawn."""

import numpy as np
import pytest
from helpers import altered, balls, look, sheet
from pytest import approx

from engine import Box, Camera, Material, Sphere
from splat_plugin import Splats


@pytest.mark.parametrize("scales", [(0.1, 0.1, 0.1), (0.1, 0.1, 0.001)])
def test_a_ray_meets_a_turned_wall_of_splats(splat_app, scales):
    cloud = sheet(0, (1, 1, 1))
    wall = splat_app.scene.spawn(Splats(altered(cloud, scales=np.tile(scales, (len(cloud), 1)))), position=(5e6, 0, -4))
    wall.yaw, wall.pitch = 30, 10
    hit = splat_app.scene.raycast((5e6, 0, 0), (0, 0, -2))
    assert hit.entity is wall and hit.distance == approx(4, abs=0.1 if scales[2] == 0.1 else 0.002)
    assert hit.point == approx((5e6, 0, -hit.distance), abs=1e-4) and hit.normal @ -wall.forward > 0.995
    assert splat_app.scene.raycast((5e6, 0, -8), (0, 0, 1)).normal @ wall.forward > 0.995
    assert splat_app.scene.raycast((5e6, 0, 0), (0, 0, -1), distance=3) is None
    assert splat_app.scene.raycast((5e6, 0, 0), (0, 0, 1)) is None


def test_the_nearest_wins_haze_is_passed_and_so_is_what_is_ignored(splat_app):
    scene = splat_app.scene
    scene.spawn(Splats(balls([(0, 0, -1)], (1, 1, 1), opacity=0.3)))
    holder = scene.spawn()
    blob = scene.spawn(Splats(balls([(0, 0, -2)], (1, 1, 1))), parent=holder)
    ball = scene.spawn(Sphere(0.2), parent=holder, position=(0, 0, -3))
    box = scene.spawn(Box(1), position=(0, 0, -4.5))
    scene.spawn(Splats(sheet(-6, (1, 1, 1))))
    hits = [scene.raycast((0, 0, 0), (0, 0, -1), ignore=ignore) for ignore in (None, blob, holder)]
    assert [hit.entity for hit in hits] == [blob, ball, box]
    assert [hit.distance for hit in hits] == approx([2, 2.8, 4], abs=1e-3)
    assert np.array([hit.normal for hit in hits]) == approx(np.tile([0, 0, 1], (3, 1)), abs=1e-2)
    box[Box].visible = False
    assert scene.raycast((0, 0, 0), (0, 0, -1), ignore=holder).distance == approx(6, abs=0.01)


def test_a_ray_goes_through_many_chunks_to_the_first_that_stops_it(splat_app):
    random = np.random.default_rng(0)
    haze = balls(random.uniform((-0.1, -0.1, -90), (0.1, 0.1, -1), (150_000, 3)), (1, 1, 1), 0.1, opacity=0.001)
    splat_app.scene.spawn(Splats(haze))
    wall = splat_app.scene.spawn(Splats(sheet(-80, (1, 1, 1))))
    assert splat_app.scene.raycast((0, 0, 0), (0, 0, -1)).entity is wall


@pytest.mark.parametrize("ortho_height", [None, 4])
def test_a_pick_agrees_with_a_capture(splat_app, ortho_height):
    scene = splat_app.scene
    splat_app.camera[Camera].ortho_height = ortho_height
    scene.spawn(Splats(sheet(-1, (1, 1, 1), half=9)))
    scene.spawn(Box(1), position=(0.6, 0.5, 0)).yaw = 20
    look(splat_app, (0.2, 0.1, 3))
    frame = splat_app.capture(ids=True)
    for x, y in (60, 26), (20, 50), (55, 30):
        hit = scene.pick(x, y)
        seen = np.linalg.inv(frame.pose) @ [*hit.point, 1]
        assert hit.entity.number == frame.ids[y, x] and seen[2] == approx(frame.depth[y, x], abs=0.06)
        assert (frame.intrinsics @ (*seen[:2] / (1 if ortho_height else seen[2]), 1))[:2] == approx((x + 0.5, y + 0.5))
    assert len({scene.pick(60, 26).entity, scene.pick(20, 50).entity}) == 2
    assert scene.pick().point == approx(
        scene.raycast(splat_app.camera.position, splat_app.camera.forward).point, abs=1e-3
    )


def test_a_ray_passes_the_holes_in_a_mask(app):
    picture = np.full((1, 8, 4), 255, np.uint8)
    picture[:, :4, 3] = 0
    fence = app.scene.spawn(Box((2, 2, 0.01), texture=picture, material=Material(alpha="mask", two_sided=False)))
    assert app.scene.raycast((0.5, 0, 1), (0, 0, -1)).entity is fence
    assert app.scene.raycast((-0.5, 0, 1), (0, 0, -1)) is None


def test_an_empty_scene_and_bad_rays(app):
    assert app.scene.pick() is None
    for bad in (
        lambda: app.scene.raycast((0, 0, 0), (0, 0, 0)),
        lambda: app.scene.pick(3),
        lambda: app.scene.pick(np.nan, 1),
    ):
        with pytest.raises(ValueError):
            bad()


def test_what_touches_an_ignored_mesh_is_met_and_a_long_ray_keeps_its_order(app):
    crate = app.scene.spawn(Box(1), position=(0, 0.5, 0))
    floor = app.scene.spawn(Box((9, 1, 9)), position=(0, -0.5, 0))
    hit = app.scene.raycast((0, 0.5, 0), (0, -1, 0), ignore=crate)
    assert hit.entity is floor and hit.distance == approx(0.5)
    coin = app.scene.spawn(Sphere(0.01), position=(0, 1.005, 0))
    assert app.scene.raycast((0, 3, 0), (0, -1, 0), distance=1e9).entity is coin
