"""Lamps, which light meshes and splats alike."""

from typing import TypeVar

from engine.color import Color, rgba
from engine.component import Component, Setting
from engine.maths import flag, not_negative, positive, share

L = TypeVar("L", bound="Lighting")

WIDEST_SPOT = 160  # degrees, as one flat shadow map must cover it


class Lighting(Component):
    """A component that bears on the light of the whole scene."""

    def attached(self) -> None:
        self.app.lights.add(self)

    def detached(self) -> None:
        self.app.lights.remove(self)


class Lights:
    """The lighting components of a scene, oldest first."""

    def __init__(self) -> None:
        self._components: dict[Lighting, None] = {}

    def __bool__(self) -> bool:
        return bool(self._components)

    def add(self, component: Lighting) -> None:
        self._components[component] = None

    def remove(self, component: Lighting) -> None:
        del self._components[component]

    def all(self, kind: type[L]) -> list[L]:
        return [component for component in self._components if isinstance(component, kind)]

    def newest(self, kind: type[L]) -> L | None:
        return next(reversed(self.all(kind)), None)


class Lamp(Lighting):
    """At a `brightness` of 1, a white lamp shows what faces it, close by, in its own colour."""

    color = Setting(rgba)
    brightness = Setting(not_negative)
    shadows = Setting(flag)

    def __init__(self, color: Color = "white", brightness: float = 1, *, shadows: bool = True) -> None:
        self.color, self.brightness, self.shadows = color, brightness, shadows


class Sun(Lamp):
    """Shines on everything along its entity's `forward`."""


class PointLight(Lamp):
    """Shines all around. It fades to under half at a quarter of its `range`, and to nothing at the whole."""

    range = Setting(positive)

    def __init__(
        self, color: Color = "white", brightness: float = 1, range: float = 10, *, shadows: bool = True
    ) -> None:
        super().__init__(color, brightness, shadows=shadows)
        self.range = range


def _cone(degrees: float, name: str) -> float:
    if not 0 < degrees <= WIDEST_SPOT:
        raise ValueError(f"{name} must be above 0 and at most {WIDEST_SPOT} degrees, not {degrees!r}")
    return float(degrees)


class SpotLight(PointLight):
    """Shines along its entity's `forward`, in a cone `angle` degrees wide. `softness` is the share that fades."""

    angle = Setting(_cone)
    softness = Setting(share)

    def __init__(
        self,
        color: Color = "white",
        brightness: float = 1,
        range: float = 10,
        angle: float = 50,
        softness: float = 0.5,
        *,
        shadows: bool = True,
    ) -> None:
        super().__init__(color, brightness, range, shadows=shadows)
        self.angle, self.softness = angle, softness
