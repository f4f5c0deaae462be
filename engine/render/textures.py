"""Pictures on the GPU. Each stays there for as long as its Pillow image lives."""

import weakref

import moderngl
from PIL import Image

from engine.material import Texture
from engine.render.gpu import Gpu

GL_SRGB8_ALPHA8, GL_RGBA8 = 0x8C43, 0x8058
GL_WRAP_AXES = 0x2802, 0x2803
GL_WRAPS = {"repeat": 0x2901, "clamp": 0x812F, "mirror": 0x8370}


class Textures:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._uploaded: dict[object, tuple[weakref.ref[Image.Image], moderngl.Texture]] = {}

    def of(self, texture: Texture, is_color: bool) -> moderngl.Texture:
        key = id(texture.image), texture.wrap, texture.smooth, is_color  # images cannot be hashed
        if key not in self._uploaded:
            watch = weakref.ref(texture.image, lambda _: self._uploaded.pop(key, None))
            self._uploaded[key] = watch, self._upload(texture, is_color)
        return self._uploaded[key][1]

    def refresh(self, image: Image.Image) -> None:
        for watch, made in list(self._uploaded.values()):
            if watch() is image and made.size == image.size:
                made.write(image.convert("RGBA").tobytes())
                filters = made.filter
                made.build_mipmaps()
                made.filter = filters

    def _upload(self, texture: Texture, is_color: bool) -> moderngl.Texture:
        gpu, image = self._gpu, texture.image
        gpu.check_size(image.size)
        kind = GL_SRGB8_ALPHA8 if is_color else GL_RGBA8
        made = gpu.gl.texture(image.size, 4, image.convert("RGBA").tobytes(), internal_format=kind)
        made.build_mipmaps()
        made.filter = moderngl.LINEAR_MIPMAP_LINEAR, moderngl.LINEAR if texture.smooth else moderngl.NEAREST
        made.anisotropy = 8 if texture.smooth else 1
        for axis, wrap in zip(GL_WRAP_AXES, texture.wrap, strict=True):
            gpu.set_parameter(made, axis, GL_WRAPS[wrap])
        return gpu.account(made, "meshes", image.width * image.height * 16 // 3)  # with its mipmaps
