"""Writes a cloud as a SOG 2 archive."""

import io
import json
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import numpy as np
from PIL import Image
from scipy.cluster.vq import kmeans2

from engine import Array
from splat_plugin import SplatCloud

WIDTH, PALETTE = 1024, 256


def write(cloud: SplatCloud, path: Path) -> None:
    """The rows stay in their order: those of one face follow each other, which compresses well."""
    logs = np.sign(cloud.centers) * np.log1p(np.abs(cloud.centers))
    low, high = logs.min(axis=0), logs.max(axis=0)
    means = np.round((logs - low) / (high - low) * 65535).astype(int)

    wxyz = cloud.rotations[:, [3, 0, 1, 2]]
    largest = np.abs(wxyz).argmax(axis=1)[:, None]
    others = (wxyz * np.sign(np.take_along_axis(wxyz, largest, 1)))[np.arange(4) != largest].reshape(-1, 3)

    rest = cloud.sh[:, 1:].reshape(len(cloud), -1)
    shiny = rest.any(axis=1)
    labels = np.zeros(len(cloud), int)
    palette, found = kmeans2(rest[shiny], PALETTE - 1, minit="++", rng=np.random.default_rng(0))
    labels[shiny] = found + 1

    scale_book, scales = _quantised(np.log(cloud.scales))
    color_book, colors = _quantised(cloud.sh[:, 0])
    rest_book, centroids = _quantised(np.pad(palette, ((1, 0), (0, 0))).reshape(-1, 3))
    images = {
        "means_l": _webp(means & 255),
        "means_u": _webp(means >> 8),
        "quats": _webp(np.hstack([np.round(255 * (others / np.sqrt(2) + 0.5)), 252 + largest])),
        "scales": _webp(scales),
        "sh0": _webp(np.column_stack([colors, np.round(255 * cloud.opacities)])),
        "shN_centroids": _webp(centroids, 64 * (cloud.sh.shape[1] - 1)),
        "shN_labels": _webp(np.outer(labels, (1, 0, 0))),
    }
    sections = {
        "means": {"mins": low.tolist(), "maxs": high.tolist()},
        "quats": {},
        "scales": {"codebook": scale_book},
        "sh0": {"codebook": color_book},
        "shN": {"codebook": rest_book, "count": PALETTE, "bands": cloud.sh_degree},
    }
    meta = {
        section: {**entries, "files": [f"{name}.webp" for name in images if name.startswith(section)]}
        for section, entries in sections.items()
    }
    with ZipFile(path, "w") as archive:
        archive.writestr(ZipInfo("meta.json"), json.dumps({"version": 2, "count": len(cloud), **meta}))
        for name, data in images.items():
            archive.writestr(ZipInfo(f"{name}.webp"), data)


def _quantised(values: Array) -> tuple[list[float], Array]:
    """An even ramp of 256 values with zero on it, and the place of each value there."""
    step = np.ptp(values) / 254
    first = np.round(values.min() / step)
    return ((first + np.arange(256)) * step).tolist(), np.round(values / step) - first


def _webp(rows: Array, width: int = WIDTH) -> bytes:
    pixels = np.pad(rows, ((0, -len(rows) % width), (0, 0))).astype(np.uint8).reshape(-1, width, rows.shape[1])
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "webp", lossless=True, exact=True, quality=100)
    return file.getvalue()
