"""Colliders as mesh files, to be edited in another program and brought back."""

from os import PathLike
from pathlib import Path
from typing import Any

from engine import Array, Geometry
from splat_plugin.files import replacing


def read_mesh(path: str | PathLike[str]) -> Geometry:
    import trimesh  # slow to import

    with Path(path).open("rb") as stream:
        try:
            mesh: Any = trimesh.load_mesh(stream, Path(path).suffix[1:].lower(), resolver=trimesh.resolvers.FilePathResolver(str(path)))
            return Geometry(mesh.vertices, mesh.faces)
        except Exception as error:  # each of its readers fails in its own way
            raise ValueError(f"{path}: it holds no triangles that can be read ({error})") from error


def write_glb(vertices: Array, triangles: Array, path: Path) -> None:
    import trimesh

    with replacing(path) as stream:
        trimesh.Trimesh(vertices, triangles, process=False).export(stream, "glb")
