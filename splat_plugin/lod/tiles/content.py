"""A tile's file: a GLB that holds an SPZ."""

import io
from pathlib import Path

import numpy as np

from engine import Array
from splat_plugin.cloud import SplatCloud, extremes
from splat_plugin.formats.gltf_writing import write_packed
from splat_plugin.formats.output import Output
from splat_plugin.progress import silent

# A quaternion's products with half a turn about each of its own axes, and with none. All give the same shape.
TWIN_ORDERS = np.array([[3, 2, 1, 0], [2, 3, 0, 1], [1, 0, 3, 2], [0, 1, 2, 3]])
TWIN_SIGNS = np.array([[1, 1, -1, -1], [-1, 1, 1, -1], [1, -1, 1, -1], [1, 1, 1, 1]], np.float32)


def widened(cloud: SplatCloud) -> Array:
    """The scales at which splats cover as much with an opacity of 1, the most that SPZ holds, as with their own.

    A stack of n Gaussians covers 1 + 1/2 + ... + 1/n times as much as one, which is close to this logarithm.
    """
    return np.asarray(cloud.scales * np.sqrt(1 + np.log((np.maximum(cloud.opacities, 1) + 0.5) / 1.5))[:, None])


def glb_of(cloud: SplatCloud) -> tuple[bytes, list[str]]:
    """And a line for each thing that it could not hold."""
    middle = extremes(cloud.centers).mean(axis=0).astype(np.float32)
    twins = np.abs(cloud.rotations).argmax(axis=1)  # SPZ 2 works w out from the rest, and badly if it is small
    fitted = cloud._with(
        centers=cloud.centers - middle,
        origin=cloud.origin + middle,
        scales=widened(cloud),
        rotations=np.take_along_axis(cloud.rotations, TWIN_ORDERS[twins], axis=1) * TWIN_SIGNS[twins],
        opacities=np.minimum(cloud.opacities, 1),
    )
    output = Output(Path(), stream := io.BytesIO(), None, silent)
    write_packed(fitted, output)
    return stream.getvalue(), list(output.losses)
