import threading
from http.server import SimpleHTTPRequestHandler

import numpy as np
import pytest
from helpers import look, random_cloud, wait_until
from pytest import approx

from engine import Body, Sphere
from splat_plugin import HOUSE, ScanError, SplatCollider, Splats, save


@pytest.fixture
def held_back(server, tmp_path):
    """A URL that answers once the event is set."""

    def answer_late(request):
        release.wait(60)
        SimpleHTTPRequestHandler.do_GET(request)

    release, server.answers["/a.spz"] = threading.Event(), answer_late
    save(random_cloud(), tmp_path / "a.spz")
    yield f"{server.url}/a.spz", release
    release.set()


def test_frames_go_on_until_the_scan_appears(splat_app, held_back):
    url, release = held_back
    look(splat_app, (0, 0, 4))
    splats = splat_app.scene.spawn(Splats(url, background=True), SplatCollider())[Splats]
    for _ in range(3):
        splat_app.tick(0.1)
    assert (splats.ready, splats.progress, splat_app.stats.counts["splats in view"], splat_app.time) == (
        False,
        0,
        0,
        approx(0.3),
    )
    release.set()
    wait_until(lambda: splat_app.tick(0) or splat_app.stats.counts["splats in view"])
    assert (splats.ready, splats.progress, len(splats.cloud)) == (True, 1, 400)


def test_capture_and_step_wait_for_it(splat_app):
    look(splat_app, (0, 1.6, 4), (0, 1, 0))
    scan = splat_app.scene.spawn(Splats(HOUSE, background=True))
    first = splat_app.capture().rgb
    scan[Splats].cloud = Splats(HOUSE).cloud
    assert first.std() > 10 and np.array_equal(first, splat_app.capture().rgb)
    scan.destroy()
    scan = splat_app.scene.spawn(Splats(HOUSE, background=True), SplatCollider())
    ball = splat_app.scene.spawn(Sphere(0.1), Body(), position=(0, 1, 4))
    splat_app.step(2)
    assert scan[Splats].ready and ball.position.y == approx(0.1, abs=0.1)


def test_an_error_comes_out_of_the_frame_once(splat_app, tmp_path):
    splats = splat_app.scene.spawn(Splats(tmp_path / "missing.ply", background=True), SplatCollider())[Splats]
    ball = splat_app.scene.spawn(Sphere(0.1), Body())
    wait_until(lambda: splats.ready)
    with pytest.raises(ScanError, match=r"missing\.ply"):
        splat_app.tick(0)
    splat_app.tick(0.1)
    assert ball.position.y < 0 and isinstance(splats.error, ScanError)


def test_a_file_object_may_be_closed_at_once(tmp_path):
    save(random_cloud(), tmp_path / "a.ply")
    with (tmp_path / "a.ply").open("rb") as file:
        splats = Splats(file, background=True)
    assert len(splats.cloud) == 400


def test_one_that_is_removed_stops_loading_and_can_come_back(splat_app, held_back):
    url, release = held_back
    look(splat_app, (0, 0, 4))
    entity = splat_app.scene.spawn(splats := Splats(url, background=True))
    entity.remove(Splats)
    release.set()
    wait_until(lambda: "splatwalk-load" not in [thread.name for thread in threading.enumerate()])
    assert not splats.ready and not splat_app.capture().rgb.any()
    entity.add(splats)
    assert splat_app.capture().rgb.any()
