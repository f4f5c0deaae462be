"""How anything outside the engine joins a frame."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Set
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.app import App
    from engine.entity import Entity
    from engine.physics.world import Hit
    from engine.render.target import Span
    from engine.render.view import View


class Plugin:
    """Override what you need. A plugin's components find it with `self.app.plugin(ItsClass)`."""

    def install(self, app: App) -> None:
        """Once, as the app is made. There is no GL context yet."""

    def update(self, dt: float) -> None:
        """Once a frame, after the scripts."""

    def wait(self) -> None:
        """Finish any work in the background. `step` and `capture` call it, so that they are repeatable."""

    def has_opaque(self) -> bool:
        """Whether `draw_opaque` has something to draw."""
        return False

    def draw_opaque(self, view: View) -> None:
        """Draw, by `opaque.glsl`, into the buffers that are bound. It hides what is behind it, as a mesh does."""

    def prepare(self, view: View) -> bool:
        """Get ready to `draw` what is see-through into `view`, and say whether there is any."""
        return False

    def draw(self, view: View, span: Span) -> None:
        """Blend what lies within `span`, front to back. Glass splits a view into several spans."""

    def scenery(self, view: View) -> Mapping[Hashable, float]:
        """The things it draws that light and shadow meshes, and take their shade, each with its size in metres.

        A thing's key must change when it moves or looks different. With any, it also draws into probes and shadow maps.
        """
        return {}

    def raycast(self, ray: View, ignored: Set[Entity]) -> Hit | None:
        """The first thing that it draws along a view's -z, up to its lens's `far`."""
        return None

    def entities(self) -> list[Entity]:
        """Those that it draws, and will colour as `view.singled_out` says, so that captures can tell their pixels."""
        return []

    def counts(self) -> dict[str, int]:
        """For `app.stats`, of the last picture. The context is current."""
        return {}

    def status(self) -> str:
        """A few words for the HUD."""
        return ""

    def close(self) -> None:
        """Give back processes and files. GL objects go with the context."""
