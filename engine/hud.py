"""What the text over a window says."""

from collections.abc import Callable, Iterable
from time import perf_counter

from engine.plugin import Plugin
from engine.render.stats import Stats

REFRESH_SECONDS = 0.5  # figures that change every frame cannot be read


class Hud:
    def __init__(self) -> None:
        self.visible = True
        self.detailed = False
        """Whether the figures include `app.stats`."""
        self.text = ""
        """The program's own lines, under the figures."""
        self.center = ""
        """Shown in the middle of the window, such as a "+" to aim with."""
        self.controls = {
            "F1": "hide this",
            "F3": "statistics",
            "F11": "full screen",
            "F12": "screenshot",
            "Ctrl+Q": "quit",
        }
        """What each key does. Controls add theirs."""
        self._figures = ""
        self._since, self._frames = perf_counter(), 0

    def count_frame(self, plugins: Iterable[Plugin], stats: Callable[[], Stats]) -> None:
        self._frames += 1
        elapsed = perf_counter() - self._since
        if elapsed >= REFRESH_SECONDS or not self._figures:
            timing = f"{1000 * elapsed / self._frames:.1f} ms a frame" if self._figures else "starting"
            lines = [timing, *(plugin.status() for plugin in plugins), str(stats()) if self.detailed else ""]
            self._figures = "\n".join(filter(None, lines))
            self._since, self._frames = perf_counter(), 0

    def panels(self) -> list[tuple[str, tuple[float, float]]]:
        """Each text, and where it goes: from (0, 0), the bottom left, to (1, 1)."""
        controls = "\n".join(f"{keys}: {effect}" for keys, effect in reversed(self.controls.items()))
        panels = [(f"{self._figures}\n{self.text}".strip(), (0, 1)), (controls, (1, 0)), (self.center, (0.5, 0.5))]
        return [(text, place) for text, place in panels if text]
