import json
import shutil
from contextlib import contextmanager

import numpy as np
import places
import psutil
import pytest
from helpers import wait_until
from PIL import Image
from places import X, Y, Z
from pytest import approx

from engine import App, Body, Box, Character, Collider, FirstPerson, Mesh, Shape, Sphere, Terrain
from engine.geometry import Geometry
from engine.physics import renewal
from splat_plugin import SplatCloud, SplatCollider, SplatPlugin, Splats, save
from splat_plugin.cli import main
from splat_plugin.formats.errors import ScanError
from splat_plugin.walkable import cache

LENGTH = 72


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """From x = 0 to 72 and z = 0 to 4. A wall at x = 20 leaves a gap at z > 2.5."""
    cloud = SplatCloud.merged(places.face((0, 0, 0), LENGTH * X, 4 * Z, 0.07), places.face((20, 0, 0), 2.5 * Z, 2 * Y))
    cloud = cloud.merged(places.face((0, 30, 0), LENGTH * X, 4 * Z, 4))  # the sky
    save(cloud, path := tmp_path_factory.mktemp("street") / "street.rad")
    return path


@contextmanager
def world(source, collider=None, **placing):
    with App([SplatPlugin("worker")], headless=True, size=(32, 24)) as app:
        yield app, app.scene.spawn(Splats(source), collider or SplatCollider(), **placing)


def laid(app):
    return {square for paving in app.physics.terrains.values() for square in paving.laid}


def tick_until(app, condition):
    wait_until(lambda: app.tick(0.2) or condition())


def test_a_walker_crosses_borders_on_the_level_and_stops_at_the_true_edge(street):
    with world(street) as (app, _):
        walker, track = app.scene.spawn(Character(), position=(1, 0, 3.3)), []
        app.step(0.2)
        at_first = laid(app)
        walker[Character].move((6, 0, 0))
        for _ in range(13 * 60):
            app.step()
            track.append(walker.position)
        x, y, _ = np.transpose(track)
        assert x[:700] == approx(1 + np.arange(1, 701) / 10, abs=0.01) and np.abs(y[:700]).max() < 0.04
        assert x[-1] == approx(LENGTH, abs=0.3) and walker[Character].grounded
        assert at_first and not at_first & laid(app)


def test_a_ball_rolls_over_a_border_and_always_the_same_way(street):
    def track():
        with world(street) as (app, _):
            ball = app.scene.spawn(Sphere(0.1), Body(velocity=(3, 0, 0)), position=(34, 0.13, 2))
            return np.array([app.step() or ball.position for _ in range(180)])

    first = track()
    assert first[-1, 0] > 38 and first[:, 1] == approx(0.12, abs=0.03)
    assert np.array_equal(first, track())


def test_a_player_finds_a_place_without_the_whole_world(street):
    with world(street) as (app, _):
        player = app.scene.spawn(FirstPerson())
        app.step()
        assert player.position.y == approx(0, abs=0.05) and 1 < player.position.z < 3
        assert len({x for x, _ in laid(app)}) <= 2 and app.physics.static_triangles()[..., 1].max() < 3


def test_in_a_window_the_player_finds_a_place_and_walks_far(street):
    with world(street) as (app, _):
        player = app.scene.spawn(FirstPerson())
        tick_until(app, lambda: player[FirstPerson].stance and player[Character].grounded)
        goal = (2 if player.position.x > LENGTH / 2 else LENGTH - 2, 0, 2)
        assert player[Character].walk_to(goal, 8)
        tick_until(app, lambda: not player[Character].travelling)
        assert player.position == approx(goal, abs=0.1)


def test_walk_to_goes_round_a_wall_and_on_in_legs(street):
    with world(street) as (app, _):
        walker = app.scene.spawn(Character(), position=(15, 0, 1))
        assert not walker[Character].walk_to((15, 0, 12))
        assert walker[Character].walk_to((70, 0, 1), 6)
        app.step(12)
        assert walker.position == approx((70, 0, 1), abs=0.1)


def test_rays_boxes_and_a_placed_entity(street):
    collider = SplatCollider(crop=((0, -1, -1), (40, 3, 5)), erase=[((19, 0.3, -1), (21, 3, 1))])
    with world(street, collider, position=(100, 5, 0), scale=0.8) as (app, scan):
        assert app.physics.raycast((101, 6, 1.5), X).distance == approx(15, abs=0.05)
        assert app.physics.raycast((101, 6, 0.3), X) is None
        assert app.physics.raycast((130, 6, 1), -Y).entity is scan
        assert app.physics.raycast((134, 6, 1), -Y) is None
        scan.position, scan.yaw = (0, 0, 0), 90
        assert app.physics.raycast((1.5, 1, -1), -Z).distance == approx(15, abs=0.05)
        scan.scale = 1
        assert app.physics.raycast((1.5, 1, -1), -Z).distance == approx(19, abs=0.05)


def test_visible_tiles_come_and_go_and_the_process_ends_with_the_scan(street):
    def wires():
        return [entity for entity in app.scene if Mesh in entity]

    with world(street) as (app, scan):
        walker = app.scene.spawn(Character(), position=(3, 0, 2))
        app.step()
        scan[SplatCollider].visible = True
        before = wires()
        walker[Character].teleport((65, 0, 2))
        app.step()
        assert before and wires() and not set(before) & set(wires())
        assert tilers()
        scan.destroy()
        assert not wires() and not tilers()


def tilers():
    return [child for child in psutil.Process().children() if "tiler" in " ".join(child.cmdline())]


def test_tiles_are_cached_until_the_scan_changes(street, tmp_path):
    def height_and_files():
        with world(path) as (app, _):
            return app.physics.raycast((3, 2, 2), -Y).point.y, set(cache.folder(tiles=True).iterdir())

    path = shutil.copy(street, tmp_path)
    assert height_and_files() == height_and_files()
    save(places.face((0, 0.5, 0), LENGTH * X, 4 * Z, 0.1), path)
    assert height_and_files()[0] == approx(0.5, abs=0.03)


def test_ground_that_cannot_be_read_is_tried_again(street, tmp_path, capsys):
    path = shutil.copy(street, tmp_path)
    with world(path) as (app, _):
        app.capture()
        shutil.move(path, tmp_path / "away")
        walker = app.scene.spawn(Character(), position=(3, 0.5, 2))
        with pytest.raises(ScanError, match=r"street\.rad"):
            app.step()
        app.tick(0.2)
        assert walker.position == approx((3, 0.5, 2))
        shutil.move(tmp_path / "away", path)
        tick_until(app, lambda: walker[Character].grounded)
    assert capsys.readouterr().err.count("cannot be walked on") == 1


def test_a_scan_at_a_url_is_walked_on_even_after_its_process_dies(street, tmp_path, server):
    shutil.copy(street, tmp_path)
    with world(f"{server.url}/street.rad") as (app, _):
        assert app.physics.raycast((3, 2, 2), -Y).distance == approx(2, abs=0.05)
        tilers()[0].kill()
        assert app.physics.raycast((60, 2, 2), -Y).distance == approx(2, abs=0.05)


def test_a_small_streamed_object_is_a_hull(tmp_path):
    save(places.crate((0, 0, 0), (0.5, 0.5, 0.5)), tmp_path / "crate.rad")
    with world(tmp_path / "crate.rad", position=(0, 1, 0)) as (app, crate):
        crate.add(Body())
        app.scene.spawn(Box((9, 1, 9)), Body(mass=0), position=(0, -0.5, 0))
        app.step(2)
        assert crate.position.y == approx(0, abs=0.05) and not app.physics.terrains


def test_the_commands_stream_unless_a_level_is_picked(street, tmp_path, capsys):
    small = "--route", "worker", "--size", "32", "24", "--budget", "5000", "--pool", "32", "--frame-time", "0.1"
    assert main(["walk", str(street), "--tour", str(tmp_path), *small]) == 0
    assert "street.rad', up='+y'), SplatCollider())" in capsys.readouterr().out and (tmp_path / "1.png").exists()
    for folder, options, line in ("a", [], "up='+y'), "), ("b", ["--level", "0"], "up='+y', level=0), "):
        assert main(["new", str(tmp_path / folder), "--scan", str(street), *options]) == 0
        assert line in (tmp_path / folder / "game.py").read_text()


def test_render_streams_the_picture_of_the_leaves(street, tmp_path, capsys):
    views = {
        "width": 64,
        "height": 48,
        "fov_y": 60,
        "views": [{"eye": [3, 1, 2], "target": [4, 0, 2], "up": [0, 1, 0]}],
    }
    (tmp_path / "views.json").write_text(json.dumps(views))
    command = "render", str(street), "--route", "worker", "--views", str(tmp_path / "views.json"), "--out"
    assert main([*command, str(tmp_path / "streamed"), "--pool", "32", "--time"]) == 0
    assert main([*command, str(tmp_path / "whole"), "--level", "0"]) == 0
    streamed, whole = (np.asarray(Image.open(tmp_path / name / "0.png"), int) for name in ("streamed", "whole"))
    assert whole.mean() > 50 and np.abs(streamed - whole).mean() < 2
    assert len(json.loads(capsys.readouterr().out)["frame_ms"]) == 1


class Plain(Collider, Terrain):
    """Level ground in squares of 10 m, of which a window gets only those before `frontier`."""

    to_grid, bounds = np.diag([0.1, 0.1, 0.1, 1]), np.array([(-1e3, 0, 0), (1e3, 0, 0.9)])
    frontier = np.inf

    def terrain(self):
        return self

    def shapes(self, square, wait):
        def strip(x):
            corners = [(x - 0.5, 0, 0), (x - 0.5, 0, 10), (x + 2.5, 0, 10), (x + 2.5, 0, 0)]
            return Shape(Geometry(corners, [0, 1, 2, 0, 2, 3]), offset=(10 * square[0], 0, 0), guards_edges=True)

        return [strip(x) for x in range(0, 10, 2)] if wait or 10 * square[0] < self.frontier else None

    def starts(self, wait):
        return np.array([(5, 0, 5)])

    def ask(self, squares):
        self.asked = squares

    def close(self):
        self.asked = []


@pytest.fixture
def plain():
    with App(headless=True, size=(8, 8)) as app:
        app.scene.spawn(ground := Plain())
        yield app, ground


def ticks(app, seconds):
    for _ in range(int(seconds * 10)):
        app.tick(0.1)


def test_only_what_heads_into_missing_ground_is_held(plain):
    app, ground = plain
    ground.frontier = 10
    walker, other = (app.scene.spawn(Character(), position=(5, 0, z)) for z in (2, 8))
    ball = app.scene.spawn(Sphere(0.1), Body(velocity=(20, 0, 0)), position=(5, 2, 5))
    walker[Character].move((5, 0, 0))
    other[Character].move((-5, 0, 0))
    ticks(app, 3)
    assert walker.position == approx((9.9, 0, 2), abs=0.1) and other.position.x < -8
    assert 9 < ball.position.x < 10 and ball.position.y > 1.5 and ball[Body].velocity.x > 15
    ground.frontier = np.inf
    ticks(app, 2)
    assert walker.position.x > 18 and ball.position.x > 20 and ball.position.y == approx(0.1, abs=0.02)


def test_a_window_lays_ahead_a_shape_at_a_time_and_keeps_its_map(plain):
    app, _ = plain
    walker = app.scene.spawn(Character(), position=(5, 0, 5))
    floors, counts = walker[Character].floors(), []
    walker[Character].move((4, 0, 0))
    for _ in range(10):
        app.tick(app.fixed_dt)
        counts.append(len(app.physics.by_id))
    assert np.diff(counts).max() == 1 and (2, 0) in laid(app)
    assert walker[Character].floors() is floors


def test_a_long_walk_leaves_nothing_behind_but_sleeping_bodies(plain, monkeypatch):
    app, ground = plain
    monkeypatch.setattr(renewal, "LEAST_WASTE", 100_000)
    app.physics._renewal._allowed = 0
    box = app.scene.spawn(Box(0.2), Body(), position=(5, 0.3, 5))
    walker, spent = app.scene.spawn(Character(), position=(5, 0, 2)), []
    app.step(4)
    rested = box.position
    walker[Character].move((20, 0, 0))
    for _ in range(20):
        app.step(1)
        spent.append(app.physics.bullet.spent)
        assert walker.position.x < 40 or (0, 0) not in ground.asked
    assert walker.position.x == approx(405, abs=0.01) and max(spent) < 300_000
    assert box.position == approx(rested, abs=1e-3)
    box[Body].push((0, 2, 0))
    app.step(2)
    assert box.position.y == approx(0.1, abs=0.01)
