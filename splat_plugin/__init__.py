"""Gaussian splats for the engine."""

from pathlib import Path

from splat_plugin.cloud import SplatCloud
from splat_plugin.component import Splats
from splat_plugin.formats import load
from splat_plugin.formats.common import ScanError
from splat_plugin.plugin import SplatPlugin
from splat_plugin.survey.up import find_up
from splat_plugin.walkable.collider import SplatCollider

HOUSE = Path(__file__).parent.parent / "assets" / "house.sog"
"""The built-in scene."""

__all__ = ["HOUSE", "ScanError", "SplatCloud", "SplatCollider", "SplatPlugin", "Splats", "find_up", "load"]
