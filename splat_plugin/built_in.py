"""The scene and the props that come with the package."""

from pathlib import Path

_ASSETS = Path(__file__).parent.parent / "assets"

HOUSE = _ASSETS / "house.sog"
"""For `Splats`: two rooms and a courtyard."""
MUG = _ASSETS / "props" / "mug.spz"
"""For `Splats`: 10 cm high, standing on its origin."""
VASE = _ASSETS / "props" / "vase.spz"
"""For `Splats`: 30 cm high, standing on its origin."""
CRATE = _ASSETS / "props" / "crate.glb"
"""For `Model`: a cube of 30 cm, about its origin."""
DOOR = _ASSETS / "props" / "door.glb"
"""For `Model`: 2 m high and 0.9 m along +x. Its origin is the foot of its hinge."""
DUCKLING = _ASSETS / "props" / "duckling.glb"
"""For `Model`: 50 cm high, standing on its origin and facing `forward`. Its clips are Idle, Walk and Cheer."""
KEY = _ASSETS / "props" / "key.glb"
"""For `Model`: 25 cm along x, about its origin."""
