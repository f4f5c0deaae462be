"""What a game shows over its picture. Sizes are in points, which on a high-DPI screen are more than a pixel."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from PIL import Image, ImageDraw

from engine.color import Color, Rgba, rgba
from engine.component import Component, Setting
from engine.events import Event
from engine.lettering import ALIGNMENTS, LONGEST_TEXT, Align, font_file, typeset
from engine.material import Picture, open_picture
from engine.maths import Numbers, finite, flag, optional, positive

if TYPE_CHECKING:
    from engine.app import App

Pair: TypeAlias = tuple[float, float]
Anchor: TypeAlias = str | Numbers
"""A name such as "top_left", or shares of the window from (0, 0), its top left, to (1, 1)."""
Font: TypeAlias = str | PathLike[str] | None

ANCHORS = {
    "top_left": (0, 0), "top": (0.5, 0), "top_right": (1, 0),
    "left": (0, 0.5), "center": (0.5, 0.5), "right": (1, 0.5),
    "bottom_left": (0, 1), "bottom": (0.5, 1), "bottom_right": (1, 1),
}  # fmt: skip
MARGIN = 7  # points between a widget and the edge of the window
LARGEST_LETTERS, LARGEST_SIDE = 512, 4096  # points, pixels
SHADE = 0, 0, 0, 0.55


class Screen(NamedTuple):
    """What widgets are laid out on."""

    size: tuple[int, int]
    density: float
    """Pixels to a point."""
    font: Path | None

    @property
    def room(self) -> tuple[int, int]:
        width, height = (max(1, side - 2 * self.pixels(MARGIN)) for side in self.size)
        return width, height

    def pixels(self, points: float) -> int:
        return min(max(1, round(points * self.density)), LARGEST_SIDE)


class Sprite(NamedTuple):
    """A widget, ready to draw."""

    image: Image.Image
    """Ink alone, or RGB times alpha. It is the same object for as long as it looks the same."""
    corner: tuple[int, int]
    color: Rgba
    backing: Rgba | None

    def covers(self, point: Pair) -> bool:
        return all(0 <= at - start < side for at, start, side in zip(point, self.corner, self.image.size, strict=True))


def _pair(values: Any, name: str) -> Pair:
    try:
        x, y = values
        if isfinite(x + y):
            return float(x), float(y)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be two finite numbers, not {values!r}")


def _anchor(anchor: Anchor, name: str) -> str | Pair:
    if not isinstance(anchor, str):
        return _pair(anchor, name)
    if anchor not in ANCHORS:
        raise ValueError(f"{name} must be two shares of the window or one of {', '.join(ANCHORS)}, not {anchor!r}")
    return anchor


def _backing(color: Color | None, name: str) -> Rgba | None:
    return None if color is None else rgba(color, name)


def _text(value: object, name: str) -> str:
    if len(text := str(value)) > LONGEST_TEXT:
        raise ValueError(f"{name} can have {LONGEST_TEXT:,} characters at most, not {len(text):,}")
    return text


def _letter_size(points: float, name: str) -> float:
    if positive(points, name) > LARGEST_LETTERS:
        raise ValueError(f"{name} can be {LARGEST_LETTERS} points at most, not {points!r}")
    return float(points)


def _align(align: Align | None, name: str) -> Align | None:
    if align is not None and align not in ALIGNMENTS:
        raise ValueError(f"{name} must be one of {', '.join(ALIGNMENTS)}, not {align!r}")
    return align


class Widget(Component):
    """Give it to `app.hud.add`, or put it on an entity, and it goes when that does."""

    anchor = Setting(_anchor)
    offset = Setting(_pair)
    """Points to the right and down."""
    color = Setting(rgba)
    backing = Setting(_backing)
    visible = Setting(flag)

    def __init__(self, anchor: Anchor, offset: Numbers, color: Color, backing: Color | None, visible: bool) -> None:
        self.anchor, self.offset, self.color, self.backing, self.visible = anchor, offset, color, backing, visible
        self._painted: tuple[Hashable, Image.Image] | None = None
        self._app: App | None = None

    @property
    def app(self) -> App:
        if self._app is None:
            raise RuntimeError(f"this {type(self).__name__} is in no HUD: give it to app.hud.add first")
        return self._app

    def join(self, app: App) -> None:
        """It has been added to that app's HUD."""
        self._app = app

    def leave(self) -> None:
        """It has been removed from the HUD."""

    def attached(self) -> None:
        self.entity.scene.app.hud.add(self)

    def detached(self) -> None:
        self.app.hud.remove(self)

    def sprite(self, screen: Screen, at: Pair | None = None) -> Sprite:
        """With its anchor at that of the screen, or `at` a pixel."""
        paint, *arguments = recipe = self._recipe(screen)
        if self._painted is None or self._painted[0] != recipe:
            self._painted = recipe, paint(*arguments)
        image, shares = self._painted[1], ANCHORS[self.anchor] if isinstance(self.anchor, str) else self.anchor
        at = at or (
            screen.pixels(MARGIN) + shares[0] * screen.room[0],
            screen.pixels(MARGIN) + shares[1] * screen.room[1],
        )
        x, y = (round(at[i] - shares[i] * image.size[i] + self.offset[i] * screen.density) for i in (0, 1))
        return Sprite(image, (x, y), self.color, self.backing)

    def _recipe(self, screen: Screen) -> tuple[Any, ...]:
        """A function that paints it, and the arguments. It is painted again only when they change."""
        raise NotImplementedError


class Text(Widget):
    """Lines of text, which wrap at `width` or at the window's. Without a backing, they have a dark outline."""

    text = Setting(_text)
    size = Setting(_letter_size)
    font = Setting(font_file)
    """None takes `app.hud.font`."""
    width = Setting(optional(positive))
    align = Setting(_align)
    """None is the side that the script starts from."""

    def __init__(
        self,
        text: object = "",
        anchor: Anchor = "top",
        offset: Numbers = (0, 0),
        *,
        size: float = 20,
        color: Color = "white",
        backing: Color | None = None,
        font: Font = None,
        width: float | None = None,
        align: Align | None = None,
        visible: bool = True,
    ) -> None:
        super().__init__(anchor, offset, color, backing, visible)
        self.text, self.size, self.font, self.width, self.align = text, size, font, width, align

    def _recipe(self, screen: Screen) -> tuple[Any, ...]:
        width, height = screen.room
        room = min(width, screen.pixels(self.width or width)), height
        return typeset, self.text, self.font or screen.font, screen.pixels(self.size), room, self.align


class Button(Text):
    """Text that takes a click of the free mouse, and keeps it from the game."""

    def __init__(
        self,
        text: object = "",
        anchor: Anchor = "center",
        offset: Numbers = (0, 0),
        *,
        size: float = 20,
        color: Color = "white",
        backing: Color | None = "#2b5d9b",
        font: Font = None,
        width: float | None = None,
        visible: bool = True,
    ) -> None:
        look: dict[str, Any] = {"size": size, "color": color, "backing": backing, "font": font, "width": width}
        super().__init__(text, anchor, offset, align="center", visible=visible, **look)
        self.clicked = Event()

    def __repr__(self) -> str:
        return f"<Button {self.text!r}>"

    def join(self, app: App) -> None:
        super().join(app)
        self.clicked.scope = app.scope  # so a handler can remove its button, and go on

    def leave(self) -> None:
        self.clicked.abandon()

    def on_click(self, handler: Callable[..., object] | None = None) -> Any:
        """Decorate a function to be called at each click, with the button if it takes an argument. Or await that."""
        return self.clicked.subscribe(handler)

    def click(self) -> None:
        """Call its handlers, as for a key or a gamepad."""
        self.clicked.emit(self, about=self, source=self)


class Label(Text):
    """Text that stands `above` its entity by that many metres, seen from up to `distance` away."""

    above = Setting(finite)
    distance = Setting(positive)
    through_walls = Setting(flag)
    """Whether it shows behind a solid."""

    def __init__(
        self,
        text: object = "",
        above: float = 0,
        *,
        distance: float = 15,
        through_walls: bool = False,
        size: float = 16,
        color: Color = "white",
        backing: Color | None = SHADE,
        font: Font = None,
        width: float | None = 320,
        visible: bool = True,
    ) -> None:
        super().__init__(text, "bottom", align="center", size=size, color=color, backing=backing, font=font)
        self.above, self.distance, self.through_walls = above, distance, through_walls
        self.width, self.visible = width, visible


class Icon(Widget):
    """A picture whose longer side is `size`, or by default a point for each of its pixels. `color` tints it."""

    size = Setting(optional(positive))

    def __init__(
        self,
        picture: Picture,
        anchor: Anchor = "top_right",
        offset: Numbers = (0, 0),
        *,
        size: float | None = None,
        color: Color = "white",
        backing: Color | None = None,
        visible: bool = True,
    ) -> None:
        super().__init__(anchor, offset, color, backing, visible)
        self.picture, self.size = picture, size

    @property
    def picture(self) -> Picture:
        """A file, a Pillow image or a uint8 array. Assign it again to show a change in its pixels."""
        return self._picture

    @picture.setter
    def picture(self, picture: Picture) -> None:
        self._pixels, self._painted = open_picture(picture).convert("RGBA").convert("RGBa"), None
        self._picture = Path(picture).resolve() if isinstance(picture, str | PathLike) else picture

    def _recipe(self, screen: Screen) -> tuple[Any, ...]:
        longer = max(self._pixels.size)
        scale = screen.pixels(self.size or longer) / longer
        return self._pixels.resize, tuple(max(1, round(side * scale)) for side in self._pixels.size)


class Crosshair(Widget):
    """Marks the middle of the window, where `scene.pick()` looks."""

    size = Setting(positive)

    def __init__(self, size: float = 16, color: Color = "white", *, visible: bool = True) -> None:
        super().__init__("center", (0, 0), color, None, visible)
        self.size = size

    def _recipe(self, screen: Screen) -> tuple[Any, ...]:
        return _cross, screen.pixels(self.size / 2), screen.pixels(1)


def _cross(arm: int, half_width: int) -> Image.Image:
    middle = arm + 2 * half_width  # leaves room for the outline
    image = Image.new("L", (2 * middle, 2 * middle))
    for across, down in (arm, half_width), (half_width, arm):
        ImageDraw.Draw(image).rectangle((middle - across, middle - down, middle + across - 1, middle + down - 1), 255)
    return image
