"""Keys, mouse, gamepads and named actions. The window feeds them; without one, a program can."""

from __future__ import annotations

import string
from collections import deque
from collections.abc import Callable
from math import hypot
from typing import TYPE_CHECKING

from engine.events import Event
from engine.maths import share

if TYPE_CHECKING:
    from engine.widgets import Button

KEYBOARD = frozenset(
    [*string.ascii_lowercase, *string.digits]
    + [f"f{number}" for number in range(1, 13)]
    + [f"{side}_{key}" for side in ("left", "right") for key in ("shift", "control", "alt", "bracket")]
    + ["space", "enter", "escape", "tab", "backspace", "insert", "delete", "home", "end"]
    + ["up", "down", "left", "right", "page_up", "page_down", "minus", "equal", "comma", "period"]
    + ["slash", "backslash", "semicolon", "apostrophe", "grave_accent"]
)
SIDES = "left", "right"
STICK_DIRECTIONS = "right", "left", "up", "down"
PAD = frozenset(
    [f"pad_{button}" for button in ("a", "b", "x", "y", "back", "start", "guide", *STICK_DIRECTIONS)]
    + [f"pad_{side}_{part}" for side in SIDES for part in ("bumper", "trigger", "thumb")]
    + [f"pad_{side}_stick_{direction}" for side in SIDES for direction in STICK_DIRECTIONS]
)
KEYS = KEYBOARD | PAD | {"mouse_left", "mouse_right", "mouse_middle"}
GOES_DOWN, COMES_UP = 0.5, 0.35  # of a stick's or trigger's travel; apart, so that a trembling finger presses once

DEFAULT_ACTIONS = {
    "move_forward": ("w", "up", "pad_left_stick_up"),
    "move_back": ("s", "down", "pad_left_stick_down"),
    "move_left": ("a", "left", "pad_left_stick_left"),
    "move_right": ("d", "right", "pad_left_stick_right"),
    "move_up": ("e", "pad_right_bumper"),
    "move_down": ("q", "pad_left_bumper"),
    **{f"look_{direction}": (f"pad_right_stick_{direction}",) for direction in STICK_DIRECTIONS},
    "zoom_in": ("pad_up",),
    "zoom_out": ("pad_down",),
    "jump": ("space", "pad_a"),
    "crouch": ("c", "left_control", "pad_b"),
    "sprint": ("left_shift", "right_shift", "pad_left_thumb", "pad_left_trigger"),
    "interact": ("e", "pad_x"),
    "throw": ("mouse_left", "pad_right_trigger"),
}


class Input:
    """Wherever a method takes a `name`, it is that of a key or of an action."""

    def __init__(self) -> None:
        self.sensitivity = 0.12
        """Degrees that the view turns for each pixel of mouse motion."""
        self.stick_speed = 160.0
        """Degrees a second that the view turns with a stick pushed all the way."""
        self.dead_zone = 0.15
        """The share of a stick's or trigger's travel that counts as none."""
        self.mouse_captured = False
        """Whether the pointer is hidden and steers the view. Esc frees it, and a click takes it back."""
        self.mouse_position = (0.0, 0.0)
        """Pixels of the picture, from its top left."""
        self.mouse_delta = (0.0, 0.0)
        """Motion since the last frame, to the right and down."""
        self.scroll = 0.0
        self.on_press, self.on_release = Event(), Event()
        self.button_at: Callable[[tuple[float, float]], Button | None] = lambda pixel: None
        """Set by the HUD, whose buttons have the first claim on a click."""
        self._actions = {action: frozenset(keys) for action, keys in DEFAULT_ACTIONS.items()}
        self._held: set[str] = set()
        self._pressed: set[str] = set()
        self._released: set[str] = set()
        self._values: dict[str, float] = {}
        self._queue: deque[tuple[str, float, tuple[float, float]]] = deque()
        self._motion = 0.0, 0.0, 0.0

    def bind(self, action: str, *keys: str) -> None:
        """Make an action, or give one other keys."""
        if action in KEYS:
            raise ValueError(f"{action!r} is a key, so it cannot name an action")
        self._actions[action] = frozenset().union(*map(self.keys_of, keys))

    def keys_of(self, name: str) -> frozenset[str]:
        if name in KEYS:
            return frozenset([name])
        if name not in self._actions:
            raise ValueError(f"{name!r} is no key or action; keys are named like 'w' and 'mouse_left'")
        return self._actions[name]

    def held(self, name: str) -> bool:
        return not self._held.isdisjoint(self.keys_of(name))

    def pressed(self, name: str) -> bool:
        """Whether it went down in this frame."""
        return not self._pressed.isdisjoint(self.keys_of(name))

    def released(self, name: str) -> bool:
        return not self._released.isdisjoint(self.keys_of(name))

    def value(self, name: str) -> float:
        """How far down it is: 0 or 1 for a key, and anything between for a stick or trigger."""
        keys = self.keys_of(name)
        return max((value for key, value in self._values.items() if key in keys), default=0) if self._values else 0

    def axis(self, negative: str, positive: str) -> float:
        """From -1 to 1."""
        return self.value(positive) - self.value(negative)

    def press(self, name: str, value: float = 1) -> None:
        """Hold a key down from the next frame on, or a stick or trigger part of the way."""
        key = min(self.keys_of(name), key=lambda key: (key in PAD, key))
        self._queue.append((key, share(value, "value"), self.mouse_position))

    def release(self, name: str) -> None:
        for key in sorted(self.keys_of(name)):
            self.press(key, 0)

    def move_stick(self, side: str, right: float = 0, up: float = 0) -> None:
        """Hold the "left" or "right" stick there from the next frame on. Each way goes from -1 to 1."""
        if side not in SIDES or not (abs(right) <= 1 and abs(up) <= 1):
            raise ValueError(f"a stick is 'left' or 'right' and goes from -1 to 1, not {side!r} to {(right, up)}")
        travel = hypot(right, up)
        gain = self.past_dead_zone(travel) / (travel or 1)  # of both together, which keeps the direction
        for direction, value in zip(STICK_DIRECTIONS, (right, -right, up, -up), strict=True):
            self.press(f"pad_{side}_stick_{direction}", min(max(0, value * gain), 1))

    def past_dead_zone(self, travel: float) -> float:
        """From 0 at the edge of the dead zone to 1 at the end of the travel."""
        return 0 if (travel := min(travel, 1)) <= self.dead_zone else (travel - self.dead_zone) / (1 - self.dead_zone)

    def move_mouse(self, right: float = 0, down: float = 0, scroll: float = 0) -> None:
        self._motion = self._motion[0] + right, self._motion[1] + down, self._motion[2] + scroll

    def take_over(self, old: Input) -> None:
        """Hold what is held there, without calling a handler."""
        self._held |= old._held
        self._values |= old._values
        self._queue += old._queue
        self.mouse_position = old.mouse_position

    def begin_frame(self) -> None:
        """Apply what came since the last frame, in order, so that a quick tap is not lost."""
        self.mouse_delta, self.scroll, self._motion = self._motion[:2], self._motion[2], (0.0, 0.0, 0.0)
        self._pressed.clear()
        self._released.clear()
        for _ in range(len(self._queue)):  # if a handler raises, the rest wait, and no key sticks
            if not self._queue:  # a handler has stepped the app
                break
            key, value, pointer = self._queue.popleft()
            if key == "mouse_left" and value and (button := self.button_at(pointer)):
                button.click()
            else:
                self._apply(key, value)

    def _apply(self, key: str, value: float) -> None:
        self._values[key] = value
        if not value:
            del self._values[key]
        down = value >= (COMES_UP if key in self._held else GOES_DOWN)
        if down != (key in self._held):
            self._held ^= {key}
            (self._pressed if down else self._released).add(key)
            for name in [key, *(action for action, keys in self._actions.items() if key in keys)]:
                (self.on_press if down else self.on_release).emit(key, about=name, source=name)
