"""Draws batches of meshes."""

from weakref import WeakKeyDictionary

import moderngl
import numpy as np
from PIL import Image

from engine.render.batches import Batch
from engine.render.gpu import Gpu
from engine.render.shader import SHADERS, Shader
from engine.render.view import View

SLOTS_PER_ROW = 256  # as in mesh.vert
REBASE_METRES = 64  # within this of the origin, float32 is good to 0.01 mm
WIRE_PULL = 0.035  # lines show over the surface that they lie on; much more, and so do those behind it
GL_SRGB8 = 0x8C41


class TransformTable:
    """World matrices on the GPU, relative to an origin that stays near the camera."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.texture = gpu.texture("meshes", (3 * SLOTS_PER_ROW, 1), 4, "f4")
        self.origin = np.full(3, np.inf)
        self._stale_rows: set[int] = set()

    def note(self, changed: set[int]) -> None:
        self._stale_rows.update([slot // SLOTS_PER_ROW for slot in changed])

    def update(self, view: View) -> None:
        rows = view.transforms.reshape(-1, SLOTS_PER_ROW, 4, 4)
        if len(rows) != self.texture.height or np.abs(view.eye - self.origin).max() > REBASE_METRES:
            self.texture = self._gpu.texture("meshes", (3 * SLOTS_PER_ROW, len(rows)), 4, "f4")
            self.origin = view.eye.round()
            self._stale_rows = set(range(len(rows)))
        for row in self._stale_rows:
            matrices = rows[row, :, :3].copy()
            matrices[:, :, 3] -= self.origin
            self.texture.write(matrices.astype(np.float32), (0, row, self.texture.width, 1))
        self._stale_rows = set()


class _Buffers:
    def __init__(self, gpu: Gpu, batch: Batch) -> None:
        self._vertices = gpu.buffer("meshes", batch.geometry.interleaved())
        self._indices = gpu.buffer("meshes", batch.geometry.triangles)
        self.instances = gpu.gl.buffer(reserve=4, dynamic=True)
        self._arrays: dict[Shader, moderngl.VertexArray] = {}
        image = (getattr(batch.texture, "image", batch.texture) or Image.new("RGB", (1, 1), "white")).convert("RGB")
        texture = gpu.gl.texture(image.size, 3, image.tobytes(), internal_format=GL_SRGB8)
        self.texture = gpu.account(texture, "meshes", image.width * image.height * 16 // 3)  # with its mipmaps
        if batch.texture:
            self.texture.build_mipmaps()
            self.texture.anisotropy = 8

    def array(self, shader: Shader) -> moderngl.VertexArray:
        if shader not in self._arrays:
            uv = ("2f", "uv") if "uv" in shader.program else ("8x",)
            layout = [
                (self._vertices, f"3f 3f {uv[0]}", "position", "normal", *uv[1:]),
                (self.instances, "i i 3f 4f f/i", "slot", "number", "extent", "color", "unlit"),
            ]
            self._arrays[shader] = shader.program.ctx.vertex_array(shader.program, layout, self._indices)
        return self._arrays[shader]


class MeshPass:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.table = TransformTable(gpu)
        self._buffers: WeakKeyDictionary[Batch, _Buffers] = WeakKeyDictionary()

    def draw(self, view: View, batches: list[Batch], glass: bool = False, **uniforms: object) -> None:
        """Into the framebuffer that is bound. Glass is drawn between a `near_limit` and a `far_limit`."""
        table_to_view = view.world_to_view.copy()
        table_to_view[:3, 3] += table_to_view[:3, :3] @ self.table.origin
        uniforms |= {"transforms": self.table.texture, "to_view": table_to_view, "projection": view.lens.projection}
        current = None
        for batch in sorted(batches, key=lambda batch: batch.texture is None):
            shader = self._gpu.shader(
                SHADERS / "mesh.frag", SHADERS / "mesh.vert", LIMITS=glass, TEXTURED=batch.texture is not None
            )
            if shader is not current:
                shader.set(**uniforms)
                current = shader
            buffers = self._upload(batch)
            shader.set(picture=buffers.texture, nearer=WIRE_PULL * (batch.wireframe and not view.lens.orthographic))
            self._gpu.gl.wireframe = batch.wireframe
            buffers.array(shader).render(instances=len(batch.instances))
        self._gpu.gl.wireframe = False

    def _upload(self, batch: Batch) -> _Buffers:
        if batch not in self._buffers:
            self._buffers[batch] = _Buffers(self._gpu, batch)
        buffers = self._buffers[batch]
        if batch.stale:
            buffers.instances.orphan(batch.instances.nbytes)
            buffers.instances.write(batch.instances)
            batch.stale = False
        return buffers
