"""From a scene to its file."""

import json
from pathlib import Path
from typing import Any

from engine import turns
from engine.entity import Entity
from engine.files import replacing
from engine.saving.errors import SceneError, within
from engine.saving.values import Encoder
from engine.scene import Scene

FORMAT, VERSION = "splatwalk scene", 1
OPEN_LEVELS = 4  # of the JSON, which leaves a line for each component


def save(scene: Scene, file: Path) -> None:
    with within(file):
        text = _laid_out(_Writer(scene, file).document()) + "\n"
        with replacing(file) as stream:
            stream.write(text.encode("utf-8", "backslashreplace"))


class _Writer:
    def __init__(self, scene: Scene, file: Path) -> None:
        self._scene, self._values = scene, Encoder(file, scene.kinds, self._id_of)
        self._listed = [entity for entity in scene if entity.saved]
        self._ids = {entity: number for number, entity in enumerate(self._listed, 1)}

    def document(self) -> dict[str, Any]:
        for entity in self._scene:
            if _belongs_to_saved(entity) and any(not component._is_part for component in entity.components):
                self._id_of(entity)
        camera = self._scene.app.camera
        camera_id = self._id_of(camera) if camera.saved else None
        entities = [self._record(entity) for entity in self._listed]  # which grows by the parts that they name
        objects = self._values.objects
        return {"format": FORMAT, "version": VERSION, "camera": camera_id, "entities": entities, "objects": objects}

    def _id_of(self, entity: Entity) -> int:
        if entity not in self._ids:
            if not (_belongs_to_saved(entity) and entity.scene is self._scene):
                raise SceneError(f"it needs {entity!r}, which is not saved")
            self._listed.append(entity)
            self._ids[entity] = len(self._listed)
        return self._ids[entity]

    def _record(self, entity: Entity) -> dict[str, Any]:
        with within(repr(entity)):
            record: dict[str, Any] = {"id": self._ids[entity], "name": str(entity.name)}
            if parent := entity.parent:
                record["parent"] = self._id_of(parent)
            if parent and not entity.saved:
                record["part"] = parts_named(parent, entity.name).index(entity)
            else:
                record |= _pose(entity)
            if entity.tags:
                record["tags"] = sorted(entity.tags)
            components = record["components"] = {}
            for component in entity.components:
                if entity.saved or not component._is_part:
                    components |= self._values.instance(component)
            return record


def _belongs_to_saved(entity: Entity) -> bool:
    """Whether it is a part that loading will make again."""
    return entity.is_part and (parent := entity.parent) is not None and (parent.saved or _belongs_to_saved(parent))


def parts_named(parent: Entity, name: str) -> list[Entity]:
    parts = (child for child in parent.children if child.is_part and child.name == name)
    return sorted(parts, key=lambda part: part.number)


def _pose(entity: Entity) -> dict[str, Any]:
    pose: dict[str, Any] = {"position": entity.position.tolist()} | ({} if entity.placed else {"placed": False})
    angles, rotation = [float(entity.yaw), float(entity.pitch), float(entity.roll)], entity.rotation.tolist()
    if list(turns.xyzw(turns.from_angles(*angles))) != rotation:
        pose["rotation"] = rotation
    elif any(angles):  # a yaw of 270 is not to come back as -90
        pose["angles"] = angles
    return pose | ({"scale": entity.scale.tolist()} if any(entity.scale != 1) else {})


def _laid_out(data: Any, depth: int = 0) -> str:
    is_open = isinstance(data, dict | list) and data and depth < (OPEN_LEVELS if isinstance(data, dict) else 2)
    if not is_open:
        return json.dumps(data, ensure_ascii=False, allow_nan=False)
    if isinstance(data, dict):
        ends, lines = "{}", [f"{_laid_out(key)}: {_laid_out(value, depth + 1)}" for key, value in data.items()]
    else:
        ends, lines = "[]", [_laid_out(value, depth + 1) for value in data]
    indent = "\n" + "  " * depth
    return ends[0] + ",".join(f"{indent}  {line}" for line in lines) + indent + ends[1]
