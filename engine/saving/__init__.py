"""Scenes as JSON. A file names assets and known classes, and holds no code."""

from engine.saving.errors import SceneError

__all__ = ["SceneError"]
