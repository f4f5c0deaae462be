import gc

import numpy as np
import psutil
import pytest
from helpers import look, random_cloud
from PIL import Image
from pytest import approx

from engine import App, Body, Box, Camera, Cylinder, GraphicsError, Material, Mesh, Sphere, Texture
from splat_plugin import SplatPlugin, Splats


def test_a_capture_is_top_row_first_with_depth_and_intrinsics():
    with App(headless=True, background=(0, 0, 1)) as app:
        app.scene.spawn(Box((1, 1, 0.2), (1, 0.5, 0), unlit=True), position=(1, 1, -4.1))
        frame = app.capture(size=(201, 100))
    assert (frame.rgb.dtype, frame.depth.dtype, frame.rgb.shape) == (np.uint8, np.float32, (100, 201, 3))
    column, row, _ = (frame.intrinsics @ (1 / 4, -1 / 4, 1)).astype(int)
    assert frame.intrinsics == approx(np.array([[86.6025, 0, 100.5], [0, 86.6025, 50], [0, 0, 1]]), abs=1e-3)
    assert frame.rgb[row, column] == approx((255, 128, 0), abs=1)
    assert frame.depth[row, column] == approx(4, abs=1e-4)
    assert frame.rgb[99 - row, column].tolist() == [0, 0, 255] and frame.depth[99 - row, column] == np.inf


def test_an_orthographic_camera_keeps_sizes(app):
    camera = app.scene.spawn(Camera(ortho_height=4), scale=3)
    box = app.scene.spawn(Box(1))
    for distance in 3, 30:
        box.position = (0, 0, -distance)
        depth = app.capture((80, 80), camera=camera).depth
        assert depth[np.isfinite(depth)] == approx(np.full(400, distance - 0.5))


@pytest.mark.parametrize("make", [Box, Sphere, Cylinder])
@pytest.mark.parametrize("scale", [1, (-1, 1, 1), (1, -1, 1)])
def test_light_comes_from_above_even_on_a_mirrored_mesh(app, make, scale):
    app.scene.spawn(make(), scale=scale)
    shades = []
    for height in 4, -4:
        look(app, (0, height, 0.01))
        shades.append(app.capture().rgb[36, 48, 0])
    assert shades == approx([255, 124], abs=6)


def test_a_texture_stands_upright_from_a_file_or_an_array(app, tmp_path):
    pixels = np.kron(np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [90, 90, 90]]]), np.ones((9, 9, 1)))
    Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / "tiles.png")
    corners, uvs = [(-1, 1, 0), (1, 1, 0), (-1, -1, 0), (1, -1, 0)], [(0, 0), (1, 0), (0, 1), (1, 1)]
    box = Box((2, 2, 0.01), texture=tmp_path / "tiles.png", unlit=True)
    for mesh in box, Mesh(corners, [(0, 2, 1), (1, 2, 3)], uvs=uvs, texture=pixels.astype(np.uint8), unlit=True):
        entity = app.scene.spawn(mesh, position=(0, 0, -2))
        assert app.capture().rgb[20:53:32, 32:65:32] == approx(pixels[::9, ::9], abs=1)
        entity.destroy()


def test_changes_to_many_meshes_show(app):
    app.camera[Camera].ortho_height = 1
    boxes = [app.scene.spawn(Box(1, "red", unlit=True), position=(x - 299.5, 0, -2)) for x in range(600)]
    app.capture()
    boxes[0].destroy()
    boxes[300][Box].color = "lime"
    boxes[400][Box].visible = False
    boxes[599].position += (0, 5, 0)
    row = app.capture((600, 1)).rgb[0]
    assert np.flatnonzero(row[:, 0] == 0).tolist() == [0, 300, 400, 599] and row[300, 1] == 255


def test_a_mesh_far_from_the_origin_looks_the_same(app):
    ball = app.scene.spawn(Sphere(), position=(0, 0, -2))
    near = app.capture().rgb
    for entity in ball, app.camera:
        entity.position += (5e6, 100, -5e6)
    assert np.abs(app.capture().rgb - near.astype(int)).max() <= 1


def test_glass_blends_in_order_whatever_order_it_was_spawned_in(app):
    corners = [(-9, -9, 0), (9, -9, 0), (0, 9, 0)]
    for depth, color in (2, (0, 1, 0, 0.5)), (1, (1, 0, 0, 0.5)), (3, (0, 0, 1, 0.5)), (5, (1, 1, 1, 0.9)):
        app.scene.spawn(Mesh(corners, [(0, 1, 2)], color, unlit=True), position=(0, 0, -depth))
    app.scene.spawn(Mesh(corners, [(0, 1, 2)], "black"), position=(0, 0, -4))
    frame = app.capture()
    assert frame.rgb[36, 48] == approx((128, 64, 32), abs=1.5)
    assert frame.depth[36, 48] == approx(1 / 2 + 2 / 4 + 3 / 8 + 4 / 8)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Box(color="no such colour"),
        lambda: Box(color=(255, 0, 0)),
        lambda: Box((1, 0, 1)),
        lambda: Sphere(-1),
        lambda: Mesh([(0, 0, 0)] * 3, [(0, 1, 3)]),
        lambda: Mesh([(0, 0, np.nan)] * 3, [(0, 1, 2)]),
        lambda: Texture(np.zeros((2, 2, 3), np.uint8), wrap="clamp"),
        lambda: Material(alpha="cutout"),
        lambda: Material(normal=np.zeros((2, 2, 3))),
        lambda: Camera(fov_y=180),
        lambda: App(size=(0, 10)),
    ],
)
def test_bad_values_are_refused(make):
    with pytest.raises(ValueError):
        make()


def test_a_picture_past_the_gpus_limit_is_refused(app):
    with pytest.raises(GraphicsError, match="limit"):
        app.capture((1_000_000, 1))
    assert app.capture((3, 1)).rgb.shape == (1, 3, 3)


def test_apps_live_side_by_side():
    apps = [App(headless=True, size=(8, 8)) for _ in range(3)]
    for channel, app in enumerate(apps):
        app.scene.spawn(Box(4, np.eye(3)[channel], unlit=True), Body(), position=(0, 0, -3))
        app.capture()
    apps[0].close()
    apps[1].step(0.2)
    assert [app.capture().rgb[4, 4].tolist() for app in apps[1:]] == [[0, 255, 0], [0, 0, 255]]
    assert [list(app.scene)[1].position.y < 0 for app in apps] == [False, True, False]
    for app in apps:
        app.close()


def test_apps_in_turn_leak_nothing():
    process, cloud = psutil.Process(), random_cloud(50_000, size=0.01)

    def usage_after(games):
        for _ in range(games):
            with App([SplatPlugin()], headless=True, size=(512, 512)) as app:
                app.scene.spawn(Box(), Body(), Splats(cloud), position=(0, 0, -3))
                app.step()
                app.capture()
        gc.collect()
        return process.num_fds(), process.num_threads(), len(process.children()), process.memory_info().rss

    *handles, memory = usage_after(3)
    *handles_later, memory_later = usage_after(8)
    assert handles_later == handles
    assert memory_later - memory < 40e6  # one app holds more than this


def test_a_picture_that_is_drawn_on_and_assigned_again_shows(app):
    board = Image.new("RGB", (4, 4), "red")
    box = app.scene.spawn(Box(texture=board, unlit=True), position=(0, 0, -2))[Box]
    app.capture()
    board.paste("blue", (0, 0, 4, 4))
    box.texture = board
    assert app.capture().rgb[36, 48].tolist() == [0, 0, 255]
