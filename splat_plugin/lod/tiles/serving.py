"""An HTTP server for one scan's tiles, which pages from other sites cannot read."""

import os
import re
import socket
import sys
from collections.abc import Collection
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Semaphore

from splat_plugin.lod.tiles.on_demand import TilesOnDemand

LOCAL_ORIGIN = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?")
ADDRESS = re.compile(r"[0-9]+(\.[0-9]+){3}|\[[0-9a-f:.]+\]")


class TileServer(ThreadingHTTPServer):
    request_queue_size = 64  # a viewer asks for many tiles at once

    def __init__(self, tiles: TilesOnDemand, host: str = "127.0.0.1", port: int = 0, origins: Collection[str] = ()):
        """Pages on this machine may read it, and those from `origins`."""
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), Handler)
        self.tiles, self.turns = tiles, Semaphore(os.cpu_count() or 1)  # a tile in the making takes memory
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_port}/tileset.json"
        self._names, self._origins = {"localhost", host.lower()}, origins

    def answers_to(self, host: str) -> bool:
        """Any site can point a name of its own at this machine, and its pages would then count as ours."""
        name = re.sub(r":[0-9]+$", "", host.lower())
        return name in self._names or bool(ADDRESS.fullmatch(name))

    def trusts(self, origin: str) -> bool:
        return origin in self._origins or bool(LOCAL_ORIGIN.fullmatch(origin))


class Handler(BaseHTTPRequestHandler):
    server: TileServer
    protocol_version, timeout, disable_nagle_algorithm = "HTTP/1.1", 60, True

    def handle(self) -> None:
        with suppress(ConnectionError):  # viewers drop what they no longer need
            super().handle()

    def do_GET(self) -> None:
        origin = self.headers["Origin"]
        if not self.server.answers_to(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Ask by address, or by the name given to --host")
        elif origin is not None and not self.server.trusts(origin):
            self.send_error(HTTPStatus.FORBIDDEN, explain="A page from elsewhere needs --allow-origin")
        else:
            self._answer(self.path.partition("?")[0].removeprefix("/"), origin)

    def _answer(self, name: str, origin: str | None) -> None:
        try:
            with self.server.turns:
                data = self.server.tiles.file(name)
        except ValueError as error:
            print(f"splatwalk: {error}", file=sys.stderr)
            self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR)
            return
        if data is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "model/gltf-binary" if name.endswith(".glb") else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Cache-Control", "no-store")  # the next scan on this port has the same names
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")  # for tags, which send no Origin
        self.send_header("X-Content-Type-Options", "nosniff")
        if origin:
            self.send_header("Access-Control-Allow-Origin", origin)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        pass
