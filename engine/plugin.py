"""How anything outside the engine joins a frame."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.app import App
    from engine.entity import Entity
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

    def prepare(self, view: View) -> bool:
        """Get ready to draw into `view`, and say whether there is anything to draw."""
        return False

    def draw(self, view: View, span: Span) -> None:
        """Blend what lies within `span`, front to back. Glass splits a view into several spans."""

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
