"""Built colliders, kept in the user's cache folder. Nothing that goes wrong here is an error."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from engine import Geometry, replacing

MOST_FILES, MOST_TILES = 100, 1000  # of about 3 MB, and 0.4 MB


def folder(tiles: bool = False) -> Path:
    return user_cache_path("splatwalk", appauthor=False) / ("collider-tiles" if tiles else "colliders")


def read(digest: str, tiles: bool = False) -> Geometry | None:
    path = folder(tiles) / f"{digest}.npz"
    try:
        with path.open("rb") as stream, np.load(stream) as arrays:  # a ZIP, so its checksums find any damage
            geometry = Geometry(arrays["vertices"], arrays["triangles"])
    except Exception:  # whichever way it is missing or damaged, it is built again
        return None
    with suppress(OSError):
        path.touch()
    return geometry


def write(digest: str, geometry: Geometry, tiles: bool = False) -> None:
    with suppress(OSError):
        folder(tiles).mkdir(parents=True, exist_ok=True)
        with replacing(folder(tiles) / f"{digest}.npz") as stream:
            np.savez(stream, vertices=geometry.vertices, triangles=geometry.triangles)
        oldest_first = sorted(folder(tiles).iterdir(), key=lambda path: path.stat().st_mtime)
        for path in oldest_first[: -(MOST_TILES if tiles else MOST_FILES)]:
            path.unlink()
