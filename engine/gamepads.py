"""Feeds `Input` from glfw's gamepads. All of them act as one."""

from time import monotonic

import glfw

from engine.input import SIDES, Input

LOOK_SECONDS = 1  # between looks for a new pad; glfw's callback for that would serve only one window

_DIRECTIONS = "up", "down", "left", "right"
_OTHERS = "a", "b", "x", "y", "back", "start", "guide", "left_bumper", "right_bumper", "left_thumb", "right_thumb"
_BUTTONS = {f"pad_{name}": getattr(glfw, f"GAMEPAD_BUTTON_{name.upper()}") for name in _OTHERS} | {
    f"pad_{name}": getattr(glfw, f"GAMEPAD_BUTTON_DPAD_{name.upper()}") for name in _DIRECTIONS
}
_AXES = {
    side: [getattr(glfw, f"GAMEPAD_AXIS_{side.upper()}_{axis}") for axis in ("X", "Y", "TRIGGER")] for side in SIDES
}


class Gamepads:
    def __init__(self, input: Input) -> None:
        self._input = input
        self._connected: list[int] = []
        self._keys: dict[str, float] = {}
        self._sticks = dict.fromkeys(SIDES, 0j)
        self._next_look = 0.0

    def poll(self) -> None:
        if self._connected:
            self._read()  # one that was pulled out has no state, and so lets go of all that it held
        if (now := monotonic()) >= self._next_look:
            self._connected = list(filter(glfw.joystick_is_gamepad, range(glfw.JOYSTICK_LAST + 1)))
            self._next_look = now + LOOK_SECONDS

    def _read(self) -> None:
        """Only changes are passed on, so a program can play beside a pad that lies idle."""
        input, pads = self._input, list(filter(None, map(glfw.get_gamepad_state, self._connected)))
        keys: dict[str, float] = {key: any(pad.buttons[index] for pad in pads) for key, index in _BUTTONS.items()}
        for side, (x, y, trigger) in _AXES.items():
            pulled = max((pad.axes[trigger] for pad in pads), default=-1)  # it rests at -1
            keys[f"pad_{side}_trigger"] = input.past_dead_zone((pulled + 1) / 2)
            stick = max((complex(pad.axes[x], -pad.axes[y]) for pad in pads), key=abs, default=0j)
            stick = stick if input.past_dead_zone(abs(stick)) else 0j
            if stick != self._sticks[side]:
                self._sticks[side] = stick
                input.move_stick(side, stick.real, stick.imag)
        for key, value in keys.items():
            if value != self._keys.get(key, 0):
                input.press(key, value)
        self._keys = keys
