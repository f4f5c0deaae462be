"""The scene that comes with the package."""

from pathlib import Path

HOUSE = Path(__file__).parent.parent / "assets" / "house.sog"
