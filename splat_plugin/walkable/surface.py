"""Wraps solid voxels in triangles, and draws those tight onto the splats inside."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from engine import Array
from splat_plugin import voxels
from splat_plugin.walkable.coverage import Coverage

SKIN = 0.15  # voxels left between the splats and the triangles, so that the two sides of a sheet never cross
IRONINGS = 3


def wrap(solid: Coverage) -> tuple[Array, Array]:
    """Vertices, in voxels, and triangles that face outwards."""
    corner_keys, owners = _open_faces(solid.keys)
    keys, quads = np.unique(corner_keys.ravel(), return_inverse=True)
    quads = quads.reshape(-1, 4)
    # Faces to vertices: a product with it sums over the faces around each vertex.
    around: Any = csr_array((np.ones(quads.size, np.float32), quads.ravel(), np.arange(len(quads) + 1) * 4)).T
    counts = (around @ np.ones(len(quads), np.float32))[:, None]

    sums = solid.sums[owners]
    moments = sums[:, 1:] + sums[:, :1] * (voxels.cells_of(solid.keys[owners]) + 0.5)
    targets = around @ moments / (around @ sums[:, :1])
    vertices = voxels.cells_of(keys).astype(np.float32)
    for _ in range(2):  # round off the staircase of voxels, to know which way the surface faces
        vertices = around @ _middles(vertices, quads) / counts
    normals = around @ np.cross(
        vertices[quads[:, 2]] - vertices[quads[:, 0]], vertices[quads[:, 3]] - vertices[quads[:, 1]]
    )
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    # At a rim or a corner the mean of the splats lies inside their outline, the more the sharper it is.
    bulge = np.einsum("nk,nk->n", vertices - around @ _middles(vertices, quads) / counts, normals)
    skin = SKIN + (3 * bulge - 0.1).clip(0, 0.5)
    vertices += normals * (np.einsum("nk,nk->n", targets - vertices, normals) + skin)[:, None]
    # Iron out the noise where the surface is flat, so that balls roll. Edges and corners would shrink.
    agreement = np.linalg.norm(around @ _middles(normals, quads) / counts, axis=1, keepdims=True)
    ironing = ((agreement - 0.9) / 0.08).clip(0.2, 1)
    for _ in range(IRONINGS):
        vertices += ironing * (around @ _middles(vertices, quads) / counts - vertices)
    return vertices, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def _middles(vertices: Array, quads: Array) -> Array:
    return np.asarray(sum(vertices.take(corner, axis=0) for corner in quads.T) / 4)


def _open_faces(keys: Array) -> tuple[Array, Array]:
    """The four corners of each face between a solid voxel and a free one, and the row of the solid one."""
    corners, owners = [], []
    for axis, step in enumerate(voxels.STEPS):
        u, v = voxels.STEPS[(axis + 1) % 3], voxels.STEPS[(axis + 2) % 3]
        for outwards, ring in (step, np.array([0, u, u + v, v]) + step), (-step, np.array([0, v, u + v, u])):
            owners.append(np.flatnonzero(voxels.find(keys, keys + outwards) < 0))
            corners.append(keys[owners[-1], None] + ring)
    return np.concatenate(corners), np.concatenate(owners)
