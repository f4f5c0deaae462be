"""What every pass needs of the context: programs, memory that is accounted for, and a stopwatch."""

from collections import Counter
from collections.abc import Callable, Mapping
from ctypes import c_ubyte, c_uint
from functools import partial
from math import ceil, prod
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import moderngl
import numpy as np

from engine.maths import Array
from engine.render import calls
from engine.render.context import GraphicsError
from engine.render.shader import SHADERS, Kernel, Shader
from engine.render.stats import Stopwatch

T = TypeVar("T")
CLEAR = SHADERS / "clear.frag"
LARGEST_BUFFER = 2**31 - 1  # moderngl's sizes are C ints


class Gpu:
    """Its context is current while any hook that is given a view runs."""

    def __init__(self, gl: moderngl.Context) -> None:
        self.gl = gl
        self.name = str(gl.info["GL_RENDERER"])
        self.is_software = "llvmpipe" in self.name
        self.has_compute = gl.version_code >= 430 and {"GL_ARB_buffer_storage", "GL_ARB_multi_bind"} <= gl.extensions
        self.fills_by_kernel = self.has_compute and not self.is_software
        """A data-centre GPU runs fragment shaders on only a few of its processors, and kernels on all."""
        self._calls = calls.Calls(gl)
        self.flush, self.finish = self._calls.flush, self._calls.finish
        self.stopwatch = Stopwatch(self._calls, gl.finish if self.is_software else None)
        self._shaders: dict[object, Shader] = {}
        self._kernels: dict[object, Kernel] = {}
        self._allocated: WeakKeyDictionary[Any, tuple[str, int]] = WeakKeyDictionary()

    def shader(self, fragment: Path, vertex: Path = SHADERS / "fill.vert", /, **defines: int) -> Shader:
        key = vertex, fragment, tuple(define for define in defines.items() if define[1])
        if key not in self._shaders:
            self._shaders[key] = Shader(self.gl, *key)
        return self._shaders[key]

    def kernel(self, path: Path, /, **defines: int) -> Kernel:
        key = path, tuple(defines.items())
        if key not in self._kernels:
            self._kernels[key] = Kernel(self.gl, *key)
        return self._kernels[key]

    def fill(self, fragment: Path, into: moderngl.Framebuffer, defines: Mapping[str, int], /, **values: Any) -> None:
        """As `Shader.fill`, for one that neither discards nor takes derivatives."""
        if not (self.fills_by_kernel and into.glo):  # a window has no images
            self.shader(fragment, **defines).fill(into, **values)
            return
        layers: Any = into.color_attachments
        for unit, layer in enumerate(layers):
            layer.bind_to_image(unit, read=False)
        kernel, viewport = self.kernel(fragment, **defines), into.viewport
        kernel.set(viewport=viewport, **values)
        kernel.run(-(-viewport[2] // 16), -(-viewport[3] // 8))

    def clear(self, framebuffer: moderngl.Framebuffer, red: float = 0) -> None:
        """One that has a single layer, and no z buffer."""
        if self.fills_by_kernel:
            self.fill(CLEAR, framebuffer, {}, red=red)
        else:
            framebuffer.clear(red)

    def texture(
        self,
        purpose: str,
        size: tuple[int, int],
        components: int,
        dtype: str,
        data: Any = None,
        is_filtered: bool = False,
    ) -> moderngl.Texture:
        """A texture of data."""
        self.check_size(size)
        texture = self.gl.texture(size, components, data, dtype=dtype)
        texture.filter = (moderngl.LINEAR if is_filtered else moderngl.NEAREST,) * 2
        texture.repeat_y = False
        return self.account(texture, purpose, prod(size) * components * int(dtype[-1]))

    def set_parameter(self, texture: moderngl.Texture, name: int, value: int) -> None:
        texture.use(self.gl.default_texture_unit)
        self._calls.texture_parameter(calls.TEXTURE_2D, name, value)

    def check_size(self, size: tuple[int, int]) -> None:
        if max(size) > (largest := self.gl.info["GL_MAX_TEXTURE_SIZE"]):
            raise GraphicsError(f"{size[0]} x {size[1]} is past this GPU's limit of {largest} pixels a side")

    def z_buffer(self, size: tuple[int, int]) -> moderngl.Renderbuffer:
        return self.account(self.gl.depth_renderbuffer(size), "pictures", 4 * prod(size))

    def buffer(self, purpose: str, size_or_data: int | Array, is_storage: bool = False) -> moderngl.Buffer:
        size, data = (size_or_data, None) if isinstance(size_or_data, int) else (size_or_data.nbytes, size_or_data)
        is_limited = is_storage and not self.is_software  # llvmpipe has a limit that it does not enforce
        if size > LARGEST_BUFFER or (is_limited and 0 < self.gl.info["GL_MAX_SHADER_STORAGE_BLOCK_SIZE"] < size):
            raise _no_room(purpose, size)
        return self.account(self.gl.buffer(reserve=size) if data is None else self.gl.buffer(data), purpose, size)

    def storage_binder(self, buffers: dict[int, moderngl.Buffer]) -> Callable[[], None]:
        """A function that binds each to its number, in one call. It does not keep them alive."""
        names = [buffers[binding].glo if binding in buffers else 0 for binding in range(max(buffers) + 1)]
        return partial(
            self._calls.bind_buffers, calls.SHADER_STORAGE_BUFFER, 0, len(names), (c_uint * len(names))(*names)
        )

    def host_buffer(self, size: int) -> moderngl.Buffer:
        """One that the GPU fills for the host to read, which drivers keep in the host's memory."""
        buffer = self.gl.buffer(reserve=size)
        self._calls.bind_buffer(calls.COPY_READ_BUFFER, buffer.glo)
        self._calls.buffer_data(calls.COPY_READ_BUFFER, size, None, calls.STREAM_READ)
        return buffer

    def shared_words(self, count: int) -> tuple[moderngl.Buffer, Any]:
        """A buffer of uints, and the same as an array that the host can use whenever the GPU is idle."""
        buffer, flags = self.gl.buffer(reserve=4 * count), calls.MAPPED_FOR_GOOD
        self._calls.bind_buffer(calls.COPY_READ_BUFFER, buffer.glo)
        self._calls.buffer_storage(calls.COPY_READ_BUFFER, buffer.size, None, flags | calls.CLIENT_STORAGE_BIT)
        address = self._calls.map_buffer(calls.COPY_READ_BUFFER, 0, buffer.size, flags)
        return buffer, (c_uint * count).from_address(address)

    def map(self, buffer: moderngl.Buffer) -> Array:
        """Wait for a host buffer's bytes. Any thread may read them, but only until `unmap`."""
        self._calls.bind_buffer(calls.COPY_READ_BUFFER, buffer.glo)
        if not (address := self._calls.map_buffer(calls.COPY_READ_BUFFER, 0, buffer.size, calls.MAP_READ_BIT)):
            raise _no_room("reading back", buffer.size)
        return np.asarray((c_ubyte * buffer.size).from_address(address))

    def unmap(self, buffer: moderngl.Buffer) -> None:
        self._calls.bind_buffer(calls.COPY_READ_BUFFER, buffer.glo)
        self._calls.unmap_buffer(calls.COPY_READ_BUFFER)

    def account(self, allocated: T, purpose: str, size: int) -> T:
        """Check that a new GL object got its bytes, and count them for as long as it lives."""
        if self._errors() & {"GL_OUT_OF_MEMORY", "GL_INVALID_VALUE"}:
            raise _no_room(purpose, size)
        self._allocated[allocated] = purpose, size
        return allocated

    def check_memory(self) -> None:
        """Some drivers allocate only on first use, so any call may be the one that runs out."""
        if "GL_OUT_OF_MEMORY" in self._errors():
            raise _no_room("this scene", self.memory.total())

    @property
    def memory(self) -> Counter[str]:
        sizes: Counter[str] = Counter()
        for purpose, size in self._allocated.values():
            sizes[purpose] += size
        return sizes

    def _errors(self) -> set[str]:
        errors = {"GL_NO_ERROR"}
        while (error := self.gl.error) not in errors:
            errors.add(error)
        return errors


def _no_room(purpose: str, size: int) -> GraphicsError:
    return GraphicsError(
        f"the GPU has no room for {ceil(size / 1e6):,} MB of {purpose}: draw less, or a smaller picture"
    )
