"""Python values to and from JSON. An array is a tuple, and an object has one key that says what it stands for."""

import os
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from math import isfinite
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from PIL import Image

from engine.component import Component
from engine.entity import Entity
from engine.material import open_picture
from engine.maths import Vector, vector
from engine.saving import fields
from engine.saving.errors import SceneError, within
from engine.saving.kinds import Kinds

COLLECTIONS: dict[str, type] = {"list": list, "set": set, "frozenset": frozenset}
DTYPES = {np.dtype(code).name: np.dtype(code) for code in "?bBhHiIqQefd"}


class Encoder:
    def __init__(self, file: Path, kinds: Kinds, id_of: Callable[[Entity], int]) -> None:
        self.objects: list[Any] = []
        """Those that several components may share, such as materials. Each names only earlier ones."""
        self._file, self._kinds, self._id_of = file, kinds, id_of
        self._shared: dict[int, tuple[object, int]] = {}

    def instance(self, thing: object) -> dict[str, Any]:
        """Its class's name, with its fields."""
        with within(type(thing).__name__):
            name, encoded = self._kinds.name_of(type(thing)), {}
            values = thing.to_saved() if isinstance(thing, Component) else fields.read(thing)
            for field, value in values.items():
                with within(field):
                    encoded[field] = self.value(value)
            if gone := [value for value in values.values() if isinstance(value, Entity) and not value.alive]:
                with within(f"it could not be loaded without {gone[0]!r}, which was destroyed"):
                    _build(type(thing), values)
            return {name: encoded}

    def value(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        kind = type(value)  # a subclass, such as an enum, would come back as something else
        if kind is float and not isfinite(value):
            return {"number": str(value)}
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is tuple:
            return [self.value(item) for item in value]
        if kind in COLLECTIONS.values():
            items = [self.value(item) for item in value]
            return {kind.__name__: items if kind is list else sorted(items, key=str)}
        if kind is dict:
            return {"dict": self.value(tuple(value.items()))}
        if isinstance(value, np.ndarray) and value.dtype.name in DTYPES:
            flat = value.ravel().tolist()
            flat = flat if np.isfinite(value).all() else self.value(tuple(flat))
            is_vector = kind is Vector and value.ndim == 1
            return {"vector": flat} if is_vector else {"array": [value.dtype.name, list(value.shape), flat]}
        if isinstance(value, PurePath):
            return {"path": self._relative(Path(value))}
        if isinstance(value, Entity):
            return {"entity": self._id_of(value) if value.alive else None}
        if isinstance(value, Image.Image) and (path := _file_of(value)):
            return {"picture": self._relative(path)}
        return {"object": self._share(value)}

    def _share(self, value: object) -> int:
        if id(value) not in self._shared:
            if isinstance(value, Image.Image):
                value.save(png := BytesIO(), "PNG")
                self.objects.append(b64encode(png.getvalue()).decode())
            elif isinstance(value, Component) and value.is_attached:
                raise SceneError(f"it is a component of {value.entity!r}: keep that entity instead")
            elif callable(value):
                raise SceneError("it is code, which a scene file never holds")
            else:
                self.objects.append(self.instance(value))
            self._shared[id(value)] = value, len(self.objects) - 1
        return self._shared[id(value)][1]

    def _relative(self, path: Path) -> str:
        path, folder = path.absolute(), folder_of(self._file)
        as_given = self._file.absolute().parent
        if path.is_relative_to(as_given) and as_given.resolve() == folder and ".." not in path.parts:
            return path.relative_to(as_given).as_posix()  # a link within the folder moves with it
        path = path.parent.resolve() / path.name
        with suppress(ValueError):  # on another drive
            path = Path(os.path.relpath(path, folder))
        return path.as_posix()


class Decoder:
    def __init__(self, file: Path, kinds: Kinds, objects: list[Any], entity_of: Callable[[Any], Entity]) -> None:
        self._folder, self._kinds, self._objects, self._entity_of = folder_of(file), kinds, objects, entity_of
        self._shared: dict[int, object] = {}

    def instance(self, name: str, encoded: Any) -> object:
        kind, values = self._kinds.named(name), {}
        with within(name):
            if not isinstance(encoded, dict):
                raise SceneError("its fields must be a JSON object")
            for field, value in encoded.items():
                with within(field):
                    values[field] = self.value(value)
            return _build(kind, values)

    def value(self, data: Any) -> Any:
        if not isinstance(data, dict):
            return tuple(map(self.value, data)) if isinstance(data, list) else data
        match list(data.items()):
            case [("number", "inf" | "-inf" | "nan" as text)]:
                return float(text)
            case [(tag, list(items))] if tag in COLLECTIONS:
                return COLLECTIONS[tag](self.value(items))
            case [("dict", list(pairs))]:
                return dict(self.value(pairs))
            case [("vector", list(flat))]:
                return vector(self.value(flat))
            case [("array", [str(dtype), list(shape), list(flat)])] if dtype in DTYPES:
                return np.array(self.value(flat), DTYPES[dtype]).reshape(shape)
            case [("path" | "picture" as tag, str(name))]:
                path = Path(os.path.normpath(self._folder / name))
                return path if tag == "path" else open_picture(path)
            case [("entity", int() | None as number)]:
                return self._entity_of(number)
            case [("object", int(index))] if 0 <= index < len(self._objects):
                if index not in self._shared:
                    self._shared[index] = self._object(index)
                return self._shared[index]
        raise SceneError(f"{str(data)[:80]} stands for no value")

    def _object(self, index: int) -> object:
        objects, data = self._objects, self._objects[index]
        if isinstance(data, str):
            image = Image.open(BytesIO(b64decode(data)), formats=["PNG"])
            image.load()
            return image
        if not isinstance(data, dict) or len(data) != 1:
            raise SceneError(f"object {index} must be a picture, or one class with its fields")
        self._objects = objects[:index]  # so that none can hold itself
        try:
            return self.instance(*next(iter(data.items())))
        finally:
            self._objects = objects


def _build(kind: type, values: dict[str, Any]) -> object:
    return kind.from_saved(values) if issubclass(kind, Component) else fields.build(kind, values)


def folder_of(file: Path) -> Path:
    return file.resolve().parent


def _file_of(image: Image.Image) -> Path | None:
    """Pillow hands `info` on to crops and copies, which are not what the file holds."""
    path = image.info.get("path")
    return path if isinstance(path, Path) and path.is_file() and open_picture(path) is image else None
