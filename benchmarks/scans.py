"""The inputs that the splat benchmarks share."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from engine import Array
from splat_plugin import SplatCloud, load

PLACES = {"garden": 2, "showroom": 3}
"""The level of each that is drawn beside the peers."""
SIZE = {"width": 640, "height": 360}


def psnr(first: Array | Path, second: Array | Path) -> float:
    a, b = (np.asarray(Image.open(one).convert("RGB")) if isinstance(one, Path) else one for one in (first, second))
    return float(-10 * np.log10(np.square(np.subtract(a, b, dtype=np.float32)).mean() / 255**2 + 1e-12))


def small_views(shared: Path, name: str, folder: Path) -> Path:
    path = folder / f"{name}.json"
    path.write_text(json.dumps(json.loads((shared / "scans/views" / path.name).read_bytes()) | SIZE))
    return path


def with_sh(cloud: SplatCloud, shared: Path) -> SplatCloud:
    """With seeded SH of degree 3: rows of a real scan that has it, each with some noise so that no two are alike."""
    random, real = np.random.default_rng(0), load(shared / "scans/leica.ply").sh
    sh = real[random.integers(len(real), size=len(cloud))]
    for part in np.array_split(sh, 64):
        part += random.standard_normal(part.shape, np.float32) * (0.3 * real[:, 1:].std())
    sh[:, 0] = cloud.sh[:, 0]
    return SplatCloud(cloud.centers, cloud.scales, cloud.rotations, cloud.opacities, sh=sh, up=cloud.up, copy=False)


def four_copies(cloud: SplatCloud) -> SplatCloud:
    """Side by side on the ground, which is across z, two by two."""
    x, y, _ = np.ptp(np.percentile(cloud.centers[::100], [1, 99], axis=0), axis=0)
    return cloud.merged(*(cloud.transformed(position=shift) for shift in [(x, 0, 0), (0, y, 0), (x, y, 0)]))
