"""Encodes pictures with ffmpeg, in a form that browsers play."""

import subprocess
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryFile

from engine.files import replacing
from engine.maths import Array

H264 = "-c:v libx264 -crf 18 -preset fast"
VP9 = "-c:v libvpx-vp9 -crf 24 -b:v 0 -cpu-used 4 -row-mt 1"
CONTAINERS = {".mp4": "-f mp4 -movflags +faststart", ".webm": "-f webm"}
BT709 = (
    "-vf scale=out_color_matrix=bt709:out_range=tv:flags=bicubic+accurate_rnd,format=yuv420p,"
    "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv"
)


def write_video(path: Path, pictures: Iterable[Array], size: tuple[int, int], fps: float) -> None:
    """The file appears whole or not at all."""
    if (suffix := path.suffix.lower()) not in CONTAINERS:
        raise ValueError(f"the name of a video must end in {' or '.join(CONTAINERS)}, not {path.name!r}")
    if path.is_dir() or not path.parent.is_dir():
        raise OSError(f"{path} cannot be written: it must be a file in a folder that exists")
    # The H.264 that browsers play has no odd sizes.
    codec = VP9 if suffix == ".webm" or size[0] % 2 or size[1] % 2 else H264
    source = f"-f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -r {Fraction(fps).limit_denominator(1001)} -i pipe:0"
    command = [_ffmpeg(), *f"-v error -y {source} {BT709} {codec} {CONTAINERS[suffix]}".split()]
    with replacing(path) as part, TemporaryFile() as log:
        if _feed([*command, f"file:{part.name}"], pictures, log.fileno()):
            log.seek(0)
            raise OSError(f"ffmpeg did not write {path}: {log.read(2000).decode(errors='replace').strip()}")


def _ffmpeg() -> str:
    try:
        import imageio_ffmpeg
    except ImportError as error:
        raise ImportError("recording a video needs ffmpeg: pip install 'splatwalk[video]'") from error
    return str(imageio_ffmpeg.get_ffmpeg_exe())


def _feed(command: list[str], pictures: Iterable[Array], log: int) -> bool:
    """Whether it failed."""
    encoder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
    assert encoder.stdin
    try:
        for picture in pictures:
            try:
                encoder.stdin.write(picture.data)
            except OSError:  # it has ended, and its log says why
                return True
        encoder.communicate()
        return encoder.returncode != 0
    finally:
        encoder.kill()
        encoder.wait()
        with suppress(OSError):
            encoder.stdin.close()
