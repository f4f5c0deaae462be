"""The component that puts a scan in a scene."""

from os import PathLike

from engine import Array, Component, Setting
from splat_plugin.axes import Up, righting_matrix, up_vector
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import load
from splat_plugin.plugin import SplatPlugin
from splat_plugin.survey.up import find_up


def _cloud(value: object, name: str) -> SplatCloud:
    if not isinstance(value, SplatCloud):
        raise TypeError(f"{name} must be a SplatCloud, not {value!r}")
    return value


def _is_auto(up: Up | None) -> bool:
    return isinstance(up, str) and up == "auto"


def _up(value: Up | None, name: str) -> Up | None:
    if not (value is None or _is_auto(value)):
        up_vector(value)
    return value


class Splats(Component):
    """`up` names the scan's up axis, in place of the cloud's, or is "auto". `level` picks one of a streamed SOG."""

    cloud = Setting(_cloud)
    up = Setting(_up)

    def __init__(
        self, source: str | PathLike[str] | SplatCloud, up: Up | None = None, level: int | None = None
    ) -> None:
        self.up = up
        if isinstance(source, SplatCloud) and level is not None:
            raise ValueError("a SplatCloud has no levels")
        self.cloud = source if isinstance(source, SplatCloud) else load(source, level or 0)

    @property
    def matrix(self) -> Array:
        """From the file's coordinates to the world's."""
        return self.entity.world_matrix @ self.righting

    @property
    def righting(self) -> Array:
        """From the file's coordinates to the entity's."""
        up = find_up(self.cloud) if _is_auto(self.up) else self.up
        return righting_matrix(self.cloud.up if up is None else up)

    def attached(self) -> None:
        self.app.plugin(SplatPlugin).show(self.entity, self.cloud, self.righting)
        self.app.physics.reshape(self.entity)

    def changed(self, setting: str) -> None:
        self.attached()

    def detached(self) -> None:
        self.app.plugin(SplatPlugin).hide(self.entity)
        self.app.physics.reshape(self.entity)
