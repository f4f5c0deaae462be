"""Writes glTF: one node, with one primitive of splats."""

import io
import json
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import quote

import numpy as np

from engine import Array, Gltf, pose_matrix
from splat_plugin.axes import reorienting
from splat_plugin.cloud import SplatCloud, extremes
from splat_plugin.formats import spz
from splat_plugin.formats.common import packed
from splat_plugin.formats.output import Output
from splat_plugin.lazy import LazyCloud
from splat_plugin.progress import Progress

EXTENSION = "KHR_gaussian_splatting"
COMPRESSION = "KHR_gaussian_splatting_compression_spz_2"
SH_NAMES = [f"SH_DEGREE_{band}_COEF_{term}" for band in range(5) for term in range(2 * band + 1)]
FLOAT, BYTE, VERTEX_DATA = 5126, 5121, 34962


class Summary(NamedTuple):
    """What a document says of its splats."""

    empty: SplatCloud
    splats: int
    bounds: Array


def write_glb(lazy: LazyCloud, output: Output) -> None:
    cloud = _fitted(lazy, output)
    document = _plain_document(_measured(cloud, output))
    output.stream.write(Gltf.glb_start(document, document["buffers"][0]["byteLength"]))
    _write_buffer(cloud, document, output.stream, output.stages.next(1))


def write_gltf(lazy: LazyCloud, output: Output) -> None:
    cloud = _fitted(lazy, output)
    document = _plain_document(_measured(cloud, output))
    with output.part(f"{output.path.stem}.bin") as (name, stream):
        _write_buffer(cloud, document, stream, output.stages.next(1))
    document["buffers"][0]["uri"] = quote(name)
    output.stream.write(json.dumps(document, indent=1).encode())


def write_compressed(lazy: LazyCloud, output: Output) -> None:
    write_packed(output.whole(_fitted(lazy, output)), output)


def write_packed(cloud: SplatCloud, output: Output) -> None:
    """As SPZ, with the attributes that CesiumJS expects, which are those of a draft. Its node stands it upright."""
    spz.encode(cloud, 2, {}, output, payload := io.BytesIO())
    columns = {name: column for name, column in _columns(cloud).items() if not name.endswith(("OPACITY", SH_NAMES[0]))}
    document = _document(
        Summary(cloud, len(cloud), extremes(cloud.centers)), columns | {"COLOR_0": cloud.rotations}, payload.tell()
    )
    document["accessors"][-1] |= {"componentType": BYTE, "normalized": True}
    document["bufferViews"] = [{"buffer": 0, "byteLength": payload.tell()}]
    document["extensionsUsed"] = document["extensionsRequired"] = [EXTENSION, COMPRESSION]
    document["meshes"][0]["primitives"][0]["extensions"][EXTENSION]["extensions"] = {COMPRESSION: {"bufferView": 0}}
    payload.write(bytes(-payload.tell() % 4))
    output.stream.writelines([Gltf.glb_start(document, payload.tell()), payload.getvalue()])


def _fitted(lazy: LazyCloud, output: Output) -> LazyCloud:
    if (training := lazy.empty.training) != "plain":
        output.lose(f"the mark of {training} training is in the extras, which other programs ignore")
    return output.near(output.turn(output.fit(lazy, sh_degree=3), "+y"))


def _measured(cloud: LazyCloud, output: Output) -> Summary:
    """Decoding it twice takes less time than holding it."""
    batches = filter(len, cloud.in_batches(output.stages.next(0.3)))
    parts = [(len(batch), extremes(batch.centers)) for batch in batches]
    output.wrote(sum(count for count, _ in parts))
    return Summary(cloud.empty, output.count, extremes(np.vstack([corners for _, corners in parts])))


def _columns(cloud: SplatCloud) -> dict[str, Array]:
    own = {"ROTATION": cloud.rotations, "SCALE": cloud.scales, "OPACITY": cloud.opacities[:, None]}
    own |= dict(zip(SH_NAMES, cloud.sh.swapaxes(0, 1), strict=False))
    return {"POSITION": cloud.centers} | {f"{EXTENSION}:{name}": column for name, column in own.items()}


def _write_buffer(cloud: LazyCloud, document: dict[str, Any], stream: BinaryIO, progress: Progress) -> None:
    places = [stream.tell() + view["byteOffset"] for view in document["bufferViews"]]
    for batch in cloud.in_batches(progress):
        for index, column in enumerate(_columns(batch).values()):
            stream.seek(places[index])
            places[index] += stream.write(packed(column).ravel().data)


def _plain_document(summary: Summary) -> dict[str, Any]:
    columns = _columns(summary.empty)
    sizes = [4 * summary.splats * column.shape[1] for column in columns.values()]
    document = _document(summary, columns, sum(sizes))
    for index, (accessor, size) in enumerate(zip(document["accessors"], sizes, strict=True)):
        accessor["bufferView"] = index
        view = {"buffer": 0, "byteOffset": sum(sizes[:index]), "byteLength": size, "target": VERTEX_DATA}
        document.setdefault("bufferViews", []).append(view)
    return document


def _document(summary: Summary, columns: dict[str, Array], buffer_bytes: int) -> dict[str, Any]:
    """Its accessors have no data yet."""
    cloud, count, (low, high) = summary
    types = ["SCALAR" if column.shape[1] == 1 else f"VEC{column.shape[1]}" for column in columns.values()]
    accessors = [{"componentType": FLOAT, "type": kind, "count": count} for kind in types]
    accessors[0] |= {"min": low.tolist(), "max": high.tolist()}
    settings: dict[str, Any] = {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"}
    if cloud.training != "plain":
        settings["extras"] = {"training": cloud.training}
    attributes = {name: index for index, name in enumerate(columns)}
    node: dict[str, Any] = {"mesh": 0}
    matrix = reorienting(cloud.up, "+y") @ pose_matrix(cloud.origin, (0, 0, 0, 1), 1)
    if not np.array_equal(matrix, np.eye(4)):
        node["matrix"] = matrix.T.ravel().tolist()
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
