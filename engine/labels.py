"""Which labels the camera sees, and where in its picture."""

import numpy as np

from engine.maths import Array, transform_points
from engine.render.view import View
from engine.widgets import Label, Pair

WALL_DEPTH = 0.25  # metres that a label may lie within a solid, as the collider of a scan is thicker than its walls
OVERHANG = 1.5  # of the picture: a label whose foot is just outside it may still reach in


def place_labels(labels: list[Label], view: View) -> list[tuple[Label, Pair]]:
    """Those that show, the farthest first, each with its pixel."""
    points = view.transforms[[label.entity.slot for label in labels], :3, 3]
    points[:, 1] += [label.above for label in labels]
    seen = transform_points(view.world_to_view, points)
    distances, projection = np.linalg.norm(seen, axis=1), view.lens.projection
    clip = seen @ projection[:, :3].T + projection[:, 3]
    shown = (np.abs(clip[:, :2]).max(axis=1) < OVERHANG * clip[:, 3]) & (-seen[:, 2] > view.lens.near)
    shown &= distances <= [label.distance for label in labels]
    placed = []
    for index in sorted(np.flatnonzero(shown), key=lambda index: -distances[index]):
        sight = view.view_to_world[:3, :3] @ (seen[index] * (0, 0, 1) if view.lens.orthographic else seen[index])
        if labels[index].through_walls or not _is_walled_off(labels[index], points[index], sight):
            x, y = (clip[index, :2] / clip[index, 3] * (0.5, -0.5) + 0.5) * view.lens.size
            placed.append((labels[index], (float(x), float(y))))
    return placed


def _is_walled_off(label: Label, point: Array, sight: Array) -> bool:
    physics, reach = label.app.physics, float(np.linalg.norm(sight)) - WALL_DEPTH
    was_patient, physics.patient = physics.patient, False  # a live picture waits for no collider
    try:
        return reach > 0 and physics.raycast(point - sight, sight, reach, label.entity) is not None
    finally:
        physics.patient = was_patient
