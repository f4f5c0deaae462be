"""What simulators and data sets need: calibrated cameras, entity ids, and streams of frames."""

import threading

import numpy as np
import pytest
from helpers import balls, by_contract, look, psnr, random_cloud, sheet
from pytest import approx

from engine import App, Box, GraphicsError, Sphere
from splat_plugin import Splats

RED, BLUE = (1, 0, 0), (0, 0, 1)
SKEWED_LENS = [[90, 0, 20], [0, 60, 50], [0, 0, 1]]


def test_a_frames_own_pose_and_intrinsics_give_the_same_frame(splat_app):
    splat_app.scene.spawn(Splats(random_cloud(degree=2)))
    splat_app.scene.spawn(Box(0.5), position=(0.5, 0, 0.5))
    look(splat_app, (1, 1.5, 2))
    first = splat_app.capture()
    look(splat_app, (9, 9, 9), (10, 9, 9))
    for pose in first.pose, first.pose[:3].tolist():
        second = splat_app.capture(intrinsics=first.intrinsics, pose=pose)
        assert psnr(second.rgb, first.rgb) > 70 and second.pose == approx(first.pose)


@pytest.mark.parametrize("kind", ["splat", "mesh"])
def test_a_point_lands_where_opencv_projects_it(splat_app, kind):
    pose, seen = np.array([[0, 0, 1, 5], [1, 0, 0, -2], [0, 1, 0, 1], [0, 0, 0, 1.0]]), np.array([1.1, -0.9, 2, 1])
    thing = Splats(balls([(0, 0, 0)], RED, 0.04)) if kind == "splat" else Sphere(0.08, RED, unlit=True)
    splat_app.scene.spawn(thing, position=(pose @ seen)[:3])
    frame = splat_app.capture(intrinsics=SKEWED_LENS, pose=pose)
    red, (rows, columns) = frame.rgb[..., 0], np.indices((72, 96)) + 0.5
    middle = np.average(columns, weights=red), np.average(rows, weights=red)
    assert middle == approx((SKEWED_LENS @ seen[:3] / 2)[:2], abs=0.2)
    assert frame.depth[23, 69] == approx(2, abs=0.08) and frame.intrinsics == approx(np.array(SKEWED_LENS))


def test_a_shifted_lens_shows_a_part_of_a_wider_picture(splat_app):
    splats = Splats(random_cloud(900, size=0.03))
    splat_app.scene.spawn(splats, position=(0, 0, -2))
    whole = by_contract(splat_app, splats)[0]
    part = splat_app.capture((40, 30), intrinsics=splat_app.capture().intrinsics - [[0, 0, 50], [0, 0, 5], [0, 0, 0]])
    assert psnr(part.rgb, whole[5:35, 50:90]) > 50


@pytest.mark.parametrize(
    "bad",
    [
        {"intrinsics": np.eye(4)},
        {"intrinsics": np.transpose(SKEWED_LENS)},
        {"intrinsics": [[90, 1, 20], [0, 60, 50], [0, 0, 1]]},
        {"intrinsics": np.diag([-1, 1, 1])},
        {"intrinsics": np.diag([np.nan, 1, 1])},
        {"pose": np.eye(3)},
        {"pose": np.diag([1, 1, -1, 1])},
        {"pose": np.eye(4) + np.eye(4, k=-3)},
        {"pose": np.eye(4) + np.diag([np.inf], k=3)},
    ],
)
def test_bad_calibration(app, bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        app.capture(**bad)


def test_ids_name_the_entity_that_gives_most_to_a_pixel(splat_app):
    spawn, columns = splat_app.scene.spawn, np.arange(8, 96, 16)
    xs, dot = (columns - 47.5) / splat_app.capture().intrinsics[0, 0], balls([(0, 0, 0)], RED, 0.05)
    dots = [spawn(Splats(dot), position=(3 * x, 0, -3)) for x in xs[:5]]
    boxes = [spawn(Box(0.06 * z), position=(z * xs[at], 0, -z)) for at, z in [(1, 2), (2, 4)]]
    hazes = [
        spawn(Splats(balls([(xs[at], 0, -1)], BLUE, 0.03, opacity))) for at, opacity in [(3, 0.3), (4, 0.8), (5, 0.3)]
    ]
    spawn(Box((9, 9, 0.01), (0, 1, 0, 0.6)), position=(0, 0, -0.5))
    plain, frame = splat_app.capture(), splat_app.capture(ids=True)
    expected = [dots[0], boxes[0], dots[2], dots[3], hazes[1]]
    assert frame.ids[36, columns].tolist() == [*(entity.number for entity in expected), 0]
    assert frame.ids.dtype == np.int32 and not frame.ids[:20].any() and plain.ids is None
    assert np.array_equal(frame.rgb, plain.rgb) and np.array_equal(splat_app.capture().rgb, plain.rgb)


def test_ids_without_splats(app):
    assert not app.capture(ids=True).ids.any()
    box = app.scene.spawn(Box(1), position=(0, 0.8, -3))
    assert app.capture(ids=True).ids[[20, 50], 48].tolist() == [box.number, 0]


@pytest.mark.parametrize("size", [(97, 31), (1001, 803)])
def test_a_stream_equals_its_captures_and_its_frames_stay_as_they_are(splat_app, size):
    def moves():
        for step in range(7):
            wall.position = (0.1 * step, 0.05 * step, -2 - step / 10)
            yield None

    wall = splat_app.scene.spawn(Splats(sheet(0, RED, half=0.3)))
    expected = [splat_app.capture(size, ids=True) for _ in moves()]
    views = [(frame.rgb[1:], frame.depth.T, frame.ids) for frame in splat_app.stream(moves(), size, ids=True)]
    splat_app.close()
    for (rgb, depth, ids), frame in zip(views, expected, strict=True):
        assert np.array_equal(rgb, frame.rgb[1:]) and np.array_equal(depth.T, frame.depth)
        assert np.array_equal(ids, frame.ids) and rgb.flags.writeable
    assert not np.array_equal(views[0][0], views[1][0])


def test_a_stream_gives_the_frames_before_a_bad_pose_or_a_close(app):
    app.scene.spawn(Box(1), position=(0, 0, 3))
    frames = []
    with pytest.raises(ValueError, match="pose must be"):
        frames.extend(app.stream([np.eye(4)] * 4 + [np.eye(2)]))
    stream = app.stream([np.eye(4)] * 3)
    frames.append(next(stream))
    app.close()
    assert [frame.depth[36, 48] for frame in [*frames, *stream]] == approx([2.5] * 7)


def test_devices():
    with App(headless=True, device=0, background="red") as app:
        assert app.capture((1, 1)).rgb.tolist() == [[[255, 0, 0]]]
    with App(headless=True, device=99) as app, pytest.raises(GraphicsError, match="is there a device 99"):
        app.capture()
    for bad in {"device": -1, "headless": True}, {"device": "cuda:0", "headless": True}, {"device": 1}:
        with pytest.raises(ValueError, match="device"):
            App(**bad)


def test_other_threads_can_take_turns_until_the_main_one_draws(app):
    def capture():
        try:
            results.append(app.capture((1, 1)).rgb.shape)
        except GraphicsError as error:
            results.append(str(error))

    results = []
    for on_main in False, False, True, False:
        thread = threading.Thread(target=capture)
        thread.run() if on_main else (thread.start(), thread.join())
    assert results == [(1, 1, 3)] * 3 + ["the main thread has drawn with this app, so no other thread can use it"]
