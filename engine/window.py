"""The settings and events of the glfw window."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import glfw

from engine.gamepads import Gamepads
from engine.input import KEYBOARD, Input
from engine.render.context import GlfwContext

_NAMES = {getattr(glfw, f"KEY_{key.upper()}"): key for key in KEYBOARD}
_BUTTONS = {getattr(glfw, f"MOUSE_BUTTON_{side.upper()}"): f"mouse_{side}" for side in ("left", "right", "middle")}


class Window(GlfwContext):
    def __init__(self, size: tuple[int, int], title: str, input: Input, quit: Callable[[], None]) -> None:
        super().__init__(size, title, visible=True)
        self._input, self._quit, self.asked_size = input, quit, size
        self._windowed_box: tuple[int, ...] | None = None
        self._vsync: bool | None = None
        self._captured = False
        self._click_captures = False
        self._pointer: tuple[float, float] | None = None
        self._gamepads = Gamepads(input)
        glfw.set_key_callback(self.handle, self._on_key)
        glfw.set_mouse_button_callback(self.handle, self._on_button)
        glfw.set_cursor_pos_callback(self.handle, self._on_pointer)
        glfw.set_scroll_callback(self.handle, lambda _, x, y: self._input.move_mouse(scroll=y))
        glfw.set_window_close_callback(self.handle, lambda _: self._quit())
        if glfw.raw_mouse_motion_supported():
            glfw.set_input_mode(self.handle, glfw.RAW_MOUSE_MOTION, True)

    def serve(self, input: Input, quit: Callable[[], None], title: str, click_captures: bool) -> None:
        """Go over to another app."""
        self._input, self._quit, self._gamepads._input = input, quit, input
        if input.mouse_captured != self._captured:
            self._capture(input.mouse_captured)
        self._click_captures = click_captures or self._captured
        glfw.set_window_title(self.handle, title)

    @cached_property
    def size(self) -> tuple[int, int]:
        """In pixels, which on a high-DPI screen outnumber the window's points. Zero while minimised.

        It is asked for once a frame, as that is a round trip to the display server.
        """
        if glfw.get_window_attrib(self.handle, glfw.ICONIFIED):
            return 0, 0
        width, height = glfw.get_framebuffer_size(self.handle)
        return width, height

    @property
    def density(self) -> float:
        return float(glfw.get_window_content_scale(self.handle)[0])

    def resize(self, size: tuple[int, int]) -> None:
        self.asked_size = size
        glfw.set_window_size(self.handle, *(max(1, round(side / self._pixels_per_point())) for side in size))
        vars(self).pop("size", None)

    def poll(self, fullscreen: bool) -> None:
        """Match the app's settings, then take in events."""
        if fullscreen != (self._windowed_box is not None):
            self._toggle_fullscreen()
        if self._input.mouse_captured != self._captured:
            self._capture(self._input.mouse_captured)
            self._click_captures = self._captured
        if all(self.size):
            glfw.poll_events()
        else:
            glfw.wait_events_timeout(1 / 30)  # no vsync holds a minimised window back
        vars(self).pop("size", None)
        self._gamepads.poll()

    def show(self, vsync: bool) -> None:
        if vsync != self._vsync:
            glfw.swap_interval(int(vsync))
            self._vsync = vsync
        glfw.swap_buffers(self.handle)

    def _toggle_fullscreen(self) -> None:
        if self._windowed_box:
            glfw.set_window_monitor(self.handle, None, *self._windowed_box, glfw.DONT_CARE)
            self._windowed_box = None
        else:
            self._windowed_box = (*glfw.get_window_pos(self.handle), *glfw.get_window_size(self.handle))
            monitor = glfw.get_primary_monitor()
            mode = glfw.get_video_mode(monitor)
            glfw.set_window_monitor(self.handle, monitor, 0, 0, *mode.size, mode.refresh_rate)
        self._vsync = None  # some drivers forget it

    def _capture(self, captured: bool) -> None:
        self._captured = self._input.mouse_captured = captured
        glfw.set_input_mode(self.handle, glfw.CURSOR, glfw.CURSOR_DISABLED if captured else glfw.CURSOR_NORMAL)
        self._pointer = None  # the pointer jumps, and the view must not

    def _on_key(self, _: Any, key: int, scancode: int, action: int, modifiers: int) -> None:
        if action == glfw.PRESS and key == glfw.KEY_Q and modifiers & glfw.MOD_CONTROL:
            self._quit()
        elif action == glfw.PRESS and key == glfw.KEY_ESCAPE:
            self._capture(False)
        self._forward(_NAMES.get(key), action)

    def _on_button(self, _: Any, button: int, action: int, modifiers: int) -> None:
        recaptures = action == glfw.PRESS and self._click_captures and not self._captured
        if recaptures and not self._input.button_at(self._input.mouse_position):
            self._capture(True)
        else:
            self._forward(_BUTTONS.get(button), action)

    def _forward(self, name: str | None, action: int) -> None:
        if name and action != glfw.REPEAT:
            (self._input.press if action == glfw.PRESS else self._input.release)(name)

    def _on_pointer(self, _: Any, x: float, y: float) -> None:
        if self._pointer:
            self._input.move_mouse(x - self._pointer[0], y - self._pointer[1])
        self._pointer = x, y
        self._input.mouse_position = x * self._pixels_per_point(), y * self._pixels_per_point()

    def _pixels_per_point(self) -> float:
        return float(self.size[0] / max(1, glfw.get_window_size(self.handle)[0]) or 1)
