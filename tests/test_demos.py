"""Each demo is played to its end, and what it then shows is compared with a picture in tests/pictures.

To renew those: RENEW_PICTURES=1 ./run test tests/test_demos.py
"""

import ast
import json
import os
import re
import shutil
from functools import partial, partialmethod
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image
from places import flat
from playing import Player, run_script
from pytest import approx
from scipy.ndimage import uniform_filter
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import engine
import splat_plugin
from engine import Body, Button, Carry, Hinge, Model, Sphere, SpotLight
from splat_plugin import DOOR, HOUSE, MUG, Splats, load, save

ROOT = Path(__file__).parents[1]
DEMOS = {path.stem: path for path in sorted((ROOT / "demos").glob("*.py"))}
PATCH, TOLERANCE = 8, 16  # pixels across, and the most of 255 by which such a patch may differ on average


def play_walkthrough(start, look):
    player = Player(start()["app"])
    app, things = player.app, len(player.app.scene)
    look("start", app)
    app.step(1)
    assert not player.reads("Timber")
    player.aim(list(app.scene)[-1].position)
    for _ in range(3):
        player.tap("mouse_left")
        app.step(0.3)
    player.wait(lambda: player.reads("Timber"))
    app.step(20)
    assert len(app.scene) == things  # the balls have gone


def play_ball_pit(start, look):
    player = Player(start()["app"])
    app, scene, throws = player.app, player.app.scene, 40
    shelf = min(crate.position.y for crate in scene.tagged("crate")) - 0.15
    app.step(0.1)
    look("start", app)
    app.step(1)
    assert len(scene.tagged("crate")) == 6 and all(crate.position.y > shelf for crate in scene.tagged("crate"))

    def standing():
        return [crate for crate in scene.tagged("crate") if crate.position.y > shelf]

    for _ in range(throws):
        if standing() or not player.reads("Round 3"):
            target = player.wait(standing)[0].position
            flight = np.linalg.norm(target - app.camera.world_position) / 10
            player.aim(target - app.physics.gravity * flight**2 / 2)
            player.tap("mouse_left")
            assert Splats in list(scene)[-1]
            app.step(0.6)
        else:  # away, so that the score in the picture does not depend on luck
            player.aim(player.body.position - player.body.right)
            player.tap("mouse_left")
    player.wait(lambda: player.reads(f"Cleared in {throws} throws"))
    player.wait(lambda: not any(Splats in each and Body in each for each in scene))
    player.aim(scene.find("prize").world_position + np.array([0, 1.6, 0]))  # over the balls, which lie anyhow
    look("end", app)
    player.tap("enter")
    assert len(scene.tagged("crate")) == 6 and not scene.find("prize")


def play_escape_room(start, look):
    player = Player(start()["app"])
    app, scene = player.app, player.app.scene
    door, key, porch = map(scene.find, ["door", "key", "porch"])
    doorstep = player.body.position
    for is_lit in False, True:
        player.tap("f")
        assert bool(scene.find("torch")[SpotLight].brightness) == is_lit
    look("start", app)

    shove_ends = app.time + 2
    player.walk_straight(scene.find("outside").world_position, until=lambda: app.time > shove_ends)
    assert abs(door[Hinge].angle) < 2 and player.reads("Find the key")

    hidden_at = key.position
    player.walk(key.position, within=1.2)
    player.aim(key.position)
    player.tap("e")
    app.step(0.5)
    assert key.position.y > hidden_at.y + 0.5
    player.tap("r")
    app.step(1)
    assert key.position == approx(hidden_at, abs=0.2)
    player.aim(key.position)
    player.tap("e")
    assert player.body[Carry].held is key
    player.walk(doorstep)
    player.walk_straight(porch.position, until=lambda: not key.alive)
    player.wait(lambda: door[Hinge].angle > 85)
    player.walk_straight(porch.position)
    app.step(20 - app.time % 20)  # so that the time in the picture does not depend on the way
    player.walk_straight(scene.find("outside").world_position, until=lambda: player.reads("You escaped"))
    assert player.reads("You escaped") and not app.input.mouse_captured
    app.step(2)
    look("end", app)

    player.click(scene.find("win screen")[Button])
    player.wait(lambda: abs(door[Hinge].angle) < 1)
    assert scene.find("key") and app.input.mouse_captured and not player.reads("You escaped")


def play_follower(start, look):
    player = Player(start()["app"])
    app, nest, ducklings = player.app, player.app.scene.find("nest"), player.app.scene.tagged("duckling")
    clips = []
    app.every(0.1, lambda: clips.append(ducklings[0][Model].animation))
    app.step(3)
    look("start", app)
    for duckling in ducklings[1:]:
        if not player.reads("all of them"):
            player.walk(duckling.position, within=1.6)
    assert player.reads("all of them")
    player.walk(nest.position, within=2.2)
    cheering = app.start(app.until(lambda: player.reads("Everyone is home") and app.time))
    player.walk(nest.position + np.array([0, 0, 2]))
    player.wait(lambda: cheering.done, seconds=30)
    app.step(cheering.result + 4 - app.time)  # the same moment of the clip, however long the walk took
    assert all(duckling[Model].animation == "Cheer" for duckling in ducklings)
    assert all(np.linalg.norm(duckling.position - nest.position) < 0.9 for duckling in ducklings)
    assert set(clips) >= {"Idle", "Walk"}
    player.aim(nest.position)
    look("end", app)


def play_gallery(start, look):
    player = Player(start()["app"])
    app, guide = player.app, player.app.scene.find("guide")
    app.step(2)
    assert app.camera is guide
    player.tap("w")
    left_at = guide.position
    app.step(1)
    assert player.reads("On your own") and app.camera.world_position == approx(left_at, abs=0.3)
    player.tap("t")
    for number, exhibit in enumerate(app.scene.tagged("exhibit")):
        player.wait(lambda at=exhibit.position: np.linalg.norm(guide.position - at) < 2, seconds=30)
        app.step(2.5)
        assert app.camera is guide and player.reads(f"Exhibit {number + 1} of 4")
        if number in (0, 3):  # the mirror and the monitor
            look(str(number + 1), app)
    player.wait(lambda: player.reads("That was the tour"))
    assert app.camera.parent is player.body


def play_robot(start, look):
    names = start("--out", "run", "--size", 160, 120, "--fps", 0.25, "--stops", 2)
    colors, depths, poses = (np.loadtxt(f"run/{name}.txt", str) for name in ("rgb", "depth", "groundtruth"))
    assert len(poses) > 3 and list(colors[:, 0]) == list(depths[:, 0]) == list(poses[:, 0])
    assert poses[-1, [1, 3]].astype(float) == approx(names["dock"][::2], abs=0.1)

    # Read as another tool would, the depths must lie on the scan.
    lens = np.reshape(json.loads(Path("run/intrinsics.json").read_text())["intrinsic_matrix"], (3, 3)).T
    scan = next(entity[Splats] for entity in names["app"].scene if Splats in entity)
    splats = KDTree(engine.transform_points(scan.matrix, scan.cloud.centers))
    for file, pose in zip(depths[:, 1], poses[:, 1:].astype(float), strict=True):
        depth = np.asarray(Image.open(f"run/{file}")) / 5000
        rows, columns = (index[::20] for index in np.nonzero(depth))
        seen = np.linalg.solve(lens, [columns, rows, np.ones_like(rows)] * depth[rows, columns]).T
        assert np.median(splats.query(Rotation.from_quat(pose[3:]).apply(seen) + pose[:3])[0]) < 0.1
    look("end", Image.open(f"run/{colors[-1, 1]}"))

    with pytest.raises(SystemExit):
        start("--out", "run")
    assert len(Path("run/rgb.txt").read_text().splitlines()) == len(colors)


def picture_of(app):
    app.capture((16, 9))  # waits for the light probes
    return Image.fromarray(app.display.preview(hud=True)).reduce(2)


def difference(first, second):
    apart = np.subtract(first, second, dtype=float)
    return np.abs(uniform_filter(apart, (PATCH, PATCH, 1))).max()


@pytest.fixture
def start(monkeypatch, tmp_path):
    """Runs a script in `tmp_path`."""

    def start(source, *arguments):
        names = run_script(monkeypatch, source, *arguments)
        apps.append(names["app"])
        return names

    apps = []
    monkeypatch.chdir(tmp_path)
    yield start
    for app in apps:
        app.close()


@pytest.mark.parametrize("demo", DEMOS)
def test_a_demo_is_played_to_its_end(demo, start, tmp_path):
    def look(moment, shown):
        picture = shown if isinstance(shown, Image.Image) else picture_of(shown)
        reference = ROOT / "tests" / "pictures" / f"{demo}-{moment}.jpg"
        if os.environ.get("RENEW_PICTURES"):
            picture.save(reference, quality=92, subsampling=0)
        if (apart := difference(picture, Image.open(reference))) > TOLERANCE:
            picture.save(kept := tmp_path / f"{reference.stem}.png")
            mismatches.append(f"{kept} differs from {reference} by {apart:.0f}")

    mismatches = []
    up = [] if demo == "walkthrough" else ["--up=-y"]  # finding it takes a second, so one demo does
    globals()[f"play_{demo}"](partial(start, DEMOS[demo].read_text("utf-8"), *up), look)
    assert not mismatches


@pytest.mark.parametrize("demo", DEMOS)
def test_a_demo_is_short_and_uses_public_names(demo):
    source = DEMOS[demo].read_text("utf-8")
    assert len(source.splitlines()) < 150
    public = {"engine": engine.__all__, "splat_plugin": splat_plugin.__all__}
    ours = {*public, "assets", "benchmarks", "demos", *DEMOS}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] in ours:
            assert {alias.name for alias in node.names} <= set(public.get(node.module, ()))
        elif isinstance(node, ast.Import):
            assert ours.isdisjoint(alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
    assert f"demos/{demo}.py" in (ROOT / "docs" / "demos.md").read_text("utf-8")


def test_the_gallery_is_filmed_in_a_scan_of_the_users_own(start, monkeypatch):
    save(flat().reoriented("+z"), "own.ply")
    monkeypatch.setattr(engine.App, "record", partialmethod(engine.App.record, size=(64, 36), fps=0.2))
    names = start(DEMOS["gallery"].read_text("utf-8"), "own.ply", "--up=+z", "--video", "tour.mp4")
    places = np.array([stand.position for stand in names["stands"]])
    assert (places > (0, 0.9, 0)).all() and (places < (8, 2.2, 4)).all()
    assert imageio_ffmpeg.count_frames_and_secs("tour.mp4")[0] == round(0.2 * names["app"].time) > 3


def test_the_script_of_the_design_runs_as_it_is_written(start, shared):
    save(load(HOUSE), "flat.ply")
    shutil.copy(MUG, "mug.spz")
    shutil.copy(DOOR, "door.glb")
    names = start(re.search(r"```python\n(.*?)```", (shared / "design.md").read_text("utf-8"), re.DOTALL)[1])
    player, mug, door = Player(names["app"]), names["mug"], names["door"]
    player.app.step()
    player.tap("mouse_left")
    (ball,) = (entity for entity in player.app.scene if Sphere in entity)
    player.app.step(0.2)
    assert (ball.position - player.body.position) @ player.body.forward > 1 and door.yaw == 0
    player.walk(mug.position * (1, 0, 1), within=0.3)
    player.wait(lambda: not mug.alive)
    assert door.yaw == 90
