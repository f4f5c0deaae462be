"""gsplat's side of the GPU benchmarks, at the settings of the peer script. It must be built already."""

from typing import Any

import gsplat
import numpy as np
import torch

from benchmarks.walks import intrinsics_of, opencv_pose
from engine import Array
from splat_plugin import SplatCloud
from splat_plugin.cli.views import Viewpoint, Views


class Gsplat:
    def __init__(self, cloud: SplatCloud, near: float) -> None:
        torch.cuda.empty_cache()
        arrays = cloud.centers, cloud.rotations[:, [3, 0, 1, 2]], cloud.scales, cloud.opacities, cloud.sh
        self._splats = [torch.tensor(array).cuda().contiguous() for array in arrays]
        self._settings = {"sh_degree": cloud.sh_degree, "near_plane": near, "packed": False}
        torch.cuda.reset_peak_memory_stats()

    @property
    def peak_bytes(self) -> int:
        """Of its tensors alone, without CUDA's context or torch's spare blocks."""
        return int(torch.cuda.max_memory_allocated())

    def aim(self, views: Views, point: Viewpoint) -> None:
        pose, intrinsics = opencv_pose(point), intrinsics_of(views)
        matrices = (torch.tensor(one[None], dtype=torch.float32).cuda() for one in (np.linalg.inv(pose), intrinsics))
        self._camera = *matrices, *views.size
        torch.cuda.synchronize()

    def draw(self, mode: str = "RGB") -> Any:
        with torch.inference_mode():
            picture = gsplat.rasterization(*self._splats, *self._camera, **self._settings, render_mode=mode)[0][0]
        torch.cuda.synchronize()
        return picture

    def capture(self) -> tuple[Array, Array]:
        """Bytes and depth on the host. They are made on the GPU, so it copies no more than ours does."""
        picture = self.draw("RGB+ED")
        levels = (picture[..., :3].clamp(0, 1) * 255).round().byte()
        return levels.cpu().numpy(), picture[..., 3].contiguous().cpu().numpy()
