"""The light and air of a whole scene. Put each on any entity; of several of a kind, the newest counts."""

from engine.color import Color, rgba
from engine.component import Setting
from engine.lights import Lighting
from engine.material import Picture, open_picture
from engine.maths import not_negative, positive


class Ambient(Lighting):
    """Multiplies all light but the lamps': that which a scan was made in, the daylight on meshes, the sky and fog."""

    brightness = Setting(not_negative)
    color = Setting(rgba)

    def __init__(self, brightness: float = 1, color: Color = "white") -> None:
        self.brightness, self.color = brightness, color


class Fog(Lighting):
    """Hides half of what is `distance` away, and three quarters of what is twice as far."""

    color = Setting(rgba)
    distance = Setting(positive)

    def __init__(self, color: Color = "lightgray", distance: float = 20) -> None:
        self.color, self.distance = color, distance


class Sky(Lighting):
    """Shows behind everything, and lights meshes. `picture` is a 360 degree panorama, which `color` multiplies.

    Its middle lies along the entity's `forward`.
    """

    color = Setting(rgba)
    picture = Setting(lambda picture, name: None if picture is None else open_picture(picture, name))

    def __init__(self, color: Color = "white", picture: Picture | None = None) -> None:
        self.color, self.picture = color, picture
