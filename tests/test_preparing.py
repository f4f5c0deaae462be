"""The commands that stand a scan up: walk, collider and clean."""

import numpy as np
import places
import pytest
from helpers import altered, look, ply_columns, psnr, random_cloud, write_ply
from PIL import Image
from pytest import approx
from scipy.spatial.transform import Rotation

from engine import App, FirstPerson
from splat_plugin import SplatCloud, SplatCollider, SplatPlugin, Splats, load
from splat_plugin.cli import main
from splat_plugin.cli.adjusting import Adjuster
from splat_plugin.cli.placement import Placement

TURN = Rotation.from_euler("x", 110, degrees=True)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    """Tipped over, ten times life size, and with an awkward name."""
    cloud = places.turned(SplatCloud.merged(places.flat(), places.floaters()), TURN, 10)
    return write_ply(tmp_path_factory.mktemp("scan") / 'my "flat\'s" é.ply', ply_columns(cloud))


def run(capsys, *words, status=0):
    assert main(list(map(str, words))) == status
    printed = capsys.readouterr()
    return printed.err if status else printed.out


def room_height_by(app, printed):
    line = next(line for line in printed.splitlines() if line.startswith("scene.spawn("))
    entity = eval(line, {"scene": app.scene, "Splats": Splats, "SplatCollider": SplatCollider})
    middle = entity[Splats].matrix[:3, :3] @ TURN.apply((20, 13, 20))
    return sum(app.physics.raycast(middle, (0, way, 0)).distance for way in (-1, 1))


def test_a_tour_of_a_scan_as_it_comes(scan, tmp_path, capsys, splat_app):
    before = scan.read_bytes()
    printed = run(capsys, "walk", scan, "--tour", tmp_path / "new" / "tour", "--size", 48, 27)
    assert room_height_by(splat_app, printed) == approx(2.6, abs=0.08)  # what a room is taken to be
    assert len(list((tmp_path / "new" / "tour").glob("?.png"))) >= 4 and scan.read_bytes() == before
    plan = np.asarray(Image.open(tmp_path / "new" / "tour" / "plan.png"))
    assert 0.25 < (plan[..., 1] > 180).mean() < 0.5  # two rooms' floors, in a margin of a metre


def test_an_exported_collider_can_be_brought_back(scan, tmp_path, capsys, splat_app):
    printed = run(capsys, "collider", scan, tmp_path / "out.glb", "--measure", 0, 0, 0, 0, -30, 40, 10)
    assert "mesh=" in printed and "scale=0.2)" in printed
    assert room_height_by(splat_app, printed) == approx(5.4, abs=0.15)


def test_clean_drops_floaters_and_bakes_the_placement(scan, tmp_path, capsys):
    printed = run(capsys, "clean", scan, tmp_path / "out.ply", "--scale", 0.1)
    cloud, removed = load(tmp_path / "out.ply"), len(load(scan)) - len(load(tmp_path / "out.ply"))
    assert f"{removed} floaters" in printed and 150 < removed <= len(places.floaters())
    assert (cloud.colors[:, 0] < 0.7).sum() == len(places.flat())  # the floaters are white
    assert cloud.up == "-y" and cloud.bounds[:, 1] == approx((-2.7, 0), abs=0.05)


@pytest.mark.parametrize("far", [0, 5e6])
def test_a_cleaned_scan_looks_the_same(tmp_path, capsys, splat_app, far):
    table = ply_columns(altered(random_cloud(3000, degree=3), opacities=np.full(3000, 0.8)))
    table["x"] = table["x"].astype(float) + far
    source = write_ply(tmp_path / "in.ply", table)
    run(capsys, "clean", source, tmp_path / "out.ply", "--up", "-1,2,3", "--scale", 2)
    pictures, original = [], Splats(source, up=(-1, 2, 3))
    for splats, scale in (original, 2), (Splats(tmp_path / "out.ply"), 1):
        entity = splat_app.scene.spawn(splats, scale=scale)
        middle = 2 * original.righting[:3, 0] * far
        look(splat_app, middle + np.array([3.1, 2.2, 4.3]), middle)
        pictures.append(splat_app.capture().rgb)
        entity.destroy()
    assert pictures[0].any() and psnr(*pictures) > 45


def test_clean_crops_and_never_overwrites_unasked(scan, tmp_path, capsys):
    out, crop = tmp_path / "out.ply", ["--crop", -99, -99, -99, 40, 99, 99]
    out.write_text("precious")
    assert "--force" in run(capsys, "clean", scan, out, status=1) and out.read_text() == "precious"
    assert "nothing would be left" in run(
        capsys, "clean", scan, out, "--force", "--erase", *crop[1:4], 99, 99, 99, status=1
    )
    assert "the scan itself" in run(capsys, "clean", scan, scan, "--force", status=1)
    assert "end in one of" in run(capsys, "clean", scan, tmp_path / "out.xyz", status=1)
    assert out.read_text() == "precious"
    run(capsys, "clean", scan, out, "--force", "--scale", 0.1, *crop)
    assert np.ptp(load(out).bounds[:, 0]) == approx(4, abs=0.1) and list(tmp_path.iterdir()) == [out]


def test_the_keys_that_correct_a_placement():
    def tap(*keys):
        for key in keys:
            app.input.press(key)
            app.input.release(key)
            app.step(0.3)

    reports, floor = [], places.face((-2, 0, -2), 4 * places.X, 4 * places.Z, 0.1)
    with App([SplatPlugin()], headless=True) as app:
        scan = app.scene.spawn(Splats(floor), SplatCollider())
        adjuster = Adjuster(scan, Placement("+y", 1, None, np.empty((0, 2, 3))), reports.append)
        player = app.scene.spawn(FirstPerson(), adjuster, position=(0, 0.05, 0))
        app.step(0.5)
        tap("m")
        for x in -1, 1:
            app.camera.look_at((x, 0, 0))
            tap("m")
        tap("2", "9", "backspace", "period", "5", "enter")
        assert scan.scale.x == reports[-1].scale == approx(1.25, abs=0.02)

        player.position, player.yaw = (1, 0.05, 1), 0
        tap("i")
        assert (scan[Splats].matrix @ (0, 0, -1, 1))[1] == approx(1.25 * np.radians(1), abs=0.002)
        tap("minus")
        assert player.position == approx((1 / 1.1, 0, 1 / 1.1), abs=0.05)
        tap("f", "v")
        assert reports[-1].up[1] == approx(-1, abs=0.001) and scan[SplatCollider].visible
        assert abs(player.position.y) < 0.1
