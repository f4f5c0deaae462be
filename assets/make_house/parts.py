"""Boxes, turned pots and leaves, as flat splats that know their normal and their paint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PIL import ImageColor
from scipy.interpolate import PchipInterpolator

from engine import Array, Numbers

OVERLAP = 0.72  # standard deviations per cell: less leaves pinholes, more blurs
EDGE = 0.012  # metres; the cells along an edge are this narrow, which keeps it crisp

Paint = Callable[[Array], Array]
"""From points to their linear colours."""


def linear(color: str) -> Array:
    return np.asarray(np.divide(ImageColor.getrgb(color), 255) ** 2.2)


@dataclass(frozen=True)
class Material:
    paint: Paint
    gloss: float = 0
    spacing: float = 0.08
    joints: tuple[float, float, float] = (0, 0, 0)
    """The pitch of tiles or boards along each axis, where the cells should end."""


@dataclass
class Patches:
    centers: Array
    normals: Array
    along: Array
    sigmas: Array
    """Along `along`, and across it."""
    albedo: Array
    gloss: Array

    def where(self, keep: Array) -> "Patches":
        return Patches(*(column[keep] for column in vars(self).values()))


class Model:
    def __init__(self) -> None:
        self.random = np.random.default_rng(7)
        self.boxes: list[Array] = []
        self._parts: list[Patches] = []

    def patches(self) -> Patches:
        """All that was added, less what lies inside a box."""
        columns = zip(*(vars(part).values() for part in self._parts), strict=True)
        every = Patches(*map(np.concatenate, columns))
        x, y, z = np.ascontiguousarray((every.centers + 0.004 * every.normals).T)
        hidden = every.normals[:, 1] * (y < 0) < -0.5
        for (x0, x1), (y0, y1), (z0, z1) in self.boxes:
            hidden |= (x > x0) & (x < x1) & (y > y0) & (y < y1) & (z > z0) & (z < z1)
        return every.where(~hidden)

    def add(self, centers: Array, normals: Numbers, along: Numbers, sigmas: Array, material: Material) -> None:
        normals, along = np.broadcast_to(normals, centers.shape), np.broadcast_to(along, centers.shape)
        gloss = np.full(len(centers), material.gloss)
        self._parts.append(Patches(centers, normals, along, sigmas, material.paint(centers), gloss))

    def box(self, x: Numbers, y: Numbers, z: Numbers, material: Material, unseen: Sequence[str] = ()) -> None:
        """Each of x, y and z is a range. The `unseen` sides, such as "+x", are rarely seen and get fewer splats."""
        ranges = np.sort([x, y, z], axis=1)
        self.boxes.append(ranges)
        for axis, side in np.ndindex(3, 2):
            u, v = (axis + 1) % 3, (axis + 2) % 3
            spacing = 0.12 if "-+"[side] + "xyz"[axis] in unseen else material.spacing
            cuts = [_cuts(ranges[one, 0], ranges[one, 1], spacing, material.joints[one]) for one in (u, v)]
            centers = np.full((len(cuts[0]) - 1, len(cuts[1]) - 1, 3), ranges[axis, side], float)
            centers[..., u], centers[..., v] = np.meshgrid(*((c[1:] + c[:-1]) / 2 for c in cuts), indexing="ij")
            sigmas = OVERLAP * np.stack(np.meshgrid(*map(np.diff, cuts), indexing="ij"), axis=-1).reshape(-1, 2)
            self.add(centers.reshape(-1, 3), np.eye(3)[axis] * (2 * side - 1), np.eye(3)[u], sigmas, material)

    def turned(self, foot: Numbers, outline: Sequence[tuple[float, float]], material: Material) -> None:
        """A pot or a column: an outline of radius and height, from the bottom up, spun about y."""
        lengths = np.cumsum([0, *np.linalg.norm(np.diff(outline, axis=0), axis=1)])
        curve, spacing = PchipInterpolator(lengths, np.array(outline)), min(material.spacing, 0.025)
        for at in np.arange(spacing / 2, lengths[-1], spacing):
            (radius, height), (widening, rising) = curve(at), curve(at, 1)
            count = max(8, round(2 * np.pi * radius / spacing))
            angles = np.arange(count) * 2 * np.pi / count
            outward = np.column_stack([np.cos(angles), np.zeros(count), np.sin(angles)])
            normals = unit(outward * rising - (0, widening, 0))
            sigmas = OVERLAP * np.tile([2 * np.pi * radius / count, spacing], (count, 1))
            self.add(outward * radius + (0, height, 0) + foot, normals, np.cross(outward, (0, 1, 0)), sigmas, material)

    def limb(self, start: Numbers, end: Numbers, radius: float, material: Material) -> None:
        span = np.subtract(end, start)
        rings = max(2, round(float(np.linalg.norm(span)) / 0.04))
        shares, angles = (grid.reshape(-1, 1) for grid in np.mgrid[0 : 1 : rings * 1j, 0 : 2 * np.pi : np.pi / 4])
        side = unit(np.cross(span, (0.6, 0.1, 0.8)))
        normals = side * np.cos(angles) + np.cross(unit(span), side) * np.sin(angles)
        radii = radius * (1 - 0.3 * shares)
        sigmas = OVERLAP * np.hstack([np.full_like(radii, 0.045), radii * np.pi / 4])
        self.add(start + shares * span + normals * radii, normals, unit(span), sigmas, material)

    def leaves(self, middle: Numbers, radii: Numbers, count: int, size: float, material: Material) -> None:
        outward = unit(self.random.normal(size=(count, 3)))
        centers = middle + outward * radii * self.random.uniform(0.3, 1, (count, 1)) ** 0.5
        normals = unit(outward + (0, 0.6, 0) + 0.6 * self.random.normal(size=(count, 3)))
        along = unit(np.cross(normals, self.random.normal(size=(count, 3))))
        self.add(centers, normals, along, self.random.uniform(0.7, 1.2, (count, 1)) * (size, size / 2), material)


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _cuts(low: float, high: float, spacing: float, joint: float) -> Array:
    """The borders of the cells along one side of a face."""
    fixed = [low, high]
    for margin in EDGE, 3.2 * EDGE:
        if high - low > 3 * margin:
            fixed += [low + margin, high - margin]
    if joint:
        seams = np.arange(np.ceil((low + 0.05) / joint), (high - 0.05) / joint) * joint
        fixed += [*(seams - EDGE), *(seams + EDGE)]
    runs = (np.linspace(a, b, int(np.ceil((b - a) / spacing)), endpoint=False) for a, b in pairwise(sorted(fixed)))
    return np.concatenate([*runs, [high]])
