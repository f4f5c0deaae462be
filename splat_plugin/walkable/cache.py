"""Built colliders, kept in the user's cache folder. Nothing that goes wrong here is an error."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from engine import Geometry, replacing

MOST_FILES = 100  # of about 3 MB each


def folder() -> Path:
    return user_cache_path("splatwalk", appauthor=False) / "colliders"


def read(digest: str) -> Geometry | None:
    path = folder() / f"{digest}.npz"
    try:
        with path.open("rb") as stream, np.load(stream) as arrays:  # a ZIP, so its checksums find any damage
            geometry = Geometry(arrays["vertices"], arrays["triangles"])
    except Exception:  # whichever way it is missing or damaged, it is built again
        return None
    with suppress(OSError):
        path.touch()
    return geometry


def write(digest: str, geometry: Geometry) -> None:
    with suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True)
        with replacing(folder() / f"{digest}.npz") as stream:
            np.savez(stream, vertices=geometry.vertices, triangles=geometry.triangles)
        for path in sorted(folder().iterdir(), key=lambda path: path.stat().st_mtime)[:-MOST_FILES]:
            path.unlink()
