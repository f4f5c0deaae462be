"""The glTF container: JSON, buffers, accessors and the tree of nodes."""

import json
import struct
from base64 import b64decode
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from engine.maths import Array, pose_matrix

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
GLB_HEADER, CHUNK_HEADER = struct.Struct("<4sII"), struct.Struct("<I4s")


class Extent(NamedTuple):
    """Bytes of a file, which are read only when they are needed."""

    read_at: Callable[[int, int], bytes | memoryview]
    """Given an offset in the file and a size."""
    start: int
    size: int

    @classmethod
    def of(cls, data: bytes) -> "Extent":
        return cls(lambda start, size: memoryview(data)[start : start + size], 0, len(data))

    def part(self, start: int, size: int) -> "Extent":
        """As much of that as there is."""
        return Extent(self.read_at, self.start + min(start, self.size), max(0, min(size, self.size - start)))

    def read(self) -> bytes | memoryview:
        return self.read_at(self.start, self.size)


class Gltf:
    """A glTF file's JSON, accessors and tree of nodes, for a reader to build on."""

    def __init__(
        self, read_at: Callable[[int, int], bytes | memoryview], size: int, read_part: Callable[[str], bytes]
    ) -> None:
        """Of a .glb or a .gltf file of that size. `read_part` gives a file that it names, and decides which it may."""
        self._read_part = read_part
        self._buffers: dict[str | None, Extent] = {}
        file = Extent(read_at, 0, size)
        try:
            text = self._split(file) if file.part(0, 4).read() == b"glTF" else file
            self.json: dict[str, Any] = json.loads(bytes(text.read()))
        except (json.JSONDecodeError, UnicodeError) as error:
            raise ValueError(f"its JSON is damaged or cut short ({error})") from error
        if not str(version := self.json["asset"]["version"]).startswith("2."):
            raise ValueError(f"it is glTF version {version}, and only version 2 can be read")

    @staticmethod
    def glb_start(document: dict[str, Any], binary_bytes: int) -> bytes:
        """All of a .glb file that comes before its buffer, whose size must be a multiple of four."""
        text = json.dumps(document, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        size = GLB_HEADER.size + 2 * CHUNK_HEADER.size + len(text) + binary_bytes
        if size >= 1 << 32:
            raise ValueError("a .glb file cannot exceed 4 GB: write a .gltf")
        chunks = CHUNK_HEADER.pack(len(text), b"JSON") + text + CHUNK_HEADER.pack(binary_bytes, b"BIN\0")
        return GLB_HEADER.pack(b"glTF", 2, size) + chunks

    def tree(self) -> Iterator[tuple[int, int | None, Array]]:
        """Each node of the scene, parents first: its number, its parent's, and its 4 x 4 matrix to the scene."""
        nodes, seen = self.json.get("nodes", []), set()
        children = {child for node in nodes for child in node.get("children", [])}
        scenes = self.json.get("scenes") or [{"nodes": [root for root in range(len(nodes)) if root not in children]}]
        roots = scenes[self.json.get("scene", 0)].get("nodes", [])
        waiting: list[tuple[int, int | None, Array]] = [(root, None, np.eye(4)) for root in reversed(roots)]
        while waiting:
            index, parent, above = waiting.pop()
            if index in seen:
                raise ValueError("it is damaged: its nodes do not form a tree")
            seen.add(index)
            matrix = above @ local_matrix(nodes[index])
            yield index, parent, matrix
            waiting += [(child, index, matrix) for child in reversed(nodes[index].get("children", []))]

    def placed_nodes(self) -> Iterator[tuple[dict[str, Any], Array]]:
        """Each node of the scene, parents first, with its 4 x 4 matrix to the scene."""
        return ((self.json["nodes"][index], matrix) for index, _, matrix in self.tree())

    def view(self, index: int) -> Extent:
        view = self.json["bufferViews"][index]
        if packings := [name for name in view.get("extensions", {}) if "compression" in name]:
            raise ValueError(f"it is packed with {packings[0]}, which cannot be read")
        start, size = view.get("byteOffset", 0), view["byteLength"]
        data = self._buffer(view["buffer"]).part(start, size)
        if start < 0 or data.size != size:
            raise ValueError(f"it is cut short or damaged: buffer view {index} is not within its buffer")
        return data

    def accessor(self, index: int, some: slice = slice(None)) -> Array:
        """A run of its rows, as stored. `numbers` makes floats of them. A sparse one is built whole each time."""
        accessor = self.json["accessors"][index]
        width, count, sparse = WIDTHS[accessor["type"]], accessor["count"], accessor.get("sparse")
        wanted = slice(None) if sparse else some
        if "bufferView" in accessor:
            rows = self._rows(accessor, accessor["componentType"], count, width, wanted)
        else:
            rows = np.broadcast_to(np.zeros(width, COMPONENTS[accessor["componentType"]]), (count, width))[wanted]
        if not sparse:
            return rows
        rows = rows.copy()
        places = self._rows(sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1)
        rows[places[:, 0]] = self._rows(sparse["values"], accessor["componentType"], sparse["count"], width)
        return rows[some]

    def numbers(self, index: int, rows: Array) -> Array:
        if rows.dtype.kind != "f" and self.json["accessors"][index].get("normalized"):
            return np.asarray(np.maximum(rows.astype(np.float32) / np.iinfo(rows.dtype).max, -1))
        return rows.astype(np.float32, copy=False)

    def _rows(self, place: dict[str, Any], component: int, count: int, width: int, some: slice = slice(None)) -> Array:
        kind, data, start = np.dtype(COMPONENTS[component]), self.view(place["bufferView"]), place.get("byteOffset", 0)
        size = width * kind.itemsize
        stride = self.json["bufferViews"][place["bufferView"]].get("byteStride") or size
        if min(start, count, stride - size) < 0 or start + (count - 1) * stride + size > data.size:
            raise ValueError(f"it is damaged: buffer view {place['bufferView']} cannot hold {count:,} items")
        first, end, _ = some.indices(count)
        run = data.part(start + first * stride, (end - first - 1) * stride + size).read()
        return np.ndarray((end - first, width), kind, run, 0, (stride, kind.itemsize))

    def _buffer(self, index: int) -> Extent:
        uri = self.json["buffers"][index].get("uri")
        if uri not in self._buffers:
            if uri is None:
                raise ValueError("it is cut short or damaged: its binary chunk is missing")
            self._buffers[uri] = Extent.of(read_uri(uri, self._read_part))
        return self._buffers[uri]

    def _split(self, file: Extent) -> Extent:
        """Keep the binary chunk of a .glb file, and return its JSON."""
        start = GLB_HEADER.size + CHUNK_HEADER.size
        head = file.part(0, start).read()
        _, version, size = GLB_HEADER.unpack_from(head) if file.size >= start else (0, 2, start)
        if version != 2:
            raise ValueError(f"it is glTF version {version}, and only version 2 can be read")
        if file.size < size:
            raise ValueError(f"it is cut short: it has {file.size:,} bytes of {size:,}")
        end = start + CHUNK_HEADER.unpack_from(head, GLB_HEADER.size)[0]
        if file.part(end + 4, 4).read() == b"BIN\0":
            self._buffers[None] = file.part(end + CHUNK_HEADER.size, file.size)
        return file.part(start, end - start)


def read_uri(uri: str, read_part: Callable[[str], bytes]) -> bytes:
    """The bytes that it holds, or those of the file that it names."""
    return b64decode(uri.partition(",")[2]) if uri.startswith("data:") else read_part(unquote(uri))


def local_matrix(node: dict[str, Any]) -> Array:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    return pose_matrix(node.get("translation", (0, 0, 0)), node.get("rotation", (0, 0, 0, 1)), node.get("scale", 1))
