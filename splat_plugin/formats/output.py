"""What a writer is given: the file, and a way to say what the format cannot hold."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import numpy as np

from engine import Array, replacing
from splat_plugin.axes import Up, axis_name
from splat_plugin.cloud import TRAININGS, SplatCloud
from splat_plugin.formats.limits import LONGEST_JSON
from splat_plugin.lazy import LazyCloud
from splat_plugin.progress import Progress, Stages


class Output:
    def __init__(self, path: Path, stream: BinaryIO, version: int | None, progress: Progress) -> None:
        self.path, self.stream, self.version, self.stages = path, stream, version, Stages(progress)
        self.count = 0
        """The splats that have been written."""
        self.losses: dict[str, None] = {}
        self.parts: dict[Path, str] = {}
        """The files beside it, each with the pattern of the names that it might have had."""

    def lose(self, what: str) -> None:
        self.losses[what] = None

    def fit(
        self, cloud: LazyCloud, sh_degree: int, most_opacity: float = 1, trainings: Collection[str] = TRAININGS
    ) -> LazyCloud:
        """The cloud, less what the format has no place for."""
        empty = cloud.empty
        if empty.sh_degree > sh_degree:
            self.lose(f"SH above degree {sh_degree} is left out")
        if empty.training not in trainings:
            self.lose(f"the mark of {empty.training} training is left out")

        def fitted(batch: SplatCloud) -> SplatCloud:
            if batch.opacities.max(initial=0) > most_opacity:
                self.lose(f"opacities are clipped to {most_opacity:g}")
                batch = batch._with(opacities=np.minimum(batch.opacities, np.float32(most_opacity)))
            return batch.with_sh_degree(min(batch.sh_degree, sh_degree))

        return cloud.map(fitted)

    def turn(self, cloud: LazyCloud, *ups: Up) -> LazyCloud:
        """The cloud with one of the up axes that the format can have: its own, or else the first."""
        if axis_name(cloud.empty.up) in ups:
            return cloud
        self.lose(f"the scan is turned so that {ups[0]} is up")
        return cloud.map(lambda batch: batch.reoriented(ups[0]))

    def whole(self, cloud: LazyCloud) -> SplatCloud:
        """For a writer that needs all the splats at once."""
        whole = cloud.whole(self.stages.next(0.3))
        self.wrote(len(whole))
        return whole

    def wrote(self, splats: int) -> None:
        if not splats:
            raise ValueError("there are no splats to write, and only a plain PLY can be empty")
        self.count = splats

    def check_range(self, values: Array, low: float, high: float, what: str) -> None:
        if values.min(initial=high) < low or values.max(initial=low) > high:
            self.lose(f"{what} are clipped")

    def near(self, cloud: LazyCloud) -> LazyCloud:
        """For a format with no doubles: the origin is added to the centres, if float32 then keeps a millimetre."""
        if not 0 < np.abs(cloud.empty.origin).max() < 8192:
            return cloud
        return cloud.map(lambda one: one._with(centers=one.centers + one.origin.astype("f4"), origin=np.zeros(3)))

    @contextmanager
    def part(self, name: str) -> Iterator[tuple[str, BinaryIO]]:
        """A new file beside this one, and its name: the one asked for, with a number if that is taken."""
        wanted = self.path.with_name(name)
        names = (wanted.with_stem(f"{wanted.stem}-{number}") if number else wanted for number in count())
        path = next(path for path in names if not path.exists() and not path.is_symlink())
        with path.open("xb") as stream:
            self.parts[path] = rf"{re.escape(wanted.stem)}(-\d+)?{re.escape(wanted.suffix)}"
            yield path.name, stream


@contextmanager
def open_output(path: Path, version: int | None, progress: Progress) -> Iterator[Output]:
    """No file that exists is touched until all is written. Then the one rename swaps the old scan for the new."""
    parts: dict[Path, str] = {}
    written, superseded = None, []
    try:
        with replacing(path) as stream:
            output, written = Output(path, stream, version, progress), os.fstat(stream.fileno())
            parts = output.parts
            yield output
            superseded = _superseded(path, parts)
    finally:
        is_swapped = written and path.exists() and os.path.samestat(written, path.stat())
        for part in superseded if is_swapped else parts:
            part.unlink(missing_ok=True)


def _superseded(index: Path, parts: dict[Path, str]) -> list[Path]:
    """The files whose places the new parts take: those that the old index names, and no other index does."""
    if not parts or not index.exists():
        return []
    beside = [path for path in index.parent.iterdir() if path.is_file() and path not in parts]
    indexes = [path for path in beside if path.suffix.lower() == index.suffix.lower()]
    texts = {path: path.read_bytes() for path in indexes if path.stat().st_size < LONGEST_JSON}
    alike = (path for path in beside if re.fullmatch("|".join(parts.values()), path.name))
    return [
        path for path in alike if [one for one in texts if f'{quote(path.name)}"'.encode() in texts[one]] == [index]
    ]
