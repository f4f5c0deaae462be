"""Shapes, and a writer of them as a .glb file of one mesh."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import trimesh
from trimesh import Trimesh

from assets.make_house.parts import linear
from engine import Array, Gltf, Numbers

COMPONENT_TYPES = {"uint8": 5121, "uint16": 5123, "float32": 5126}
TYPES = {(): "SCALAR", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}


class Finish(NamedTuple):
    color: str
    roughness: float = 0.7
    metallic: float = 0


def block(x: Numbers, y: Numbers, z: Numbers) -> Trimesh:
    """Each of x, y and z is a range."""
    box: Trimesh = trimesh.creation.box(bounds=np.sort([x, y, z]).T)
    box.unmerge_vertices()  # for sharp edges
    return box


def egg(middle: Numbers, radii: float | Numbers, pitch: float = 0) -> Trimesh:
    ball: Trimesh = trimesh.creation.icosphere(3 if np.max(radii) > 0.08 else 2)
    turn = trimesh.transformations.rotation_matrix(np.radians(pitch), (1, 0, 0))  # type: ignore[no-untyped-call]
    return Trimesh((ball.vertices * radii) @ turn[:3, :3].T + middle, ball.faces)


class Glb:
    def __init__(self, name: str) -> None:
        self._buffer = bytearray()
        self._json: dict[str, Any] = {
            "asset": {"version": "2.0", "generator": "Splatwalk"},
            "scene": 0,
            "scenes": [{"nodes": [0]}],
            "nodes": [{"name": name, "mesh": 0}],
            "meshes": [{"primitives": []}],
        }

    def add(self, finish: Finish, shapes: Sequence[Trimesh], weights: Array | None = None) -> None:
        """`weights` has a row for each vertex of the shapes, and a column for each joint."""
        mesh = cast(Trimesh, trimesh.util.concatenate(shapes))
        columns: dict[str, Array] = {"POSITION": mesh.vertices, "NORMAL": mesh.vertex_normals}
        if weights is not None:
            joints = np.argsort(-weights, stable=True)[:, :4]
            shares = np.take_along_axis(weights, joints, axis=1)
            columns |= {"JOINTS_0": (joints * (shares > 0)).astype(np.uint8), "WEIGHTS_0": shares}
        look: dict[str, object] = {"baseColorFactor": [*linear(finish.color).round(4), 1]}
        look |= {"roughnessFactor": finish.roughness, "metallicFactor": finish.metallic}
        primitive = {
            "attributes": {name: self._store(column) for name, column in columns.items()},
            "indices": self._store(mesh.faces.astype(np.uint16).ravel()),
            "material": self._append("materials", {"pbrMetallicRoughness": look}),
        }
        self._json["meshes"][0]["primitives"].append(primitive)

    def rig(self, joints: Mapping[str, tuple[str | None, Numbers]]) -> None:
        """Each joint's parent, and its place in the model. Parents come first."""
        nodes, binds = self._json["nodes"], np.tile(np.eye(4), (len(joints), 1, 1))
        for bind, (name, (parent, place)) in zip(binds, joints.items(), strict=True):
            bind[3, :3] = np.negative(place)  # glTF's matrices go column by column
            offset = np.subtract(place, joints[parent][1] if parent else 0)
            siblings = (
                nodes[self._node(parent)].setdefault("children", []) if parent else self._json["scenes"][0]["nodes"]
            )
            siblings.append(self._append("nodes", {"name": name, "translation": offset.tolist()}))
        skin = {"joints": [*map(self._node, joints)], "inverseBindMatrices": self._store(binds)}
        nodes[0]["skin"] = self._append("skins", skin)

    def animate(self, name: str, times: Array, tracks: Mapping[tuple[str, str], Array]) -> None:
        """`tracks` has the values at those times for each joint and "translation", "rotation" or "scale"."""
        clock = self._store(times)
        samplers = [{"input": clock, "output": self._store(values)} for values in tracks.values()]
        targets = [{"node": self._node(joint), "path": path} for joint, path in tracks]
        channels = [{"sampler": number, "target": target} for number, target in enumerate(targets)]
        self._append("animations", {"name": name, "samplers": samplers, "channels": channels})

    def __bytes__(self) -> bytes:
        size = len(self._buffer)
        return Gltf.glb_start(self._json | {"buffers": [{"byteLength": size}]}, size) + self._buffer

    def _node(self, name: str) -> int:
        return [node["name"] for node in self._json["nodes"]].index(name)

    def _append(self, table: str, row: object) -> int:
        self._json.setdefault(table, []).append(row)
        return len(self._json[table]) - 1

    def _store(self, values: Array) -> int:
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        view = self._append("bufferViews", {"buffer": 0, "byteOffset": len(self._buffer), "byteLength": values.nbytes})
        self._buffer += values.tobytes() + bytes(-values.nbytes % 4)
        accessor = {"bufferView": view, "count": len(values), "type": TYPES[values.shape[1:]]}
        accessor |= {"componentType": COMPONENT_TYPES[values.dtype.name]}
        bounds = {"min": values.min(axis=0).ravel().tolist(), "max": values.max(axis=0).ravel().tolist()}
        return self._append("accessors", accessor | bounds)
