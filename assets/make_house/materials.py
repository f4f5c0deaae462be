"""What things are made of. Each paint is a function of position."""

import numpy as np
from scipy.ndimage import map_coordinates

from assets.make_house.parts import EDGE, Material, linear
from engine import Array

_LATTICE = np.random.default_rng(3).uniform(-1, 1, (32, 32, 32))


def noise(points: Array, size: float) -> Array:
    """Smooth, from -1 to 1, with features of about that size."""
    return np.asarray(map_coordinates(_LATTICE, points.T / size, order=1, mode="grid-wrap"))[:, None]


def plain(color: str, mottle: float = 0.06, gloss: float = 0, spacing: float = 0.06) -> Material:
    def paint(points: Array) -> Array:
        return np.asarray(linear(color) * (1 + mottle * (noise(points, 0.5) + noise(points, 0.11))))

    return Material(paint, gloss, spacing)


def mixed(first: str, second: str, gloss: float = 0, size: float = 0.03) -> Material:
    return Material(lambda p: linear(first) + (linear(second) - linear(first)) * (noise(p, size) + 1) / 2, gloss)


def tiled(colors: list[str], joint: str, pitch: tuple[float, float, float], gloss: float, vary: float) -> Material:
    def paint(points: Array) -> Array:
        places = points / np.where(pitch, pitch, 1e9)
        tiles = np.floor(places + np.equal(pitch, 0) / 2)
        color = np.array([linear(one) for one in colors])[tiles.sum(axis=1).astype(int) % len(colors)]
        color *= 1 + vary * noise(tiles * 7, 1) + 0.06 * noise(points, 0.09)
        from_joint: Array = np.abs(places - places.round()) * pitch + np.equal(pitch, 0)
        in_joint = from_joint.min(axis=1, keepdims=True) < EDGE / 2
        return np.asarray(color + in_joint * (linear(joint) - color) * 2 / 3)

    return Material(paint, gloss, 0.08, pitch)


def rug(middle: tuple[float, float], half: tuple[float, float], colors: list[str]) -> Material:
    def paint(points: Array) -> Array:
        away = np.abs(points[:, ::2] - middle)
        border = (half - away).min(axis=1)
        bands = np.where(border < 0.3, border / 0.1, away.sum(axis=1) / 0.17).astype(int)
        return np.asarray(np.array([linear(one) for one in colors])[bands % len(colors)])

    return Material(paint, 0, 0.03)


def landscape(bottom: float, height: float, colors: list[str]) -> Material:
    """A painting of hills, in bands from the bottom up."""

    def paint(points: Array) -> Array:
        level = (points[:, 1] - bottom) / height + 0.2 * noise(points * (1, 0.6, 1), 0.4)[:, 0]
        bands = (level * len(colors)).astype(int).clip(0, len(colors) - 1)
        return np.asarray(np.array([linear(one) for one in colors])[bands])

    return Material(paint, 0.1, 0.02)


PLASTER = plain("#efe4d2", 0.04, spacing=0.085)
OCHRE = plain("#e2a765", 0.09, spacing=0.085)
STONE = plain("#d9cdb8", 0.1)
PAVING = tiled(["#c98560", "#bd7552", "#d39a72"], "#6d5a4a", (0.5, 0, 0.5), gloss=0.06, vary=0.22)
BOARDS = tiled(["#b5824f"], "#3a2415", (0, 0, 0.2), gloss=0.25, vary=0.3)
CHEQUER = tiled(["#ece6d8", "#39474f"], "#888880", (0.5, 0, 0.5), gloss=0.35, vary=0.06)
BLUE_TILE = tiled(["#2262a8", "#e8eef0"], "#9aa5aa", (0.16, 0.16, 0.16), gloss=0.4, vary=0.2)
WATER = Material(mixed("#17808f", "#4fc0c4", size=0.14).paint, 0.7, 0.04)
WALNUT = plain("#6a4026", 0.2, gloss=0.2)
SHUTTER = plain("#2b6f8f", 0.12, gloss=0.1)
CLAY = plain("#b95d36", 0.15)
GLAZE = plain("#1d4f9c", 0.15, gloss=0.6)
BRASS = plain("#c79a3a", 0.1, gloss=0.9)
SOIL = plain("#3b2a1e", 0.3)
BARK = plain("#6b5846", 0.4)
LEAF = mixed("#2f5d22", "#86ad42", gloss=0.1)
DARK_LEAF = mixed("#1c4024", "#4c8040")
BLOSSOM = mixed("#c01d6c", "#f767a8")
LAVENDER = mixed("#6a54b0", "#b5a2ea")
LEMON = plain("#f7d220", gloss=0.3)
