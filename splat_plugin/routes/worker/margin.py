"""When an order that was made for one view may be drawn from another."""

import numpy as np

from engine import Array
from splat_plugin.routes.worker.sorter import Job

LEAST = np.array([0.1, 0.25])
"""Radians and metres. Each splat in the margin costs a third of one in view, so at rest it is narrow."""
MOST = np.array([0.5, np.inf])  # past this turn an order looks wrong; moving straight never changes one
LOOK_AHEAD = 3  # an order is used until the next has come: two sorts after it was asked for
EDGE_PIXELS = 2  # the reach of the 0.3 that is added to every splat's variance


def drift(job: Job, to_view: Array, planes: Array) -> Array:
    """For each entry, two numbers: no splat is further from where the job saw it, relative to the planes, than
    the first times its distance plus the second. For a camera, they are its turn and its step."""
    change, lens = (to_view - job.to_view)[:, :3], planes - job.planes
    if not (change.any() or lens.any()):
        return np.zeros((len(change), 2))
    linear = change[..., :3] @ np.linalg.pinv(job.to_view[:, :3, :3])
    shift = change[..., 3] - np.einsum("nij,nj->ni", linear, job.to_view[:, :3, 3])
    turn = np.linalg.norm(linear, 2, axis=(1, 2)) + np.linalg.norm(lens[:, :3], axis=1).max()
    step = np.linalg.norm(shift, axis=1) + np.abs(lens[:, 3]).max()
    return np.column_stack([turn + 1e-12, step])  # growing from a scale of zero is a change too


class Pace:
    """Widens the margin while things keep moving. One jump is not a pace, and widens nothing."""

    def __init__(self) -> None:
        self._recent = np.zeros((1, 2))

    def margins(self, drifted: Array) -> Array:
        before, self._recent = self._recent, drifted
        steady = np.minimum(drifted, before if len(before) == len(drifted) else before.min(axis=0))
        return np.asarray(np.minimum(LEAST + LOOK_AHEAD * steady, MOST))
