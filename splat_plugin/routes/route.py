"""What the plugin asks of every route."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from engine import Gpu, Lens, Span, View
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import Precision
from splat_plugin.quality import Quality
from splat_plugin.shared import SharedArray
from splat_plugin.store import Store

SHADERS = Path(__file__).parent.parent / "shaders"


class Route(ABC):
    name: str
    store: Store
    needs_spheres = False
    """Whether it reads those of a cut from the arena."""

    def __init__(self, arena: SharedArray | None = None) -> None:  # noqa: B027
        pass

    @abstractmethod
    def attach(self, gpu: Gpu, precision: Precision) -> None:
        """Once, when there is a context. It makes the `store`."""

    @abstractmethod
    def prepare(self, view: View, draw_list: DrawList, quality: Quality) -> bool:
        """Whether there may be anything to draw."""

    @abstractmethod
    def draw(self, view: View, span: Span, quality: Quality) -> None: ...

    @abstractmethod
    def counts(self) -> dict[str, int]:
        """Of the last picture. One is "splats in view"."""

    @abstractmethod
    def rest(self) -> None:
        """There is nothing to draw. Forget any draw list, so that its pages are freed."""

    def let_go(self) -> None:
        """As `rest`, but it waits for any work that still holds a draw list."""
        self.rest()

    def close(self) -> None:
        self.rest()


def lens_uniforms(lens: Lens, quality: Quality) -> dict[str, Any]:
    """Those of `projection.glsl`."""
    half_size, depths = (lens.size[0] / 2, lens.size[1] / 2), {"near": lens.near, "far": min(lens.far, 3e38)}
    return {"half_size": half_size, "focal": lens.focal, "shift": lens.shift, "faint": quality.faint, **depths}
