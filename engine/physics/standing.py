"""Picks a place and a heading for a character that was given none."""

import numpy as np

from engine.maths import Array
from engine.physics.character import Character
from engine.physics.footing import UP

HEADINGS, SIGHT = 24, 1000
LEAST_FLOOR = 2.5  # square metres to move about in; the plinth of a scanned statue is no floor
LEAST_SUMMIT = 15  # nor is the top of its head, however large the scan has made it


def find_standing_place(character: Character, near: Array | None) -> tuple[Array, float] | None:
    """The most open spot of the main floor, and the yaw that faces most of that floor."""
    floors = character.floors()
    cells = floors.main_floor(character.radius, near)
    points, area = floors.points[cells], len(cells) * floors.cell**2
    if area < LEAST_FLOOR or (area < LEAST_SUMMIT and _is_summit(character, points)):
        return None
    from_middle = np.linalg.norm(points - points.mean(axis=0), axis=1)
    feet = points[np.argmax(floors.clearance[cells] - 0.02 * from_middle)]
    return feet, best_view(character, feet, points)


def _is_summit(character: Character, floor: Array) -> bool:
    heights = character.app.physics.static_triangles()[:, :, 1]
    return bool(np.median(floor[:, 1]) > np.median(heights) + 0.5)


def best_view(character: Character, feet: Array, floor: Array) -> float:
    """The yaw at which the most points of `floor` are in sight."""
    yaws = np.arange(HEADINGS) * 2 * np.pi / HEADINGS
    eye, directions = feet + UP * 0.9 * character.height, [(-np.sin(yaw), 0, -np.cos(yaw)) for yaw in yaws]
    physics = character.app.physics
    physics.settle()
    hits = [physics.first_hit(eye, eye + SIGHT * np.array(direction), character.entity) for direction in directions]
    sight = np.array([hit.distance if hit else np.inf for hit in hits])
    away = floor - feet
    sectors = np.round(np.arctan2(-away[:, 0], -away[:, 2]) / yaws[1]).astype(int) % HEADINGS
    seen = np.bincount(sectors[np.linalg.norm(away, axis=1) < sight[sectors]], minlength=HEADINGS)
    in_view = sum((3 - abs(turn)) * np.roll(seen, turn) for turn in range(-2, 3))
    return float(360 * np.argmax(in_view) / HEADINGS)
