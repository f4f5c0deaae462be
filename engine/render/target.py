"""The buffers that a view is drawn into.

Opaque meshes go into one. All that is see-through is summed, front to back, in another: the veil.
"""

from dataclasses import dataclass
from functools import cached_property

import moderngl
import numpy as np

from engine.color import Rgba
from engine.maths import Array
from engine.render.gpu import SHADERS, Gpu

NO_LIMIT = 1e30


class Target:
    def __init__(self, gpu: Gpu, size: tuple[int, int], with_depth: bool) -> None:
        self.gpu, self.size, self.with_depth = gpu, size, with_depth
        self._opaque_color, self.opaque_depth = gpu.texture(size, 4, "f1"), gpu.texture(size, 1, "f4")
        z_buffer = gpu.gl.depth_renderbuffer(size)
        self.opaque = gpu.gl.framebuffer([self._opaque_color, self.opaque_depth], z_buffer)
        # Front to back, ever smaller amounts are added to a large sum. Bytes and half floats lose them,
        # and whole floats blend eight times slower on some GPUs.
        self.veil_color = gpu.texture(size, 4, "nu2")
        self._veil_depth = gpu.texture(size, 4, "f4") if with_depth else None
        self.veil = gpu.gl.framebuffer([self.veil_color, *filter(None, [self._veil_depth])], z_buffer)

    @cached_property
    def picture(self) -> moderngl.Framebuffer:
        """Where the result goes when there is no window to take it."""
        depth = [self.gpu.texture(self.size, 1, "f4")] if self.with_depth else []
        return self.gpu.gl.framebuffer([self.gpu.texture(self.size, 4, "f1"), *depth])

    @cached_property
    def panes(self) -> list[tuple[moderngl.Framebuffer, moderngl.Texture]]:
        """Two buffers, and the depths in them, that take turns to hold the next layer of glass."""
        unread, z_buffer = self.gpu.gl.renderbuffer(self.size), self.gpu.gl.depth_renderbuffer(self.size)
        depths = [self.gpu.texture(self.size, 1, "f4") for _ in range(2)]
        return [(self.gpu.gl.framebuffer([unread, depth], z_buffer), depth) for depth in depths]

    def constant_limit(self, depth: float) -> moderngl.Texture:
        return self.gpu.texture((1, 1), 1, "f4", np.float32(depth).tobytes())

    def begin_nearest(self, framebuffer: moderngl.Framebuffer) -> None:
        """Clear a buffer, and make the draws that follow keep the nearest surface in it."""
        framebuffer.use()
        framebuffer.clear(red=NO_LIMIT)  # the depth in metres; colour counts only where that is less
        self.gpu.gl.enable_only(moderngl.DEPTH_TEST)
        self.gpu.gl.depth_func = "<"

    def clear_veil(self) -> None:
        self.veil.use()
        self.veil.depth_mask = False  # its z buffer is that of the opaque meshes
        self.veil.clear()

    def compose(self, destination: moderngl.Framebuffer, background: Rgba, veiled: bool) -> None:
        self.gpu.shader(SHADERS / "compose.frag", VEIL=veiled, DEPTH=self.with_depth).fill(
            destination,
            background=background[:3],
            opaque_color=self._opaque_color,
            opaque_depth=self.opaque_depth,
            veil_color=self.veil_color,
            veil_depth=self._veil_depth,
        )

    def read_rgb(self) -> Array:
        return self._read(0, 4, "f1", np.uint8)[..., :3].copy()

    def read_depth(self) -> Array:
        return self._read(1, 1, "f4", np.float32)[..., 0].copy()

    def _read(self, attachment: int, components: int, gl_type: str, dtype: type) -> Array:
        pixels: Array = np.empty((self.size[1], self.size[0], components), dtype)
        self.picture.read_into(pixels, components=components, attachment=attachment, dtype=gl_type)
        return pixels[::-1]


@dataclass(frozen=True)
class Span:
    """A range of depth at each pixel. A fragment shader that draws into it includes `span.glsl`."""

    target: Target
    behind_meshes: bool
    """Whether any opaque mesh may hide what is drawn."""
    limits: tuple[moderngl.Texture, moderngl.Texture] | None = None
    """The near and far depth in metres, where glass sets them."""

    @property
    def defines(self) -> dict[str, bool]:
        return {"LIMITS": self.limits is not None, "DEPTH": self.target.with_depth}

    @property
    def covered(self) -> moderngl.Texture:
        """Its alpha is how much of each pixel is hidden by what was blended so far."""
        return self.target.veil_color

    @property
    def uniforms(self) -> dict[str, moderngl.Texture]:
        return {"near_limit": self.limits[0], "far_limit": self.limits[1]} if self.limits else {}

    def begin(self) -> None:
        """Make the draws that follow blend behind what is there."""
        gl = self.target.gpu.gl
        self.target.veil.use()
        gl.enable_only(moderngl.BLEND | (moderngl.DEPTH_TEST if self.behind_meshes else 0))
        gl.blend_func = moderngl.ONE_MINUS_DST_ALPHA, moderngl.ONE
        gl.depth_func = "<="
