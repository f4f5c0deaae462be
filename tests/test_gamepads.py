"""Gamepads: glfw's side against a mock, and the controls by scripted sticks."""

from types import SimpleNamespace

import glfw
import numpy as np
import pytest
from helpers import add_floor
from pytest import approx

from engine import FirstPerson, Fly, Orbit, gamepads
from engine.input import PAD


@pytest.fixture
def desk(app, monkeypatch):
    """Pads are plugged in with `plug`, and `frame` is one frame of a window."""
    pads, desk = {}, SimpleNamespace(reads=0, now=0)

    def read(number):
        desk.reads += 1
        return pads.get(number)

    def plug(number):
        pads[number] = SimpleNamespace(buttons=[0] * 15, axes=[0.05, -0.05, 0.0, 0.0, -1.0, -1.0])
        desk.now += gamepads.LOOK_SECONDS
        frame()
        return pads[number]

    def frame():
        source.poll()
        app.step()

    monkeypatch.setattr(glfw, "joystick_is_gamepad", pads.__contains__)
    monkeypatch.setattr(glfw, "get_gamepad_state", read)
    monkeypatch.setattr(gamepads, "monotonic", lambda: desk.now)
    source = gamepads.Gamepads(app.input)
    desk.plug, desk.unplug, desk.frame = plug, pads.pop, frame
    return desk


def held(app):
    return {key for key in PAD if app.input.held(key)}


def test_a_pad_is_read_only_while_plugged_in_and_lets_go_when_pulled_out(app, desk):
    desk.frame()
    assert desk.reads == 0
    pad = desk.plug(3)
    desk.frame()
    assert not any(map(app.input.value, PAD))  # its stick rests a little off the middle
    pad.buttons[0] = pad.buttons[7] = pad.buttons[11] = 1
    pad.axes[1], pad.axes[2], pad.axes[5] = -1, 1, 1
    desk.frame()
    assert held(app) == {
        "pad_a",
        "pad_start",
        "pad_up",
        "pad_left_stick_up",
        "pad_right_stick_right",
        "pad_right_trigger",
    }
    assert all(map(app.input.pressed, ["jump", "throw", "move_forward"]))
    desk.unplug(3)
    desk.frame()
    assert not any(map(app.input.value, PAD))
    desk.now += gamepads.LOOK_SECONDS
    desk.frame()
    reads = desk.reads
    desk.frame()
    assert desk.reads == reads


def test_an_idle_pad_does_not_undo_another_or_a_program(app, desk):
    desk.plug(0)
    desk.plug(1).buttons[2] = 1
    app.input.move_stick("left", right=1)
    for _ in range(3):
        desk.frame()
    assert held(app) == {"pad_x", "pad_left_stick_right"} and app.input.held("interact")


def test_a_trembling_trigger_throws_once(app, desk):
    throws, pad = [], desk.plug(0)
    app.on_press("throw")(lambda key: throws.append(key))
    for pad.axes[5] in -0.5, 0.2, 0.1, 0.2, 0.1:
        desk.frame()
    assert throws == ["pad_right_trigger"] and app.input.value("throw") == approx((0.55 - 0.15) / 0.85)


@pytest.mark.parametrize(("stick", "velocity"), [((0, 0.1), (0, 0)), ((0, 0.575), (0, -1)), ((1, 1), (1.414, -1.414))])
def test_the_left_stick_sets_the_pace(app, stick, velocity):
    add_floor(app)
    player = app.scene.spawn(FirstPerson(speed=2), position=(0, 0, 0))
    app.input.move_stick("left", *stick)
    app.step(0.5)
    before = player.position
    app.step(0.5)
    assert 2 * (player.position - before)[::2] == approx(velocity, abs=0.02)


@pytest.mark.parametrize("rate", [10, 45])
@pytest.mark.parametrize("control", [FirstPerson, Fly, Orbit])
def test_the_right_stick_looks_at_any_frame_rate(app, control, rate):
    app.scene.spawn(control()) if control is FirstPerson else app.camera.add(control())
    app.input.stick_speed = 90
    app.input.move_stick("right", right=1)
    for _ in range(rate):
        app.tick(1 / rate)
    assert app.camera.forward == approx((1, 0, 0), abs=1e-6)
    app.input.move_stick("right", up=1)
    app.step(1 / 3)
    assert app.camera.pitch == approx(30)


def test_a_pad_flies_and_zooms(app):
    app.camera.add(orbit := Orbit(distance=4))
    app.input.press("pad_right_bumper")
    app.input.press("pad_up")
    app.step(0.5)
    assert orbit.target[1] > 0.5 and orbit.distance < 3


@pytest.mark.parametrize("stick", [("middle", 0, 0), ("left", 2, 0), ("left", 0, np.nan)])
def test_a_stick_out_of_range_is_refused(app, stick):
    with pytest.raises(ValueError, match="from -1 to 1"):
        app.input.move_stick(*stick)
