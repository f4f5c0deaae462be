"""Programs, from GLSL files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, cast

import moderngl
import numpy as np

from engine.render.context import GraphicsError

SHADERS = Path(__file__).parent / "shaders"
ALL_BARRIERS = 0xFFFFFFFF
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_OUT = re.compile(r"^layout\(location = (\d)\) out (vec4|float) (\w+);", re.MULTILINE)

Defines: TypeAlias = Iterable[tuple[str, int]]
"""Macros and their values. Those that are false stay undefined."""


class Setup(NamedTuple):
    """What a shader needs for one feature. `|` joins two."""

    defines: dict[str, bool]
    uniforms: dict[str, Any]

    def __or__(self, other: "Setup") -> "Setup":
        return Setup(self.defines | other.defines, self.uniforms | other.uniforms)


NO_SETUP = Setup({}, {})


def shader_source(path: Path, defines: Defines = (), as_kernel: bool = False) -> str:
    """GLSL 4.10, or 4.30 for compute. An `#include` counts once; it is beside the file, or among the engine's."""
    seen = set()

    def expand(file: Path) -> str:
        def included(match: re.Match[str]) -> str:
            beside = file.parent / match[1]
            return expand(beside.resolve() if beside.exists() else SHADERS / match[1])

        if file in seen:
            return ""
        seen.add(file)
        return _INCLUDE.sub(included, file.read_text(encoding="utf-8"))

    version = f"#version {430 if as_kernel or path.suffix == '.comp' else 410} core"
    body = _for_each_pixel(expand(path)) if as_kernel and path.suffix == ".frag" else expand(path)
    return "\n".join([version, *(f"#define {name} {value:d}" for name, value in defines if value), body])


def _for_each_pixel(fragment: str) -> str:
    """A kernel that does what a fragment shader would, if that neither discards nor takes derivatives."""
    stores = [
        f"#ifdef HAS_{n}\nimageStore(image_{n}, pixel, vec4({name}));\n#endif" for n, _, name in _OUT.findall(fragment)
    ]
    fragment = _OUT.sub(r"#define HAS_\1\nlayout(binding = \1) uniform writeonly image2D image_\1;\n\2 \3;", fragment)
    fragment = fragment.replace("gl_FragCoord", "vec4(vec2(pixel_of_thread()) + 0.5, 0.0, 1.0)")
    frame = (SHADERS / "pixels.glsl").read_text(encoding="utf-8")
    return frame.replace("FRAGMENT", fragment.replace("void main()", "void shade()")).replace(
        "STORES", "\n".join(stores)
    )


class Program:
    def __init__(self, gl: moderngl.Context, paths: tuple[Path, ...], defines: Defines) -> None:
        sources = [shader_source(path, defines, len(paths) == 1) for path in paths]
        try:
            self.program: Any = gl.program(sources[0], sources[1]) if sources[1:] else gl.compute_shader(sources[0])
        except moderngl.Error as error:
            raise GraphicsError(f"this driver did not compile {paths[-1].name}: {error}") from error
        self._uniforms = {name: cast("moderngl.Uniform", self.program[name]) for name in self.program}
        self._units: dict[str, int] = {}
        self._values: dict[str, object] = {}
        self._kept: object = None

    def keep(self, values: dict[str, Any]) -> None:
        """As `set` for numbers, but at no cost while it is given the same dict."""
        if values is not self._kept:
            self.set(**values)
            self._kept = values

    def set(self, **values: Any) -> None:
        """Assign uniforms and bind textures. Those that this variant does not use are passed over."""
        known = self._values
        for name in values.keys() & self._uniforms.keys():
            if (kind := type(value := values[name])) in _TEXTURES:
                value.mglo.use(value := self._units.setdefault(name, len(self._units)))
            elif kind is np.ndarray:
                value = value.astype(np.float32).tobytes("F")
            if known.get(name) != value:
                known[name] = value
                if kind is np.ndarray:
                    self._uniforms[name].write(value)
                else:
                    self._uniforms[name].value = value


class Shader(Program):
    """A vertex and a fragment shader."""

    def __init__(self, gl: moderngl.Context, vertex: Path, fragment: Path, defines: Defines) -> None:
        super().__init__(gl, (vertex, fragment), defines)
        self._no_vertices = gl.vertex_array(self.program, [])

    def fill(self, framebuffer: moderngl.Framebuffer, flags: int = moderngl.NOTHING, /, **values: Any) -> None:
        """Run the fragment shader once for each pixel of the viewport."""
        framebuffer.use()
        self.program.ctx.enable_only(flags)
        self.set(**values)
        self._no_vertices.render(vertices=3)


class Kernel(Program):
    """A compute shader. What it writes can be read by whatever follows, or in the ways that `barriers` names."""

    def __init__(self, gl: moderngl.Context, path: Path, defines: Defines) -> None:
        super().__init__(gl, (path,), defines)
        # Past moderngl's wrappers: the GPU can be waiting for these calls.
        self._run, self._run_indirect = self.program.mglo.run, self.program.mglo.run_indirect
        self._barrier = gl.mglo.memory_barrier

    def run(self, across: int, up: int = 1, barriers: int = ALL_BARRIERS) -> None:
        self._run(across, up, 1)
        self._barrier(barriers, False)

    def run_indirect(self, counts: moderngl.Buffer, offset: int, barriers: int = ALL_BARRIERS) -> None:
        self._run_indirect(counts.mglo, offset)
        self._barrier(barriers, False)


_TEXTURES = moderngl.Texture, moderngl.TextureArray
