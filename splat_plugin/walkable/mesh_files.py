"""Colliders as mesh files, to be edited in another program and brought back."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from engine import Array, Geometry, replacing


def read_mesh(path: str | PathLike[str]) -> tuple[Geometry, Array]:
    """The triangles, and an offset that keeps them small enough for float32."""
    import trimesh  # slow to import

    with Path(path).open("rb") as stream:
        try:
            mesh: Any = trimesh.load_mesh(
                stream, Path(path).suffix[1:].lower(), resolver=trimesh.resolvers.FilePathResolver(str(path))
            )
            offset = np.round(mesh.vertices.mean(axis=0))
            return Geometry(mesh.vertices - offset, mesh.faces), offset
        except Exception as error:  # each of its readers fails in its own way
            raise ValueError(f"{path}: it holds no triangles that can be read ({error})") from error


def write_glb(vertices: Array, triangles: Array, offset: Array, path: Path) -> None:
    import trimesh

    scene = trimesh.Scene()
    placed = np.eye(4)
    placed[:3, 3] = offset  # on the node, which holds doubles
    scene.add_geometry(trimesh.Trimesh(vertices, triangles, process=False), "collider", transform=placed)
    with replacing(path) as stream:
        stream.write(trimesh.exchange.gltf.export_glb(scene))  # type: ignore[no-untyped-call]
