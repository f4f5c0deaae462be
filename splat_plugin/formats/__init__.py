"""Files to clouds and back. One module for each format, and none of them needs GL."""

import operator
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import compressed_ply, gltf, ksplat, ply, rad, sog, splat, spz, streamed_sog, tileset
from splat_plugin.formats.common import Format, Request
from splat_plugin.formats.errors import naming
from splat_plugin.formats.output import Output, open_output
from splat_plugin.formats.sources import Location, Source, is_url, name_of, open_source, unzipped
from splat_plugin.formats.trees import Tree
from splat_plugin.lazy import HeldCloud, LazyCloud
from splat_plugin.progress import Progress, Stages, silent

FORMATS: list[Format] = [
    one.FORMAT for one in (compressed_ply, ply, spz, rad, streamed_sog, sog, tileset, gltf, ksplat, splat)
]
"""In the order in which they are tried. Those with no magic come last."""
ENDINGS = {ending: format for format in FORMATS for ending in format.writers}
IMPOSTORS = {
    (b"version https://git-lfs",): "it is a Git LFS pointer, not the scan: fetch that with `git lfs pull`",
    (b"<!doctype", b"<html", b"<head", b"<?xml", b"<!--"): "it is a web page, not a scan: the download failed",
}


def load(source: Location, level: int = 0, progress: Progress = silent) -> SplatCloud:
    """Read a scan, in the file's own coordinates. The format is told by the content."""
    with open_scan(source, progress) as scan:
        return scan.load(level)._with(notes=tuple(scan.notes))


def save(cloud: SplatCloud, path: str | os.PathLike[str], version: int | None = None) -> list[str]:
    """Write the format that the name ends in, and return a line for each thing that it could not hold."""
    if not isinstance(cloud, SplatCloud):
        raise TypeError(f"save takes a SplatCloud and then a path, not {cloud!r}")
    return list(write(HeldCloud(cloud), Path(path), version).losses)


class Scan:
    """A source that is open, and whose format is known."""

    def __init__(self, name: str, source: Source, stages: Stages) -> None:
        self.name, self.format, self._source, self._stages = name, _identify(source), source, stages
        self.levels = self.format.count_levels(source) if self.format.count_levels else []
        """The splats in each, if it has any."""
        self._notes: dict[str, None] = {}
        self._dropped: dict[int, int] = {}

    @property
    def notes(self) -> list[str]:
        """What the file holds and the cloud does not, of all that has been read so far."""
        dropped = sum(self._dropped.values())
        return [*self._notes, *[f"left out {dropped:,} splats whose values are not finite"] * bool(dropped)]

    def load(self, level: int) -> SplatCloud:
        lazy = self.read(level)
        with naming(self.name):
            return lazy.whole(self._stages.next(1))

    def read(self, level: int) -> LazyCloud:
        """It can be used until the scan is closed."""
        level = operator.index(level)
        with naming(self.name):
            if level and not self.levels:
                raise ValueError(f"it has no level {level}: only a streamed SOG has levels")
            lazy = self.format.read(Request(self._source, level, self._stages.next(0.6), self._notes.setdefault))

        def cut(rows: slice) -> SplatCloud:
            with naming(self.name):
                batch = lazy.cut(rows)
            self._dropped[rows.stop] = batch.dropped
            return batch

        return LazyCloud(lazy.count, cut)


@contextmanager
def open_scan(location: Location, progress: Progress = silent) -> Iterator[Scan]:
    name, stages = name_of(location), Stages(progress)
    with ExitStack() as closing:
        with naming(name):
            scan = Scan(name, open_source(location, closing, stages.next(0.8)), stages)
        yield scan


@contextmanager
def open_tree(location: Location) -> Iterator[Tree | None]:
    """A scan whose parts are read only as they are asked for, or None if it has no levels of detail.

    Leaving the block ends the downloads that other threads wait for.
    """
    name = name_of(location)
    with ExitStack() as closing:
        with naming(name):
            if is_url(location):
                from splat_plugin.formats.web_streams import RemoteScan  # slow to import

                with (remote := RemoteScan(str(location), closing)).attempt():
                    if tree := _tree_of(unzipped(remote.source(), closing)):
                        tree.read_part, tree.pinned_url = remote.attempt()(tree.read_part), remote.pinned_url
            else:
                tree = _tree_of(open_source(location, closing, silent))
        if tree:
            tree.read_part = naming(name)(tree.read_part)
        yield tree


def target_of(path: Path, version: int | None) -> tuple[Format, str]:
    """The format that a name asks for, and the ending by which it does."""
    with naming(str(path)):
        name = path.name.lower()
        endings = [ending for ending in ENDINGS if name == ending or (ending[0] == "." and name.endswith(ending))]
        if not endings:
            raise ValueError(
                f"its name must be meta.json, or end in one of {', '.join(e for e in ENDINGS if e[0] == '.')}"
            )
        format = ENDINGS[ending := max(endings, key=len)]
        if version is not None and version not in format.versions:
            choice = " or ".join(map(str, format.versions))
            raise ValueError(f"{format.name} is written {f'as version {choice}' if choice else 'in one version only'}")
        if path.exists() and not path.is_file():
            raise ValueError("it is not a plain file")
        return format, ending


def write(cloud: LazyCloud, path: Path, version: int | None, progress: Progress = silent) -> Output:
    format, ending = target_of(path, version)
    with naming(str(path)), ExitStack() as undo:
        if ending == "meta.json" and not path.parent.exists():
            path.parent.mkdir()
            undo.callback(path.parent.rmdir)
        with open_output(path, version, progress) as output:
            format.writers[ending](cloud, output)
            if cloud.count and not output.count:
                raise ValueError("no splats are left to write")
        undo.pop_all()
    return output


def _tree_of(source: Source) -> Tree | None:
    return opener(source) if (opener := _identify(source).open_tree) else None


def _identify(source: Source) -> Format:
    if not source.size:
        raise ValueError("the file is empty")
    for starts, cause in IMPOSTORS.items():
        if source.head.removeprefix(b"\xef\xbb\xbf").lstrip().lower().startswith(starts):
            raise ValueError(cause)
    for format in FORMATS:
        if format.recognises(source):
            return format
    raise ValueError(f"it is none of the formats that can be read: {', '.join(sorted(f.name for f in FORMATS))}")
