"""Keys, mouse and named actions. The window feeds them; without one, a program can."""

import string

from engine.events import Event

KEYS = frozenset(
    [*string.ascii_lowercase, *string.digits]
    + [f"f{number}" for number in range(1, 13)]
    + [f"{side}_{key}" for side in ("left", "right") for key in ("shift", "control", "alt", "bracket")]
    + [f"mouse_{button}" for button in ("left", "right", "middle")]
    + ["space", "enter", "escape", "tab", "backspace", "insert", "delete", "home", "end"]
    + ["up", "down", "left", "right", "page_up", "page_down", "minus", "equal", "comma", "period"]
    + ["slash", "backslash", "semicolon", "apostrophe", "grave_accent"]
)

DEFAULT_ACTIONS = {
    "move_forward": ("w", "up"),
    "move_back": ("s", "down"),
    "move_left": ("a", "left"),
    "move_right": ("d", "right"),
    "move_up": ("e",),
    "move_down": ("q",),
    "jump": ("space",),
    "crouch": ("c", "left_control"),
    "sprint": ("left_shift", "right_shift"),
}


class Input:
    """Wherever a method takes a `name`, it is that of a key or of an action."""

    def __init__(self) -> None:
        self.sensitivity = 0.12
        """Degrees that the view turns for each pixel of mouse motion."""
        self.mouse_captured = False
        """Whether the pointer is hidden and steers the view. Esc frees it, and a click takes it back."""
        self.mouse_position = (0.0, 0.0)
        """Pixels of the picture, from its top left."""
        self.mouse_delta = (0.0, 0.0)
        """Motion since the last frame, to the right and down."""
        self.scroll = 0.0
        self.on_press, self.on_release = Event(), Event()
        self._actions = {action: frozenset(keys) for action, keys in DEFAULT_ACTIONS.items()}
        self._held: set[str] = set()
        self._pressed: set[str] = set()
        self._released: set[str] = set()
        self._queue: list[tuple[str, bool]] = []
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

    def axis(self, negative: str, positive: str) -> int:
        return self.held(positive) - self.held(negative)

    def press(self, name: str) -> None:
        """Hold a key down from the next frame on."""
        self._queue.append((min(self.keys_of(name)), True))

    def release(self, name: str) -> None:
        self._queue += [(key, False) for key in sorted(self.keys_of(name))]

    def move_mouse(self, right: float = 0, down: float = 0, scroll: float = 0) -> None:
        self._motion = self._motion[0] + right, self._motion[1] + down, self._motion[2] + scroll

    def begin_frame(self) -> None:
        """Apply what came since the last frame, in order, so that a quick tap is not lost."""
        self.mouse_delta, self.scroll, self._motion = self._motion[:2], self._motion[2], (0.0, 0.0, 0.0)
        self._pressed.clear()
        self._released.clear()
        queue, self._queue = self._queue, []
        for key, down in queue:
            if down != (key in self._held):
                self._held ^= {key}
                (self._pressed if down else self._released).add(key)
                for name in [key, *(action for action, keys in self._actions.items() if key in keys)]:
                    (self.on_press if down else self.on_release).emit(key, about=name, source=name)
