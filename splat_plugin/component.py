"""The component that puts a scan in a scene."""

from copy import copy
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

from engine import Array, Component, SceneError, Setting, kept, positive
from splat_plugin.axes import Up, righting_matrix, up_vector
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import load
from splat_plugin.formats.sources import Location, is_url, pinned
from splat_plugin.kept_scans import scan_key
from splat_plugin.loading import Loaded, Loading
from splat_plugin.lod.stand_ins import Offer
from splat_plugin.lod.stream import Stream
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
    """`up` names the scan's up axis, in place of the cloud's, or is "auto".

    A RAD, a streamed SOG or a tileset is streamed, unless a `level` of it is picked to be read whole. Then `detail`
    multiplies its claim on the budget. With `background`, the game goes on while the scan is read or opened, and it
    appears once it is `ready`.
    """

    up = Setting(_up)
    detail = Setting(positive)

    def __init__(
        self,
        source: Location | SplatCloud,
        up: Up | None = None,
        level: int | None = None,
        background: bool = False,
        detail: float = 1,
    ) -> None:
        self.up, self.detail = up, detail
        self._level, self._background = level, background
        self._location: str | Path | None = None
        if isinstance(source, str | PathLike):
            self._location = str(source) if is_url(source) else Path(source).absolute()
        self._loading: Loading | None = None
        if isinstance(source, SplatCloud):
            if level is not None:
                raise ValueError("a SplatCloud has no levels")
            self._loaded: Loaded = source
        elif background and kept(scan_key(source, level or 0)) is None:
            self._loading = Loading(partial(_load_and_prepare, pinned(source), level, _is_auto(up)))
        else:
            self._loaded = _load(pinned(source) if self._location else source, level)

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
        """Asking for it waits for a load in the background. Of a streamed scan, it is a coarse copy of the whole."""
        return loaded.overview if isinstance(loaded := self._result(), Stream) else loaded

    @cloud.setter
    def cloud(self, cloud: SplatCloud) -> None:
        if not isinstance(cloud, SplatCloud):
            raise TypeError(f"cloud must be a SplatCloud, not {cloud!r}")
        if self._loading:
            self._loading.cancel()
        self._loaded, self._loading, self._location, self._level = cloud, None, None, None
        if self.is_attached:
            self.attached()

    @property
    def stream(self) -> Stream | None:
        """If the scan is streamed."""
        return loaded if isinstance(loaded := self._result(), Stream) else None

    @property
    def bounds(self) -> Array:
        """The lowest and the highest corner, in the file's coordinates. They do not change as it streams."""
        return self._result().bounds

    @property
    def ready(self) -> bool:
        """Whether `cloud` would answer at once: with the splats, or with the error that reading them met."""
        return self._loading is None or self._loading.is_finished

    @property
    def error(self) -> BaseException | None:
        """What a load in the background has failed with, or the first thing that went wrong while it streamed."""
        if self._loading and (self._loading.error or not self.ready):
            return self._loading.error
        return self.stream.error if self.stream else None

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
        return righting_matrix(self._result().up if up is None else up)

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
            plugin.hide(self.entity)
            plugin.expect(self.entity, self._loading, partial(self._show, gradually=True))
        else:
            self._show()
        self.app.physics.reshape(self.entity)

    def changed(self, setting: str) -> None:
        if setting != "detail":
            self.attached()
        elif placed := self.app.plugin(SplatPlugin).streams.placed.get(self.entity):
            self._show_tree(placed.stream)

    def detached(self) -> None:
        if self._loading:
            self._loading.cancel()
        self.app.plugin(SplatPlugin).hide(self.entity)
        self.app.physics.reshape(self.entity)

    def _result(self) -> Loaded:
        return self._loading.result() if self._loading else self._loaded

    def _show(self, gradually: bool = False) -> None:
        plugin = self.app.plugin(SplatPlugin)
        if self.stream:
            self._show_tree(self.stream)
            return
        plugin.show(self.entity, self.cloud, self.righting, gradually)
        if isinstance(self._location, Path) and self._level is None and not self.app.display.headless:
            plugin.stand_ins.offers[self.entity] = Offer(self._location, len(self.cloud), self._show_tree)

    def _show_tree(self, stream: Stream) -> None:
        self.app.plugin(SplatPlugin).stream(self.entity, stream, self.righting, self.detail)


def _load(source: Location, level: int | None, progress: Progress = silent) -> Loaded:
    if level is None and isinstance(source, str | Path) and (stream := Stream.open(source)):
        return stream
    return kept(scan_key(source, level or 0), partial(load, source, level or 0, progress))


def _load_and_prepare(source: Location, level: int | None, needs_up: bool, progress: Progress) -> Loaded:
    """What is worked out here is remembered, so the frame will not have to."""
    loaded = _load(copy(source), level, progress)  # a load that starts again needs a stream of its own
    if isinstance(loaded, SplatCloud) and len(loaded):
        layout_of(loaded)
    if needs_up:
        find_up(loaded.overview if isinstance(loaded, Stream) else loaded)
    return loaded
