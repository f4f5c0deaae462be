"""glTF's materials, as the settings of meshes."""

from math import cos, sin
from typing import Any, NamedTuple

import numpy as np

from engine.color import Rgba, rgba
from engine.material import Material, Texture, Wrap
from engine.maths import Numbers
from engine.mesh import Look
from engine.model.source import Source

WRAPS: dict[int, Wrap] = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
ALPHAS: dict[str, Any] = {"OPAQUE": "opaque", "MASK": "mask", "BLEND": "blend"}
NEAREST = 9728


class Surface(NamedTuple):
    name: str
    color: Rgba
    look: Look
    second_uvs: int
    """Which set of texture coordinates its textures use, besides the first."""


def read_surface(source: Source, index: int | None) -> Surface:
    entry = {} if index is None else source.json["materials"][index]
    base, extensions = entry.get("pbrMetallicRoughness", {}), entry.get("extensions", {})
    uv_sets: set[int] = set()

    def texture(use: dict[str, Any] | None) -> Texture | None:
        if use is None:
            return None
        placing = use | use.get("extensions", {}).get("KHR_texture_transform", {})
        uv_sets.add(placing.get("texCoord", 0))
        return _texture(source, use["index"], placing)

    material = Material(
        metallic_roughness=texture(base.get("metallicRoughnessTexture")),
        emissive=texture(entry.get("emissiveTexture")),
        emissive_strength=float(extensions.get("KHR_materials_emissive_strength", {}).get("emissiveStrength", 1)),
        normal=texture(entry.get("normalTexture")),
        normal_scale=float(entry.get("normalTexture", {}).get("scale", 1)),
        occlusion=texture(entry.get("occlusionTexture")),
        occlusion_strength=float(entry.get("occlusionTexture", {}).get("strength", 1)),
        alpha=ALPHAS[entry.get("alphaMode", "OPAQUE")],
        cutoff=float(entry.get("alphaCutoff", 0.5)),
        two_sided=bool(entry.get("doubleSided")),
    )
    look = Look(
        texture=texture(base.get("baseColorTexture")),
        metallic=_share(base.get("metallicFactor", 1)),
        roughness=_share(base.get("roughnessFactor", 1)),
        emissive=rgba(_srgb(entry.get("emissiveFactor", (0, 0, 0))), "an emissiveFactor"),
        material=material,
        unlit="KHR_materials_unlit" in extensions,
    )
    if len(uv_sets - {0}) > 1:
        raise ValueError(f"its material {index} uses more than two sets of texture coordinates")
    *linear, alpha = base.get("baseColorFactor", (1, 1, 1, 1))
    color = rgba([*_srgb(linear), 1 if material.alpha == "opaque" else _share(alpha)], "a baseColorFactor")
    return Surface(str(entry.get("name") or f"material {index}"), color, look, max(uv_sets | {1}))


def _texture(source: Source, index: int, placing: dict[str, Any]) -> Texture | None:
    entry = source.json["textures"][index]
    image = entry.get("extensions", {}).get("EXT_texture_webp", entry).get("source")
    if image is None:
        if lacking := list(entry.get("extensions", ())):
            raise ValueError(f"its texture {index} needs {lacking[0]}, which cannot be read")
        return None
    sampler = source.json["samplers"][entry["sampler"]] if "sampler" in entry else {}
    (u, v), (wide, high) = map(float, placing.get("offset", (0, 0))), placing.get("scale", (1, 1))
    turn = placing.get("rotation", 0)
    return Texture(
        source.image(image),
        wrap=(WRAPS[sampler.get("wrapS", 10497)], WRAPS[sampler.get("wrapT", 10497)]),
        smooth=sampler.get("magFilter") != NEAREST,
        second_uvs=placing.get("texCoord", 0) > 0,
        matrix=((wide * cos(turn), high * sin(turn), u), (-wide * sin(turn), high * cos(turn), v)),
    )


def _share(value: float) -> float:
    return min(1.0, max(0.0, float(value)))  # exporters overshoot by a rounding error, or more


def _srgb(linear: Numbers) -> list[float]:
    values = np.clip(linear, 0, 1)
    return list(np.where(values < 0.0031308, 12.92 * values, 1 + 1.055 * (values ** (1 / 2.4) - 1)))
