"""Films the game as it goes on."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from engine.camera import picture_size
from engine.camera_path import CameraPath
from engine.maths import Array, positive
from engine.video import write_video

if TYPE_CHECKING:
    from engine.app import App

SPEED = 1  # metres a second along a path, when no time is given


def record(
    app: App,
    file: str | PathLike[str],
    path: CameraPath | None,
    seconds: float | None,
    size: tuple[int, int] | None,
    fps: float,
) -> None:
    if not isinstance(path, CameraPath | None):
        raise TypeError(f"path must be a CameraPath, not {path!r}; to film the camera, pass seconds=...")
    if seconds is None:
        if not (path and path.length):
            raise ValueError("without a path that moves, a recording needs seconds=...")
        seconds = path.length / SPEED
    count = max(1, round(positive(seconds, "seconds") * positive(fps, "fps")))
    size = app.display.size if size is None else picture_size(size)
    with closing(_play(app, path, count, 1 / fps)) as poses:
        write_video(Path(file), (frame.rgb for frame in app.stream(poses, size)), size, fps)


def _play(app: App, path: CameraPath | None, count: int, dt: float) -> Generator[Array | None]:
    """A frame's time at a time. Bodies are drawn between their steps, as in a window, or they would judder."""
    for index in range(count):
        pose = path.pose(index / max(1, count - 1)) if path else None
        with app.display.capturing_behind(app.advance(dt)):
            yield pose
