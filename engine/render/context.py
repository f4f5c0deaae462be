"""OpenGL contexts. Each is used only inside `with context`, so apps can share a process."""

import sys
from abc import ABC, abstractmethod
from threading import get_ident, main_thread
from typing import Any, ClassVar

import glfw
import moderngl

GL_VERSIONS = 430, 410
"""Some drivers give no more than is asked for. The first has compute shaders; the last is the newest on macOS."""
MAIN_THREAD = main_thread().ident
DEBIAN_CURE = "on Debian or Ubuntu: sudo apt install libegl1 libgl1 libgl1-mesa-dri"


class GraphicsError(RuntimeError):
    """The machine cannot give what drawing needs."""


class Context(ABC):
    gl: moderngl.Context
    _is_main_threads = False
    _kept: ClassVar["Context | None"] = None
    """The one that the main thread has left current, as letting go and taking it again costs a tenth of a frame."""

    @abstractmethod
    def _bind(self, current: bool) -> None: ...

    def check_thread(self) -> None:
        if self._is_main_threads and get_ident() != MAIN_THREAD:
            raise GraphicsError("the main thread has drawn with this app, so no other thread can use it")

    def __enter__(self) -> moderngl.Context:
        self.check_thread()
        if Context._kept is not self:
            self.let_go()
        self._bind(True)  # even if it was kept, as another library may have made its own current
        return self.gl

    def __exit__(self, *exception: object) -> None:
        self.gl.gc()
        if get_ident() == MAIN_THREAD:
            Context._kept, self._is_main_threads = self, True
        else:
            self._bind(False)

    @staticmethod
    def let_go() -> None:
        """EGL and GLX each refuse a thread in which the other has a current context."""
        if Context._kept and get_ident() == MAIN_THREAD:
            Context._kept._bind(False)
            Context._kept = None

    def _adopt(self, gl: moderngl.Context) -> None:
        self.gl = gl
        gl.gc_mode = "context_gc"
        self._bind(False)

    def close(self) -> None:
        with self:
            pass
        self.let_go()
        self.gl.release()


class EglContext(Context):
    """Needs no display."""

    def __init__(self, device: int | None) -> None:
        self.let_go()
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
        self.let_go()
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
