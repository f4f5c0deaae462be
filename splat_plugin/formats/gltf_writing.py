"""Writes glTF: one node, with one primitive of splats."""

import io
import json
from typing import Any, BinaryIO
from urllib.parse import quote

import numpy as np

from engine import Array, Gltf
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import spz
from splat_plugin.formats.common import packed
from splat_plugin.formats.output import Output
from splat_plugin.lazy import LazyCloud, batches

EXTENSION = "KHR_gaussian_splatting"
COMPRESSION = "KHR_gaussian_splatting_compression_spz_2"
SH_NAMES = [f"SH_DEGREE_{band}_COEF_{term}" for band in range(5) for term in range(2 * band + 1)]
FLOAT, BYTE, VERTEX_DATA = 5126, 5121, 34962


def write_glb(lazy: LazyCloud, output: Output) -> None:
    cloud = _fitted(lazy, output)
    document = _plain_document(cloud)
    output.stream.write(Gltf.glb_start(document, document["buffers"][0]["byteLength"]))
    _write_buffer(cloud, output.stream)


def write_gltf(lazy: LazyCloud, output: Output) -> None:
    cloud = _fitted(lazy, output)
    document = _plain_document(cloud)
    with output.part(f"{output.path.stem}.bin") as (name, stream):
        _write_buffer(cloud, stream)
    document["buffers"][0]["uri"] = quote(name)
    output.stream.write(json.dumps(document, indent=1).encode())


def write_compressed(lazy: LazyCloud, output: Output) -> None:
    """With the attributes that CesiumJS expects, which are those of a draft."""
    cloud, payload = _fitted(lazy, output), io.BytesIO()
    spz.encode(cloud, 2, {}, output, payload)
    columns = {name: column for name, column in _columns(cloud).items() if not name.endswith(("OPACITY", SH_NAMES[0]))}
    document = _document(cloud, columns | {"COLOR_0": cloud.rotations}, payload.tell())
    document["accessors"][-1] |= {"componentType": BYTE, "normalized": True}
    document["bufferViews"] = [{"buffer": 0, "byteLength": payload.tell()}]
    document["extensionsUsed"] = document["extensionsRequired"] = [EXTENSION, COMPRESSION]
    document["meshes"][0]["primitives"][0]["extensions"][EXTENSION]["extensions"] = {COMPRESSION: {"bufferView": 0}}
    payload.write(bytes(-payload.tell() % 4))
    output.stream.writelines([Gltf.glb_start(document, payload.tell()), payload.getvalue()])


def _fitted(lazy: LazyCloud, output: Output) -> SplatCloud:
    if (training := lazy.empty.training) != "plain":
        output.lose(f"the mark of {training} training is in the extras, which other programs ignore")
    return output.whole(output.near(output.turn(output.fit(lazy, sh_degree=3), "+y")))


def _columns(cloud: SplatCloud) -> dict[str, Array]:
    own = {"ROTATION": cloud.rotations, "SCALE": cloud.scales, "OPACITY": cloud.opacities[:, None]}
    own |= dict(zip(SH_NAMES, cloud.sh.swapaxes(0, 1), strict=False))
    return {"POSITION": cloud.centers} | {f"{EXTENSION}:{name}": column for name, column in own.items()}


def _write_buffer(cloud: SplatCloud, stream: BinaryIO) -> None:
    for column in _columns(cloud).values():
        stream.writelines(packed(column[rows]).data for rows in batches(len(cloud)))


def _plain_document(cloud: SplatCloud) -> dict[str, Any]:
    sizes = [column.nbytes for column in _columns(cloud).values()]
    document = _document(cloud, _columns(cloud), sum(sizes))
    for index, (accessor, size) in enumerate(zip(document["accessors"], sizes, strict=True)):
        accessor["bufferView"] = index
        view = {"buffer": 0, "byteOffset": sum(sizes[:index]), "byteLength": size, "target": VERTEX_DATA}
        document.setdefault("bufferViews", []).append(view)
    return document


def _document(cloud: SplatCloud, columns: dict[str, Array], buffer_bytes: int) -> dict[str, Any]:
    """Its accessors have no data yet."""
    types = ["SCALAR" if column.shape[1] == 1 else f"VEC{column.shape[1]}" for column in columns.values()]
    accessors = [{"componentType": FLOAT, "type": kind, "count": len(cloud)} for kind in types]
    accessors[0] |= {"min": [float(axis.min()) for axis in cloud.centers.T]}
    accessors[0] |= {"max": [float(axis.max()) for axis in cloud.centers.T]}
    settings: dict[str, Any] = {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"}
    if cloud.training != "plain":
        settings["extras"] = {"training": cloud.training}
    attributes = {name: index for index, name in enumerate(columns)}
    node: dict[str, Any] = {"mesh": 0}
    if cloud.origin.any():
        node["matrix"] = [*np.eye(3, 4).flat, *cloud.origin, 1]
    return {
        "asset": {"version": "2.0", "generator": "Splatwalk"},
        "extensionsUsed": [EXTENSION],
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [node],
        "meshes": [{"primitives": [{"mode": 0, "attributes": attributes, "extensions": {EXTENSION: settings}}]}],
        "accessors": accessors,
        "buffers": [{"byteLength": buffer_bytes}],
    }
