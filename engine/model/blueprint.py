"""All that the copies of a model share, read once from its file."""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from engine.geometry import Geometry
from engine.gltf import local_matrix
from engine.maths import Array, polar_factor, rotation_quaternions, transform_points
from engine.model.clips import Rig
from engine.model.primitives import read_geometry
from engine.model.source import Source, stamp
from engine.model.surfaces import Surface, read_surface

MOST_ENTITIES = 100_000
DEEPEST = 128
KEPT = 8  # files that stay read though no copy is left, so that a game of missiles does not read one for each shot

_in_use: WeakValueDictionary[Path, Blueprint] = WeakValueDictionary()
_latest: OrderedDict[Path, Blueprint] = OrderedDict()


class Binding(NamedTuple):
    joints: list[int]
    """Places among the blueprint's nodes."""
    inverse_binds: Array


@dataclass(eq=False)
class Primitives:
    """A glTF mesh."""

    parts: list[tuple[Geometry, Surface]]

    @cached_property
    def whole(self) -> Geometry:
        return _merged([(geometry.vertices, geometry.triangles) for geometry, _ in self.parts])


class Node(NamedTuple):
    name: str
    parent: int | None
    matrix: Array
    """To the model's entity, at rest."""
    mesh: Primitives | None
    binding: Binding | None


def read_blueprint(path: Path) -> Blueprint:
    """The same one for as long as the files are the same."""
    blueprint = _in_use.get(path)
    if blueprint is None or any(stamp(file) != then for file, then in blueprint.stamps.items()):
        try:
            blueprint = _in_use[path] = Blueprint(Source(path))
        except ValueError as error:
            raise ValueError(f"cannot read {path}: {error}") from error
        except (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
            cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
            raise ValueError(f"cannot read {path}: it is damaged, or is not glTF: {cause}") from error
    _latest[path] = blueprint
    _latest.move_to_end(path)
    if len(_latest) > KEPT:
        _latest.popitem(last=False)
    return blueprint


class Blueprint:
    def __init__(self, source: Source) -> None:
        tree = list(source.gltf.tree())
        places = {index: place for place, (index, _, _) in enumerate(tree)}
        surface = cache(partial(read_surface, source))
        binding = cache(partial(_binding, source, places))

        @cache
        def primitives(index: int, morph: tuple[float, ...]) -> Primitives | None:
            mesh, parts = source.json["meshes"][index], []
            for primitive in mesh["primitives"]:
                look = surface(primitive.get("material"))
                if geometry := read_geometry(source, primitive, morph or mesh.get("weights", ()), look.second_uvs):
                    parts.append((geometry, look))
            return Primitives(parts) if parts else None

        self.nodes: list[Node] = []
        """Parents first."""
        entities, depths = 0, {None: 0} | dict.fromkeys(places, 0)
        for index, parent, matrix in tree:
            entry = source.json["nodes"][index]
            mesh = primitives(entry["mesh"], tuple(entry.get("weights", ()))) if "mesh" in entry else None
            entities, depths[index] = entities + (len(mesh.parts) if mesh else 1), depths[parent] + 1
            if entities > MOST_ENTITIES or depths[index] > DEEPEST:
                raise ValueError(f"its nodes pass the limits of {MOST_ENTITIES:,} in all and {DEEPEST} deep")
            if not np.isfinite(matrix).all():
                raise ValueError(f"it is damaged: the matrix of node {index} is not finite")
            bound = binding(entry["skin"]) if mesh and "skin" in entry else None
            for geometry, _ in mesh.parts if mesh else ():
                source.claim(geometry.vertices.size + geometry.triangles.size)
                if bound and geometry.joints is not None and geometry.joints.max() >= len(bound.joints):
                    raise ValueError(f"it is damaged: the mesh of node {index} names a joint that its skin lacks")
            name = str(entry.get("name") or f"node {index}")
            self.nodes.append(Node(name, None if parent is None else places[parent], matrix, mesh, bound))
        if not any(node.mesh for node in self.nodes):
            raise ValueError("its scene has no triangles")
        poses = np.array([_rest_pose(source.json["nodes"][index]) for index in places])
        self.rest = poses[:, :3], poses[:, 3:7], poses[:, 7:]
        """The nodes' positions, rotations and scales."""
        self.rig = Rig(source, places, self.rest)
        self.stamps = source.stamps

    @cached_property
    def whole(self) -> Geometry:
        """All of its triangles, at rest."""
        return _merged([self._at_rest(n, geometry) for n in self.nodes if n.mesh for geometry, _ in n.mesh.parts])

    @cached_property
    def bounds(self) -> Array:
        return np.array([self.whole.vertices.min(axis=0), self.whole.vertices.max(axis=0)])

    def _at_rest(self, node: Node, geometry: Geometry) -> tuple[Array, Array]:
        if node.binding is None or geometry.joints is None or geometry.weights is None:
            winding = -1 if np.linalg.det(node.matrix) < 0 else 1
            return transform_points(node.matrix, geometry.vertices), geometry.triangles[:, ::winding]
        joints = np.array([self.nodes[joint].matrix for joint in node.binding.joints]) @ node.binding.inverse_binds
        blended = np.einsum("vj,vjrc->vrc", geometry.weights, joints[geometry.joints.astype(int), :3])
        return np.einsum("vrc,vc->vr", blended[..., :3], geometry.vertices) + blended[..., 3], geometry.triangles


def _merged(meshes: list[tuple[Array, Array]]) -> Geometry:
    vertices, triangles = zip(*meshes, strict=True)
    starts = np.cumsum([0, *map(len, vertices[:-1])])
    corners = np.concatenate([own + start for own, start in zip(triangles, starts, strict=True)])
    used, corners = np.unique(corners.ravel(), return_inverse=True)  # primitives may share one list of vertices
    return Geometry(np.concatenate(vertices)[used], corners)


def _binding(source: Source, places: dict[int, int], index: int) -> Binding:
    skin = source.json["skins"][index]
    joints = skin["joints"]
    inverse_binds = np.tile(np.eye(4), (len(joints), 1, 1))
    if "inverseBindMatrices" in skin:
        inverse_binds = source.floats(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)[: len(joints)]
    if not joints or len(inverse_binds) < len(joints) or not places.keys() >= set(joints):
        raise ValueError(f"it is damaged: a joint of skin {index} has no bind matrix, or is not in its scene")
    return Binding([places[joint] for joint in joints], inverse_binds.astype(float, order="C"))


def _rest_pose(node: dict[str, Any]) -> Array:
    """Position, rotation and scale, in ten numbers."""
    if "matrix" not in node:
        rotation = np.array(node.get("rotation", (0, 0, 0, 1)), float)
        scale = np.broadcast_to(node.get("scale", 1), 3)
        return np.hstack([node.get("translation", (0, 0, 0)), rotation / np.linalg.norm(rotation), scale])
    matrix = local_matrix(node)
    turn = polar_factor(matrix[:3, :3])
    turn[:, 0] *= np.sign(np.linalg.det(turn))  # mirroring goes into the scale
    return np.hstack([matrix[:3, 3], rotation_quaternions(turn), np.diag(turn.T @ matrix[:3, :3])])
