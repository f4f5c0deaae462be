from .built_in import CRATE, DOOR, DUCKLING, HOUSE, KEY, MUG, VASE
from .cloud import SplatCloud
from .component import Splats
from .formats import load, save
from .formats.errors import ScanError
from .plugin import SplatPlugin
from .survey.up import find_up
from .walkable.collider import SplatCollider

__all__ = [
    "CRATE",
    "DOOR",
    "DUCKLING",
    "HOUSE",
    "KEY",
    "MUG",
    "VASE",
    "ScanError",
    "SplatCloud",
    "SplatCollider",
    "SplatPlugin",
    "Splats",
    "find_up",
    "load",
    "save",
]
