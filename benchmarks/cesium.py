"""Our tilesets, written and served, as CesiumJS draws them and as the 3D Tiles validator finds them."""

import json
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.report import ROOT, Row, last_json
from benchmarks.scans import PLACES, psnr, small_views

SPLATWALK = sys.executable, "-m", "splat_plugin"
PLACE = 48.2, 16.4, 200, 30  # the last is the heading
PLACING = "--place", *PLACE[:3], "--heading", PLACE[3]
VIEWS = 2
LEAST_LEAD = 6  # dB. CesiumJS leaves out the smallest splats, so its picture is never quite ours


def measure(options: Namespace, scratch: Path) -> Iterator[Row]:
    """`options.cesium` is a folder with npm's cesium, playwright-core and 3d-tiles-validator: see docs/tiles.md."""
    rad, tileset, views = (
        scratch / "garden.rad",
        scratch / "tiles/tileset.json",
        small_views(options.shared, "garden", scratch),
    )
    job = json.loads(views.read_text())
    views.write_text(json.dumps(job | {"views": job["views"][:VIEWS]}))
    _run(*SPLATWALK, "lod", options.scans / "garden", rad, "--level", PLACES["garden"], "--up", "+z")
    _run(*SPLATWALK, "convert", rad, tileset, *PLACING)
    _run(*SPLATWALK, "render", rad, "--views", views, "--out", scratch / "ours")
    yield _drawn("written", tileset, views, options.cesium)
    serve = list(map(str, [*SPLATWALK, "serve", rad, "--port", 0, *PLACING]))
    with subprocess.Popen(serve, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield _drawn("served", server.stdout.readline().split()[-1], views, options.cesium)
        finally:
            server.terminate()
    yield _validated(tileset, options.cesium)


def _drawn(way: str, tileset: Path | str, views: Path, npm: Path) -> Row:
    script, out = Path(__file__).with_suffix(".mjs"), views.with_name(way)
    result = last_json("xvfb-run", "-a", "node", script, npm, tileset, json.dumps(PLACE), views, out)
    if result["failures"]:
        sys.exit(f"CesiumJS could not draw the {way} tileset: {result['failures']}")
    ours = sorted(views.with_name("ours").iterdir())
    upright = min(psnr(path, out / path.name) for path in ours)
    turned = max(psnr(np.asarray(Image.open(path).convert("RGB"))[::-1, ::-1], out / path.name) for path in ours)
    what = f"CesiumJS {result['version']} draws a {way} tileset upright on the globe"
    figures = (
        f"{max(result['tiles'])} tiles; {upright:.1f} dB against our picture, {turned:.1f} dB against it upside down"
    )
    return Row(what, figures, f"{upright - turned:+.1f} dB", f"+{LEAST_LEAD} dB", upright - turned >= LEAST_LEAD)


def _validated(tileset: Path, npm: Path) -> Row:
    """It does not know the extension for splats, and so objects to the names of their attributes."""
    report = tileset.with_name("report.json")
    _run(npm / "node_modules/.bin/3d-tiles-validator", "--tilesetFile", tileset, "--reportFile", report)
    issues = [one for one in _causes(json.loads(report.read_text()).get("issues", [])) if one["severity"] != "INFO"]
    faults = [
        issue
        for issue in issues
        if "/attributes/KHR_gaussian_splatting:" not in issue["path"] or issue["message"] != "Invalid attribute name."
    ]
    figures = f"{len(issues) - len(faults)} attribute names that it does not know"
    return Row("3D Tiles validator", figures, f"{len(faults)} other faults", "none", not faults)


def _causes(issues: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [cause for issue in issues for cause in _causes(issue.get("causes", [])) or [issue]]


def _run(*command: object) -> None:
    subprocess.run(list(map(str, command)), cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
