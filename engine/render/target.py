"""The buffers that a view is drawn into. Each is made when it is first needed.

Opaque meshes go into one. All that is see-through is summed, front to back, in another: the veil.
"""

from functools import cached_property
from typing import Any, NamedTuple

import moderngl
import numpy as np

from engine.color import Rgba
from engine.maths import Array
from engine.render.gpu import Gpu
from engine.render.shader import SHADERS

NO_LIMIT = 1e30


class Target:
    def __init__(self, gpu: Gpu, size: tuple[int, int], with_depth: bool) -> None:
        gpu.check_size(size)
        self.gpu, self.size, self.with_depth = gpu, size, with_depth
        self.begin((0, 0, 0, 1), has_meshes=False)

    def begin(self, background: Rgba, has_meshes: bool) -> None:
        """Start a picture. Any opaque meshes are to be drawn next."""
        self.background, self.has_meshes = background[:3], has_meshes
        self.is_veiled = self.is_composed = False
        if has_meshes:
            self.begin_nearest(self.opaque)

    @cached_property
    def opaque(self) -> moderngl.Framebuffer:
        """Colour, depth in metres and, for captures, the entity's number."""
        layers = [(4, "f1"), (1, "f4"), *[(1, "i4")] * self.with_depth]
        return self.gpu.gl.framebuffer([self._layer(*layer) for layer in layers], self._z_buffer)

    @cached_property
    def veil(self) -> moderngl.Framebuffer:
        # Front to back, ever smaller amounts are added to a large sum. Bytes and half floats lose them,
        # and whole floats blend eight times slower on some GPUs.
        layers = [(4, "nu2"), *[(4, "f4")] * self.with_depth]
        return self.gpu.gl.framebuffer([self._layer(*layer) for layer in layers], self._z_buffer)

    @cached_property
    def picture(self) -> moderngl.Framebuffer:
        """Where the result goes when there is no window to take it."""
        return self.gpu.gl.framebuffer([self._layer(*layer) for layer in [(4, "f1"), *[(1, "f4")] * self.with_depth]])

    @cached_property
    def ids(self) -> moderngl.Framebuffer:
        return self.gpu.gl.framebuffer([self._layer(1, "i4")], self.gpu.z_buffer(self.size))

    @cached_property
    def panes(self) -> list[moderngl.Framebuffer]:
        """Two buffers whose second layers take turns to hold the depth of the next surface of glass."""
        unread, z_buffer = self._layer(4, "f1"), self.gpu.z_buffer(self.size)
        return [self.gpu.gl.framebuffer([unread, self._layer(1, "f4")], z_buffer) for _ in range(2)]

    @property
    def inputs(self) -> dict[str, Any]:
        """The uniforms of `compose.glsl`."""
        if not self.has_meshes:
            return {"background": self.background}
        names = "opaque_color", "opaque_depth", "opaque_id"
        return dict(zip(names, self.opaque.color_attachments, strict=False), background=self.background)

    def constant_limit(self, depth: float) -> moderngl.Texture:
        return self.gpu.texture("pictures", (1, 1), 1, "f4", np.float32(depth).tobytes())

    def begin_nearest(self, framebuffer: moderngl.Framebuffer) -> None:
        """Clear a buffer, and make the draws that follow keep the nearest surface in it."""
        framebuffer.use()
        framebuffer.clear(red=NO_LIMIT)  # the depth in metres; the other layers count only where that is less
        self.gpu.gl.enable_only(moderngl.DEPTH_TEST)
        self.gpu.gl.depth_func = "<"

    def use_veil(self) -> None:
        self.veil.use()
        if not self.is_veiled:
            self.veil.depth_mask = False  # its z buffer is that of the opaque meshes
            self.veil.clear()
            self.is_veiled = True

    def compose(self, window: moderngl.Framebuffer | None = None) -> None:
        if not self.is_composed:
            defines = {"MESHES": self.has_meshes, "VEIL": self.is_veiled, "DEPTH": self.with_depth}
            self.gpu.shader(SHADERS / "compose.frag", **defines).fill(window or self.picture, **self._all_inputs())
        elif window:
            self.gpu.gl.copy_framebuffer(window, self.picture)
            window.use()
        else:
            return
        self.gpu.stopwatch.lap("compose")

    def vote(self, numbers: list[int], is_first: bool) -> None:
        """Give each pixel to the mesh there, or to one of the entities that the veil shows, if it has more of it."""
        self.gpu.gl.depth_func = "1" if is_first else "<"
        shader = self.gpu.shader(SHADERS / "ids.frag", MESHES=self.has_meshes, VEIL=self.is_veiled)
        shader.fill(self.ids, moderngl.DEPTH_TEST, numbers=(*numbers, 0, 0, 0)[:3], **self._all_inputs())

    def read_rgb(self) -> Array:
        pixels = np.frombuffer(self.picture.read(), np.uint8)
        return pixels.reshape(self.size[1], self.size[0], 3)[::-1].copy()

    @cached_property
    def _z_buffer(self) -> moderngl.Renderbuffer:
        return self.gpu.z_buffer(self.size)

    def _layer(self, components: int, dtype: str) -> moderngl.Texture:
        return self.gpu.texture("pictures", self.size, components, dtype)

    def _all_inputs(self) -> dict[str, Any]:
        veil = self.veil.color_attachments if self.is_veiled else ()
        return self.inputs | dict(zip(("veil_color", "veil_depth"), veil, strict=False))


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
        return self.target.veil.color_attachments[0]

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
        """Bind the images for a kernel that will `deposit` once in every pixel, and give its uniforms."""
        target = self.target
        if self.alone:
            target.is_composed = True
        else:
            target.use_veil()
        layers: Any = (target.picture if self.alone else target.veil).color_attachments
        for unit, layer in enumerate(layers):
            layer.bind_to_image(unit)
        return target.inputs | self.uniforms
