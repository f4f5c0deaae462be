"""Writes SOG 2, or 3 for what 2 cannot hold."""

import json
from collections.abc import Callable
from math import ceil, sqrt
from typing import Any

import numpy as np

from engine import Array
from splat_plugin.axes import axis_name, up_vector
from splat_plugin.cloud import TRAINED_UP, SplatCloud
from splat_plugin.formats import sog_images
from splat_plugin.formats.codebooks import codebook, palette
from splat_plugin.formats.common import log_scales, side_by_side, to_bytes
from splat_plugin.formats.output import Output
from splat_plugin.formats.quaternions import SmallestThree, to_exponential
from splat_plugin.lazy import HeldCloud, LazyCloud, batches
from splat_plugin.order import fine_morton_order
from splat_plugin.progress import Progress
from splat_plugin.threads import in_threads

MODELS = {"antialiased": "antialiased", "2d": "2dgs"}
PALETTE_ROW, PALETTE_SIZE = 64, 1 << 16
ROTATIONS = SmallestThree("wxyz")
MOST_OPACITY = (255 / 204) ** 2
MOST_SPLATS = (sog_images.LONGEST_SIDE // 4 * 4) ** 2


def write_zip(cloud: LazyCloud, output: Output) -> None:
    from zipfile import ZipFile, ZipInfo  # slow to import

    def add(name: str, data: bytes) -> str:
        archive.writestr(ZipInfo(name), data)
        return name

    with ZipFile(output.stream, "w") as archive:
        add("meta.json", _write_images(cloud, output, add))


def write_folder(cloud: LazyCloud, output: Output, keep_order: bool = False) -> None:
    def add(wanted: str, data: bytes) -> str:
        with output.part(wanted) as (name, stream):
            stream.write(data)
        return name

    output.stream.write(_write_images(cloud, output, add, keep_order))


def _write_images(lazy: LazyCloud, output: Output, add: Callable[[str, bytes], str], keep_order: bool = False) -> bytes:
    """Returns meta.json. `add` stores a file, and gives the name that it got."""
    cloud = output.whole(lazy)
    if len(cloud) > MOST_SPLATS:
        raise ValueError(f"one SOG holds at most {MOST_SPLATS:,} splats")
    version = output.version or (3 if cloud.sh_degree > 3 or cloud.opacities.max() > 1 else 2)
    cloud = output.fit(HeldCloud(cloud), *((3, 1) if version == 2 else (4, MOST_OPACITY))).whole()

    meta: dict[str, Any] = {"version": version, "asset": {"generator": "Splatwalk"}, "count": len(cloud)}
    if axis_name(cloud.up) != TRAINED_UP:
        meta["asset"]["up"] = axis_name(cloud.up) or up_vector(cloud.up).tolist()
    if cloud.training in MODELS:
        meta["model"] = MODELS[cloud.training]
    if (most := float(cloud.opacities.max())) > 1:
        meta["opacity"] = {"max": most}
    sections, images = _quantised(cloud, version, output.stages.next(0.7))
    order = np.arange(len(cloud)) if keep_order else fine_morton_order(cloud.centers)
    width = 4 * ceil(sqrt(len(cloud)) / 4)

    def encode(name: str) -> bytes:
        if name == "shN_centroids":
            return sog_images.encode(images[name], PALETTE_ROW * (cloud.sh.shape[1] - 1))
        effort = int(name != "sh0")  # on dense colours, the next takes six times as long to save 2% of the file
        return sog_images.encode(images[name].take(order, axis=0), width, effort)

    for name, data in zip(images, in_threads(encode, list(images), output.stages.next(1)), strict=True):
        sections[name.partition("_")[0]].setdefault("files", []).append(add(f"{name}.webp", data))
    return json.dumps(meta | sections, separators=(",", ":")).encode()


def _quantised(
    cloud: SplatCloud, version: int, progress: Progress
) -> tuple[dict[str, dict[str, Any]], dict[str, Array]]:
    """The sections of meta.json, and the pixels of each image."""
    low, high = _squashed(cloud.bounds)
    means, rotations = np.empty((len(cloud), 3), np.uint16), np.empty((len(cloud), 6 - version), np.uint8)
    for rows in batches(len(cloud)):
        means[rows] = (_squashed(cloud.centers[rows] + cloud.origin) - low) * (65535 / (high - low + 1e-300)) + 0.5
        rotations[rows] = _rotation_bytes(cloud.rotations[rows], version)
    scale_book, scales = codebook(log_scales(cloud.scales))
    color_book, colors = codebook(cloud.sh[:, 0])
    alphas = to_bytes(cloud.opacities, 1 / 255) if version == 2 else to_bytes(np.sqrt(cloud.opacities), 1 / 204)
    sections: dict[str, dict[str, Any]] = {"means": {"mins": low.tolist(), "maxs": high.tolist()}, "quats": {}}
    sections |= {"scales": {"codebook": scale_book.tolist()}, "sh0": {"codebook": color_book.tolist()}}
    images = {"means_l": means.astype(np.uint8), "means_u": (means >> 8).astype(np.uint8), "quats": rotations}
    images |= {"scales": scales, "sh0": np.column_stack([colors, alphas])}
    if cloud.sh_degree:
        entries, labels = palette(cloud.sh.reshape(len(cloud), -1)[:, 3:], PALETTE_SIZE, progress)
        book, images["shN_centroids"] = codebook(entries.reshape(-1, 3))
        images["shN_labels"] = side_by_side([labels & 255, labels >> 8, labels >> 16], np.uint8)
        sections["shN"] = {"count": len(entries), "bands": cloud.sh_degree, "codebook": book.tolist()}
    return sections, images


def _squashed(positions: Array) -> Array:
    return np.asarray(np.copysign(np.log1p(np.abs(positions)), positions))


def _rotation_bytes(rotations: Array, version: int) -> Array:
    if version == 3:
        return to_bytes(to_exponential(rotations), 1 / 127, 128).T
    largest, others = ROTATIONS.encode(rotations)
    return side_by_side([*to_bytes(others, 1 / 127.5, 127.5), 252 + largest], np.uint8)
