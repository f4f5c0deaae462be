"""The inputs that the splat benchmarks share."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from engine import Array
from splat_plugin import SplatCloud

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
    """A trainer's PLY of SH degree 0, which all the peers read."""
    names = ["x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", "opacity", "scale_0", "scale_1", "scale_2"]
    names += ["rot_1", "rot_2", "rot_3", "rot_0"]
    alpha = cloud.opacities.clip(1e-6, 1 - 1e-6)
    rows = np.column_stack(
        [cloud.centers, cloud.sh[:, 0], np.log(alpha / (1 - alpha)), np.log(cloud.scales), cloud.rotations]
    )
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(cloud)}"]
    header += [*(f"property float {name}" for name in names), "end_header\n"]
    path.write_bytes("\n".join(header).encode() + rows.astype("<f4").tobytes())
