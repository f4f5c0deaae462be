"""The OpenGL calls that moderngl does not offer."""

from collections.abc import Callable
from ctypes import CFUNCTYPE, c_int, c_ssize_t, c_uint, c_void_p
from typing import Any

import moderngl

COPY_READ_BUFFER, STREAM_READ, MAP_READ_BIT = 0x8F36, 0x88E1, 1
MAPPED_FOR_GOOD, CLIENT_STORAGE_BIT = 0xC3, 0x200  # read, write, persistent and coherent
SHADER_STORAGE_BUFFER, TEXTURE_2D = 0x90D2, 0x0DE1
TIMESTAMP, QUERY_RESULT = 0x8E28, 0x8866


class Calls:
    """They let go of the GIL while they wait."""

    def __init__(self, gl: moderngl.Context) -> None:
        def call(name: str, *arguments: type, result: type | None = None) -> Callable[..., Any]:
            return CFUNCTYPE(result, *arguments)(gl.mglo._context.load_opengl_function(name))

        self.flush, self.finish = call("glFlush"), call("glFinish")
        self.bind_buffer = call("glBindBuffer", c_uint, c_uint)
        self.buffer_data = call("glBufferData", c_uint, c_ssize_t, c_void_p, c_uint)
        # These two are there only where `Gpu.has_compute`.
        self.buffer_storage = call("glBufferStorage", c_uint, c_ssize_t, c_void_p, c_uint)
        self.bind_buffers = call("glBindBuffersBase", c_uint, c_uint, c_int, c_void_p)
        self.map_buffer = call("glMapBufferRange", c_uint, c_ssize_t, c_ssize_t, c_uint, result=c_void_p)
        self.unmap_buffer = call("glUnmapBuffer", c_uint)
        self.texture_parameter = call("glTexParameteri", c_uint, c_uint, c_int)
        self.make_queries = call("glGenQueries", c_int, c_void_p)
        self.query_counter = call("glQueryCounter", c_uint, c_uint)
        self.query_result = call("glGetQueryObjectui64v", c_uint, c_uint, c_void_p)
