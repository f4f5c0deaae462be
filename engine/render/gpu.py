"""Shaders from files, and the few GL habits that every pass shares."""

import ctypes
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, cast

import moderngl
import numpy as np

from engine.render.context import GraphicsError

SHADERS = Path(__file__).parent / "shaders"
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


def shader_source(path: Path, defines: Iterable[str] = ()) -> str:
    """GLSL 4.10. An `#include` is looked for beside the file, then among the engine's shaders."""

    def expand(file: Path) -> str:
        def included(match: re.Match[str]) -> str:
            beside = file.parent / match[1]
            return expand(beside if beside.exists() else SHADERS / match[1])

        return _INCLUDE.sub(included, file.read_text(encoding="utf-8"))

    return "\n".join(["#version 410 core", *(f"#define {name}" for name in defines), expand(path)])


class Shader:
    def __init__(self, gl: moderngl.Context, vertex: Path, fragment: Path, defines: Sequence[str]) -> None:
        self.program = gl.program(shader_source(vertex, defines), shader_source(fragment, defines))
        self._uniforms = {name: cast("moderngl.Uniform", self.program[name]) for name in self.program}
        self._units: dict[str, int] = {}
        self._no_vertices = gl.vertex_array(self.program, [])

    def set(self, **values: Any) -> None:
        """Assign uniforms and bind textures. Those that this variant does not use are passed over."""
        for name, value in values.items():
            uniform = self._uniforms.get(name)
            if uniform is None:
                continue
            if isinstance(value, moderngl.Texture | moderngl.TextureArray):
                uniform.value = unit = self._units.setdefault(name, len(self._units))
                value.use(unit)
            elif isinstance(value, np.ndarray):
                uniform.write(value.astype(np.float32).tobytes("F"))
            else:
                uniform.value = value

    def fill(self, framebuffer: moderngl.Framebuffer, **values: Any) -> None:
        """Run the fragment shader once for each pixel of the viewport, with no blending or depth test."""
        framebuffer.use()
        self.program.ctx.enable_only(moderngl.NOTHING)
        self.set(**values)
        self._no_vertices.render(vertices=3)


class Gpu:
    """What a pass needs of the context, which is current while any hook that is given a view runs."""

    def __init__(self, gl: moderngl.Context) -> None:
        self.gl = gl
        self.name = str(gl.info["GL_RENDERER"])
        self.is_software = "llvmpipe" in self.name
        self._shaders: dict[tuple[Path, Path, tuple[str, ...]], Shader] = {}
        address = gl.mglo._context.load_opengl_function("glFlush")  # moderngl does not offer it
        self.flush = ctypes.CFUNCTYPE(None)(address)

    def shader(self, fragment: Path, vertex: Path = SHADERS / "fill.vert", /, **defines: bool) -> Shader:
        key = vertex, fragment, tuple(name for name, on in defines.items() if on)
        if key not in self._shaders:
            self._shaders[key] = Shader(self.gl, *key)
        return self._shaders[key]

    def texture(self, size: tuple[int, int], components: int, dtype: str, data: Any = None) -> moderngl.Texture:
        """A texture of data, which is never filtered."""
        largest = self.gl.info["GL_MAX_TEXTURE_SIZE"]
        if max(size) > largest:
            raise GraphicsError(f"{size[0]} x {size[1]} is past this GPU's limit of {largest} pixels a side")
        texture = self.gl.texture(size, components, data, dtype=dtype)
        texture.filter = moderngl.NEAREST, moderngl.NEAREST
        return texture
