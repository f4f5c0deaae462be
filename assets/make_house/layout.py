"""The house: two rooms to the north (-z) of a walled courtyard, with a terrace up some steps."""

from collections.abc import Sequence

import numpy as np

from assets.make_house import materials as m
from assets.make_house.parts import Material, Model
from engine import Numbers

CEILING, TERRACE = 3.0, 1.08
LAMPS = [(-2.8, 2.3, -2.9), (3.6, 2.3, -2.9)]
Opening = tuple[float, float, float, float]
"""From and to along the wall, then the sill and the lintel."""


def build() -> Model:
    model = Model()
    for part in _shell, _courtyard, _terrace, _living_room, _library:
        part(model)
    return model


def _wall(
    model: Model, axis: str, at: Numbers, span: Numbers, openings: Sequence[Opening], unseen: Sequence[str] = ()
) -> None:
    """A wall of the house that runs along `axis`, with a frame in each opening."""

    def piece(along: Numbers, up: Numbers, material: Material, proud: float = 0) -> None:
        across = at[0] - proud, at[1] + proud
        x, z = (along, across) if axis == "x" else (across, along)
        model.box(x, up, z, material, unseen)

    start = span[0]
    for left, right, sill, lintel in openings:
        piece((start, left), (0, CEILING), m.PLASTER)
        piece((left, right), (lintel, CEILING), m.PLASTER)
        for edge in left, right:
            piece((edge - 0.05, edge + 0.05), (sill, lintel), m.SHUTTER, 0.025)
        piece((left - 0.1, right + 0.1), (lintel - 0.04, lintel + 0.1), m.SHUTTER, 0.04)
        if sill:
            piece((left, right), (0, sill), m.PLASTER)
            piece((left - 0.1, right + 0.1), (sill - 0.05, sill + 0.02), m.STONE, 0.07)
            for bar in np.linspace(left, right, 5)[1:-1]:
                piece((bar - 0.015, bar + 0.015), (sill, lintel), m.SHUTTER, -0.11)
        start = right
    piece((start, span[1]), (0, CEILING), m.PLASTER)


def _shell(model: Model) -> None:
    model.box((-6, 1), (-0.2, 0), (-5.5, 0), m.BOARDS)
    model.box((1, 6), (-0.2, 0), (-5.5, 0), m.CHEQUER)
    front = [(-5.2, -3.9, 0.9, 2.3), (-2.8, -0.6, 0, 2.45), (2.0, 3.2, 0.9, 2.3), (4.0, 5.2, 0.9, 2.3)]
    _wall(model, "x", (-0.25, 0), (-6, 6), front)
    _wall(model, "x", (-5.75, -5.5), (-6, 6), [], ["-z"])
    _wall(model, "z", (-6.25, -6), (-5.75, 0), [(-3.9, -1.7, 0.9, 2.3)], ["-x"])
    _wall(model, "z", (6, 6.25), (-5.75, 0), [], ["+x"])
    _wall(model, "z", (0.9, 1.15), (-5.5, -0.25), [(-2.4, -1.4, 0, 2.15)])
    model.box((-6.25, 6.25), (CEILING, 3.3), (-5.75, 0), m.plain("#efe4d2", 0.03, spacing=0.13), ["+y", "-z"])
    model.box((-6.4, 6.4), (3.3, 3.42), (-0.3, 0.35), m.tiled(["#b9542f"], "#5a2512", (0.2, 0, 0), 0, 0.3))
    for x in np.arange(-5.4, 6, 1.35):
        model.box((x - 0.06, x + 0.06), (2.84, CEILING), (-5.5, 0.28), m.plain("#6a4026", 0.2, spacing=0.14))
    for x, y, z in LAMPS:
        model.limb((x, CEILING, z), (x, y + 0.35, z), 0.01, m.BRASS)
        model.turned((x, y + 0.1, z), [(0.26, 0), (0.2, 0.14), (0.02, 0.27)], m.BRASS)


def _courtyard(model: Model) -> None:
    model.box((-6, 6), (-0.2, 0), (0, 9), m.PAVING)
    x: Numbers
    z: Numbers
    for x, z, outside in ((-6.25, -6), (0, 9.25), "-x"), ((6, 6.25), (0, 9.25), "+x"), ((-6, 6), (9, 9.25), "+z"):
        model.box(x, (0, 2.6), z, m.OCHRE, [outside])
        model.box((x[0] - 0.04, x[1] + 0.04), (2.6, 2.7), (z[0] - 0.04, z[1] + 0.04), m.plain("#d9cdb8", spacing=0.15))
    for x, z in ((0.9, 3.3), (2.4, 2.7)), ((0.9, 3.3), (4.2, 4.5)), ((0.9, 1.2), (2.7, 4.2)), ((3.0, 3.3), (2.7, 4.2)):
        model.box(x, (0, 0.42), z, m.BLUE_TILE)
    model.box((1.2, 3.0), (0, 0.3), (2.7, 4.2), m.WATER)
    bowl = [(0.22, 0), (0.08, 0.15), (0.07, 0.55), (0.42, 0.72), (0.45, 0.78), (0.05, 0.76), (0.07, 0.95), (0, 1.1)]
    model.turned((2.1, 0.3, 3.45), bowl, m.STONE)

    model.box((-5.6, -4.0), (0, 0.4), (6.9, 8.5), m.STONE)
    model.box((-5.45, -4.15), (0.4, 0.42), (7.05, 8.35), m.SOIL)
    _tree(model, (-4.8, 0.4, 7.7), 1.25)
    model.box((-6, -5.5), (0.38, 0.46), (2.6, 4.6), m.WALNUT)
    for leg in 2.8, 4.3:
        model.box((-6, -5.55), (0, 0.38), (leg, leg + 0.12), m.STONE)
    for x_at, pot, flowers in (-3.35, m.GLAZE, m.BLOSSOM), (0.05, m.GLAZE, m.LAVENDER), (3.6, m.CLAY, m.BLOSSOM):
        _potted(model, (x_at, 0, 0.45), 1, pot, flowers)
    _potted(model, (-5.5, 0, 1.6), 1.2, m.CLAY, m.LAVENDER)
    _potted(model, (5.4, 0, 0.7), 1.3, m.CLAY, None)
    _tree(model, (5.4, 0.6, 0.7), 0.7)
    for _ in range(26):  # a bougainvillea, climbing the corner of the house
        height = model.random.uniform(0.4, 3.2)
        spot = 0.9 + model.random.normal() * 0.17 * height, height, 0.14
        model.leaves(spot, (0.33, 0.28, 0.14), 170, 0.028, m.DARK_LEAF)
        model.leaves(spot, (0.33, 0.28, 0.2), int(60 * height), 0.02, m.BLOSSOM)


def _terrace(model: Model) -> None:
    model.box((1.5, 6), (0, TERRACE - 0.06), (6.2, 9), m.PLASTER)
    model.box((1.46, 6), (TERRACE - 0.06, TERRACE), (6.16, 9), m.PAVING)
    for step in range(1, 6):
        model.box((1.5 - 0.3 * step, 1.8 - 0.3 * step), (0, TERRACE - 0.18 * step), (7.2, 9), m.STONE)
    beam = m.plain("#7a4d2e", 0.2, spacing=0.12)
    for z in 6.3, 8.8:
        model.box((1.4, 6), (3.3, 3.42), (z, z + 0.1), beam)
        for x in 1.6, 5.8:
            model.box((x, x + 0.1), (TERRACE, 3.3), (z, z + 0.1), beam)
    for rafter in np.arange(1.6, 6, 0.52):
        model.box((rafter, rafter + 0.07), (3.42, 3.52), (6.05, 9.1), beam)
    for _ in range(22):
        spot = model.random.uniform(2, 5.9), 3.55, model.random.uniform(6.2, 8.8)
        model.leaves(spot, (0.5, 0.15, 0.5), 260, 0.04, m.LEAF)
        model.leaves(np.add(spot, (0, -0.3, 0)), (0.06, 0.22, 0.06), 70, 0.016, m.LAVENDER)
    model.turned(
        (4.6, TERRACE, 7.8), [(0.25, 0), (0.04, 0.06), (0.04, 0.68), (0.5, 0.7), (0.5, 0.74), (0, 0.745)], m.SHUTTER
    )
    _vase(model, (4.6, TERRACE + 0.74, 7.8), 0.3, m.BRASS)
    for x in 2.6, 3.5, 5.2:
        _potted(model, (x, TERRACE, 6.45), 0.7, m.CLAY, m.BLOSSOM)


def _living_room(model: Model) -> None:
    colors = ["#9c2f2a", "#e8d7b5", "#24465f", "#c9803a"]
    model.box((-4.6, -1.4), (0, 0.02), (-4.3, -2.2), m.rug((-3, -3.25), (1.6, 1.05), colors))
    cloth = m.plain("#2f7873", 0.1)
    model.box((-4.2, -1.8), (0.08, 0.44), (-5.25, -4.55), cloth)
    model.box((-4.2, -1.8), (0.08, 0.9), (-5.48, -5.25), cloth)
    for x in -4.4, -1.8:
        model.box((x, x + 0.2), (0.08, 0.62), (-5.48, -4.55), cloth)
    for x, color in (-4.1, "#e3b23c"), (-3.6, "#efe4d2"), (-2.35, "#c8553d"):
        model.box((x, x + 0.44), (0.44, 0.84), (-5.25, -5.12), m.plain(color))
    _table(model, (-3.6, -2.4), (-3.75, -3.1), 0.44)
    _vase(model, (-3.2, 0.44, -3.4), 0.32, m.GLAZE)
    model.leaves((-3.2, 0.9, -3.4), (0.17, 0.14, 0.17), 260, 0.016, m.LEMON)
    model.box((-4.0, -2.0), (1.3, 2.4), (-5.5, -5.46), m.WALNUT)
    hills = m.landscape(1.36, 1, ["#31572c", "#90a955", "#ecb338", "#e76f51", "#f6dcb0", "#7fb7d4"])
    model.box((-3.94, -2.06), (1.36, 2.34), (-5.46, -5.445), hills)
    model.box((0.42, 0.9), (0, 0.85), (-5.0, -3.1), m.WALNUT)
    for z, height, material in (-4.6, 0.55, m.BRASS), (-4.1, 0.35, m.CLAY), (-3.5, 0.45, m.GLAZE):
        _vase(model, (0.66, 0.85, z), height, material)
    for corner in (-5.4, 0, -4.9), (-0.6, 0, -5.0):
        _potted(model, corner, 1, m.STONE, None)
        model.leaves(np.add(corner, (0, 1.2, 0)), (0.4, 0.7, 0.4), 900, 0.05, m.LEAF)


def _library(model: Model) -> None:
    spines = ["#8c2f39", "#274c77", "#e0b04a", "#3a6b4f", "#e9dfc8", "#b5562e", "#3d3a4b"]
    for x in np.linspace(1.6, 5.6, 5):
        model.box((x - 0.025, x + 0.025), (0, 2.45), (-5.5, -5.15), m.WALNUT)
    for y in np.arange(0.1, 2.5, 0.46):
        model.box((1.6, 5.6), (y, y + 0.04), (-5.5, -5.15), m.WALNUT)
        left = 1.65
        while left < 5.45 and y < 2.3:
            width, height = model.random.uniform((0.045, 0.24), (0.09, 0.36))
            if model.random.random() < 0.85:
                book = m.plain(str(model.random.choice(spines)), 0.2, spacing=0.12)
                model.box((left, left + width), (y + 0.04, y + height), (-5.5, -5.22), book)
            left += width
    _table(model, (3.3, 5.1), (-3.2, -2.3), 0.76)
    ball = [(0.19 * np.sin(angle), 0.31 - 0.19 * np.cos(angle)) for angle in np.linspace(0.1, np.pi, 9)]
    model.turned((4.6, 0.76, -2.8), [(0.11, 0), (0.02, 0.03), (0.02, 0.13)], m.BRASS)
    model.turned((4.6, 0.76, -2.8), ball, m.mixed("#1668a8", "#b9c46a", gloss=0.5, size=0.09))
    model.box((5.96, 6), (1.2, 2.3), (-3.6, -1.8), m.landscape(1.2, 1.1, ["#0b3954", "#087e8b", "#bfd7ea", "#ff9a6b"]))
    _potted(model, (5.4, 0, -0.85), 1.1, m.GLAZE, m.LEAF)


def _table(model: Model, x: Numbers, z: Numbers, height: float) -> None:
    model.box(x, (height - 0.05, height), z, m.WALNUT)
    for leg_x in x[0] + 0.04, x[1] - 0.1:
        for leg_z in z[0] + 0.04, z[1] - 0.1:
            model.box((leg_x, leg_x + 0.06), (0, height - 0.05), (leg_z, leg_z + 0.06), m.WALNUT)


def _vase(model: Model, foot: Numbers, height: float, material: Material) -> None:
    outline = [(0.15, 0), (0.3, 0.4), (0.1, 0.8), (0.17, 1)]
    model.turned(foot, [(radius * height, up * height) for radius, up in outline], material)


def _potted(model: Model, foot: Numbers, size: float, pot: Material, flowers: Material | None) -> None:
    outline = [(0.15, 0), (0.26, 0.3), (0.24, 0.44), (0.28, 0.5), (0.22, 0.5)]
    model.turned(foot, [(radius * size, up * size) for radius, up in outline], pot)
    model.turned(foot, [(0.23 * size, 0.47 * size), (0, 0.48 * size)], m.SOIL)
    if flowers:
        crown = np.add(foot, (0, 0.78 * size, 0))
        model.leaves(crown, np.full(3, 0.32 * size), int(900 * size), 0.026, m.DARK_LEAF)
        model.leaves(np.add(crown, (0, 0.06, 0)), np.full(3, 0.35 * size), int(450 * size), 0.016, flowers)


def _tree(model: Model, foot: Numbers, size: float) -> None:
    fork = np.add(foot, (0.05, 1.25 * size, 0))
    model.limb(foot, fork, 0.085 * size, m.BARK)
    for angle in np.arange(11) * 2.4:
        out, up = model.random.uniform((0.35, 0.55), (0.95, 1.45))
        tip = fork + size * np.array([out * np.cos(angle), up, out * np.sin(angle)])
        model.limb(fork, tip, 0.035 * size, m.BARK)
        model.leaves(tip, size * np.array([0.45, 0.33, 0.45]), int(750 * size**2), 0.034, m.LEAF)
        for lemon in tip + size * model.random.uniform(-0.25, 0.25, (6, 3)):
            model.leaves(lemon, (0.015, 0.02, 0.015), 8, 0.022, m.LEMON)
