"""The inputs that the splat benchmarks share."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from engine import Array
from splat_plugin import SplatCloud
from splat_plugin.formats import ply

PLACES = {"garden": 2, "showroom": 3}
"""The level of each that is drawn beside the peers."""
SIZE = {"width": 640, "height": 360}


def psnr(first: Array | Path, second: Array | Path) -> float:
    a, b = (np.asarray(Image.open(one).convert("RGB")) if isinstance(one, Path) else one for one in (first, second))
    return float(-10 * np.log10(np.mean((a / 255 - b / 255) ** 2) + 1e-12))


def small_views(shared: Path, name: str, folder: Path) -> Path:
    path = folder / f"{name}.json"
    path.write_text(json.dumps(json.loads((shared / "scans/views" / path.name).read_bytes()) | SIZE))
    return path


def write_ply(cloud: SplatCloud, path: Path) -> None:
    with path.open("wb") as stream:
        ply.write(cloud, stream)
