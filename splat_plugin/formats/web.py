"""Scans at a URL."""

import io
import zlib
from contextlib import ExitStack, suppress
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import quote, urljoin, urlsplit

import requests
from urllib3.exceptions import HTTPError

from splat_plugin.formats.limits import MOST_BYTES, check_inflation
from splat_plugin.formats.sources import INDEX_NAMES, Source
from splat_plugin.progress import Progress, silent

PATIENCE = 30  # seconds of silence


def open_url(url: str, closing: ExitStack, progress: Progress) -> Source:
    """The file goes to a temporary one. A URL that ends in a slash, or leads to one that does, is a folder."""
    session = closing.enter_context(requests.Session())
    session.headers["Accept-Encoding"] = "identity"
    stream = closing.enter_context(TemporaryFile())  # noqa: SIM115

    def first_found(urls: list[str], into: IO[bytes], most: int, progress: Progress) -> tuple[str, str]:
        """As it was asked for, and after any redirects."""
        *others, last = dict.fromkeys(urls)
        for one in others:
            with suppress(FileNotFoundError):
                return one, _download(session, one, into, most, progress)
        return last, _download(session, last, into, most, progress)

    places = (url, url) if _is_folder(url) else first_found([url], stream, MOST_BYTES, progress)
    if _is_folder(places[1]):
        places = first_found([*(_beside(places[1], name) for name in INDEX_NAMES), url], stream, MOST_BYTES, progress)

    def read_beside(name: str, most: int) -> bytes:
        # Some hosts redirect to where the whole folder is, and others to a store of single files.
        first_found([_beside(place, name) for place in places], part := io.BytesIO(), most, silent)
        return part.getvalue()

    stream.seek(0)
    return Source(stream, urlsplit(url).path, read_beside)


def _is_folder(url: str) -> bool:
    return urlsplit(url).path.endswith("/")


def _beside(url: str, name: str) -> str:
    """With the same query, which may be the key to the folder."""
    return urlsplit(urljoin(url, quote(name)))._replace(query=urlsplit(url).query).geturl()


def _download(session: requests.Session, url: str, stream: IO[bytes], most: int, progress: Progress) -> str:
    try:
        with session.get(url, stream=True, timeout=PATIENCE) as response:
            if response.status_code != 200:
                failure = FileNotFoundError if response.status_code in {403, 404} else OSError
                raise failure(f"the server answered {response.status_code} {response.reason}")
            _receive(response, stream, most, progress)
            return response.url
    except (requests.RequestException, HTTPError) as error:  # its own text repeats the URL, with any secret in that
        raise OSError(f"the download failed ({type(error).__name__})") from None


def _receive(response: requests.Response, stream: IO[bytes], most: int, progress: Progress) -> None:
    size, received = int(response.headers.get("Content-Length", 0)), 0
    encoding, inflater = response.headers.get("Content-Encoding", "identity").lower(), zlib.decompressobj(31)
    if encoding not in {"identity", "gzip"}:  # a store sends a file as it was uploaded, whatever was asked for
        raise OSError(f"the server sent it packed with {encoding}")
    stream.seek(0)
    stream.truncate()
    for piece in response.raw.stream(1 << 16, decode_content=False):
        received += len(piece)
        stream.write(inflater.decompress(piece) if encoding == "gzip" else piece)
        if max(size, stream.tell()) > most:
            raise OSError(f"it is larger than the limit of {most:,} bytes")
        check_inflation(stream.tell(), received)
        progress(min(received / size, 1) if size else 0)
