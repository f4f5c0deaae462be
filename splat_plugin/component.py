"""The component that puts a scan in a scene."""

from copy import copy
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

from engine import Array, Component, SceneError, Setting, kept
from splat_plugin.axes import Up, righting_matrix, up_vector
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import load
from splat_plugin.formats.sources import Location, is_url, pinned
from splat_plugin.kept_scans import scan_key
from splat_plugin.loading import Loading
from splat_plugin.plugin import SplatPlugin
from splat_plugin.progress import Progress, silent
from splat_plugin.store import layout_of
from splat_plugin.survey.up import find_up


def _is_auto(up: Up | None) -> bool:
    return isinstance(up, str) and up == "auto"


def _up(value: Up | None, name: str) -> Up | None:
    if not (value is None or _is_auto(value)):
        up_vector(value)
    return value


class Splats(Component):
    """`up` names the scan's up axis, in place of the cloud's, or is "auto". `level` picks one of a streamed SOG.

    With `background`, the game goes on while the scan is read, and it appears once it is `ready`.
    """

    up = Setting(_up)

    def __init__(
        self, source: Location | SplatCloud, up: Up | None = None, level: int | None = None, background: bool = False
    ) -> None:
        self.up = up
        self._level, self._background = level, background
        self._location: str | Path | None = None
        if isinstance(source, str | PathLike):
            self._location = str(source) if is_url(source) else Path(source).absolute()
        self._loading: Loading | None = None
        if isinstance(source, SplatCloud):
            if level is not None:
                raise ValueError("a SplatCloud has no levels")
            self._cloud = source
        elif background and kept(scan_key(source, level or 0)) is None:
            self._loading = Loading(partial(_load_and_prepare, pinned(source), level or 0, _is_auto(up)))
        else:
            self._cloud = _load(source, level or 0)

    @property
    def source(self) -> str | Path | SplatCloud:
        """The URL or file that it shows, or else the cloud."""
        return self._location or self.cloud

    @property
    def level(self) -> int | None:
        return self._level

    @property
    def background(self) -> bool:
        return self._background

    @property
    def cloud(self) -> SplatCloud:
        """Asking for it waits for a load in the background."""
        return self._loading.result() if self._loading else self._cloud

    @cloud.setter
    def cloud(self, cloud: SplatCloud) -> None:
        if not isinstance(cloud, SplatCloud):
            raise TypeError(f"cloud must be a SplatCloud, not {cloud!r}")
        if self._loading:
            self._loading.cancel()
        self._cloud, self._loading, self._location, self._level = cloud, None, None, None
        if self.is_attached:
            self.attached()

    @property
    def ready(self) -> bool:
        """Whether `cloud` would answer at once: with the splats, or with the error that reading them met."""
        return self._loading is None or self._loading.is_finished

    @property
    def error(self) -> BaseException | None:
        """What a load in the background has failed with."""
        return self._loading.error if self._loading else None

    @property
    def progress(self) -> float:
        """From 0, to 1 when it is `ready`."""
        return 1.0 if self.ready or not self._loading else min(self._loading.done, 0.99)

    @property
    def matrix(self) -> Array:
        """From the file's coordinates to the world's."""
        return self.entity.world_matrix @ self.righting

    @property
    def righting(self) -> Array:
        """From the file's coordinates to the entity's."""
        up = find_up(self.cloud) if _is_auto(self.up) else self.up
        return righting_matrix(self.cloud.up if up is None else up)

    def to_saved(self) -> dict[str, Any]:
        if self._location is None:
            raise SceneError("its cloud is in no file: write one with splat_plugin.save, and give Splats the path")
        return super().to_saved()

    @classmethod
    def from_saved(cls, values: dict[str, Any]) -> Self:
        if isinstance(source := values.get("source"), Path):
            source.stat()  # a load in the background would miss it only once the old scene is gone
        return super().from_saved(values)

    def attached(self) -> None:
        plugin = self.app.plugin(SplatPlugin)
        if self._loading and not (self._loading.is_finished and plugin.shows(self.entity)):
            self._loading.resume()
            plugin.expect(self.entity, self._loading, lambda: self.righting)
        else:
            plugin.show(self.entity, self.cloud, self.righting)
        self.app.physics.reshape(self.entity)

    def changed(self, setting: str) -> None:
        self.attached()

    def detached(self) -> None:
        if self._loading:
            self._loading.cancel()
        self.app.plugin(SplatPlugin).hide(self.entity)
        self.app.physics.reshape(self.entity)


def _load(source: Location, level: int, progress: Progress = silent) -> SplatCloud:
    return kept(scan_key(source, level), partial(load, source, level, progress))


def _load_and_prepare(source: Location, level: int, needs_up: bool, progress: Progress) -> SplatCloud:
    """What is worked out here is remembered, so the frame will not have to."""
    cloud = _load(copy(source), level, progress)  # a load that starts again needs a stream of its own
    if len(cloud):
        layout_of(cloud)
    if needs_up:
        find_up(cloud)
    return cloud
