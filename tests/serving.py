"""A static web server on loopback, with ranges and ETags, that can be told to misbehave."""

import re
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(SimpleHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self):
        self.server.connections += 1
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.answers.get(self.path, Handler.send_file)(self)

    def send_file(self, send=None):
        """`send` is given the body to write."""
        path = Path(self.translate_path(self.path))
        if not path.is_file():
            return super().do_GET()
        data, status = path.read_bytes(), path.stat()
        validators = {"ETag": f'"{status.st_mtime_ns}"', "Last-Modified": self.date_time_string(status.st_mtime)}
        headers = {name: validators[name] for name in self.server.validators}
        if span := self.server.has_ranges and self.span:
            span = range(len(data))[span.start : span.stop]
            headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{len(data)}"
            data = data[span.start : span.stop]
        self.server.sent.append(len(data))
        answer(206 if span else 200, **headers, Content_Length=len(data))(self)
        return (send or self.wfile.write)(data)

    @property
    def span(self):
        found = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        return found and range(int(found[1]), int(found[2]) + 1)

    def hang(self):
        """Until the client hangs up."""
        self.server.hanging.append(self)
        with suppress(ConnectionError):
            self.rfile.read(1)
        self.server.hanging.remove(self)
        self.close_connection = True

    def log_message(self, *ignored):
        pass


def answer(status, body=b"", **headers):
    def handle(request):
        request.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            request.send_header(name.replace("_", "-"), str(value))
        request.end_headers()
        request.wfile.write(body)

    return handle


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.url, server.answers = f"http://127.0.0.1:{server.server_port}", {}
        server.has_ranges, server.validators = True, ["ETag", "Last-Modified"]
        server.asked, server.sent, server.hanging, server.connections = [], [], [], 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
