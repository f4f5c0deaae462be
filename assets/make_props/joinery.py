"""The door, its key, and a crate."""

from itertools import product

import numpy as np
import trimesh

from assets.make_props.glb import Finish, Glb, block, egg

BRASS = Finish("#f0c05a", roughness=0.35, metallic=0.8)


def door() -> bytes:
    """0.9 m along +x and 2 m high, from the foot of its hinge."""
    glb, thick = Glb("Door"), (-0.022, 0.022)
    stiles = [block((x, x + 0.12), (0, 2), thick) for x in (0, 0.39, 0.78)]
    rails = [block((x, x + 0.27), y, thick) for x in (0.12, 0.51) for y in ((0, 0.2), (0.85, 1.05), (1.87, 2))]
    panels = [block((x, x + 0.19), y, (-0.016, 0.016)) for x in (0.16, 0.55) for y in ((0.24, 0.81), (1.09, 1.83))]
    glb.add(Finish("#a8402f", 0.5), stiles + rails + panels)
    glb.add(Finish("#6f261c"), [block((0.1, 0.8), (0.1, 1.9), (-0.008, 0.008))])
    knobs = [egg((0.84, 1, z), (0.03, 0.03, 0.024)) for z in (-0.046, 0.046)]
    hinges = [egg((0.012, y, 0), (0.012, 0.07, 0.034)) for y in (0.3, 1.7)]
    glb.add(BRASS, [block((0.805, 0.875), (0.84, 1.06), (-0.026, 0.026)), *knobs, *hinges])
    glb.add(Finish("#100c08"), [egg((0.84, 0.9, z), (0.009, 0.022, 0.002)) for z in (-0.026, 0.026)])
    return bytes(glb)


def key() -> bytes:
    """A large one, 25 cm along x, about its middle."""
    glb = Glb("Key")
    loop = trimesh.creation.torus(0.024, 0.007, 20, 8)
    bow = [loop.copy().apply_translation((x, y, 0)) for x, y in ((-0.094, 0), (-0.058, 0.027), (-0.058, -0.027))]
    shank = trimesh.creation.capsule(0.16, 0.008, (8, 12)).apply_transform(np.eye(4)[[2, 0, 1, 3]])
    teeth = [
        block((x, x + 0.013), (-depth, 0), (-0.004, 0.004))
        for x, depth in ((0.075, 0.045), (0.088, 0.025), (0.101, 0.045))
    ]
    glb.add(BRASS, [*bow, shank.apply_translation((0.037, 0, 0)), egg((-0.02, 0, 0), (0.007, 0.015, 0.015)), *teeth])
    return bytes(glb)


def crate() -> bytes:
    """A cube of 30 cm, about its middle."""
    glb, battens, boards = Glb("Crate"), [], []
    for axis in range(3):
        for sides in product([(-0.15, -0.115), (0.115, 0.15)], repeat=2):
            battens.append(block(*np.roll([(-0.15, 0.15) if axis == 0 else (-0.115, 0.115), *sides], axis, axis=0)))
        for start in np.linspace(-0.115, 0.115, 3, endpoint=False):
            boards.append(
                block(*np.roll([(-0.14, 0.14), (-0.115, 0.115), (start + 0.003, start + 0.074)], axis, axis=0))
            )
    glb.add(Finish("#9a6a3a"), battens)
    glb.add(Finish("#dcb279"), boards)
    glb.add(Finish("#3a2614"), [block(*[(-0.134, 0.134)] * 3)])
    return bytes(glb)
