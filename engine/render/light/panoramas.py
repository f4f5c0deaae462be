"""All-round pictures that light meshes, each sharp and at four degrees of blur. `surroundings.glsl` reads them."""

import weakref

import moderngl

from engine.render.gpu import Gpu
from engine.render.shader import SHADERS, Setup
from engine.render.view import View

SHARP, BLURRED, BLURS = (512, 256), (64, 32), 4  # as in panorama.glsl
SKY, COUNT = 0, 25


class Panoramas:
    """Their colour is linear, and multiplied by their alpha."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._scratch, self._sharp, self._blurred = (
            gpu.gl.framebuffer([gpu.texture("light", size, 4, dtype, is_filtered=True)])
            for size, dtype in [
                (SHARP, "f2"),
                ((SHARP[0], SHARP[1] * COUNT), "f1"),
                ((BLURRED[0], BLURRED[1] * BLURS * COUNT), "f2"),
            ]
        )
        self._sky: weakref.ref[moderngl.Texture] | None = None
        self.uniforms = {"sharp": self._sharp.color_attachments[0], "blurred": self._blurred.color_attachments[0]}

    def take_face(self, face: View) -> None:
        """Put what was drawn into the veil of one face of a cube into the panorama that is being made."""
        defines, uniforms = face.target.sums
        shader = self._gpu.shader(SHADERS / "unfold.frag", **defines)
        shader.fill(self._scratch, to_face=face.world_to_view[:3, :3], focal=face.lens.focal[0], **uniforms)

    def keep(self, number: int) -> None:
        """Store the one that was being made."""
        scratch = self._scratch.color_attachments[0]
        assert isinstance(scratch, moderngl.Texture)
        scratch.build_mipmaps()
        for framebuffer, (width, height), blurs in (self._sharp, SHARP, 0), (self._blurred, BLURRED, BLURS):
            height *= blurs or 1
            framebuffer.viewport = 0, number * height, width, height
            self._gpu.fill(SHADERS / "panorama.frag", framebuffer, {"BLUR": bool(blurs)}, panorama=scratch)

    def with_sky(self, picture: moderngl.Texture | None) -> Setup:
        if picture and not (self._sky and self._sky() is picture):
            kept = self._gpu.gl.framebuffer([self._gpu.texture("light", SHARP, 4, "f2", is_filtered=True)])
            kept, self._scratch = self._scratch, kept  # a probe may be half made
            self._gpu.shader(SHADERS / "unfold.frag", PICTURE=True).fill(self._scratch, picture=picture)
            self.keep(SKY)
            self._scratch, self._sky = kept, weakref.ref(picture)
        return Setup({}, self.uniforms)
