"""Monitors and mirrors."""

import numpy as np
import pytest
from helpers import look, psnr, random_cloud, sheet

from engine import App, Box, Camera, Feed, Fog, Mirror, PointLight
from splat_plugin import Splats


def test_a_monitor_shows_what_its_camera_sees_now(splat_app):
    scene = splat_app.scene
    scene.spawn(Splats(random_cloud()), position=(20, 0, -3))
    scene.spawn(Box(0.5, "gold", unlit=True), position=(20.5, 0.5, -2))
    watcher = scene.spawn(Camera(), position=(20, 0, 0))
    scene.spawn(Box((4, 3, 0.01), texture=Feed(watcher, (96, 72)), unlit=True), position=(0, 0, -1))
    splat_app.camera[Camera].ortho_height = 3
    for watcher.yaw in 0, 15:
        assert psnr(splat_app.capture().rgb, splat_app.capture(camera=watcher).rgb) > 45
    splat_app.camera.position = 9, 0, 0
    splat_app.stats  # noqa: B018
    splat_app.capture()
    assert splat_app.stats.gpu_ms.keys().isdisjoint({"feeds"})
    splat_app.camera.position = 0, 0, 0
    watcher.destroy()
    assert not splat_app.capture().rgb.any()


def test_a_monitor_that_sees_itself_is_black_there(app):
    app.scene.spawn(Box((1, 1, 0.01), texture=Feed(app.camera, (64, 64)), unlit=True), position=(0, 0, -2))
    app.background = 0, 0, 1, 1
    rgb = app.capture().rgb
    assert rgb[36, 48].tolist() == [0, 0, 0] and rgb[24, 48].tolist() == [0, 0, 255]


@pytest.mark.parametrize("scale", [1, (-1, 1, 1), (2, 0.9, 3)])
def test_a_mirror_shows_the_scene_as_if_it_stood_mirrored_behind_it(splat_app, scale):
    scene = splat_app.scene
    things = scene.spawn()
    scene.spawn(Splats(random_cloud(60, size=0.2)), parent=things, position=(-2.2, 0.2, 3), scale=0.6)
    scene.spawn(Box(0.5, "gold", unlit=True), parent=things, position=(-1.6, -0.5, 2))
    look(splat_app, (1, 0.2, 2))
    things.scale = 1, 1, -1
    expected = splat_app.capture((200, 150)).rgb[45:105, 70:130]
    things.scale = 1
    scene.spawn(Splats(sheet(-0.5, (0, 1, 0))))  # the wall that it hangs on
    scene.spawn(Mirror((2.5, 2)), scale=scale)
    assert expected.mean() > 20 and psnr(splat_app.capture((200, 150)).rgb[45:105, 70:130], expected) > 26
    look(splat_app, (0, 0, -0.3))
    assert not splat_app.capture().rgb.any()


def test_a_feed_needs_a_camera_and_a_size(app):
    with pytest.raises(KeyError, match="Camera"):
        Feed(app.scene.spawn())
    with pytest.raises(ValueError, match="size"):
        Feed(app.camera, (0, 4))
    with pytest.raises(ValueError, match="width and a height"):
        Mirror(np.ones(3))
    with App(headless=True) as other, pytest.raises(ValueError, match="another app"):
        app.scene.spawn(Box(texture=Feed(other.camera)))


@pytest.mark.parametrize("scale", [1, (-1, 1, 1)])
def test_a_mirror_has_the_light_fog_and_exposure_of_the_straight_way(splat_app, scale):
    scene, camera = splat_app.scene, splat_app.camera
    scene.spawn(Splats(sheet(0, (0.9, 0.1, 0.1))), Fog("navy", 4), position=(0, 1, 3)).pitch = 90
    scene.spawn(Box(0.5), position=(0, 0, 3)).pitch = -20
    scene.spawn(PointLight(brightness=8), position=(0, 0.5, 1.5))
    camera[Camera].exposure = -2
    mirror = scene.spawn(Mirror((2, 2)), position=(0, 0, -0.12), scale=scale)
    reflected = splat_app.capture().rgb[36, 48]
    assert splat_app.stats.memory["pictures"] < 20e6
    mirror.destroy()
    look(splat_app, (0, 0, -0.24), (0, 0, 3))
    assert reflected == pytest.approx(splat_app.capture().rgb[36, 48], abs=3) and reflected.max() > 100
