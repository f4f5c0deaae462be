"""OpenGL contexts. Each is current only inside `with context.current()`, so apps can share a process."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import glfw
import moderngl

GL_VERSIONS = 430, 410
"""Some drivers give no more than is asked for. The first has compute shaders; the last is the newest on macOS."""
DEBIAN_CURE = "on Debian or Ubuntu: sudo apt install libegl1 libgl1 libgl1-mesa-dri"


class GraphicsError(RuntimeError):
    """The machine cannot give what drawing needs."""


class Context(ABC):
    gl: moderngl.Context

    @abstractmethod
    def _bind(self, current: bool) -> None: ...

    @contextmanager
    def current(self) -> Iterator[moderngl.Context]:
        self._bind(True)
        try:
            yield self.gl
            self.gl.gc()
        finally:
            self._bind(False)

    def _adopt(self, gl: moderngl.Context) -> None:
        self.gl = gl
        gl.gc_mode = "context_gc"
        self._bind(False)

    def close(self) -> None:
        self._bind(True)
        self.gl.gc()
        self._bind(False)
        self.gl.release()


class EglContext(Context):
    """Needs no display."""

    def __init__(self, device: int | None) -> None:
        settings: dict[str, Any] = {"backend": "egl", "device_index": device or 0}
        for version in GL_VERSIONS:
            try:
                gl = moderngl.create_context(version, standalone=True, **settings)
            except Exception as error:  # glcontext raises nothing narrower
                failure = error
            else:
                self._adopt(gl)
                return
        cure = f"is there a device {device}?" if device else DEBIAN_CURE
        raise GraphicsError(f"OpenGL 4.1 did not start through EGL ({failure}); {cure}") from failure

    def _bind(self, current: bool) -> None:
        if current:
            self.gl.__enter__()  # type: ignore[no-untyped-call]
        else:
            self.gl.__exit__(None, None, None)  # type: ignore[no-untyped-call]


class GlfwContext(Context):
    def __init__(self, size: tuple[int, int], title: str, visible: bool) -> None:
        glfw.ERROR_REPORTING = "ignore"  # failures that matter are checked for; Wayland reports many others
        tries = (self._open(version, size, title, visible) for version in GL_VERSIONS)
        self.handle: Any = glfw.init() and next(filter(None, tries), None)
        if not self.handle:
            cause = (glfw.get_error()[1] or b"no cause given").decode(errors="replace")
            raise GraphicsError(f"no OpenGL 4.1 window opened ({cause}); App(headless=True) needs none")
        self._bind(True)
        moderngl.init_context(self)
        self._adopt(moderngl.get_context())

    @staticmethod
    def _open(version: int, size: tuple[int, int], title: str, visible: bool) -> object:
        glfw.default_window_hints()
        glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, version // 100)
        glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, version // 10 % 10)
        glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
        glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, True)
        glfw.window_hint(glfw.SCALE_TO_MONITOR, True)
        glfw.window_hint(glfw.VISIBLE, visible)
        return glfw.create_window(*size, title, None, None)

    def load_opengl_function(self, name: str) -> int:
        """For moderngl. Only glfw knows whether GLX, EGL, WGL or CGL made the context."""
        return int(glfw.get_proc_address(name) or 0)

    def release(self) -> None:
        """For moderngl, which calls it as the context is released."""
        glfw.destroy_window(self.handle)

    def _bind(self, current: bool) -> None:
        glfw.make_context_current(self.handle if current else None)


def headless_context(device: int | None) -> Context:
    return EglContext(device) if sys.platform == "linux" else GlfwContext((16, 16), "", visible=False)
