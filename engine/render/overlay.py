"""Draws the HUD's text over the window."""

import moderngl
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from engine.render.gpu import Gpu
from engine.render.shader import SHADERS

FONT_POINTS = 14


class Overlay:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._shader = gpu.shader(SHADERS / "panel.frag", SHADERS / "panel.vert")
        self._quad = gpu.gl.vertex_array(self._shader.program, [])
        self._panels: dict[tuple[str, int], moderngl.Texture] = {}

    def draw(self, panels: list[tuple[str, tuple[float, float]]], size: tuple[int, int], density: float) -> None:
        """Into the framebuffer that is bound. Text is set only when it changes."""
        em = round(FONT_POINTS * density)
        keys = [(text, em) for text, _ in panels]
        self._panels = {key: self._panels.get(key) or self._typeset(*key) for key in keys}
        self._gpu.gl.enable_only(moderngl.BLEND)
        self._gpu.gl.blend_func = moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA
        for text, place in panels:
            panel = self._panels[text, em]
            corner = np.floor(em // 2 + (np.subtract(size, panel.size) - em) * place)
            self._shader.set(letters=panel, corner=corner / size, extent=np.divide(panel.size, size))
            self._quad.render(moderngl.TRIANGLE_STRIP, vertices=4)

    def _typeset(self, text: str, em: int) -> moderngl.Texture:
        font = ImageFont.load_default(em)
        _, _, width, height = ImageDraw.Draw(Image.new("L", (1, 1))).multiline_textbbox((0, 0), text, font)
        image = Image.new("L", (min(int(width) + em, 4096), min(int(height) + em, 4096)))
        ImageDraw.Draw(image).multiline_text((em // 2, em // 3), text, 255, font)
        return self._gpu.texture("pictures", image.size, 1, "f1", image.tobytes())
