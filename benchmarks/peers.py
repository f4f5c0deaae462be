"""Frame, sort and first-picture times beside PlayCanvas and Spark, on the same PLY, views and driver."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

from benchmarks.report import Row, last_json
from benchmarks.scans import PLACES, psnr, small_views
from splat_plugin import load, save

NAMES = {"ours": "ours", "playcanvas": "PlayCanvas", "spark": "Spark"}


def measure(options: Namespace, scratch: Path) -> Iterator[Row]:
    for name, level in PLACES.items():
        ply, views = scratch / f"{name}.ply", small_views(options.shared, name, scratch)
        save(load(options.scans / name, level), ply)
        render = (
            sys.executable,
            "-m",
            "splat_plugin",
            "render",
            ply,
            "--views",
            views,
            "--route",
            "worker",
            "--time",
            "--out",
        )
        last_json(*render, scratch / "exact")
        commands = {
            peer: ("xvfb-run", "-a", "node", "web_peer.mjs", peer, ply, views, scratch / peer) for peer in NAMES
        }
        # In turns, so that a slow spell of the machine falls on all alike.
        rounds = [
            {"ours": last_json(*render, scratch / "ours", "--quality", "fast")}
            | {peer: last_json(*commands[peer], cwd=options.peers) for peer in ("playcanvas", "spark")}
            for _ in range(options.rounds)
        ]
        frame, sort = (
            {who: median(mean(r[who][key]) for r in rounds) for who in NAMES} for key in ("frame_ms", "sort_ms")
        )
        first = {who: median(r[who]["first_picture_ms"] for r in rounds) for who in NAMES}
        exact = sorted((scratch / "exact").iterdir())
        quality = {who: mean(psnr(path, scratch / who / path.name) for path in exact) for who in NAMES}

        label, lead = f"{name} level {level}", quality["ours"] - quality["playcanvas"]
        yield _faster(f"`fast` frame, {label}", frame, frame["playcanvas"])
        yield Row(f"its PSNR, {label}", _listed(quality, "dB"), f"{lead:+.1f} dB", "PlayCanvas's", lead >= 0)
        yield _faster(f"sort, {label}", sort, sort["playcanvas"])
        yield _faster(f"first picture, {label}", first, min(first["playcanvas"], first["spark"]))


def _listed(figures: dict[str, float], unit: str) -> str:
    return ", ".join(f"{NAMES[who]} {value:,.{int(value < 100)}f}" for who, value in figures.items()) + f" {unit}"


def _faster(what: str, figures: dict[str, float], peer: float) -> Row:
    ratio = peer / figures["ours"]
    return Row(what, _listed(figures, "ms"), f"{ratio:.2f}x", "2x", ratio >= 2)
