"""A mug and a vase as splats, with soft light baked in, as a scan of them would have. Each stands on its origin."""

import numpy as np
from scipy.spatial.transform import Rotation

from assets.make_house.parts import OVERLAP, Material, Model, linear, unit
from engine import Array
from splat_plugin import SplatCloud

CREAM, RED, BLUE, GOLD = map(linear, ("#f6efe0", "#d8402f", "#1f4fa8", "#d9a93c"))
TO_LIGHT = unit(np.array([-0.4, 0.8, 0.45]))
FOOT = 0, 1, 0  # a `Model` leaves out what faces down at the ground


def mug() -> SplatCloud:
    def spotted(points: Array) -> Array:
        radius, around, height = _cylindrical(points)
        row = np.floor(height / 0.03)
        from_spot = np.hypot(((around * 9 + row / 2) % 1 - 0.5) * 0.031, height % 0.03 - 0.015)
        return np.where((from_spot < 0.008) | (height > 0.093) | (radius < 0.042) & (height > 0.004), CREAM, RED)

    model, spacing = Model(), 0.0035
    outside = [(0, 0), (0.036, 0), (0.044, 0.012), (0.046, 0.094), (0.0435, 0.1)]
    model.turned(FOOT, [*outside, (0.041, 0.094), (0.039, 0.016), (0, 0.01)], Material(spotted, spacing=spacing))
    bend, around = (grid.reshape(-1, 1) for grid in np.mgrid[-1.7:1.7:32j, 0 : 2 * np.pi : np.pi / 6])
    outward = np.cos(bend) * (1, 0, 0) + np.sin(bend) * (0, 1, 0)
    normals = outward * np.cos(around) + np.sin(around) * (0, 0, 1)
    centers, sigmas = 0.028 * outward + 0.006 * normals + (0.048, 0.052, 0), np.full((len(bend), 2), OVERLAP * spacing)
    glaze = Material(lambda points: np.tile(CREAM, (len(points), 1)))
    model.add(centers + FOOT, normals, np.cross(outward, (0, 0, 1)), sigmas, glaze)
    return _lit(model)


def vase() -> SplatCloud:
    def painted(points: Array) -> Array:
        _, around, height = _cylindrical(points)
        wave = np.abs(np.abs(height - 0.125) - 0.032 * np.abs(np.sin(around * 6 * np.pi))) < 0.006
        bands = (np.abs(np.abs(height - 0.125) - 0.058) < 0.005) | (height < 0.04) | (height > 0.22)
        return np.where(height > 0.29, GOLD, np.where(wave | bands, BLUE, CREAM))

    model = Model()
    outline = [(0, 0), (0.045, 0), (0.05, 0.015), (0.092, 0.13), (0.03, 0.245), (0.05, 0.3), (0.02, 0.25), (0, 0.24)]
    model.turned(FOOT, outline, Material(painted, spacing=0.0048))
    return _lit(model)


def _cylindrical(points: Array) -> tuple[Array, Array, Array]:
    """Columns of the radius, the share of a turn, and the height."""
    x, y, z = (points - FOOT).T[..., None]
    return np.hypot(x, z), np.arctan2(z, x) / (2 * np.pi), y


def _lit(model: Model) -> SplatCloud:
    patches = model.patches()
    centers, normals = patches.centers - FOOT, patches.normals
    is_inside = (centers * normals)[:, ::2].sum(axis=1) < 0
    light = (0.62 + 0.38 * normals @ TO_LIGHT) * np.where(is_inside, 0.3 + 0.7 * centers[:, 1] / centers[:, 1].max(), 1)
    rotations = Rotation.from_matrix(np.stack([patches.along, np.cross(normals, patches.along), normals], axis=2))
    scales = np.column_stack([patches.sigmas, np.zeros(len(centers))]).clip(0.0003)
    colors = (patches.albedo * light[:, None]) ** (1 / 2.2)
    return SplatCloud(centers, scales, rotations.as_quat(), np.ones(len(centers)), colors)
