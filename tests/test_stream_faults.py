"""What a game makes of a server that misbehaves."""

import gc
import shutil
import time
import weakref

import numpy as np
import psutil
import pytest
from helpers import look, wait_until
from serving import answer

from engine import App
from splat_plugin import ScanError, SplatPlugin, Splats

ONE, SPLIT = "yard52k-lod.rad", "yard52k_tiny_split-lod.rad"
LEAVES = 52_000


@pytest.fixture
def game(shared, tmp_path, server, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for path in (shared / "fixtures/yard").glob("yard52k*.rad*"):
        shutil.copyfile(path, tmp_path / path.name)
    with App([SplatPlugin("tiles")], headless=True, size=(64, 48)) as app:
        look(app, (3, 2.5, 5))
        yield app


@pytest.fixture
def hurried(tmp_path, monkeypatch):
    """The streaming process tries again, and gives up on silence, sooner."""
    (tmp_path / "sitecustomize.py").write_text(
        "from splat_plugin.formats import web_streams\nfrom splat_plugin.lod import fetching\n"
        "web_streams.PATIENCE, fetching.FIRST_PAUSE = 1, 0.05\n"
    )
    monkeypatch.syspath_prepend(tmp_path)


def spoil(server, name, fault):
    """For the second chunk. Returns the times at which that is asked for."""

    def handle(request):
        if name == ONE and not (request.span and request.span.start > 1_000_000):
            return request.send_file()
        times.append(time.monotonic())
        return fault(request)

    times = []
    server.answers["/" + name.replace("split-lod.rad", "split-lod-1.radc")] = handle
    return times


def spawn(game, url):
    return game.scene.spawn(Splats(url, detail=1000))


def play_until(game, condition):
    wait_until(lambda: (game.tick(1 / 60), game.display.preview(), condition())[2])


def drawn(game):
    return game.stats.counts["splats"]


def drop(request):
    request.send_file(lambda data: request.wfile.write(data[:1000]))
    request.close_connection = True


def stall(request):
    request.send_file(lambda data: request.hang())


def corrupt(request):
    request.send_file(lambda data: request.wfile.write(data[:-9999] + bytes(9999)))


@pytest.mark.parametrize(
    ("name", "fault", "cause"),
    [
        (ONE, drop, "connection was dropped"),
        (ONE, stall, "fell silent"),
        (SPLIT, answer(404), "404"),
        (ONE, answer(500), "500"),
        (SPLIT, answer(429, Retry_After=0), "429"),
        (ONE, corrupt, "damaged"),
        (SPLIT, corrupt, "damaged"),
    ],
)
def test_the_game_goes_on_coarsely_reports_once_and_recovers(hurried, game, server, capfd, name, fault, cause):
    times = spoil(server, name, fault)
    splats = spawn(game, f"{server.url.replace('//', '//me:secret@')}/{name}")[Splats]
    play_until(game, lambda: splats.error and len(times) >= 3 and drawn(game))
    assert drawn(game) < LEAVES and game.display.preview().any() and game.stats.counts["parts to come"]
    assert (np.diff(times[:3]) >= [0.05, 0.1]).all()
    server.answers.clear()
    play_until(game, lambda: drawn(game) == LEAVES)
    (line,) = capfd.readouterr().err.splitlines()
    assert isinstance(splats.error, ScanError) and line.startswith(str(splats.error))
    assert cause in line and "secret" not in line


@pytest.mark.parametrize(("fault", "cause"), [(answer(404), "404"), (drop, "dropped"), (corrupt, "damaged")])
def test_a_capture_names_the_cause_and_works_once_that_is_gone(hurried, game, server, fault, cause):
    spoil(server, ONE, fault)
    spawn(game, f"{server.url}/{ONE}")
    with pytest.raises(ScanError, match=f"{ONE}: .*{cause}"):
        game.capture()
    server.answers.clear()
    assert game.capture().rgb.any() and drawn(game) == LEAVES


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_redirect_and_ignored_ranges_are_no_faults(game, server, capfd, has_ranges):
    server.has_ranges, server.answers["/latest"] = has_ranges, answer(302, Location=f"/{ONE}")
    splats = spawn(game, f"{server.url}/latest")[Splats]
    play_until(game, lambda: drawn(game) == LEAVES)
    assert splats.error is None and not capfd.readouterr().err


@pytest.mark.parametrize("name", [ONE, SPLIT])
def test_a_file_that_changes_midway_stays_coarse(hurried, game, server, tmp_path, capfd, name):
    times = spoil(server, name, lambda request: ((tmp_path / name).touch(), request.send_file()))
    splats = spawn(game, f"{server.url}/{name}")[Splats]
    play_until(game, lambda: splats.error and len(times) >= 3 and drawn(game))
    assert drawn(game) < LEAVES
    with pytest.raises(ScanError, match="changed on the server"):
        game.capture()
    (line,) = capfd.readouterr().err.splitlines()
    assert "changed on the server" in line


def test_a_change_before_streaming_begins_is_noticed_and_a_new_component_gets_the_new_file(
    hurried, game, server, tmp_path
):
    splats = Splats(f"{server.url}/{ONE}")
    shutil.copyfile(tmp_path / SPLIT, tmp_path / ONE)
    game.scene.spawn(splats)
    spawn(game, f"{server.url}/{ONE}")
    play_until(game, lambda: splats.error and drawn(game) == LEAVES)
    assert "changed on the server" in str(splats.error) and splats.source == f"{server.url}/{ONE}"


@pytest.mark.parametrize("is_alone", [True, False])
def test_destroying_a_scan_stops_a_download_that_hangs_and_frees_its_memory(game, server, capfd, is_alone):
    spoil(server, ONE, stall)
    scan = spawn(game, f"{server.url}/{ONE}")
    play_until(game, lambda: server.hanging and drawn(game))
    streams = game.plugin(SplatPlugin).streams
    process, pages = psutil.Process(streams.link.pid), weakref.ref(streams.link._pages)
    if not is_alone:
        spawn(game, f"{server.url}/{SPLIT}")
        play_until(game, lambda: drawn(game) > LEAVES)
    threads = process.num_threads()
    scan.destroy()
    play_until(game, lambda: not server.hanging and drawn(game) == (0 if is_alone else LEAVES))
    if is_alone:
        gc.collect()
        assert not process.is_running() and pages() is None
    else:
        wait_until(lambda: process.num_threads() < threads)
    assert not capfd.readouterr().err  # so it did not end by giving up
