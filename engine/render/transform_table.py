"""World matrices on the GPU, relative to an origin that stays near the camera."""

import numpy as np

from engine.render.gpu import Gpu
from engine.render.view import View

SLOTS_PER_ROW = 256  # as in mesh.vert
REBASE_METRES = 64  # within this of the origin, float32 is good to 0.01 mm


class TransformTable:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.texture = gpu.texture("meshes", (3 * SLOTS_PER_ROW, 1), 4, "f4")
        self.origin = np.full(3, np.inf)
        self._stale_rows: set[int] = set()

    def note(self, changed: set[int]) -> None:
        self._stale_rows.update([slot // SLOTS_PER_ROW for slot in changed])

    def update(self, view: View) -> None:
        rows = view.transforms.reshape(-1, SLOTS_PER_ROW, 4, 4)
        if len(rows) != self.texture.height or np.abs(view.eye - self.origin).max() > REBASE_METRES:
            self.texture = self._gpu.texture("meshes", (3 * SLOTS_PER_ROW, len(rows)), 4, "f4")
            self.origin = view.eye.round()
            self._stale_rows = set(range(len(rows)))
        for row in self._stale_rows:
            matrices = rows[row, :, :3].copy()
            matrices[:, :, 3] -= self.origin
            self.texture.write(matrices.astype(np.float32), (0, row, self.texture.width, 1))
        self._stale_rows = set()
