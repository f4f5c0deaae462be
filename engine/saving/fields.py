"""The default rule: an object is its constructor's parameters, its `Setting`s and its `also_saved`."""

from inspect import Parameter, signature
from typing import Any, TypeVar

from engine.component import Setting
from engine.mesh import Mesh
from engine.saving.errors import SceneError

T = TypeVar("T")

MESH_ARRAYS = ("vertices", "triangles", "normals", "uvs")


def read(thing: object) -> dict[str, Any]:
    kind = type(thing)
    return {name: _field(thing, name) for name in dict.fromkeys([*_parameters(kind), *_assignable(kind)])}


def build(kind: type[T], values: dict[str, Any]) -> T:
    parameters, assignable = _parameters(kind), _assignable(kind)
    known = dict.fromkeys([*parameters, *assignable])
    if unknown := [name for name in values if name not in known]:
        raise SceneError(f"it has no {unknown[0]!r}, only {', '.join(known) or 'its name'}")
    thing = kind(**{name: value for name, value in values.items() if name in parameters})
    for name, value in values.items():
        if name not in parameters:
            setattr(thing, name, value)
    return thing


def _field(thing: object, name: str) -> Any:
    holder = thing.geometry if isinstance(thing, Mesh) and name in MESH_ARRAYS else thing
    if not hasattr(holder, name):
        raise SceneError(f"it does not keep {name!r} as an attribute: do that, or override to_saved and from_saved")
    return getattr(holder, name)


def _assignable(kind: type) -> list[str]:
    names: list[str] = []
    for members in map(vars, reversed(kind.__mro__)):
        names += [name for name in members if isinstance(getattr(kind, name, None), Setting)]
        also = members.get("also_saved", ())
        names += [also] if isinstance(also, str) else also
    return names


def _parameters(kind: type) -> list[str]:
    """With those that `**keywords` hand on to a base class, unless they can be assigned."""
    names: list[str] = []
    constructors = [vars(base)["__init__"] for base in kind.__mro__[:-1] if "__init__" in vars(base)]
    for depth, constructor in enumerate(constructors):
        _, *parameters = signature(constructor).parameters.values()
        for one in parameters:
            if one.kind in (one.POSITIONAL_ONLY, one.VAR_POSITIONAL):
                raise SceneError(f"its parameter {one.name!r} has no keyword: override to_saved and from_saved")
            is_handed_on = one.default is not one.empty and not isinstance(getattr(kind, one.name, None), Setting)
            if one.kind is not one.VAR_KEYWORD and (not depth or is_handed_on):
                names.append(one.name)
        if not parameters or parameters[-1].kind is not Parameter.VAR_KEYWORD:
            break
    return names
