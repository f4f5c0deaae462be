"""The picture contract, on every route."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import need
from helpers import altered, balls, by_contract, look, psnr, random_cloud, sheet
from PIL import Image
from pytest import approx
from scipy.spatial.transform import Rotation

from engine import Box, Camera, Sphere
from engine.render import shader
from splat_plugin import SplatCloud, SplatPlugin, Splats, save
from splat_plugin.cli import main
from splat_plugin.routes import quads
from splat_plugin.routes.compute import lists, tiles

REFERENCES = {
    "axes": "fixtures/axes/source.ply",
    "leica": "scans/leica.ply",
    "plant": "scans/plant.splat",
    "playbot": "scans/playbot/lod-meta.json",
}
RED, BLUE = (1, 0, 0), (0, 0, 1)


def picture_of(app, *clouds, **pose):
    entities = [app.scene.spawn(Splats(cloud), **pose) for cloud in clouds]
    rgb = app.capture().rgb
    for entity in entities:
        entity.destroy()
    return rgb


@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize(("quality", "least"), [("exact", 45), ("fast", 35)])
def test_against_gsplat(shared, route, tmp_path, name, quality, least):
    folder = shared / "reference" / name
    options = ["--views", folder / "views.json", "--out", tmp_path, "--route", route, "--quality", quality]
    assert main(["render", *map(str, [shared / REFERENCES[name], *options])]) == 0
    for number in range(len(json.loads((folder / "views.json").read_text())["views"])):
        ours, theirs = (np.array(Image.open(where / f"{number}.png").convert("RGB")) for where in (tmp_path, folder))
        assert psnr(ours, theirs) >= least


@pytest.mark.parametrize("degree", range(5))
@pytest.mark.parametrize("scale", [1, (2, 0.5, 1), (-1, 1, 1.5)])
def test_colour_and_depth_under_any_transform(splat_app, degree, scale):
    splats = Splats(random_cloud(degree=degree), up="+z")
    splat_app.scene.spawn(splats, position=(0.2, 0, 0), rotation=(1, 2, 3, 4), scale=scale)
    look(splat_app, (1, 1.5, 2))
    frame, (rgb, depth) = splat_app.capture(), by_contract(splat_app, splats)
    both = np.isfinite(depth) & np.isfinite(frame.depth)
    assert psnr(frame.rgb, rgb) > 55
    assert (np.isfinite(depth) != np.isfinite(frame.depth)).sum() < 8
    assert np.abs(frame.depth[both] - depth[both]).max() < 0.02


@pytest.mark.parametrize(
    "facts", [{"training": "antialiased"}, {"training": "2d"}, {"opacities": np.linspace(0.5, 40, 400)}]
)
def test_what_a_file_says_of_its_splats_shows(splat_app, tmp_path, facts):
    plain, entities = random_cloud(size=0.04), []
    save(altered(plain, **facts), tmp_path / "a.ply")
    for cloud in tmp_path / "a.ply", altered(plain, centers=plain.centers + np.array([2, 0, 0], np.float32)):
        entities.append(splat_app.scene.spawn(Splats(cloud)))
    look(splat_app, (1, 0, 3), (1, 0, 0))
    rgb = splat_app.capture().rgb
    assert psnr(rgb, by_contract(splat_app, *(entity[Splats] for entity in entities))[0]) > 55
    entities[0][Splats].cloud = plain
    assert psnr(rgb, splat_app.capture().rgb) < 40


@pytest.mark.parametrize("scale", [2, (2, 0.5, 1), (-1, 1, 1)])
def test_a_baked_transform_looks_as_an_entitys_does(splat_app, scale):
    cloud, pose = random_cloud(degree=4), {"position": (0.2, 0, 0), "rotation": (1, 2, 3, 4), "scale": scale}
    look(splat_app, (1, 1.5, 3))
    assert psnr(picture_of(splat_app, cloud, **pose), picture_of(splat_app, cloud.transformed(**pose))) > 55


@pytest.mark.parametrize("size", [(1, 1), (900, 20), (15, 200)])
@pytest.mark.parametrize("lens", [{}, {"ortho_height": 1.5}, {"fov_y": 140}, {"fov_y": 5}, {"near": 0.5, "far": 1}])
def test_any_lens_and_size_from_inside_a_cloud(splat_app, size, lens):
    splats = Splats(random_cloud(600, degree=1))
    splat_app.scene.spawn(splats)
    splat_app.camera = splat_app.scene.spawn(Camera(**lens))
    look(splat_app, (0.3, 0.1, 0.4))
    assert psnr(splat_app.capture(size).rgb, by_contract(splat_app, splats, size=size)[0]) > 45


def test_skipping_what_is_hidden_changes_nothing(splat_app, monkeypatch):
    wall = sheet(1.2, RED, half=1)
    with_keyhole = balls(wall.centers[np.linalg.norm(wall.centers[:, :2], axis=1) > 0.3], RED)
    splats = Splats(SplatCloud.merged(with_keyhole, random_cloud(1500)))
    splat_app.scene.spawn(splats)
    look(splat_app, (0, 0, 4))
    monkeypatch.setattr(quads, "LEAST_SLAB", 256)
    assert psnr(splat_app.capture().rgb, by_contract(splat_app, splats)[0]) > 55


@pytest.mark.parametrize("side", [-1, 1])
def test_entities_are_in_one_order(splat_app, side):
    clouds = random_cloud(seed=1), random_cloud(seed=2), random_cloud(30, seed=3, size=0.03)
    look(splat_app, (3 * side, 0.1, 0.2))
    assert psnr(picture_of(splat_app, *clouds), picture_of(splat_app, SplatCloud.merged(*clouds))) > 60


def test_many_entities_share_a_cloud_beside_other_degrees(splat_app):
    random, shared_cloud = np.random.default_rng(0), random_cloud(3, degree=2, size=1)
    all_splats = [Splats(shared_cloud if index % 3 else random_cloud(2, index, index % 4, 1)) for index in range(200)]
    for splats in all_splats:
        splat_app.scene.spawn(splats, position=random.normal(size=3), rotation=random.normal(size=4), scale=0.2)
    look(splat_app, (0, 0, 4))
    assert psnr(splat_app.capture().rgb, by_contract(splat_app, *all_splats)[0]) > 55


def test_equal_depths_go_by_spawn_order_then_row(splat_app):
    here = [(0, 0, -2)]
    first, second = splat_app.scene.spawn(), splat_app.scene.spawn(Splats(balls(here, BLUE, 1)))
    first.add(Splats(balls(here * 2, [RED, (0, 1, 0)], 1)))
    assert splat_app.capture().rgb[36, 48] == approx((255, 0, 0), abs=1)
    first.destroy()
    assert splat_app.capture().rgb[36, 48] == approx((0, 0, 255), abs=1) and second.alive


def test_a_mirrored_entity_equals_the_mirrored_cloud(splat_app):
    cloud = random_cloud()
    mirrored = altered(cloud, centers=cloud.centers * (-1, 1, 1), rotations=cloud.rotations * (1, -1, -1, 1))
    look(splat_app, (1, 1, 3))
    assert psnr(picture_of(splat_app, cloud, scale=(-1, 1, 1)), picture_of(splat_app, mirrored)) > 55


@pytest.mark.parametrize("distance", [200, 5e6])
@pytest.mark.parametrize("where", ["entity", "file"])
def test_far_from_the_origin(splat_app, distance, where):
    cloud, shift = random_cloud(), np.array([1, 0.1, -0.7]) * distance
    cloud = altered(cloud, centers=np.round(cloud.centers * 1024) / 1024)  # so that moving it rounds nothing
    look(splat_app, (0.53, 0.41, 2))
    near = picture_of(splat_app, cloud)
    splat_app.camera.position += shift
    if where == "entity":
        assert psnr(picture_of(splat_app, cloud, position=shift), near) > 60
    else:
        assert psnr(picture_of(splat_app, altered(cloud, centers=cloud.centers + shift)), near) > 60


@pytest.mark.parametrize(("up", "expected"), [("+z", (1, 3, -2)), ("-y", (-1, -2, 3)), ("+x", (-2, 1, 3))])
def test_up_axes(splat_app, up, expected):
    splats = Splats(random_cloud(1), up=up)
    splat_app.scene.spawn(splats)
    assert splats.matrix @ (1, 2, 3, 1) == approx((*expected, 1))


def test_extreme_values_are_drawn_as_the_contract_says(splat_app):
    centers = [(x, 0, -3 - x / 9) for x in (-1.5, -0.7, 0, 0.7, 1.5)]
    scales = [(0.2, 0.2, 0.2), (0.2, 0.2, 0), (0, 0, 0), (30, 1e-7, 1e-7), (0.2, 0.2, 0.2)]
    sh = np.array([-3, 1, 9, 1, 9])[:, None, None] * np.ones((1, 3))
    turn = Rotation.from_euler("z", 70, degrees=True).as_quat()
    splats = Splats(SplatCloud(centers, scales, [turn] * 5, [1, 1, 1, 1, 0], sh=sh))
    splat_app.scene.spawn(splats)
    assert psnr(splat_app.capture().rgb, by_contract(splat_app, splats)[0]) > 55


def test_an_empty_cloud_and_a_zero_scale_draw_next_to_nothing(splat_app):
    assert not picture_of(splat_app, random_cloud(0)).any()
    entity = splat_app.scene.spawn(Splats(sheet(0, RED)), position=(0, 0, -3), scale=0)
    assert splat_app.capture().rgb.any(axis=2).sum() <= 16
    entity.scale = 1
    assert splat_app.capture().rgb[10, 10, 0] == 255


@pytest.mark.parametrize("live", [False, True])
def test_meshes_and_splats_hide_each_other(splat_app, live):
    splat_app.scene.spawn(Splats(sheet(-3, RED)))
    for x, z in (-0.8, -2.95), (0.8, -3.05):
        splat_app.scene.spawn(Box((0.6, 0.6, 0.02), BLUE, unlit=True), position=(x, 0, z))
    rgb = splat_app.display.preview() if live else splat_app.capture().rgb
    assert rgb[36, [31, 48, 65]] == approx(255 * np.array([BLUE, RED, RED]), abs=4)


def test_depth_mixes_splats_with_the_mesh_behind(splat_app):
    splat_app.scene.spawn(Splats(balls([(0, 0, -2)], RED, 5, opacity=0.25)))
    assert splat_app.capture().depth[36, 48] == np.inf
    splat_app.scene.spawn(Box((9, 9, 2)), position=(0, 0, -7))
    assert splat_app.capture().depth[36, 48] == approx(5, abs=0.01)


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize(("glass_z", "red"), [(2, 1 / 4), (0, 1 / 2), (-2, 1)])
def test_glass_in_front_of_around_and_behind_splats(splat_app, side, glass_z, red):
    splat_app.scene.spawn(Splats(sheet(0, RED)))
    splat_app.scene.spawn(Sphere(0.8, (0, 0, 1, 0.5), unlit=True), position=(0, 0, side * glass_z))
    look(splat_app, (0, 0, 5 * side))
    assert splat_app.capture().rgb[36, 48] == approx((255 * red, 0, 255 * (1 - red)), abs=2)


def test_the_store_grows_and_reuses_pages(splat_app):
    kept = Splats(random_cloud(degree=1))
    splat_app.scene.spawn(kept)
    look(splat_app, (0, 0, 3))
    before, layers = splat_app.capture().rgb, []
    for cloud in [random_cloud(70_000, seed) for seed in range(8)]:
        assert np.array_equal(picture_of(splat_app, cloud, position=(0, 0, 9)), before)
        layers.append(splat_app.plugin(SplatPlugin).route.store.texture.layers)
    assert 1 < layers[3] == layers[-1]


def test_the_shaders_are_valid_glsl_410_and_the_kernels_430(tmp_path):
    need(shutil.which("glslangValidator"), "glslangValidator")
    every = ["LIMITS", "DEPTH", "VEIL", "EXACT", "FINE", "ORTHOGRAPHIC", "MESHES", "ALONE"]
    every += re.findall(r"(?:ifdef |defined\()(\w+)", "".join(map(Path.read_text, shader.SHADERS.iterdir())))
    every = dict.fromkeys([*every, "SH_1", "SH_2", "SH_3", "SH_4"], True)
    sizes = lists.SIZES | tiles.TilesRoute.layout | {"PARTS": 1}
    paths = [path for folder in (shader.SHADERS, quads.SHADERS) for path in folder.rglob("*.*")]
    paths = [path for path in paths if path.suffix != ".glsl"]
    for path in paths:
        others = dict.fromkeys(
            ["FED", "MASK", "TANGENTS", "SKINNED", "SKY_PICTURE", "OWN_SUN", "PICTURE", "MIRROR"], False
        )
        for defines in {}, *(every | {"SH_BYTES": 1, "ROUND": 2} | fewer for fewer in ({}, others)):
            (tmp_path / path.name).write_text(shader.shader_source(path, (sizes | defines).items()))
            result = subprocess.run(["glslangValidator", tmp_path / path.name], capture_output=True, text=True)
            assert result.returncode == 0, result.stdout
    assert len(paths) > 16
