"""Scans at a URL."""

import io
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import quote, urljoin, urlsplit

import requests

from splat_plugin.formats.limits import MOST_BYTES
from splat_plugin.formats.sources import INDEX_NAMES, Source
from splat_plugin.progress import Progress, silent

PATIENCE = 30  # seconds of silence
MOST_INFLATION = 100  # by a server's own gzip, which declares no size


def open_url(url: str, closing: ExitStack, progress: Progress) -> Source:
    """The file goes to a temporary one. A URL that ends in a slash is a folder."""
    session = closing.enter_context(requests.Session())
    stream = closing.enter_context(TemporaryFile())  # noqa: SIM115
    candidates = [urljoin(url, name) for name in INDEX_NAMES] if urlsplit(url).path.endswith("/") else []
    for candidate in *candidates, url:
        try:
            _download(session, candidate, stream, MOST_BYTES, progress)
            break
        except FileNotFoundError:
            if candidate == url:
                raise

    def read_beside(name: str, most: int) -> bytes:
        part = io.BytesIO()
        _download(session, urljoin(url, quote(name)), part, most, silent)
        return part.getvalue()

    stream.seek(0)
    return Source(stream, urlsplit(url).path, read_beside)


def _download(session: requests.Session, url: str, stream: IO[bytes], most: int, progress: Progress) -> None:
    try:
        with session.get(url, stream=True, timeout=PATIENCE) as response:
            if response.status_code != 200:
                failure = FileNotFoundError if response.status_code in {403, 404} else OSError
                raise failure(f"the server answered {response.status_code} {response.reason}")
            size = int(response.headers.get("Content-Length", 0))
            for piece in response.iter_content(1 << 18):
                stream.write(piece)
                received = response.raw.tell()
                if max(size, stream.tell()) > most:
                    raise OSError(f"it is larger than the limit of {most:,} bytes")
                if received and stream.tell() > (1 << 26) + MOST_INFLATION * received:
                    raise OSError(f"the server's compression unpacks to over {MOST_INFLATION} times its size")
                progress(min(received / size, 1) if size else 0)
    except requests.RequestException as error:  # its own text repeats the URL, with any secret in that
        raise OSError(f"the download failed ({type(error).__name__})") from None
