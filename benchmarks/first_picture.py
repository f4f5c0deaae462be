"""The first picture of the streamed showroom over loopback HTTP, beside PlayCanvas, both at their defaults.

The clock runs from making the app to the end of the first frame that is covered. Each frame is read back and cut into
blocks; it is covered when nearly all of them are about as bright as in a finished picture. So coarse data will do, but
a hole, or the sky where a wall should be, will not. Nothing of the scan is cached; compiled shaders are, for both.
"""

import json
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.report import Row, last_json
from benchmarks.scans import small_views
from engine import App, Array
from splat_plugin import SplatPlugin, Splats
from splat_plugin.cli.views import Views

HERE = Path(__file__).parent
BLOCK, TOLERANCE, DARK, SHARE, MOST_SECONDS = 20, 0.3, 16, 0.95, 120


def measure(options: Namespace, scratch: Path) -> Iterator[Row]:
    for target in options.scans / "showroom", options.peers / "node_modules", HERE / "first_picture.html":
        (scratch / target.name).symlink_to(target)
    views, cache = small_views(options.shared, "showroom", scratch), scratch / "cache"
    commands = {
        "ours": partial(last_json, "env", f"XDG_CACHE_HOME={cache}", sys.executable, "-m", __name__, views),
        "PlayCanvas": partial(
            last_json,
            *("env", f"XDG_CACHE_HOME={cache}", "xvfb-run", "-a", "node", HERE / "first_picture.mjs"),
            *(views, scratch / "playcanvas.png"),
            cwd=options.peers,
        ),
    }
    times: dict[str, list[float]] = {who: [] for who in commands}
    with _serving(scratch) as url:
        write_job(views, scratch / "showroom/lod-meta.json", f"{url}/showroom/lod-meta.json", url)
        for _ in range(1 + options.rounds):  # the first compiles the shaders
            for who, command in commands.items():
                shutil.rmtree(cache / "splatwalk/streams", ignore_errors=True)
                if not (figures := command())["is_covered"]:
                    sys.exit(f"{who} did not cover the view within {MOST_SECONDS} s")
                times[who].append(figures["ms"])
    ours, peer = (median(rounds[1:]) for rounds in times.values())
    figures = f"ours {ours:,.0f}, PlayCanvas {peer:,.0f} ms"
    yield Row("first picture, streamed showroom", figures, f"{peer / ours:.2f}x", "2x", peer >= 2 * ours)


def write_job(path: Path, scan: Path, url: str, server: str) -> None:
    """Add to a views file what both sides need."""
    views = Views.read(path)
    with App([SplatPlugin(quality="fast", budget=2_000_000)], headless=True, size=views.size) as app:
        app.scene.spawn(Splats(scan, up="+y"))
        views.aim(app, views.points[0])
        reference = _blocks(app.capture().rgb).tolist()
    rule = {"reference": reference, "block": BLOCK, "tolerance": TOLERANCE, "dark": DARK, "share": SHARE}
    path.write_text(
        json.dumps(
            json.loads(path.read_bytes())
            | rule
            | {"seconds": MOST_SECONDS, "url": url, "page": f"{server}/first_picture.html"}
        )
    )


def is_covered(picture: Array, reference: Array) -> bool:
    return bool(np.mean(np.abs(_blocks(picture) - reference) < TOLERANCE * reference.clip(DARK)) >= SHARE)


def _blocks(picture: Array) -> Array:
    """The mean green of each."""
    return np.asarray(picture[..., 1].reshape(len(picture) // BLOCK, BLOCK, -1, BLOCK).mean(axis=(1, 3)).ravel())


def _ours(path: Path) -> dict[str, Any]:
    views, job = Views.read(path), json.loads(path.read_bytes())
    reference, started = np.array(job["reference"]), perf_counter()
    with App([SplatPlugin()], headless=True, size=views.size) as app:
        app.scene.spawn(Splats(job["url"], up="+y"))
        views.aim(app, views.points[0])
        while not (covered := is_covered(app.display.preview(), reference)):
            if perf_counter() > started + MOST_SECONDS:
                break
        return {"ms": 1000 * (perf_counter() - started), "is_covered": covered}


@contextmanager
def _serving(folder: Path) -> Iterator[str]:
    from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer  # our side must pay for its own imports
    from threading import Thread

    class Handler(SimpleHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def handle(self) -> None:
            with suppress(ConnectionError):
                super().handle()

        def log_message(self, format: str, *arguments: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=str(folder))) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


if __name__ == "__main__":
    print(json.dumps(_ours(Path(sys.argv[1]))))
