"""Generated places whose true geometry is known."""

import numpy as np
from helpers import altered, balls
from scipy.spatial.transform import Rotation

from splat_plugin import SplatCloud

X, Y, Z = np.eye(3)
HEIGHT, RISE, TREAD, DOOR = 2.7, 0.18, 0.28, 0.7


def face(corner, u, v, spacing=0.05, keep=lambda points: np.ones(len(points), bool)):
    """A rectangle of thin discs, each a little out of its place."""
    random = np.random.default_rng(abs(hash((*corner, *u, *v))))
    counts = [max(1, round(np.linalg.norm(side) / spacing)) for side in (u, v)]
    cells = np.mgrid[: counts[0], : counts[1]].reshape(2, -1).T
    shares = (cells + 0.5 + random.uniform(-0.25, 0.25, cells.shape)) / counts
    axes = np.array([u, v, np.cross(u, v)], float)
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    points = corner + shares @ np.array([u, v]) + random.normal(0, 0.004, (len(cells), 1)) * axes[2]
    points = points[keep(points)]
    count, turn = len(points), Rotation.from_matrix(axes.T).as_quat()
    scales = np.tile([spacing / 2, spacing / 2, 0.001], (count, 1))
    return SplatCloud(points, scales, np.tile(turn, (count, 1)), np.full(count, 0.9), np.full((count, 3), 0.6))


def crate(corner, size):
    (x, y, z), corner = np.diag(size), np.array(corner, float)
    sides = [(corner + y, x, z), (corner, x, y), (corner + z, x, y), (corner, z, y), (corner + x, z, y)]
    return SplatCloud.merged(*(face(*side) for side in sides))


def flat(floor_spacing=0.05, ceiling=True, hole=0.0):
    """Two rooms, from x = 0 to 4 and 4 to 8, and z = 0 to 4. A door at z = 2; five steps up along z = 0.5."""

    def around_hole(points):
        return np.linalg.norm(points - (2, 0, 2), axis=1) >= hole

    def around_door(points):
        return (np.abs(points[:, 2] - 2) > DOOR / 2) | (points[:, 1] > 2.05)

    up = HEIGHT * Y
    parts = [face((0, 0, 0), 8 * X, 4 * Z, floor_spacing, around_hole), face((4, 0, 0), 4 * Z, up, keep=around_door)]
    parts += [face((0, 0, z), 8 * X, up) for z in (0, 4)] + [face((x, 0, 0), 4 * Z, up) for x in (0, 8)]
    parts += [crate((0.1, 0, 3.2), (1.4, 0.75, 0.7)), crate((6.5, 0, 3), (1.2, 0.5, 0.9))]
    for step in range(5):
        x, y = 5.5 + step * TREAD, step * RISE
        tread = TREAD if step < 4 else 8 - x
        parts += [face((x, y, 0), Z, RISE * Y), face((x, y + RISE, 0), tread * X, Z)]
        parts += [face((x, 0, 1), tread * X, (y + RISE) * Y)]
    return SplatCloud.merged(*parts, *([face((0, HEIGHT, 0), 8 * X, 4 * Z, 0.1)] if ceiling else []))


def floaters():
    """Specks, clumps and haze, all in the way along z = 2."""
    random = np.random.default_rng(0)
    specks = random.uniform((0.6, 0.5, 1.4), (3.3, 1.9, 2.6), (40, 3))
    clumps = np.repeat([(1.5, 1.2, 2), (5, 1, 2), (6, 1.5, 2.1)], 40, axis=0) + random.normal(0, 0.04, (120, 3))
    haze = random.uniform((4.6, 0.6, 1.6), (7, 1.8, 2.4), (60, 3))
    return SplatCloud.merged(balls(specks, 1, 0.02, 0.9), balls(clumps, 1, 0.02, 0.8), balls(haze, 1, 0.2, 0.08))


def hillside(slope, trees=25):
    rising = np.array([np.cos(np.radians(slope)), np.sin(np.radians(slope)), 0])
    parts = [face((0, 0, 0), 20 * rising, 20 * Z, 0.1)]
    for along, z in np.random.default_rng(0).uniform(1, 19, (trees, 2)):
        foot = along * rising + z * Z
        parts += [face(foot - side / 2, side, 4 * Y, 0.04) for side in (0.15 * X, 0.15 * Z)]
    return SplatCloud.merged(*parts)


def turned(cloud, turn, scale=1):
    rotations = (turn * Rotation.from_quat(cloud.rotations.copy())).as_quat()
    centers = scale * turn.apply(cloud.centers.copy())
    return altered(cloud, centers=centers, rotations=rotations, scales=scale * cloud.scales, up=cloud.up)
