import os
import signal
from contextlib import contextmanager

import numpy as np
import places
import psutil
import pytest
from helpers import add_floor, altered, balls, look, start_script, wait_until, walk_along
from pytest import approx
from scipy.spatial.transform import Rotation

from engine import App, Body, Character, FirstPerson, Mesh, PhysicsError, Sphere
from splat_plugin import HOUSE, SplatCloud, SplatCollider, SplatPlugin, Splats
from splat_plugin.walkable import build, cache, region


@pytest.fixture(scope="module")
def house():
    with App([SplatPlugin("worker")], headless=True) as app:
        app.scene.spawn(Splats(HOUSE), SplatCollider())
        yield app


def test_through_the_doors_and_up_the_stairs_of_the_house(house):
    indoors = [(2.2, 0, -1.9), (-1.7, 0, -1.9), (-1.7, 0, 4)]
    path = [*indoors, (-1, 0, 8.1), (2.5, 1.08, 8.1)]
    assert walk_along(house, path) == approx(np.array(path[1:]), abs=0.05)


def test_its_walls_stop_a_walker_and_a_ball(house):
    assert walk_along(house, [(-2, 0, 5.5), (-9, 0, 5.5)])[0] == approx((-5.75, 0, 5.5), abs=0.06)
    ball = house.scene.spawn(Sphere(0.06), Body(velocity=(0, 0, 30)), position=(-2, 1.5, 5))
    house.step(3)
    assert ball.position.y == approx(0.06, abs=0.03) and ball.position.z < 9


def test_a_collider_needs_splats(splat_app):
    splat_app.scene.spawn(SplatCollider())
    with pytest.raises(PhysicsError, match="no Splats"):
        splat_app.step()


@contextmanager
def solid(cloud, up=None, scale=1, **options):
    with App([SplatPlugin("worker")], headless=True, size=(96, 72)) as app:
        app.scene.spawn(Splats(cloud, up=up), SplatCollider(**options), name="scan", scale=scale)
        yield app


def scan_of(app):
    return next(entity for entity in app.scene if entity.name == "scan")


def distance(app, origin, direction):
    hit = app.physics.raycast(origin, direction)
    return hit.distance if hit else np.inf


def small_floor():
    return places.face((-2, 0, -2), 4 * places.X, 4 * places.Z)


FLATS = {
    "plain": lambda: (places.flat(), Rotation.identity(), 1),
    "large thin floor splats": lambda: (places.flat(floor_spacing=0.8), Rotation.identity(), 1),
    "floaters and a hole": lambda: (
        SplatCloud.merged(places.flat(hole=0.6), places.floaters()),
        Rotation.identity(),
        1,
    ),
    "tilted": lambda: (places.flat(floor_spacing=0.3), Rotation.from_euler("xy", (13, 30), degrees=True), 1),
    "upside down, at twenty times life size": lambda: (places.flat(), Rotation.from_euler("x", 160, degrees=True), 20),
}


@pytest.mark.parametrize("name", FLATS)
def test_a_generated_flat_is_walkable_and_true_to_5_cm(name):
    cloud, turn, size = FLATS[name]()
    with solid(places.turned(cloud, turn, size), up="auto", scale=1 / size) as app:
        to_world = scan_of(app)[Splats].matrix[:3, :3] @ turn.as_matrix() * size
        assert to_world[1, 1] > np.cos(np.radians(1))

        path = np.array([(0.6, 0, 2), (3, 0, 2), (7.4, 0, 2), (4.7, 0, 2), (4.7, 0, 0.5), (7.4, 0.9, 0.5)]) @ to_world.T
        assert walk_along(app, path) == approx(path[1:], abs=0.05)

        random = np.random.default_rng(0)
        floor = [((x, 1, z), (0, -1, 0), 1) for x, z in random.uniform((0.3, 1.3), (3.7, 2.9), (150, 2))]
        walls = [((2, 1.5, 2), way, 2) for way in [(-1, 0, 0), (0, 0, 1), (0, 0, -1)]] + [((2, 1.5, 2), (0, 1, 0), 1.2)]
        jambs = [((4, 1, 2), (0, 0, side), 0.35) for side in (-1, 1)]
        treads = [((5.64 + 0.28 * step, 2, 0.5), (0, -1, 0), 1.82 - 0.18 * step) for step in range(5)]
        for group in floor, walls, jambs, treads:
            found = [distance(app, to_world @ origin, to_world @ way) for origin, way, _ in group]
            assert found == approx([expected for *_, expected in group], abs=0.05)

        ball = app.scene.spawn(Sphere(0.1), Body(velocity=to_world @ (1.5, 0, 0)), position=to_world @ (0.6, 0.13, 2))
        heights = [app.step() or ball.position.y for _ in range(150)]
        assert ball.position @ to_world[:, 0] > 0.6 + 1.5 and np.ptp(heights) < 0.06


def test_a_walker_does_not_shake_on_a_noisy_floor():
    floor = places.face((0, 0, 0), 8 * places.X, 2 * places.Z, 0.03)
    noise = np.random.default_rng(0).normal(0, 0.025, (len(floor), 1)) * places.Y
    with solid(altered(floor, centers=floor.centers + noise)) as app:
        walker = app.scene.spawn(Character(), position=(0.5, 0.1, 1))
        app.step(0.5)
        walker[Character].move((1.4, 0, 0))
        heights = [app.step() or walker.position.y for _ in range(280)]
    assert walker.position.x == approx(7.03, abs=0.01) and np.abs(np.diff(heights)).max() < 0.003


def test_a_long_street_under_a_far_sky_costs_only_its_surface():
    sky = np.random.default_rng(0).normal(size=(3000, 3))
    sky = balls(900 * sky / np.linalg.norm(sky, axis=1, keepdims=True), 1, radius=25)
    with solid(SplatCloud.merged(places.face((0, 0, 0), 80 * places.X, 3 * places.Z, 0.1), sky)) as app:
        assert [distance(app, (x, 1, 1.5), (0, -1, 0)) for x in (1, 40, 79)] == approx([1] * 3, abs=0.03)
        assert np.abs(app.physics.static_triangles()).max() < 81


@pytest.mark.parametrize("guard_edges", [True, False])
def test_the_edge_of_a_scan_holds_a_walker_who_can_slide_along_it(guard_edges):
    with solid(small_floor(), guard_edges=guard_edges) as app:
        walker = app.scene.spawn(Character(), position=(1, 0.05, -1.5))
        walker[Character].move((4, 0, 1))
        for _ in range(5):
            app.step(0.5)
            walker[Character].jump()
        assert (walker.position.y > -0.05 and walker.position.z > 0.5) == guard_edges


def test_crop_and_erase_boxes():
    boxes = {"crop": ((-1.5, -1, -9), (9, 1, 9)), "erase": [((0.5, -1, 0.5), (-0.5, 1, -0.5))]}
    with solid(places.turned(small_floor(), Rotation.from_euler("x", 90, degrees=True)), up="+z", **boxes) as app:
        hits = [np.isfinite(distance(app, (x, 1, 0), (0, -1, 0))) for x in (-1.7, -1.3, -0.7, -0.4, 0, 0.7)]
    assert hits == [False, True, True, False, False, True]
    with pytest.raises(ValueError, match="two opposite corners"):
        SplatCollider(crop=(1, 2, 3))


def test_a_mesh_of_the_users_own(tmp_path):
    (tmp_path / "proxy.obj").write_text("v -9 2 -9\nv 9 2 -9\nv 0 2 9\nf 1 3 2\n")
    for mesh in tmp_path / "proxy.obj", Mesh([(-9, 2, -9), (9, 2, -9), (0, 2, 9)], [(0, 2, 1)]):
        with solid(small_floor(), mesh=mesh, scale=2) as app:
            assert distance(app, (0, 5, 0), (0, -1, 0)) == approx(1, abs=0.01)
    (tmp_path / "proxy.glb").write_text("no mesh")
    with pytest.raises(ValueError, match=r"proxy\.glb: it holds no triangles"):
        SplatCollider(mesh=tmp_path / "proxy.glb")


def test_it_can_be_shown_over_the_picture():
    with solid(small_floor()) as app:
        look(app, (0, 0.3, 0.3))
        app.step()
        for visible in True, False:
            scan_of(app)[SplatCollider].visible = visible
            green = (app.capture((400, 300)).rgb @ (-1, 1, 0) > 100).mean()
            assert 0.01 < green < 0.9 if visible else green == 0


@pytest.mark.parametrize(
    "cloud", [balls(np.empty((0, 3)), 1), balls([(0, 0, 0)], 1, radius=0), balls([(1, 2, 3)] * 9, 1, opacity=0.01)]
)
def test_a_cloud_with_nothing_solid_still_gives_the_player_ground(cloud):
    with solid(cloud, up="auto") as app:
        player = app.scene.spawn(FirstPerson())
        app.step(1)
        assert player[Character].grounded


def test_a_scan_far_from_the_origin():
    shift = np.array([5e6, 300, -4e6])
    with solid(altered(small_floor(), centers=small_floor().centers + shift)) as app:
        player = app.scene.spawn(FirstPerson())
        app.step(1)
        assert player[Character].grounded and player.position.y == approx(300, abs=0.03)


def test_the_cache_is_used_keyed_by_content_and_rebuilt_when_damaged(monkeypatch, tmp_path):
    def height(cloud, **options):
        with solid(cloud, **options) as app:
            return 1 - distance(app, (0.3, 1, 0.3), (0, -1, 0))

    built, real = [], build.build
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(build, "build", lambda *arguments: built.append(1) or real(*arguments))
    first = height(small_floor())
    assert height(small_floor()) == first and len(built) == 1
    (path,) = cache.folder().iterdir()
    for damaged in path.read_bytes()[:999], path.read_bytes()[:5000] + bytes(9) + path.read_bytes()[5009:]:
        path.write_bytes(damaged)
        assert height(small_floor()) == first
    assert len(built) == 3
    assert height(altered(small_floor(), centers=small_floor().centers + 0.5 * places.Y)) == approx(0.5, abs=0.03)
    assert height(small_floor(), erase=[((0, -1, 0), (1, 1, 1))]) == -np.inf

    monkeypatch.setenv("XDG_CACHE_HOME", str(path))  # a file, so that no folder can be made in it
    assert height(small_floor()) == first


@pytest.mark.parametrize("killed", [False, True])
def test_a_window_draws_while_another_process_builds(monkeypatch, tmp_path, killed):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with solid(small_floor()) as app:
        ball = app.scene.spawn(Sphere(0.1), Body(), position=(0, 0.5, 0))
        look(app, (0, 2, 2))
        app.display.preview()  # or the builder is done while the shaders compile
        app.tick(0.1)
        builder = wait_until(lambda: [child for child in psutil.Process().children() if "-c" in child.cmdline()])[0]
        builder.suspend()
        for _ in range(5):
            app.tick(0.1)
        assert ball.position.y == 0.5 and app.display.preview().any()
        builder.send_signal(signal.SIGKILL if killed else signal.SIGCONT)
        wait_until(lambda: app.tick(0.1) or ball.position.y < 0.5)
        app.step(2)
        assert ball.position.y == approx(0.1, abs=0.03)


@pytest.mark.parametrize("ending", ["app.close(); time.sleep(60)", "os.kill(os.getpid(), 9)"])
def test_no_builder_outlives_its_game(tmp_path, ending):
    source = f"""
        import os, time, psutil
        from engine import App
        from splat_plugin import *

        app = App([SplatPlugin("worker")], headless=True, size=(8, 8))
        done = []
        app.scene.spawn(Splats(HOUSE), SplatCollider(progress=done.append))
        while not done:
            app.tick(0.1)
        print(*(child.pid for child in psutil.Process().children()))
        {ending}
    """
    with start_script(tmp_path, source, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)}) as game:
        children = [int(pid) for pid in game.stdout.readline().split()]
        wait_until(
            lambda: not any(p.pid in children and p.info["status"] != "zombie" for p in psutil.process_iter(["status"]))
        )
        game.kill()
    assert len(children) == 2 and not list(tmp_path.rglob("*.npz"))


def test_a_scanned_plant_is_thrown_tumbles_and_comes_to_rest(splat_app, shared):
    add_floor(splat_app)
    splats = Splats(shared / "scans/plant.splat")
    plant = splat_app.scene.spawn(splats, SplatCollider(), Body(velocity=(3, 2, 0)), position=(0, 1.5, 0))
    plant[Body].spin = (100, 0, 300)
    lowest_top = min(splat_app.step(0.1) or plant.up.y for _ in range(120))
    heights = splats.cloud.centers[splats.cloud.opacities > 0.5] @ splats.matrix[1, :3] + splats.matrix[1, 3]
    assert lowest_top < 0.3 and plant.position.x > 2 and not plant[Body].velocity.any()
    assert heights.min() == approx(0, abs=0.03)


def test_walk_to_finds_the_way_through_the_house(house):
    walker = house.scene.spawn(Character(), position=(2.2, 0, -4))
    for goal in (3.4, 1.08, 7.8), (-5, 0, -2):
        assert walker[Character].walk_to(goal, speed=3)
        house.step(9)
        assert walker.position == approx(goal, abs=0.05)
    assert not walker[Character].walk_to((0, 3.3, -3))  # the roof
    walker.destroy()


@pytest.mark.parametrize("railing", [True, False])
def test_a_slope_can_be_leapt_down_unless_it_lies_beyond_a_railing(railing):
    parts = [small_floor(), places.face((2, 0, -2), np.array([6, -2, 0]), 4 * places.Z)]
    with solid(SplatCloud.merged(*parts, *[places.face((2, 0, -2), 4 * places.Z, 0.7 * places.Y)] * railing)) as app:
        walker = app.scene.spawn(Character(), position=(0.5, 0.05, 0))
        app.step(0.2)
        walker[Character].move((2, 0, 0))
        for _ in range(12):
            walker[Character].jump()
            app.step(0.5)
        app.step(1)
        assert walker.position.x > 2.2 and (walker.position.y > -0.8 if railing else walker.position.y < -1.8)


def test_a_door_stays_open_in_a_place_too_large_for_the_usual_budget(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(region, "MOST_VOXELS", 2500)  # as if it stood in a hectare of scan
    with solid(places.flat()) as app:
        assert walk_along(app, [(2, 0, 2), (6, 0, 2)])[0] == approx((6, 0, 2), abs=0.05)


def test_a_window_hands_a_large_collider_over_a_piece_in_each_frame(app):
    x, z = np.mgrid[:141, :141].reshape(2, -1)
    corners = np.flatnonzero((x < 140) & (z < 140))[:, None]
    floor = Mesh(np.column_stack([x, 0 * x, z]), corners + np.array([0, 1, 142, 0, 142, 141]))
    app.scene.spawn(SplatCollider(mesh=floor))
    ball, frames = app.scene.spawn(Sphere(0.1), Body(), position=(9, 1, 9)), 0
    while ball.position.y == 1:
        app.tick(0.05)
        frames += 1
    app.step(2)
    assert frames == len(app.physics.by_id) - 1 == 4 and ball.position.y == approx(0.1, abs=0.01)
