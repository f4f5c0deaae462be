"""glTF and GLB with KHR_gaussian_splatting, its drafts, and its SPZ compression."""

import io
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from engine import Array, Gltf
from splat_plugin.cloud import TRAININGS, SplatCloud
from splat_plugin.formats import gltf_writing, spz
from splat_plugin.formats.common import Format, Request, as_records
from splat_plugin.formats.gltf_writing import COMPRESSION, EXTENSION, SH_NAMES
from splat_plugin.formats.limits import Allowance, checked_count
from splat_plugin.formats.sources import Source
from splat_plugin.lazy import LazyCloud, batches, chained
from splat_plugin.sh import SH_SIZES, from_colors

DRAFT_COMPRESSION = "KHR_spz_gaussian_splats_compression"
MOST_PRIMITIVES = 1 << 16


def recognises(source: Source) -> bool:
    return source.head.startswith(b"glTF") or ("asset" in source.json and "root" not in source.json)


def read(request: Request, placement: Array | None = None) -> LazyCloud:
    """`placement` is a matrix for the whole scene."""
    gltf, placed = Gltf(request.source.read, request.source.size, request.source.read_part), []

    @cache
    def splats_of(mesh: int) -> list[LazyCloud]:
        primitives = gltf.json["meshes"][mesh]["primitives"]
        with_splats = [one for one in primitives if one.get("extensions", {}).keys() & {EXTENSION, DRAFT_COMPRESSION}]
        if len(with_splats) < len(primitives):
            request.note("its meshes are left out")
        return [_primitive(gltf, primitive, request) for primitive in with_splats]

    for node, matrix in gltf.placed_nodes():
        for cloud in splats_of(node["mesh"]) if "mesh" in node else []:
            request.source.allowance.claim(cloud.count)
            whole = matrix if placement is None else placement @ matrix
            placed.append(cloud.map(partial(SplatCloud.transformed, matrix=whole)))
            if len(placed) > MOST_PRIMITIVES:
                raise ValueError(f"it places more than the limit of {MOST_PRIMITIVES:,} primitives")
    if not placed:
        raise ValueError(f"it is a model with no splats: its scene does not use {EXTENSION}")
    checked_count(sum(cloud.count for cloud in placed))
    return chained(placed)


def _primitive(gltf: Gltf, primitive: dict[str, Any], request: Request) -> LazyCloud:
    extensions = primitive["extensions"]
    settings = extensions.get(EXTENSION, {})
    if (kernel := settings.get("kernel", "ellipse")) != "ellipse":
        raise ValueError(f"its splats have the kernel {kernel!r}, which cannot be drawn")
    if "KHR_draco_mesh_compression" in extensions:
        raise ValueError("it is packed with KHR_draco_mesh_compression, which cannot be read")
    if compression := settings.get("extensions", {}).get(COMPRESSION, extensions.get(DRAFT_COMPRESSION)):
        payload = io.BytesIO(gltf.view(compression["bufferView"]).read())
        cloud = spz.decode(Source(payload, "its SPZ", None, request.source.allowance), request.note, up="+y")
    else:
        cloud = _attributes(gltf, primitive, request.source.allowance)
    extras = settings.get("extras")
    if isinstance(extras, dict) and extras.get("training") in TRAININGS:
        cloud = cloud.map(lambda batch: batch._with(training=extras["training"]))
    if settings.get("colorSpace") == "lin_rec709_display":
        request.note("its linear colours are turned into sRGB, in which they blend a little differently")
        return cloud.map(_in_srgb)
    return cloud


def _attributes(gltf: Gltf, primitive: dict[str, Any], allowance: Allowance) -> LazyCloud:
    # The drafts wrote _SCALE where the standard has KHR_gaussian_splatting:SCALE.
    indices = {name.removeprefix(f"{EXTENSION}:").lstrip("_"): index for name, index in primitive["attributes"].items()}
    terms = max(size for size in SH_SIZES if indices.keys() >= set(SH_NAMES[1:size]))
    is_draft = SH_NAMES[0] not in indices
    names = ["POSITION", "SCALE", "ROTATION", *(["COLOR_0"] if is_draft else ["OPACITY"]), *SH_NAMES[is_draft:terms]]
    count = checked_count(gltf.json["accessors"][indices["POSITION"]]["count"])
    columns: dict[str, Callable[[Any], Array]] = {}
    for name in names:
        accessor = gltf.json["accessors"][indices[name]]
        if accessor["count"] != count:
            raise ValueError(f"it is damaged: its {name} and POSITION differ in length")
        if "sparse" in accessor:  # it is copied whole, though it may have next to no bytes of its own
            allowance.claim(count // 4)
        if "sparse" in accessor or "indices" in primitive:
            columns[name] = gltf.accessor(indices[name]).__getitem__
        else:
            columns[name] = partial(gltf.accessor, indices[name])
            columns[name](slice(0))  # so that a count which its bytes cannot hold is refused now
    allowance.claim(count)
    if not {"bufferView", "sparse"} & gltf.json["accessors"][indices["POSITION"]].keys():
        raise ValueError("its positions are stored by an extension that cannot be read")
    has_log_scales = any((columns["SCALE"](rows) < 0).any() for rows in batches(count))  # nothing else marks that
    order = None
    if "indices" in primitive:
        allowance.claim(gltf.json["accessors"][primitive["indices"]]["count"])
        order = gltf.accessor(primitive["indices"])[:, 0]

    def cut(rows: slice) -> SplatCloud:
        def values(name: str) -> Array:
            return gltf.numbers(indices[name], columns[name](rows if order is None else order[rows]))

        sh = np.empty((rows.stop - rows.start, terms, 3), np.float32)
        for term, name in enumerate(SH_NAMES[:terms]):
            stored = from_colors(values("COLOR_0")) if is_draft and not term else values(name)
            as_records(sh[:, term])[:] = as_records(stored[:, :3])
        opacities = values("OPACITY")[:, 0] if "OPACITY" in names else values("COLOR_0")[:, 3]
        scales = np.exp(values("SCALE")) if has_log_scales else values("SCALE")
        return SplatCloud(values("POSITION"), scales, values("ROTATION"), opacities, sh=sh, copy=False)

    return LazyCloud(count if order is None else len(order), cut)


def _in_srgb(cloud: SplatCloud) -> SplatCloud:
    """The higher bands are scaled by the curve's slope."""
    linear = cloud.colors
    curved = np.maximum(linear, 0.0031308)
    colors = np.where(linear < curved, 12.92 * linear, 1.055 * curved ** (1 / 2.4) - 0.055)
    sh = cloud.sh * (1.055 / 2.4 * np.maximum(linear, 0.02) ** (1 / 2.4 - 1))[:, None]
    sh[:, 0] = from_colors(colors)
    return cloud._with(sh=sh.clip(-1e30, 1e30))


WRITERS = {".glb": gltf_writing.write_glb, ".gltf": gltf_writing.write_gltf, ".spz.glb": gltf_writing.write_compressed}
FORMAT = Format("gltf", recognises, read, WRITERS, habit="+y")
