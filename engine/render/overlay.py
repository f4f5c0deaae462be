"""Draws the HUD over the picture."""

import moderngl
from PIL import Image

from engine.render.gpu import Gpu
from engine.render.shader import SHADERS
from engine.widgets import Sprite

CORNER_RADIUS = 5  # points


class Overlay:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._shader = gpu.shader(SHADERS / "panel.frag", SHADERS / "panel.vert")
        self._quad = gpu.gl.vertex_array(self._shader.program, [])
        # By id, as an image cannot be hashed. Holding the image keeps its id from another.
        self._textures: dict[int, tuple[Image.Image, moderngl.Texture]] = {}

    def draw(self, sprites: list[Sprite], framebuffer: moderngl.Framebuffer, density: float) -> None:
        """Only an image that was not in the last frame is uploaded."""
        known = self._textures
        self._textures = {id(image): known.get(id(image)) or (image, self._upload(image)) for image, *_ in sprites}
        framebuffer.use()
        self._gpu.gl.enable_only(moderngl.BLEND)
        self._gpu.gl.blend_func = moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA
        self._shader.set(window=framebuffer.viewport[2:], radius=CORNER_RADIUS * density)
        for image, corner, color, backing in sprites:
            outline = max(1, round(density)) if backing is None and image.mode == "L" else 0
            self._shader.set(picture=self._textures[id(image)][1], corner=corner, extent=image.size)
            self._shader.set(tint=color, backing=backing or (0, 0, 0, 0), outline=outline)
            self._quad.render(moderngl.TRIANGLE_STRIP, vertices=4)

    def _upload(self, image: Image.Image) -> moderngl.Texture:
        texture = self._gpu.texture("the HUD", image.size, len(image.getbands()), "f1", image.tobytes())
        texture.repeat_x = texture.repeat_y = False
        if image.mode == "L":
            texture.swizzle = "RRRR"
        return texture
