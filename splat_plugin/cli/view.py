"""Orbit a scan, and fly through it."""

import argparse

import numpy as np

from engine import Camera, Orbit, transform_points
from splat_plugin.cli.drawing import add_window_options, make_app, open_splats
from splat_plugin.cli.options import SCAN_HELP, add_up_option
from splat_plugin.cloud import sample


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", help=SCAN_HELP)
    add_window_options(parser)
    add_up_option(parser, None)


def run(arguments: argparse.Namespace) -> None:
    with make_app(arguments) as app:
        splats = open_splats(arguments.scan, arguments.level, arguments.up)
        app.scene.spawn(splats)
        # The bulk of the splats, not their bounds, which a few in the sky would set.
        centers = transform_points(splats.matrix, sample(splats.cloud.centers) + splats.cloud.origin)
        middle = np.median(centers, axis=0)
        radius = np.percentile(np.linalg.norm(centers - middle, axis=1), 80) + np.median(sample(splats.cloud.scales))
        app.camera.position = middle + (radius or 1) * np.array([0, 0.9, 2.2])
        lens = app.camera[Camera]
        lens.near, lens.far = min(lens.near, radius / 50 or 1), max(lens.far, radius * 1000)
        app.camera.add(Orbit(middle))
        app.run()
