"""Scans at a URL: where their files are, and downloading them whole."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from tempfile import TemporaryFile
from urllib.parse import quote, urljoin, urlsplit

from splat_plugin.formats.limits import MOST_BYTES
from splat_plugin.formats.sources import INDEX_NAMES, Source
from splat_plugin.formats.web_client import Answer, Client
from splat_plugin.progress import Progress

PATIENCE = 30  # seconds of silence


def open_url(url: str, stack: ExitStack, progress: Progress) -> Source:
    """The file goes to a temporary one."""
    client = stack.enter_context(closing(Client(url, PATIENCE)))
    stream = stack.enter_context(TemporaryFile())  # noqa: SIM115
    asked, answer = find_index(client.get, url)
    with closing(answer):
        stream.writelines(answer.pieces(MOST_BYTES, progress))

    def read_beside(name: str, most: int) -> bytes:
        with closing(find_part(client.get, [asked, answer.url], name)) as part:
            return b"".join(part.pieces(most))

    stream.seek(0)
    return Source(stream, urlsplit(url).path, read_beside)


def find_index(get: Callable[[str], Answer], url: str) -> tuple[str, Answer]:
    """The URL that was answered. One that ends in a slash, or leads to one that does, is a folder."""
    folder = url
    if not _is_folder(url):
        if not _is_folder(folder := (answer := get(url)).url):
            return url, answer
        answer.skip()
    return _first_found(get, [*(_beside(folder, name) for name in INDEX_NAMES), url])


def find_part(get: Callable[[str], Answer], places: Sequence[str], name: str) -> Answer:
    """`places` are the index's, before and after redirects: some lead to a whole folder, others to single files."""
    return _first_found(get, [_beside(place, name) for place in places])[1]


def _first_found(get: Callable[[str], Answer], urls: list[str]) -> tuple[str, Answer]:
    *others, last = dict.fromkeys(urls)
    for url in others:
        with suppress(FileNotFoundError):
            return url, get(url)
    return last, get(last)


def _is_folder(url: str) -> bool:
    return urlsplit(url).path.endswith("/")


def _beside(url: str, name: str) -> str:
    """With the same query, which may be the key to the folder."""
    return urlsplit(urljoin(url, quote(name)))._replace(query=urlsplit(url).query).geturl()
