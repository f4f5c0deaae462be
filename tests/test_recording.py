"""Camera paths, and videos as they decode."""

import subprocess
import sys
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from helpers import balls, psnr
from pytest import approx

from engine import App, Body, Box, Camera, CameraPath, ScriptError, video
from splat_plugin import Splats

CORNER = [((0, 1, 0), (0, 1, -9)), ((0, 1, -1), (2, 1, -9)), ((0, 1, -6), (9, 1, -9)), ((8, 2, -6), (20, 0, -6))]


def decode(file):
    """The frames, and ffmpeg's description of the stream."""
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", f"file:{file}", "-sws_flags", "accurate_rnd+full_chroma_int"]
    result = subprocess.run([*command, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"], capture_output=True, check=True)
    line = next(line for line in result.stderr.decode().splitlines() if "Video:" in line)
    width, height = next(
        map(int, w.split("x")) for w in line.replace(",", "").split() if w.replace("x", "", 1).isdigit()
    )
    return np.frombuffer(result.stdout, np.uint8).reshape(-1, height, width, 3), line


def sampled(path, count=601):
    poses = np.array([path.pose(time) for time in np.linspace(0, 1, count)])
    return poses[:, :3, 3], poses[:, :3, :3]


def test_a_path_meets_its_keyframes_at_an_even_speed_with_eased_ends():
    eyes, axes = sampled(CameraPath(CORNER))
    for eye, target in CORNER:
        nearest, sight = np.linalg.norm(eyes - eye, axis=1).argmin(), np.subtract(target, eye)
        assert eyes[nearest] == approx(eye, abs=0.02)
        assert axes[nearest, :, 2] == approx(sight / np.linalg.norm(sight), abs=0.01)
    speeds = np.linalg.norm(np.diff(eyes, axis=0), axis=1)
    assert speeds[120:480] == approx(speeds[300], rel=0.01) and max(speeds[0], speeds[-1]) < speeds[300] / 100


@pytest.mark.parametrize(
    "keyframes",
    [
        CORNER,
        [((0, 0, 0), (0, 0, -9)), ((0, 0, -3), (0, 0, -9)), ((0, 0, 0), (0, 0, -9))],  # out and back
        [((0, 0, 3), (0, 0, 0)), ((0, 0, -3), (0, 0, 0))],  # through its target
        [((0, 2, 3), (0, 0, 0)), ((0, 2, 0), (0, 0, 0)), ((0, 2, -3), (0, 0, 0))],  # straight over it
        [CORNER[0], CORNER[0], ((0, 1, 0), (0, 1, 9)), CORNER[2]],  # a repeat, and an about-turn
        *np.random.default_rng(0).uniform(-3, 3, (4, 4, 2, 3)),
    ],
)
def test_a_path_has_no_kink_or_flip(keyframes):
    path = CameraPath(keyframes)
    eyes, axes = sampled(path)
    stride = path.length / 480
    assert np.abs(np.diff(eyes, 2, axis=0)).max() < stride / 3
    assert np.abs(np.diff(axes, axis=0)).max() < 1.5 * stride and np.abs(axes[:, 1, 0]).max() < 1e-9


def test_a_shared_target_stays_in_the_middle_and_a_pan_stays_on_its_spot():
    eyes, axes = sampled(CameraPath((eye, (0, 0, 0)) for eye in [(-4, 1, 1), (5, 1, 2), (1, 2, -4), (-4, 1, -1)]))
    assert np.linalg.norm(np.cross(axes[:, :, 2], eyes / np.linalg.norm(eyes, axis=1)[:, None]), axis=1).max() < 0.02
    eyes, axes = sampled(CameraPath([((1, 2, 3), (0.9, 2, 9)), ((1, 2, 3), (1.1, 2, 9))]))
    assert np.abs(eyes - (1, 2, 3)).max() < 1e-9 and axes[:, 2, 2].min() > 0.99  # the short way round


@pytest.mark.parametrize("pitch", [20, -90, 90])
def test_an_entity_gives_its_present_pose(app, pitch):
    app.camera.position, app.camera.yaw, app.camera.pitch = (1, 2, 3), 70, pitch
    path, pose = CameraPath().add(app.camera), app.capture().pose
    assert path.pose(1) == approx(pose, abs=1e-5)
    app.camera.position = 1, 2, 8
    assert path.add(app.camera).length == approx(5) and path.pose(0) == approx(pose, abs=1e-5)


def test_a_tour_is_filmed_and_the_camera_left_alone(splat_app, tmp_path):
    app, path = splat_app, CameraPath([((-1, 0, 0), (0, 0, -3)), ((1, 0.5, 0), (-1, 0, -3))])
    app.scene.spawn(Splats(balls([(0, 0.5, -3), (1, 0, -4)], (0.9, 0.5, 0.2), radius=0.4)))
    app.record(tmp_path / "tour.mp4", path, 0.5, fps=10)
    frames, _ = decode(tmp_path / "tour.mp4")
    assert len(frames) == 5 and app.time == approx(0.5) and np.array_equal(app.camera.world_matrix, np.eye(4))
    for frame, time in zip(frames, np.linspace(0, 1, 5), strict=True):
        assert psnr(frame, app.capture(pose=path.pose(time)).rgb) > 35


@pytest.mark.parametrize(
    ("name", "size", "codec"),
    [("-y a:b %d.mp4", (64, 48), "h264"), ("pipe:é.MP4", (65, 47), "vp9"), ("a.webm", (1, 1), "vp9")],
)
def test_a_video_has_its_name_size_and_colours(tmp_path, monkeypatch, name, size, codec):
    monkeypatch.chdir(tmp_path)
    with App(headless=True, background="#e03020") as app:
        app.record(name, seconds=0.2, size=size, fps=25)
    frames, line = decode(name)
    assert list(Path().iterdir()) == [Path(name)] and frames.shape == (5, size[1], size[0], 3)
    assert np.abs(frames - np.array([0xE0, 0x30, 0x20])).max() <= 3
    assert codec in line and "yuv420p(tv, bt709" in line and "25 fps" in line


@pytest.mark.parametrize("fps", [24, 50, 144])
def test_a_body_moves_evenly_at_any_rate(app, tmp_path, fps):
    app.camera[Camera].ortho_height = 1
    box = app.scene.spawn(Box((0.5, 9, 1), "white", unlit=True), Body(velocity=(24, 0, 0)), position=(-7, 0, -3))
    app.record(tmp_path / "a.mp4", seconds=0.5, size=(512, 32), fps=fps)
    lit = decode(tmp_path / "a.mp4")[0][2:, 16, :, 1] > 128
    places = lit @ np.arange(512) / lit.sum(axis=1)
    assert np.diff(places) == approx(24 * 32 / fps, abs=1.01) and box.position.x == approx(5)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ScriptError, OSError])
def test_a_failure_leaves_the_old_file(app, tmp_path, monkeypatch, failure):
    def fail():
        raise KeyboardInterrupt if failure is KeyboardInterrupt else ZeroDivisionError

    (file := tmp_path / "tour.mp4").write_text("precious")
    if failure is OSError:
        monkeypatch.setattr(video, "H264", "-c:v broken")
    else:
        app.after(0.3, fail)
    with pytest.raises(failure, match="broken" if failure is OSError else None):
        app.record(file, seconds=1)
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "precious"


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("a.txt", {"seconds": 1}, "must end in .mp4"),
        ("nowhere/a.mp4", {"seconds": 1}, "folder that exists"),
        ("a.mp4", {}, "needs seconds"),
        ("a.mp4", {"path": 5}, "CameraPath"),
        ("a.mp4", {"path": CameraPath(), "seconds": 1}, "no keyframes"),
        ("a.mp4", {"seconds": 1, "fps": 0}, "fps"),
        ("a.mp4", {"seconds": 1, "size": (0, 4)}, "size"),
    ],
)
def test_a_bad_request_is_refused_before_the_game_moves(app, tmp_path, name, settings, message):
    with pytest.raises((ValueError, TypeError, OSError), match=message):
        app.record(tmp_path / name, **settings)
    assert app.time == 0 and not list(tmp_path.iterdir())


def test_the_missing_extra_is_named(app, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(ImportError, match=r"splatwalk\[video\]"):
        app.record(tmp_path / "a.mp4", seconds=1)
