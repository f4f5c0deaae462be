"""Draws batches of meshes."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import moderngl
import numpy as np
from PIL import Image

from engine.geometry import Geometry
from engine.material import Material, Texture
from engine.maths import Array
from engine.mirror import Mirror
from engine.render.batches import INSTANCE, Batch
from engine.render.gpu import Gpu
from engine.render.shader import SHADERS, Shader
from engine.render.textures import Textures
from engine.render.transform_table import TransformTable
from engine.render.view import View

WIRE_PULL = 0.035  # lines show over the surface that they lie on; much more, and so do those behind it
VERTEX_SHADER = SHADERS / "mesh.vert"


class _Draw:
    """A batch on the GPU, with the defines and uniforms that are its own."""

    def __init__(self, gpu: Gpu, batch: Batch, vertices: dict[str, moderngl.Buffer], textures: Textures) -> None:
        self._gpu, self._vertices, self._count = gpu, vertices, len(batch.geometry.vertices)
        self._instances = gpu.gl.buffer(reserve=4, dynamic=True)
        self._arrays: dict[Shader, moderngl.VertexArray] = {}
        self.shaders: dict[object, Shader] = {}
        material, picture = batch.material or Material(), batch.picture
        self.is_fed = not isinstance(picture, Image.Image | Texture | None)
        self.defines = {
            "SKINNED": batch.inverse_binds is not None,
            "TANGENTS": "tangent" in vertices and material.normal is not None,
            "VERTEX_COLORS": "vertex_color" in vertices,
            "GLOSSY": not batch.is_matte,
            "GLOWS": batch.glows,
            "FED": self.is_fed,
            "MIRROR": isinstance(picture, Mirror),
            "COLOR_MAP": picture is not None,
            "MASK": material.alpha == "mask",
            "BLEND": material.alpha == "blend",
            "ONE_SIDED": not material.two_sided,
        }
        self.uniforms: dict[str, Any] = {
            "middle": tuple(batch.geometry.box[0]),
            "strengths": (material.emissive_strength, material.normal_scale, material.occlusion_strength),
            "cutoff": material.cutoff,
            "halves": tuple(batch.geometry.box[1]),
        }
        color = Texture(picture) if isinstance(picture, Image.Image) else picture
        maps = {"color": color, "finish": material.metallic_roughness, "emissive": material.emissive}
        for name, texture in (maps | {"normal": material.normal, "occlusion": material.occlusion}).items():
            if isinstance(texture, Texture):
                self.defines[f"{name.upper()}_MAP"] = True
                self.uniforms[f"{name}_map"] = textures.of(texture, is_color=name in ("color", "emissive"))
                self.uniforms[f"{name}_place"] = np.array([*texture.matrix, (texture.second_uvs, 0, 0)])
        if batch.inverse_binds is not None:
            rows = batch.inverse_binds[:, :3].astype(np.float32, order="C")
            self.uniforms["inverse_binds"] = gpu.texture("meshes", (3, len(rows)), 4, "f4", rows)

    def refresh(self, batch: Batch) -> None:
        self._instances.orphan(batch.instances.nbytes)
        self._instances.write(batch.instances)
        if batch.inverse_binds is not None:
            slots = batch.joint_slots()
            self.uniforms["joint_slots"] = self._gpu.texture("meshes", (slots.shape[1], len(slots)), 1, "i4", slots)

    def array(self, shader: Shader, is_rough: bool) -> moderngl.VertexArray:
        if shader not in self._arrays:
            used = set(shader.program)
            layout: list[tuple[Any, ...]] = [
                (buffer, f"{buffer.size // (4 * self._count)}f", name)
                for name, buffer in self._vertices.items()
                if name in used
            ]
            fields = {name: INSTANCE[name] for name in INSTANCE.names or ()}
            kinds = [f"{f.itemsize // 4}{f.base.kind if name in used else 'x4'}" for name, f in fields.items()]
            if names := [name for name in fields if name in used]:
                layout.append((self._instances, " ".join(kinds) + "/i", *names))
            triangles = (is_rough and self._vertices.get("rough_triangles")) or self._vertices["triangles"]
            self._arrays[shader] = self._gpu.gl.vertex_array(shader.program, layout, triangles)
        return self._arrays[shader]


class MeshPass:
    def __init__(self, gpu: Gpu, textures: Textures) -> None:
        self._gpu, self._textures = gpu, textures
        self.table = TransformTable(gpu)
        self.feeds: dict[object, dict[str, Any]] = {}
        """The colour map and its place, for each feed or mirror that is drawn for this frame. The others are black."""
        self._black = {"color_map": gpu.texture("meshes", (1, 1), 4, "f1", b"\0\0\0\xff")}
        self._vertices: WeakKeyDictionary[Geometry, dict[str, moderngl.Buffer]] = WeakKeyDictionary()
        self._draws: WeakKeyDictionary[Batch, _Draw] = WeakKeyDictionary()

    def draw(
        self, view: View, batches: list[Batch], fragment: str, defines: Mapping[str, bool], **uniforms: object
    ) -> None:
        """Into the framebuffer that is bound, by that one of the fragment shaders that include `surface.glsl`."""
        gpu, lens, current = self._gpu, view.lens, None
        if not batches:
            return
        uniforms |= {"transforms": self.table.texture, "eye": tuple((view.eye - self.table.origin).tolist())}
        uniforms |= {"to_view": view.world_to_view[:3, :3], "projection": lens.projection}
        gpu.gl.front_face = "cw" if view.is_mirrored else "ccw"
        variant = fragment, *defines.items()
        for batch in batches:
            draw = self._upload(batch)
            if variant not in draw.shaders:
                draw.shaders[variant] = gpu.shader(SHADERS / fragment, VERTEX_SHADER, **defines, **draw.defines)
            if (shader := draw.shaders[variant]) is not current:
                shader.set(orthographic=lens.orthographic, **uniforms)
                current = shader
            shader.set(nearer=WIRE_PULL * (batch.wireframe and not lens.orthographic), **draw.uniforms)
            if draw.is_fed:
                shader.set(**self.feeds.get(batch.picture, self._black))
            try:
                gpu.gl.wireframe = batch.wireframe
                draw.array(shader, "ROUGH" in defines).render(instances=len(batch.instances))
            finally:
                gpu.gl.wireframe = False
        gpu.flush()  # the GPU draws these while the next pass is prepared

    def _upload(self, batch: Batch) -> _Draw:
        if (draw := self._draws.get(batch)) is None:
            if batch.geometry not in self._vertices:
                columns = _columns(batch.geometry).items()
                self._vertices[batch.geometry] = {name: self._gpu.buffer("meshes", array) for name, array in columns}
            draw = self._draws[batch] = _Draw(self._gpu, batch, self._vertices[batch.geometry], self._textures)
        if batch.stale:
            draw.refresh(batch)
            batch.stale = False
        return draw


def _columns(geometry: Geometry) -> dict[str, Array]:
    """By their names in `mesh.vert`."""
    first = np.zeros_like(geometry.vertices[:, :2]) if geometry.uvs is None else geometry.uvs
    columns = {
        "triangles": geometry.triangles,
        "rough_triangles": None if geometry.rough_triangles is geometry.triangles else geometry.rough_triangles,
        "position": geometry.vertices,
        "normal": geometry.smooth_normals() if geometry.normals is None else geometry.normals,
        "uvs": np.hstack([first, first if geometry.second_uvs is None else geometry.second_uvs]),
        "tangent": geometry.tangents,
        "vertex_color": geometry.colors,
        "joints": geometry.joints,
        "weights": geometry.weights,
    }
    return {name: np.ascontiguousarray(column) for name, column in columns.items() if column is not None}
