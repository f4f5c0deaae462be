"""A views file: a lens, and places to look from."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine import App, Array, Camera, triple

NO_FAR_LIMIT = 1e9  # as for the code that trains scans


@dataclass(frozen=True)
class Viewpoint:
    eye: Array
    target: Array
    up: Array


@dataclass(frozen=True)
class Views:
    size: tuple[int, int]
    fov_y: float
    near: float
    points: list[Viewpoint]

    @classmethod
    def read(cls, path: Path) -> "Views":
        try:
            file = json.loads(path.read_bytes())
            lens = Camera(file["fov_y"], file.get("near", 0.05))
            points = [
                Viewpoint(*(np.array(triple(view[key], key), float) for key in ("eye", "target", "up")))
                for view in file["views"]
            ]
            size = file["width"], file["height"]
            if not all(isinstance(side, int) and side > 0 for side in size):
                raise ValueError(f"its size, {size}, is not in whole pixels")
            return cls(size, lens.fov_y, lens.near, points)
        except KeyError as error:
            raise ValueError(f"{path}: it lacks the entry {error}") from error
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}: it is not a views file ({error})") from error

    def aim(self, app: App, point: Viewpoint, walked: float = 0) -> None:
        """Put the camera at a viewpoint, or that many metres on from it."""
        lens, camera = app.camera[Camera], app.camera
        lens.fov_y, lens.near, lens.far = self.fov_y, self.near, NO_FAR_LIMIT
        camera.position = point.eye
        camera.look_at(point.target, point.up)
        camera.position += walked * camera.forward
