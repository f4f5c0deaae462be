"""HTTP requests that any thread may make, on connections that are kept alive, and that another thread can cut."""

import socket
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock
from time import monotonic
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import getproxies, proxy_bypass
from weakref import WeakSet

import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, ReadTimeoutError

from splat_plugin.formats.limits import check_inflation
from splat_plugin.progress import Progress, silent

MOST_REDIRECTS, MOST_CONNECTIONS = 20, 8
LONGEST_REST = 60  # seconds that a Retry-After can ask for
PIECE_BYTES = 1 << 18
RETRIES = urllib3.Retry(total=False, redirect=False)


class Answer:
    """Its headers have come. It must be closed."""

    def __init__(self, response: urllib3.BaseHTTPResponse, url: str) -> None:
        self._response, self.url = response, url
        self.status, self.headers = response.status, response.headers
        self.length: int | None = response.length_remaining
        self.encoding = self.headers.get("Content-Encoding", "identity").lower()

    def pieces(self, most: int, progress: Progress = silent) -> Iterator[bytes]:
        """The body, as it comes."""
        if self.encoding not in {"identity", "gzip"}:  # a store sends a file as it was uploaded, whatever was asked for
            raise OSError(f"the server sent it packed with {self.encoding}")
        inflater, received, unpacked = zlib.decompressobj(31), 0, 0
        with _explained():
            while piece := self._response.read1(PIECE_BYTES, decode_content=False):
                received += len(piece)
                unpacked += len(piece := inflater.decompress(piece) if self.encoding == "gzip" else piece)
                if max(self.length or 0, unpacked) > most:
                    raise OSError(f"it is larger than the limit of {most:,} bytes")
                check_inflation(unpacked, received)
                progress(received / self.length if self.length else 0)
                yield piece

    def skip(self) -> None:
        """Close it. Reading a short body costs less than a new connection."""
        if self.length is not None and self.length <= PIECE_BYTES:
            self._response.drain_conn()
        self.close()

    def close(self) -> None:
        self._response.close()
        self._response.release_conn()


class Client:
    def __init__(self, url: str, patience: float) -> None:
        """A password in `url` goes to that server alone. `patience` is in seconds of silence."""
        self._home, self._login, self._patience = _server_of(url), _login(url, "basic_auth"), patience
        self._managers: dict[tuple[str, str], urllib3.PoolManager] = {}
        self._sockets: WeakSet[socket.socket] = WeakSet()
        self._lock, self._closed, self._rest_until = Lock(), Event(), 0.0

    def get(self, url: str, span: range | None = None) -> Answer:
        """With a `span` of bytes, the status may be 206 or 416 as well as 200."""
        if self._closed.wait(max(0, self._rest_until - monotonic())):
            raise OSError("it has been closed")
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={span[0]}-{span[-1]}"} if span else {})
        for _ in range(MOST_REDIRECTS):
            answer = Answer(response := self._send(url, headers), url)
            if answer.status in ({200, 206, 416} if span else {200}):
                return answer
            answer.skip()
            if not (location := response.get_redirect_location()):
                with suppress(InvalidHeader):
                    self._rest_until = monotonic() + min(RETRIES.get_retry_after(response) or 0, LONGEST_REST)
                failure = FileNotFoundError if answer.status in {403, 404} else OSError
                raise failure(f"the server answered {answer.status} {response.reason}")
            url = urljoin(url, location)
        raise OSError("the download failed: it is redirected without end")

    def close(self) -> None:
        """Requests that are under way fail at once."""
        with self._lock:
            self._closed.set()
            for one in self._sockets:
                with suppress(OSError):
                    socket.socket.shutdown(one, socket.SHUT_RDWR)  # beneath any TLS, which another thread is using
                    one.close()
            self._managers.clear()

    def _send(self, url: str, headers: dict[str, str]) -> urllib3.BaseHTTPResponse:
        with _explained():
            scheme, host = server = _server_of(url)
            if scheme not in {"http", "https"}:
                raise OSError("the download failed: it is redirected away from the web")
            with self._lock:
                manager = self._managers[server] = self._managers.get(server) or self._new_manager(scheme, host)
            return manager.urlopen(
                "GET",
                without_login(url),
                headers=headers | (self._login if server == self._home else {}),
                redirect=False,
                retries=RETRIES,
                preload_content=False,
            )

    def _new_manager(self, scheme: str, host: str) -> urllib3.PoolManager:
        options: dict[str, Any] = {"maxsize": MOST_CONNECTIONS, "timeout": self._patience}
        if scheme == "https":
            import certifi  # slow to import; Python has no certificates of its own on macOS

            options["ssl_context"] = context = urllib3.util.create_urllib3_context()
            context.load_default_certs()
            context.load_verify_locations(certifi.where())
        proxy = None if proxy_bypass(host) else getproxies().get(scheme) or getproxies().get("all")
        if proxy:
            proxy = proxy if "://" in proxy else f"http://{proxy}"
            options["proxy_headers"] = _login(proxy, "proxy_basic_auth")
        manager = urllib3.ProxyManager(proxy, **options) if proxy else urllib3.PoolManager(**options)
        kinds = manager.pool_classes_by_scheme
        manager.pool_classes_by_scheme = {name: self._watched(kind) for name, kind in kinds.items()}
        return manager

    def _watched(self, pool: Any) -> Any:
        """That kind of pool, but `close` knows its sockets: urllib3 cannot stop a wait for headers."""

        def connect(connection: Any) -> None:
            pool.ConnectionCls.connect(connection)
            with self._lock:
                if self._closed.is_set():
                    raise OSError("it has been closed")
                self._sockets.add(getattr(connection.sock, "socket", connection.sock))  # TLS within TLS wraps it

        return type("Pool", (pool,), {"ConnectionCls": type("Connection", (pool.ConnectionCls,), {"connect": connect})})


def without_login(url: str) -> str:
    return urlsplit(url)._replace(netloc=_server_of(url)[1], fragment="").geturl()


def _server_of(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.rpartition("@")[2].lower()


def _login(url: str, kind: str) -> dict[str, str]:
    parts = urlsplit(url)
    login: dict[str, Any] = {kind: unquote(f"{parts.username}:{parts.password or ''}", "latin-1")}
    return urllib3.make_headers(**login) if parts.username else {}


@contextmanager
def _explained() -> Iterator[None]:
    """The library's own texts repeat the URL, with any secret in that."""
    try:
        yield
    except ReadTimeoutError:
        raise OSError("the download failed: the server fell silent") from None
    except urllib3.exceptions.ProtocolError:
        raise OSError("the download failed: the connection was dropped") from None
    except HTTPError as error:
        raise OSError(f"the download failed ({type(error).__name__})") from None
