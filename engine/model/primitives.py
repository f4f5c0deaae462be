"""glTF's primitives, as geometry."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.geometry import Geometry, area_vectors
from engine.maths import Array
from engine.model.source import Source

TRIANGLES, STRIP, FAN = 4, 5, 6


def read_geometry(source: Source, primitive: dict[str, Any], morph: Sequence[float], uv_set: int) -> Geometry | None:
    """With its morph targets at the weights `morph`. None for points and lines."""
    attributes, mode = primitive["attributes"], primitive.get("mode", TRIANGLES)
    if mode not in (TRIANGLES, STRIP, FAN) or "POSITION" not in attributes:
        return None

    def read(name: str) -> Array | None:
        if name not in attributes:
            return None
        values = source.floats(attributes[name]).copy()
        for target, weight in zip(primitive.get("targets", ()), morph, strict=False):
            if weight and name in target:
                moves = source.floats(target[name])
                values[:, : moves.shape[1]] += weight * moves
        return values

    vertices = read("POSITION")
    assert vertices is not None
    order = source.rows(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(len(vertices))
    if len(order) < 3:
        return None
    colors = read("COLOR_0")
    if colors is not None and colors.shape[1] == 3:
        colors = np.column_stack([colors, np.ones(len(colors))])
    columns = {"uvs": read("TEXCOORD_0"), "second_uvs": read(f"TEXCOORD_{uv_set}"), "colors": colors}
    if "JOINTS_0" in attributes:
        columns["joints"], columns["weights"] = _influences(source, attributes)
    normals = read("NORMAL")
    geometry = Geometry(vertices, _triangles(order, mode), normals, tangents=read("TANGENT"), **columns)
    if normals is not None:
        return geometry
    # glTF asks for flat shading, so each triangle gets corners of its own.
    corners = geometry.triangles.ravel()
    source.claim(6 * len(corners))
    areas = area_vectors(vertices[geometry.triangles].astype(float))
    areas[~areas.any(axis=1), 1] = 1
    flat = np.repeat(areas / np.linalg.norm(areas, axis=1, keepdims=True), 3, axis=0)
    apart = {name: values[corners] for name, values in columns.items() if values is not None}
    return Geometry(vertices[corners], np.arange(len(corners)), flat, **apart)


def _triangles(order: Array, mode: int) -> Array:
    if mode == TRIANGLES:
        return order
    first = np.arange(len(order) - 2)
    odd = first % 2
    places = (first, first + 1 + odd, first + 2 - odd) if mode == STRIP else (first + 1, first + 2, 0 * first)
    return np.asarray(order[np.column_stack(places)])


def _influences(source: Source, attributes: dict[str, int]) -> tuple[Array, Array]:
    """The four joints that bear most on each vertex, and weights that sum to one."""
    sets = [name.removeprefix("JOINTS_") for name in attributes if name.startswith("JOINTS_")]
    joints = np.hstack([source.rows(attributes[f"JOINTS_{number}"]) for number in sets])
    weights = np.hstack([source.floats(attributes[f"WEIGHTS_{number}"]) for number in sets])
    heaviest = np.argsort(-weights, axis=1, kind="stable")[:, :4]
    joints, weights = np.take_along_axis(joints, heaviest, 1), np.take_along_axis(weights, heaviest, 1).clip(0)
    joints[weights == 0] = 0  # which may name any joint, or none
    weights[weights[:, 0] == 0, 0] = 1
    return joints, weights / weights.sum(axis=1, keepdims=True)
