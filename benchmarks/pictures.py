"""How right the pictures are: against gsplat's, and from one frame to the next."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.report import Row
from benchmarks.scans import PLACES, psnr, small_views
from engine import App
from splat_plugin import SplatPlugin, Splats
from splat_plugin.cli import main
from splat_plugin.cli.views import Views

REFERENCES = {
    "axes": "fixtures/axes/source.ply",
    "leica": "scans/leica.ply",
    "plant": "scans/plant.splat",
    "playbot": "scans/playbot",
}
PAN = 10 / 60  # degrees a frame: ten a second


def against_gsplat(options: Namespace, scratch: Path) -> Iterator[Row]:
    scores = []
    for name, scan in REFERENCES.items():
        folder = options.shared / "reference" / name
        main(["render", str(options.shared / scan), "--views", str(folder / "views.json"), "--out", str(scratch)])
        scores += [psnr(path, scratch / path.name) for path in folder.glob("*.png")]
    worst = min(scores)
    yield Row(
        "`exact` against gsplat",
        f"{len(scores)} pictures, best {max(scores):.1f} dB",
        f"worst {worst:.1f} dB",
        "45 dB",
        worst >= 45,
    )


def flicker(options: Namespace, scratch: Path) -> Iterator[Row]:
    for name, level in PLACES.items():
        views = Views.read(small_views(options.shared, name, scratch))
        with App([SplatPlugin(quality="fast")], headless=True, size=views.size) as app:
            app.scene.spawn(Splats(options.scans / name, up="+y", level=level))
            views.aim(app, views.points[0])
            still = [app.display.preview() for _ in range(4)]
            scores = []
            for point in views.points[::2]:
                views.aim(app, point)
                for _ in range(5):
                    app.camera.look_at(
                        app.camera.position + app.camera.forward + np.radians(PAN) * app.camera.right, point.up
                    )
                    scores.append(psnr(app.display.preview(), app.capture().rgb))
        same = all(np.array_equal(frame, still[0]) for frame in still)
        figures = f"still frames {'identical' if same else 'differ'}; {len(scores)} frames of a pan"
        yield Row(f"flicker, {name}", figures, f"worst {min(scores):.1f} dB", "35 dB", same and min(scores) >= 35)
