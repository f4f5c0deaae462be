"""The buffers that a view is drawn into. Each is made when it is first needed.

Opaque meshes go into one. All that is see-through is summed, front to back, in another: the veil.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import moderngl
import numpy as np

from engine.color import Rgba
from engine.maths import Array
from engine.render.gpu import Gpu
from engine.render.shader import NO_SETUP, SHADERS, Setup

NO_LIMIT = 1e30
COLOR, METRES, NUMBER = (4, "f1"), (1, "f4"), (1, "i4")
LAYERS: Mapping[str, tuple[int, str]] = {
    "opaque_color": COLOR,
    "opaque_depth": METRES,
    "opaque_id": NUMBER,
    # Front to back, ever smaller amounts are added to a large sum. Bytes and half floats lose them,
    # and whole floats blend eight times slower on some GPUs.
    "veil_color": (4, "nu2"),
    "veil_depth": (4, "f4"),  # see veil.glsl
    "first_pane": METRES,
    "odd_pane": METRES,
    "even_pane": METRES,
    "draft": COLOR,
    "second_draft": COLOR,
    "picture_color": COLOR,
    "picture_depth": METRES,
    "ids": NUMBER,
}
COMPOSE = SHADERS / "compose.frag"


class Target:
    """Pictures that follow one another share one, so a plugin can keep work from the last under it, weakly."""

    def __init__(self, gpu: Gpu, size: tuple[int, int], with_ids: bool = False) -> None:
        gpu.check_size(size)
        self.gpu, self.size = gpu, size
        self._opaque = ("opaque_color", "opaque_depth", "opaque_id")[: 2 + with_ids]
        self._layers: dict[str, moderngl.Texture] = {}
        self._z_buffers: dict[str, moderngl.Renderbuffer] = {}
        self._framebuffers: dict[object, moderngl.Framebuffer] = {}
        self.begin()

    def begin(
        self,
        background: Rgba = (0, 0, 0, 1),
        has_meshes: bool = False,
        with_depth: bool = False,
        is_draft: bool = False,
    ) -> None:
        """Start a picture. Any opaque meshes are to be drawn next. A draft is composed into the layer of that name."""
        self.background, self.has_meshes, self.with_depth = background[:3], has_meshes, with_depth
        self.is_veiled = self.is_composed = False
        self._is_draft = is_draft
        if has_meshes:
            self.begin_nearest(*self._opaque, z="opaque", depths="opaque_depth")

    def layer(self, name: str) -> moderngl.Texture:
        if name not in self._layers:
            self._layers[name] = self.gpu.texture("pictures", self.size, *LAYERS[name])
        return self._layers[name]

    def framebuffer(self, *layers: str, z: str = "") -> moderngl.Framebuffer:
        """Those with the same `z` share a z buffer."""
        if (key := (layers, z)) not in self._framebuffers:
            if z and z not in self._z_buffers:
                self._z_buffers[z] = self.gpu.z_buffer(self.size)
            self._framebuffers[key] = self.gpu.gl.framebuffer(list(map(self.layer, layers)), self._z_buffers.get(z))
        return self._framebuffers[key]

    @property
    def veil(self) -> moderngl.Framebuffer:
        return self.framebuffer(*("veil_color", "veil_depth")[: 1 + self.with_depth], z="opaque")

    @property
    def picture(self) -> moderngl.Framebuffer:
        """Where the result goes when there is no window to take it."""
        return self.framebuffer(*("picture_color", "picture_depth")[: 1 + self.with_depth])

    @property
    def composed(self) -> moderngl.Framebuffer:
        return self.framebuffer(*("draft", "picture_depth")[: 1 + self.with_depth]) if self._is_draft else self.picture

    @property
    def ids(self) -> moderngl.Framebuffer:
        return self.framebuffer("ids", z="spare")

    @property
    def inputs(self) -> dict[str, Any]:
        """The uniforms of `compose.glsl`."""
        if not self.has_meshes:
            return {"background": self.background}
        return {name: self._layers[name] for name in self._opaque} | {"background": self.background}

    @property
    def sums(self) -> Setup:
        """For a shader that reads the opaque meshes and the veil, by `sums.glsl`."""
        veil = self.veil.color_attachments if self.is_veiled else ()
        uniforms = self.inputs | dict(zip(("veil_color", "veil_depth"), veil, strict=False))
        return Setup({"MESHES": self.has_meshes, "VEIL": self.is_veiled}, uniforms)

    def constant_limit(self, depth: float) -> moderngl.Texture:
        return self.gpu.texture("pictures", (1, 1), 1, "f4", np.float32(depth).tobytes())

    def begin_nearest(self, *layers: str, z: str, depths: str) -> None:
        """Make the draws that follow keep the nearest surface. The layers count only where `depths` has one."""
        self.gpu.clear(self.framebuffer(depths), red=NO_LIMIT)
        self.framebuffer(z=z).clear()
        self.framebuffer(*layers, z=z).use()
        self.gpu.gl.enable_only(moderngl.DEPTH_TEST)
        self.gpu.gl.depth_func = "<"

    def use_veil(self) -> None:
        veil = self.veil
        veil.use()
        veil.depth_mask = False  # its z buffer is that of the opaque meshes
        if not self.is_veiled:
            veil.clear()
            self.is_veiled = True

    def compose(self, window: moderngl.Framebuffer | None = None, extras: Setup = NO_SETUP) -> None:
        """`extras` are for a sky or shade."""
        if not self.is_composed:
            defines, uniforms = self.sums | extras
            self.gpu.fill(COMPOSE, window or self.composed, {"DEPTH": self.with_depth, **defines}, **uniforms)
        elif window:
            self.gpu.gl.copy_framebuffer(window, self.framebuffer("picture_color"))
            window.use()
        else:
            return
        self.gpu.stopwatch.lap("compose")

    def vote(self, numbers: list[int], is_first: bool) -> None:
        """Give each pixel to the mesh there, or to one of the entities that the veil shows, if it has more of it."""
        self.gpu.gl.depth_func = "1" if is_first else "<"
        defines, uniforms = self.sums
        shader = self.gpu.shader(SHADERS / "ids.frag", **defines)
        shader.fill(self.ids, moderngl.DEPTH_TEST, numbers=(*numbers, 0, 0, 0)[:3], **uniforms)

    def read_rgb(self) -> Array:
        pixels = np.frombuffer(self.picture.read(), np.uint8)
        return pixels.reshape(self.size[1], self.size[0], 3)[::-1].copy()


class Span(NamedTuple):
    """A range of depth at each pixel. A fragment shader draws into it by `span.glsl`, a kernel by `deposit.glsl`."""

    target: Target
    limits: tuple[moderngl.Texture, moderngl.Texture] | None = None
    """The near and far depth in metres, where glass sets them."""
    alone: bool = False
    """Nothing else will be see-through, so a kernel finishes the picture itself."""

    @property
    def defines(self) -> dict[str, bool]:
        return {"LIMITS": self.limits is not None, "DEPTH": self.target.with_depth}

    @property
    def kernel_defines(self) -> dict[str, bool]:
        target, has_limits = self.target, self.limits is not None
        return {"LIMITS": has_limits, "DEPTH": target.with_depth, "MESHES": target.has_meshes, "ALONE": self.alone}

    @property
    def covered(self) -> Any:
        """A texture whose alpha is how much of each pixel is hidden by what was blended so far."""
        return self.target.layer("veil_color")

    @property
    def uniforms(self) -> dict[str, moderngl.Texture]:
        return {"near_limit": self.limits[0], "far_limit": self.limits[1]} if self.limits else {}

    def begin(self) -> None:
        """Make the draws that follow blend behind what is there."""
        gl = self.target.gpu.gl
        self.target.use_veil()
        gl.enable_only(moderngl.BLEND | (moderngl.DEPTH_TEST if self.target.has_meshes else 0))
        gl.blend_func = moderngl.ONE_MINUS_DST_ALPHA, moderngl.ONE
        gl.depth_func = "<="

    def begin_kernel(self) -> dict[str, Any]:
        """Bind the images for kernels that will `deposit` once in every pixel, and give their uniforms."""
        target = self.target
        is_first = not target.is_veiled  # the kernel then writes over the veil, which spares clearing it
        target.is_composed, target.is_veiled = self.alone, not self.alone
        layers: Any = (target.composed if self.alone else target.veil).color_attachments
        for unit, layer in enumerate(layers):
            layer.bind_to_image(unit)
        return target.inputs | self.uniforms | {"is_first": is_first}
