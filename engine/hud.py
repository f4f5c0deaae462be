"""What lies over the window's picture: a game's widgets and labels, the figures and help, and an error."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, TypeVar

from engine.labels import place_labels
from engine.lettering import LONGEST_TEXT, font_file
from engine.plugin import Plugin
from engine.render.stats import Stats
from engine.render.view import View
from engine.widgets import SHADE, Button, Font, Label, Pair, Screen, Sprite, Text, Widget

if TYPE_CHECKING:
    from engine.app import App

W = TypeVar("W", bound=Widget)

REFRESH_SECONDS = 0.5  # figures that change every frame cannot be read
HOVER_WHITE = 0.25


class Hud:
    def __init__(self) -> None:
        self.visible = True
        """Whether the figures, `text` and `controls` show. F1 changes it."""
        self.figures = True
        """Whether the time of a frame shows, with each plugin's status."""
        self.detailed = False
        """Whether `app.stats` shows. F3 changes it."""
        self.text = ""
        """The program's own lines, under the figures."""
        self.center = ""
        """Shown in the middle of the window."""
        self.error = ""
        """Shown in red, over everything."""
        self.controls = {
            "F1": "hide this",
            "F3": "statistics",
            "F11": "full screen",
            "F12": "screenshot",
            "Ctrl+Q": "quit",
        }
        """What each key does. Controls add theirs."""
        self._font: Path | None = None
        self._widgets: dict[int, Widget] = {}
        self._panels = [Text("", at, size=14, backing=SHADE) for at in ("top_left", "bottom_right", "center")]
        self._error_panel = Text("", "center", size=15, backing=(0.55, 0.04, 0.04, 0.96))
        self._readings = ""
        self._since, self._frames = perf_counter(), 0

    def install(self, app: App) -> None:
        self._app = app
        app.input.button_at = self._button_at

    @property
    def font(self) -> Font:
        """The file for all text that names none. None is FiraGO."""
        return self._font

    @font.setter
    def font(self, path: Font) -> None:
        self._font = font_file(path, "font")

    @property
    def widgets(self) -> tuple[Widget, ...]:
        """With the labels, in the order of adding. Later ones lie on top."""
        return tuple(self._widgets.values())

    def add(self, widget: W) -> W:
        """Show a widget, and give it back."""
        if not isinstance(widget, Widget):
            raise TypeError(f"{widget!r} is not a widget, such as Text('Hello')")
        if isinstance(widget, Label) and not widget.is_attached:
            raise TypeError("a Label goes on an entity: scene.spawn(Label(...), position=...)")
        self._widgets[id(widget)] = widget
        widget.join(self._app)
        return widget

    def remove(self, widget: Widget) -> None:
        """Take a widget away, if it is there."""
        if self._widgets.pop(id(widget), None):
            widget.leave()

    def middle_of(self, widget: Widget) -> Pair:
        """The pixel to put `input.mouse_position` on, to click a button without a window."""
        if isinstance(widget, Label):
            raise TypeError("a Label has no fixed place in the window")
        image, (left, top), *_ = widget.sprite(self._screen())
        return left + image.width / 2, top + image.height / 2

    def count_frame(self, plugins: Iterable[Plugin], stats: Callable[[], Stats]) -> None:
        if not (self.visible and (self.figures or self.detailed)):
            self._readings = ""
            return
        self._frames += 1
        elapsed = perf_counter() - self._since
        if elapsed >= REFRESH_SECONDS or not self._readings:
            timing = f"{1000 * elapsed / self._frames:.1f} ms a frame" if self._readings else "starting"
            lines = [timing, *(plugin.status() for plugin in plugins), str(stats()) if self.detailed else ""]
            self._readings = "\n".join(filter(None, lines))
            self._since, self._frames = perf_counter(), 0

    def panels(self, figures: bool = True) -> list[str]:
        """The text at the top left, at the bottom right and in the middle."""
        if not self.visible:
            return ["", "", self.center]
        controls = "\n".join(f"{keys}: {effect}" for keys, effect in reversed(self.controls.items()))
        return [f"{self._readings if figures else ''}\n{self.text}".strip(), controls, self.center]

    def sprites(self, view: View, figures: bool) -> list[Sprite]:
        """All that is to be drawn, from the bottom up."""
        screen = self._screen()._replace(size=view.lens.size)
        shown = self._shown()
        labels = [widget for widget in shown if isinstance(widget, Label)]
        sprites = [label.sprite(screen, at) for label, at in place_labels(labels, view)] if labels else []
        panels = zip(self._panels, self.panels(figures), strict=True)
        sprites += [_showing(panel, text).sprite(screen) for panel, text in panels if text]
        hovered = self._button_at(self._app.input.mouse_position) if shown else None
        for widget in shown:
            if not isinstance(widget, Label):
                sprites.append(_lit(widget.sprite(screen)) if widget is hovered else widget.sprite(screen))
        if self.error:  # in the default font, as the game's own may have no Latin
            sprites.append(_showing(self._error_panel, self.error).sprite(screen._replace(font=None)))
        return sprites

    def _shown(self) -> list[Widget]:
        return [each for each in self._widgets.values() if each.visible and (not isinstance(each, Text) or each.text)]

    def _screen(self) -> Screen:
        return Screen(self._app.display.size, self._app.display.density, self._font)

    def _button_at(self, pixel: Pair) -> Button | None:
        if self._app.input.mouse_captured:
            return None
        buttons = (widget for widget in reversed(self._shown()) if isinstance(widget, Button))
        return next((button for button in buttons if button.sprite(self._screen()).covers(pixel)), None)


def _showing(panel: Text, message: object) -> Text:
    """Too long a text keeps both its ends, as those of a traceback say the most."""
    text, half = str(message), LONGEST_TEXT // 2 - 1
    panel.text = text if len(text) <= LONGEST_TEXT else f"{text[:half]}…{text[-half:]}"
    return panel


def _lit(sprite: Sprite) -> Sprite:
    red, green, blue, alpha = (part + HOVER_WHITE * (1 - part) for part in sprite.backing or (1, 1, 1, 0))
    return sprite._replace(backing=(red, green, blue, alpha))
