"""Choosing a cut through a tree, and drawing it."""

import gc
import os
import signal

import numpy as np
import psutil
import pytest
from helpers import balls, look, psnr, random_cloud, start_script, wait_until
from pytest import approx

from engine import App, Box, Camera, GraphicsError, Lens, Mirror
from splat_plugin import SplatCloud, SplatPlugin, Splats, load, save
from splat_plugin.formats import open_tree
from splat_plugin.lod.branches import Branches, Shelf
from splat_plugin.lod.eyes import STEADY, Eye
from splat_plugin.lod.gathering import gather
from splat_plugin.lod.selection import Descent, select
from splat_plugin.store import Store

RADS = ["yard2k_bhatt", "yard2k_tiny", "yard2k_shcodes", "yard2k_inflate", "yard52k", "yard52k_tiny_split"]
EYE = 3, 2.5, 5


@pytest.fixture
def yard(shared):
    return shared / "fixtures/yard/yard52k_tiny_split-lod.rad"


def settled(app):
    """The window's picture, once it has all that it wants."""

    def has_all():
        app.display.preview()
        return not app.stats.counts["parts to come"]

    for _ in range(2):  # the second time, a sort has caught up with the cut
        wait_until(has_all)
    wait_until(lambda: np.array_equal(app.display.preview(), app.display.preview()))
    return app.display.preview()


def fast_app(route="tiles", **options):
    return App([SplatPlugin(route, "fast", **options)], headless=True, size=(160, 120))


@pytest.mark.parametrize("name", [*(f"yard/{name}-lod.rad" for name in RADS), "axes/streamed-v2", "axes/streamed-v3"])
def test_a_capture_refines_to_the_picture_of_the_leaves(splat_app, shared, name):
    look(splat_app, EYE)
    whole = splat_app.scene.spawn(Splats(shared / "fixtures" / name, level=0))
    expected = splat_app.capture((320, 240))
    whole.destroy()
    streamed = splat_app.scene.spawn(Splats(shared / "fixtures" / name))
    frame = splat_app.capture((320, 240), ids=True)
    assert streamed[Splats].stream and psnr(frame.rgb, expected.rgb) > 50
    assert set(np.unique(frame.ids)) == {0, streamed.number}


@pytest.mark.parametrize("seed", range(8))
def test_any_cut_has_each_leaf_once_and_keeps_to_its_budget(yard, seed):
    random = np.random.default_rng(seed)
    with open_tree(yard) as tree:
        parts, branches = [tree.read_part(0), tree.read_part(1)], Branches.of(tree, Shelf(512))
    for number in range(1 + seed % 2):  # with the second part or without
        branches.put(number, parts[number], 256 * number + np.arange(-(-len(parts[number].cloud) // 256)))
    starts, counts = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("child_starts", "child_counts")
    )
    to_view, budget = np.eye(4), int(random.integers(1, 60_000))
    to_view[:3, 3] = random.uniform(-3, 3, 3)
    eye = Eye.of(to_view, Lens.of(Camera(), (1920, 1080)), 1, STEADY)
    cuts = [(descent := Descent(branches, eye), descent.cut(select([descent], budget, guess)))[1] for guess in (1, 500)]
    assert sorted(cuts[0]) == sorted(cuts[1]) and len(cuts[0]) <= budget
    assert len(cuts[0]) > min(budget - 30, 20_000)
    covered = np.bincount(cuts[0], minlength=len(starts))
    for row in np.flatnonzero(counts):
        covered[starts[row] : starts[row] + counts[row]] += covered[row]
    assert (covered[counts == 0] == 1).all()


def test_a_merged_splat_is_drawn_as_stacked_layers(splat_app, yard):
    with open_tree(yard) as tree:
        root = tree.read_part(0).cloud[:1]
    layers = float(root.opacities[0])
    splat_app.scene.spawn(Splats(yard, detail=1e-9))
    look(splat_app, (4, 9, 12))
    stacked = splat_app.capture().rgb
    assert splat_app.stats.counts["splats"] == 1 and layers > 1.5
    list(splat_app.scene)[-1].destroy()
    splat_app.scene.spawn(Splats(root._with(opacities=np.float32([1]), sh=0 * root.sh + 0.5 / 0.28209479)))
    gaussian = splat_app.capture().rgb[..., :1] / 255
    expected = 255 * (1 - (1 - gaussian) ** layers) * root.colors
    assert np.abs(stacked - expected)[(gaussian > 0.05)[..., 0]].max() < 2 + layers / 2


def test_a_window_refines_and_then_stands_still(route, yard):
    with fast_app(route, budget=20_000) as app:
        app.scene.spawn(Splats(yard))
        look(app, EYE)
        picture, version = settled(app), app.plugins[0]._list.version
        assert 19_900 < app.stats.counts["splats"] <= 20_000 and psnr(picture, app.capture().rgb) > 45
        settled(app)
        version = app.plugins[0]._list.version
        for _ in range(20):
            assert np.array_equal(app.display.preview(), picture)
        assert app.plugins[0]._list.version == version


def test_all_entities_share_one_budget_by_their_size_on_screen(yard, shared):
    with fast_app(budget=12_000) as app:
        near, far = (app.scene.spawn(Splats(path)) for path in (yard, shared / "fixtures/yard/yard52k-lod.rad"))
        near.position, far.position = (0, -1, -6), (0, 0, -18)
        app.scene.spawn(Splats(random_cloud(2000)), position=(0, 0, -50))

        def shares():
            app.capture((640, 480))
            assert 11_900 < app.stats.counts["splats"] <= 12_000
            return [entry.stored.count for entry in app.plugins[0]._list.entries[:2]]

        assert np.divide(*shares()) > 3
        far[Splats].detail = 6
        assert np.divide(*shares()) < 1
        far[Splats].detail, far.position = 1, (0, -1, 6)  # as near, but behind
        assert np.divide(*shares()) > 5


def test_the_budget_follows_a_frame_time(yard, monkeypatch):
    now = [1.0]
    monkeypatch.setattr("splat_plugin.lod.budget.perf_counter", lambda: now[0])
    monkeypatch.setattr("splat_plugin.lod.budget.LEAST", 100)
    with fast_app(budget=8000, frame_time=0.1) as app:
        app.scene.spawn(Splats(yard))
        look(app, EYE)

        def splats_after(frames, seconds, turn):
            for _ in range(frames):
                now[0], app.camera.yaw = now[0] + seconds, app.camera.yaw + turn
                app.display.preview()
            settled(app)
            return app.stats.counts["splats"]

        slow = splats_after(6, 0.6, 0)
        assert slow < 2000 and splats_after(30, 0.1, 0) == slow and splats_after(30, 0.1, 0.01) > 1.3 * slow


def test_a_small_pool_evicts_for_what_is_wanted_and_refuses_what_it_cannot_hold(route, shared):
    names = "yard52k-lod.rad", "yard52k_tiny_split-lod.rad"
    with App([SplatPlugin(route, pool=5)], headless=True, size=(320, 240)) as app:
        for x, name in zip((0, 5000), names, strict=True):
            app.scene.spawn(Splats(shared / "fixtures/yard" / name), position=(x, 0, 0))
        pictures = []
        for x in 0, 5000, 0, 5000:
            look(app, np.add(EYE, (x, 0, 0)), (x, 0, 0))
            pictures.append(app.capture().rgb)
        assert np.array_equal(pictures[0], pictures[2]) and np.array_equal(pictures[1], pictures[3])
        assert psnr(pictures[0], pictures[1]) > 40
        list(app.scene)[1].position = 5000, 1, 0
        with pytest.raises(GraphicsError, match="pool of 5 MB"):
            app.capture()
        assert settled(app).any()


def test_streams_mix_with_clouds_meshes_mirrors_and_rays(splat_app, yard):
    scene, pictures = splat_app.scene, []
    scene.spawn(Splats(balls([(0, 1, 0)], (0, 1, 0), radius=0.3)))
    scene.spawn(Box(0.5), position=(-1, 0.25, 1))
    scene.spawn(Mirror((3, 2)), position=(0, 1, -3.2))
    look(splat_app, (1, 1.5, 2), (0, 0.5, -3))
    for level in 0, None:
        scan = scene.spawn(Splats(yard, level=level))
        pictures.append(splat_app.capture((240, 180)).rgb)
        hit = scene.raycast((2, 3, 2), (0, -1, 0))
        assert hit.entity is scan and hit.point == approx((2, 0, 2), abs=0.03)
        scan.destroy()
    assert psnr(*pictures) > 40


def test_bounds_are_there_at_once_and_stay(splat_app, yard):
    splats = Splats(yard)
    before = splats.bounds.copy()
    splat_app.scene.spawn(splats)
    splat_app.capture()
    assert np.array_equal(splats.bounds, before) and before == approx(load(yard).bounds, abs=0.1)


def test_the_process_is_replaced_if_killed_and_ends_with_the_last_scan(yard):
    with fast_app(budget=5000) as app:
        look(app, EYE)
        for _ in range(3):
            scan = app.scene.spawn(Splats(yard))
            picture, process = settled(app), psutil.Process(app.plugins[0].streams.link.pid)
            process.kill()
            wait_until(lambda: app.display.preview() is None or app.plugins[0].streams.link is None)
            assert np.array_equal(settled(app), picture)
            process = psutil.Process(app.plugins[0].streams.link.pid)
            scan.destroy()
            assert not app.display.preview().any() and not process.is_running()
        gc.collect()
        store = app.plugins[0].route.store
        assert len(store._free) == 32 * store.texture.layers


def test_gathering_refines_a_box_and_keeps_to_a_count(yard):
    with open_tree(yard) as tree:
        box = np.array([(-3, -1, -3), (-2, 1, -2)])
        corner, coarse = gather(tree, 1e-6, box=box), gather(tree, 1e-6, most=3000)
    assert len(corner.cropped(*box)) == len(load(yard).cropped(*box)) and len(corner) < 8000
    assert 2950 < len(coarse) <= 3000 and coarse.opacities.max() > 1


def test_a_large_plain_file_gets_a_tree_in_a_window_but_captures_keep_to_the_file(display, tmp_path):
    save(random_cloud(9000, size=0.03), tmp_path / "large.ply")
    source = """
        from engine import App
        from splat_plugin import SplatPlugin, Splats

        with App([SplatPlugin("worker", budget=2000)], size=(160, 120)) as app:
            app.scene.spawn(Splats("large.ply"), position=(0, 0, -3))
            before = app.capture().rgb
            while app.stats.counts["splats"] > 2000:
                app.tick(0)
                assert app.display.preview().any()
            print((app.capture().rgb == before).all(), app.stats.counts["splats"])
    """
    environment = os.environ | {"DISPLAY": display, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    trees = []
    for _ in range(2):
        assert start_script(tmp_path, source, env=environment).communicate()[0].endswith("True 9000\n")
        trees.append([path.stat().st_ino for path in tmp_path.rglob("*.rad")])
    assert trees[0] == trees[1] and len(trees[0]) == 1


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """Eight blocks in a row, each of its own grey, in about ten parts."""
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("street") / "street.rad"
    blocks = [
        balls(random.uniform(-1, 1, (50_000, 3)) * (1, 1, 0.01) + (40 * n, 0, 0), [0.2 + n / 10] * 3, 0.01)
        for n in range(8)
    ]
    save(SplatCloud.merged(*blocks), path)
    return path


@pytest.mark.parametrize("quality", ["exact", "fast"])
def test_windows_and_captures_take_turns_at_a_tight_pool(street, quality):
    random = np.random.default_rng(1)
    with App([SplatPlugin("worker", quality, budget=60_000, pool=13)], headless=True, size=(64, 48)) as app:
        app.scene.spawn(Splats(street))
        for block in random.integers(8, size=12):
            for x in random.uniform(0, 280, 3):
                look(app, (x, 0, 1), (x, 0, 0))
                app.display.preview()
            look(app, (40 * block, 0, 0.5), (40 * block, 0, 0))
            assert app.capture((320, 240)).rgb[100:140, 140:180].mean() == approx(51 + 25.5 * block, abs=3)


def test_ctrl_c_in_an_upload_spoils_no_later_picture(yard, monkeypatch):
    with fast_app() as app:
        look(app, EYE)
        scan, expected = app.scene.spawn(Splats(yard)), app.capture().rgb
        scan.destroy()
        app.scene.spawn(Splats(yard))
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Store, "write", lambda *_: signal.default_int_handler(signal.SIGINT, None))
            app.capture()
        assert np.array_equal(app.capture().rgb, expected) and psnr(settled(app), expected) > 45


def test_a_file_that_is_written_anew_is_another_scan(tmp_path):
    with fast_app() as app:
        save(balls([(0, 0, -1)] * 2, (1, 0, 0)), tmp_path / "scan.rad")
        app.scene.spawn(Splats(tmp_path / "scan.rad"), position=(9, 0, 0))
        app.capture()
        save(balls([(0, 0, -1)] * 2, (0, 1, 0)).with_sh_degree(2), tmp_path / "scan.rad")
        app.scene.spawn(Splats(tmp_path / "scan.rad"))
        assert app.capture().rgb[60, 80] == approx((0, 255, 0), abs=3)


def test_what_a_wall_hides_gives_its_share_of_the_budget_to_what_shows(yard, tmp_path):
    x, y = np.mgrid[-4:0:0.02, -3:3:0.02].reshape(2, -1)
    save(balls(np.column_stack([x, y, 0 * x]), (1, 1, 1), 0.02), tmp_path / "wall.rad")
    with fast_app(budget=30_000) as app:
        for side in -1, 1:
            app.scene.spawn(Splats(yard), position=(4.5 * side, -2, -12))
        app.scene.spawn(Splats(tmp_path / "wall.rad"), position=(0, 0, -4))
        app.capture((1280, 720))
        hidden, seen, _ = (entry.stored.count for entry in app.plugins[0]._list.entries)
        assert seen > 4 * hidden


def test_a_far_swarm_of_specks_keeps_its_brightness_when_merged(splat_app, tmp_path):
    swarm = balls(np.random.default_rng(0).uniform(-1, 1, (4000, 3)), (1, 1, 1), 0.001, opacity=0.05)
    save(swarm, tmp_path / "swarm.rad")
    means = []
    for source in swarm, tmp_path / "swarm.rad":
        entity = splat_app.scene.spawn(Splats(source), position=(0, 0, -12))
        means.append(splat_app.capture().rgb.mean())
        entity.destroy()
    assert means[1] == approx(means[0], rel=0.1)
