"""From a file to a scene. The new entities are built beside the old, which go only once all is well."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import NoneType
from typing import Any, TypeAlias

from engine.camera import Camera
from engine.component import Component
from engine.entity import Entity
from engine.maths import triple
from engine.saving.errors import SceneError, within
from engine.saving.values import Decoder
from engine.saving.writing import FORMAT, VERSION, parts_named
from engine.scene import Scene
from engine.waits import call_all

Record: TypeAlias = dict[str, Any]
Schema: TypeAlias = dict[str, tuple[type, ...]]

DOCUMENT: Schema = {
    "format": (str,), "version": (int,), "camera": (int, NoneType), "entities": (list,), "objects": (list,),
}  # fmt: skip
ENTITY: Schema = {
    "id": (int,), "name": (str,), "parent": (int, NoneType), "part": (int,), "tags": (list,), "components": (dict,),
    "position": (list,), "placed": (bool,), "rotation": (list,), "angles": (list,), "scale": (list, int, float),
}  # fmt: skip


class _TooEarly(BaseException):
    """A component names an entity, and so waits until the others are attached."""


def load(scene: Scene, file: Path) -> None:
    old, input = [entity for entity in scene if entity.saved], scene.app.input
    with within(file), _undone_on_failure(scene):
        _Reader(scene, file, _parse(file.read_bytes())).build()
    is_captured, player = input.mouse_captured, scene.app.camera.parent
    try:
        call_all(entity.destroy for entity in old if entity is not scene.app.camera)
    finally:
        if player and player.alive:  # the last one has let go of the mouse
            input.mouse_captured = is_captured


@contextmanager
def _undone_on_failure(scene: Scene) -> Iterator[None]:
    app, before = scene.app, set(scene)
    with ExitStack() as last_first:
        last_first.callback(setattr, app.input, "mouse_captured", app.input.mouse_captured)
        last_first.callback(setattr, app.hud, "controls", dict(app.hud.controls))
        last_first.callback(lambda: call_all(entity.destroy for entity in scene if entity not in before))
        for name in "parent", "position", "rotation":
            last_first.callback(setattr, app.camera, name, getattr(app.camera, name))
        last_first.callback(setattr, app, "camera", app.camera)
        yield
        last_first.pop_all()


def _parse(text: bytes) -> Record:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SceneError(f"it is not JSON, or is cut short ({error})") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise SceneError(f'it is not a scene: it has no "format": "{FORMAT}"')
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise SceneError(f"it is of version {version}, and this release reads up to {VERSION}: update Splatwalk")
    if version != VERSION:
        raise SceneError(f"its version must be {VERSION}, not {version!r}")
    return _checked(document, DOCUMENT, "entities")


def _checked(record: Any, schema: Schema, needed: str) -> Record:
    if not isinstance(record, dict) or needed not in record:
        raise SceneError(f"it must be a JSON object with {needed!r}")
    for key, value in record.items():
        if key not in schema:
            raise SceneError(f"it has {key!r}, which is none of {', '.join(schema)}")
        if type(value) not in schema[key]:
            raise SceneError(f"its {key} must be of type {schema[key][0].__name__}, not {repr(value)[:80]}")
    return record


class _Reader:
    def __init__(self, scene: Scene, file: Path, document: Record) -> None:
        self._scene, self._camera_id = scene, document.get("camera")
        self._values = Decoder(file, scene.kinds, document.get("objects", []), self._named_in_field)
        self._records: dict[int, Record] = {}
        for place, record in enumerate(document["entities"], 1):
            with within(f"entry {place} of its entities"):
                if _checked(record, ENTITY, "id")["id"] in self._records:
                    raise SceneError(f"the id {record['id']} is used twice")
                self._records[record["id"]] = record
        self._entities: dict[int, Entity] = {}
        self._unattached = {number: dict(record.get("components", {})) for number, record in self._records.items()}
        self._may_name_entities = False

    def build(self) -> None:
        """Components that name no entity come first, so that a joint finds its bodies, and a hat its bone."""
        app = self._scene.app
        whole = [number for number, record in self._records.items() if "part" not in record]
        for number in whole:
            self._entities[number] = self._scene.spawn(name=self._records[number].get("name"))
        for number in whole:
            self._place(number, strict=False)
        # A player takes `app.camera` as its eye, and moves it. So each is handed the one that it had.
        cameras = [number for number in whole if "Camera" in self._unattached[number]]
        for number in cameras:
            self._attach(number, ["Camera"])
        camera = app.camera if self._camera_id is None else self._camera(self._camera_id)
        eyes = {self._records[number].get("parent"): self._entities[number] for number in cameras}
        for self._may_name_entities in False, True:
            for number in self._records:
                app.camera = eyes.get(number, camera)
                if self._may_name_entities or number in self._entities:
                    self._attach(number, list(self._unattached[number]))
            for number in self._records:
                self._place(number, strict=self._may_name_entities)
        app.camera = camera

    def _camera(self, number: int) -> Entity:
        with within("its camera"):
            if Camera not in (entity := self._entity(number)):
                raise SceneError(f"{entity!r} has no Camera")
            return entity

    def _place(self, number: int, strict: bool) -> None:
        record = self._records[number]
        with within(self._title(number)):
            if not (entity := self._entity(number) if strict else self._find(number)):
                return
            entity.tags = record.get("tags", ())
            if "part" in record:
                return
            parent = record.get("parent")
            entity.parent = None if parent is None else self._entity(parent) if strict else self._find(parent)
            entity.position, entity.scale = record.get("position", (0, 0, 0)), record.get("scale", 1)
            entity.rotation = record.get("rotation", (0, 0, 0, 1))
            if "angles" in record:
                entity.yaw, entity.pitch, entity.roll = triple(record["angles"], "angles")
            entity._placed = record.get("placed", "position" in record)

    def _attach(self, number: int, names: list[str]) -> None:
        unattached, components = self._unattached[number], []
        with within(self._title(number)):
            for name in names:
                try:
                    component = self._values.instance(name, unattached[name])
                except _TooEarly:
                    continue
                if not isinstance(component, Component):
                    raise SceneError(f"{name} is not a component")
                components.append(component)
                del unattached[name]
            entity = self._entity(number)
            entity.add(*components)
            order = {name: place for place, name in enumerate(self._records[number].get("components", ()))}
            entity._components.sort(key=lambda component: order.get(type(component).__name__, -1))

    def _named_in_field(self, number: int | None) -> Entity:
        if not self._may_name_entities:
            raise _TooEarly
        if number is not None:
            return self._entity(number)
        destroyed = self._scene.spawn(name="destroyed")
        destroyed.destroy()
        return destroyed

    def _entity(self, number: int) -> Entity:
        if entity := self._find(number):
            return entity
        raise SceneError(
            f"no component has made the part {self._records[number].get('name')!r}: has its model changed?"
        )

    def _find(self, number: int) -> Entity | None:
        """None for a part that no component has made yet."""
        missing: list[int] = []
        while number not in self._entities:
            if number not in self._records or number in missing:
                raise SceneError(f"there is no entity with the id {number}")
            missing.append(number)
            number = self._records[number].get("parent", number)
        entity = self._entities[number]
        for number in reversed(missing):
            record = self._records[number]
            parts = parts_named(entity, record.get("name", ""))
            if not 0 <= record["part"] < len(parts):
                return None
            entity = self._entities[number] = parts[record["part"]]
        return entity

    def _title(self, number: int) -> str:
        return f"<Entity {self._records[number].get('name', number)!r}>"
