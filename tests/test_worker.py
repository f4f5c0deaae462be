"""The window's lagging orders, and the life of the process that makes them."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from helpers import look, psnr, random_cloud, sheet, start_script, wait_until

from engine import App, Camera
from splat_plugin import HOUSE, SplatCloud, SplatPlugin, Splats
from splat_plugin.routes.worker import process, sorter

RED, BLUE = (1, 0, 0), (0, 0, 1)
GAME = """
    import time
    from engine import App
    from splat_plugin import SplatCloud, SplatPlugin, Splats

    print("started")
    app = App([SplatPlugin("worker")], headless=True)
    app.scene.spawn(Splats(SplatCloud([(0, 0, -2)], [(1, 1, 1)], [(0, 0, 0, 1)], [1], [(1, 0, 0)])))
    print(app.capture((9, 9)).rgb[4, 4].tolist(), app.plugin(SplatPlugin).route.worker.pid)
"""


@pytest.fixture
def plugin():
    return SplatPlugin("worker", "fast")


@pytest.fixture
def app(plugin):
    with App([plugin], headless=True, size=(96, 72)) as app:
        yield app


@contextmanager
def paused(plugin):
    """No sort arrives meanwhile, so a frame that waited for one would hang."""
    worker = psutil.Process(plugin.route.worker.pid)
    worker.suspend()
    try:
        yield
    finally:
        worker.resume()


def settled(app, plugin):
    """The window's picture once the order for its present view has arrived."""
    app.capture((1, 1))
    app.display.preview()
    app.capture((2, 1))
    return app.display.preview()


def test_a_still_scene_sorts_nothing_and_does_not_flicker(app, plugin):
    app.scene.spawn(Splats(random_cloud(3000)), position=(0, 0, -3))
    frames = [app.tick(0.02) or app.display.preview() for _ in range(5)]
    assert app.stats.counts["sorts"] == 1 and frames[0].any()
    assert all(np.array_equal(frame, frames[0]) for frame in frames)


def test_the_window_does_not_wait_for_a_routine_sort(app, plugin):
    app.display.size = (240, 135)
    app.scene.spawn(Splats(HOUSE))
    look(app, (-3, 1.6, 6.5), (1, 1.4, 0))
    app.display.preview()
    with paused(plugin):
        for _ in range(3):
            app.camera.yaw += 0.25
            app.camera.position += (0.02, 0, 0)
            stale = app.display.preview()
    assert app.stats.counts["waits for a sort"] == 1
    assert psnr(stale, settled(app, plugin)) > 35


def test_nothing_is_missing_anywhere_within_the_margin(app, plugin):
    random = np.random.default_rng(0)
    specks = random_cloud(20_000, size=0.004)
    entity = app.scene.spawn(Splats(specks), scale=(3, 2, 3))
    app.camera[Camera].fov_y = 80
    for _ in range(8):
        app.camera.rotation, app.camera.position = random.normal(size=4), random.normal(size=3)
        settled(app, plugin)
        app.camera.yaw += random.uniform(-3, 3)
        entity.position += random.uniform(-0.08, 0.08, 3)
        app.camera[Camera].fov_y += 1
        with paused(plugin):
            stale = app.display.preview()
        assert psnr(stale, settled(app, plugin)) > 45


def test_jumps_never_show_the_far_layer_or_a_hole(app):
    layers = app.scene.spawn(Splats(SplatCloud.merged(sheet(0.5, RED), sheet(-0.5, BLUE))))
    for side in 1, -1, 1, -1:
        look(app, (0, 0, 2.5 * side))
        assert (app.display.preview()[..., 1 - side] > 240).all()
    layers.yaw = 180
    assert (app.display.preview()[..., 0] > 240).all()
    app.camera.position = (0, 0, 0)
    for yaw, channel in (0, 0), (180, 2), (0, 0):
        app.camera.rotation = (0, np.sin(np.radians(yaw / 2)), 0, np.cos(np.radians(yaw / 2)))
        assert (app.display.preview()[..., channel] > 240).all()


def test_steady_fast_turning_soon_stops_waiting(app, plugin):
    app.scene.spawn(Splats(random_cloud(2000)))
    waits = []
    for _ in range(12):
        app.camera.yaw += 9
        app.display.preview()
        waits.append(app.stats.counts["waits for a sort"])
        wait_until(lambda: not plugin.route.worker.busy)
    assert waits[4] == waits[-1]


@pytest.mark.parametrize("change", ["destroy", "replace"])
def test_an_order_is_drawn_with_the_data_that_it_was_made_for(app, plugin, change):
    app.scene.spawn(Splats(sheet(-4, BLUE)))
    front = app.scene.spawn(Splats(sheet(0, RED, half=0.5)), position=(0, 0, -2))
    before = app.display.preview()
    with paused(plugin):
        if change == "destroy":
            front.destroy()
            app.scene.spawn(Splats(sheet(-9, BLUE)), position=(5, 0, 0))  # takes its slot, and wants pages
        else:
            front[Splats].cloud = sheet(0, (0, 1, 0), half=0.3)
        assert all(np.array_equal(app.display.preview(), before) for _ in range(3))
    assert settled(app, plugin)[36, 48].argmax() == (2 if change == "destroy" else 1)


def test_a_capture_from_elsewhere_leaves_the_windows_order_alone(app, plugin):
    app.scene.spawn(Splats(SplatCloud.merged(sheet(-2, RED), sheet(2, BLUE))))
    before = app.display.preview()
    assert app.capture(camera=app.scene.spawn(Camera(), rotation=(0, 1, 0, 0))).rgb[36, 48, 2] > 240
    assert np.array_equal(app.display.preview(), before) and app.stats.counts["sorts"] == 2


def test_a_killed_worker_is_restarted(app, plugin):
    app.scene.spawn(Splats(SplatCloud.merged(sheet(0.5, RED), sheet(-0.5, BLUE))))
    for turn, side in enumerate([1, -1] * 4):
        look(app, (0, 0, 2.5 * side))
        if turn % 2:
            os.kill(plugin.route.worker.pid, signal.SIGKILL)
        assert app.display.preview()[36, 48, 1 - side] > 240
        app.camera.yaw += 1
        app.display.preview()
        if not turn % 2:  # most likely in mid-sort
            os.kill(plugin.route.worker.pid, signal.SIGKILL)


def test_a_worker_that_cannot_run_is_an_error_not_a_hang(monkeypatch):
    monkeypatch.setattr(sorter, "__file__", os.devnull)
    with App([SplatPlugin("worker")], headless=True) as app, pytest.raises(process.WorkerError, match="keeps dying"):
        app.scene.spawn(Splats(random_cloud()))
        app.capture()


def test_a_temporary_file_serves_where_there_is_no_memfd(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with App([SplatPlugin("worker")], headless=True) as app:
        app.scene.spawn(Splats(sheet(-2, RED)))
        assert app.capture((9, 9)).rgb[4, 4].tolist() == [255, 0, 0]


@pytest.mark.parametrize("threads", [2, 4])
def test_a_sort_shared_among_threads_is_exact(monkeypatch, threads):
    monkeypatch.setattr(sorter, "THREADS", threads)
    spheres = np.random.default_rng(0).integers(-999, -1, (900, 4, 256)).astype(np.float32)
    chunks = sorter.Chunks(np.arange(900), np.ones((8, 900), np.float32), np.zeros(900, int))
    job, order = sorter.Job(np.eye(4)[None], np.tile([0, 0, 0, 9.0], (6, 1)), np.zeros((1, 2))), np.zeros(230_400, "u4")
    assert sorter.Sorter().sort(chunks, job, sorter.Spheres(spheres, spheres[:0]), order) == len(order)
    assert np.array_equal(order, np.argsort(-spheres[:, 2].ravel(), kind="stable"))


def test_an_unguarded_unclosed_script_on_gl_41_ends_quietly(tmp_path):
    gl_41 = os.environ | {"MESA_GL_VERSION_OVERRIDE": "4.1", "MESA_GLSL_VERSION_OVERRIDE": "410"}
    out, errors = start_script(tmp_path, GAME, env=gl_41, stderr=subprocess.PIPE).communicate(timeout=60)
    assert out.startswith("started\n[255, 0, 0] ") and out.count("started") == 1 and errors == ""
    assert not psutil.pid_exists(int(out.split()[-1]))


def test_a_killed_game_leaves_nothing_behind(tmp_path):
    shared_before = set(os.listdir("/dev/shm"))  # noqa: PTH208
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with start_script(tmp_path, GAME + "    time.sleep(60)", env=environment, stderr=subprocess.PIPE) as game:
        game.stdout.readline()
        worker = psutil.Process(int(game.stdout.readline().split()[-1]))
        game.kill()
        assert game.stderr.read() == ""  # the worker shares it, so it ends only when both are gone
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    assert set(os.listdir("/dev/shm")) <= shared_before  # noqa: PTH208
    assert [path.name for path in tmp_path.iterdir()] == ["game.py"]


def test_ctrl_c_in_mid_sort_leaves_later_pictures_right(app, plugin, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    app.scene.spawn(Splats(SplatCloud.merged(sheet(0.5, RED), sheet(-0.5, BLUE))))
    look(app, (0, 0, 2.5))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(plugin.route.worker._listener, "submit", interrupt)  # the job is sent by then
        app.capture()
    for side in -1, 1, -1:
        look(app, (0, 0, 2.5 * side))
        assert app.capture().rgb[36, 48, 1 - side] > 240


def test_a_path_object_on_sys_path_does_no_harm(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.path", [*sys.path, tmp_path])
    with App([SplatPlugin("worker")], headless=True) as app:
        app.scene.spawn(Splats(sheet(-2, RED)))
        assert app.capture((9, 9)).rgb.any()
