"""Picks a place and a heading for a character that was given none."""

import numpy as np

from engine.maths import Array
from engine.physics.character import UP, Character
from engine.physics.floors import FloorMap

HEADINGS = 24
MOST_CELLS = 60_000  # a rough map will do, and takes a moment


def find_standing_place(character: Character) -> tuple[Array, float] | None:
    """The most open spot of the main floor, and the yaw that faces most of that floor."""
    physics = character.app.physics
    floors = FloorMap(physics.static_triangles(), character.height, character.step_height, MOST_CELLS)
    if not len(floors.points):
        return None
    cells = floors.main_floor(character.radius)
    points, clearance = floors.points[cells], floors.clearance[cells]
    from_middle = np.linalg.norm(points - points.mean(axis=0), axis=1)
    feet = points[np.argmax(clearance - 0.02 * from_middle)]

    yaws = np.arange(HEADINGS) * 2 * np.pi / HEADINGS
    eye, directions = feet + UP * 0.9 * character.height, [(-np.sin(yaw), 0, -np.cos(yaw)) for yaw in yaws]
    hits = [physics.raycast(eye, direction, ignore=character.entity) for direction in directions]
    sight = np.array([hit.distance if hit else np.inf for hit in hits])
    away = points - feet
    sectors = np.round(np.arctan2(-away[:, 0], -away[:, 2]) / yaws[1]).astype(int) % HEADINGS
    seen = np.bincount(sectors[np.linalg.norm(away, axis=1) < sight[sectors]], minlength=HEADINGS)
    in_view = sum((3 - abs(turn)) * np.roll(seen, turn) for turn in range(-2, 3))
    return feet, float(np.degrees(yaws[np.argmax(in_view)]))
