"""Writes api.md from the public names and their docstrings: python docs/make_api.py"""

import ast
import inspect
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "api.md"
PACKAGES = "engine", "splat_plugin"
PARTS = {
    "app.audio": "engine.audio.Audio",
    "app.display": "engine.render.display.Display",
    "app.hud": "engine.hud.Hud",
    "app.input": "engine.input.Input",
    "app.physics": "engine.physics.world.Physics",
}
"""Classes that a game reaches through its app, and never imports."""
INTERNAL = {
    "App": "clock lights meshes scope scripts",
    "Audio": "begin close update",
    "Body": "bind contacts solid",
    "Button": "clicked",
    "Carry": "dropped picked_up",
    "Character": "advance",
    "Component": "scope",
    "Display": "capture capturing_behind check_thread close owns_context poll rendering show stats take_window"
    " wanted_size",
    "Drawable": "extent owner picture shape skin",
    "Entity": "clock scope slot",
    "Event": "abandon forget scope",
    "FirstPerson": "resume stance",
    "Hud": "count_frame install panels sprites",
    "Input": "begin_frame button_at on_press on_release past_dead_zone take_over",
    "Joint": "advance catch_up fasten loosen measure release",
    "Model": "ended shape",
    "Physics": "begin_frame bullet by_id close contacts joints patient settle solid_of step triggers wake",
    "Scene": "at_slot attaching discard kinds transforms",
    "ScriptError": "blame",
    "SplatPlugin": "expect hide show shows",
    "Task": "finish",
    "Trigger": "entered hold left meets",
    "Widget": "join leave scope sprite",
}
"""Members that only the engine's own parts use, by the class that has them or any of its bases."""


def page() -> str:
    blocks = ["# API reference", "Every public name, with its docstring. `python docs/make_api.py` writes this page."]
    for package in PACKAGES:
        names = public_names(package)
        blocks += [f"## {package}", ", ".join(map(_link, names))]
        for name, (module, value) in names.items():
            blocks += [f"### {name}", *(_class(value) if _is_class(value) else _other(name, module))]
    blocks.append("## The parts of an app")
    for title, path in PARTS.items():
        module, _, name = path.rpartition(".")
        blocks += [f"### {title}", *_class(getattr(import_module(module), name), is_part=True)]
    return "\n\n".join(filter(None, blocks)) + "\n"


@cache
def public_names(package: str) -> dict[str, tuple[str, object]]:
    """Each with the module that it comes from, and its value."""
    stub = ast.parse((ROOT / package / "__init__.pyi").read_bytes())
    homes = {one.name: node.module for node in stub.body if isinstance(node, ast.ImportFrom) for one in node.names}
    module = import_module(package)
    return {name: (f"{package}.{homes[name]}", getattr(module, name)) for name in module.__all__}


def undocumented_classes() -> list[str]:
    return [kind.__name__ for kind in _public_classes() if not ast.get_docstring(_definition(kind))]


def _public_classes() -> list[type]:
    return [value for package in PACKAGES for _, value in public_names(package).values() if _is_class(value)]


def _is_class(value: object) -> bool:
    return isinstance(value, type)


@cache
def _body(module: str) -> list[ast.stmt]:
    return ast.parse(inspect.getsource(import_module(module))).body


def _definition(kind: type) -> ast.ClassDef:
    return next(one for one in _body(kind.__module__) if isinstance(one, ast.ClassDef) and one.name == kind.__name__)


def _other(name: str, module: str) -> list[str]:
    node, doc = {found: (node, doc) for found, node, doc in _declarations(_body(module))}[name]
    if isinstance(node, ast.FunctionDef):
        return [f"`{_call(name, node)}`", doc]
    if isinstance(node, ast.AnnAssign):
        return [f"`{ast.unparse(node)}`", doc]
    return [doc or import_module(module).__doc__]


def _class(kind: type, is_part: bool = False) -> list[str]:
    """What it has from a public base is left to that base's entry."""
    lineage = [one for one in kind.__mro__ if one.__module__.partition(".")[0] in PACKAGES]
    base = next((one for one in lineage[1:] if one in _public_classes()), None)
    inherited = base.__mro__ if base else ()
    left_out = {name for one in lineage for name in INTERNAL.get(one.__name__, "").split()}
    left_out |= {name for one in inherited for name in vars(one)}
    constructors = [node for one in lineage for node in _definition(one).body if _is_constructor(node)]
    members: dict[str, tuple[ast.stmt, str]] = {}
    for one in lineage:
        for name, node, doc in _declarations(_definition(one).body) if one not in inherited else ():
            if not name.startswith("_") and name not in left_out:
                first, first_doc = members.get(name, (node, ""))
                members[name] = first, first_doc or doc
    heading = [f"`{_call(kind.__name__, node)}`" for node in constructors[: not is_part]]
    docs = [ast.get_docstring(node) or "" for node in (_definition(kind), *constructors[:1])]
    kinship = f"It is a {_link(base.__name__)}." if base else ""
    return [*heading, *docs, kinship, "\n".join(_member(name, *member) for name, member in members.items())]


def _declarations(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, ast.stmt, str]]:
    """Functions and attributes, those that a constructor sets too, each with its docstring."""
    for node, following in pairwise([*body, ast.Pass()]):
        if _is_constructor(node):
            yield from _declarations(node.body, "self.")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and not prefix:
            yield node.name, node, ast.get_docstring(node) or ""
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            is_doc = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            for one in (one for target in targets for one in getattr(target, "elts", [target])):
                if match := re.fullmatch(rf"{re.escape(prefix)}(\w+)", ast.unparse(one)):
                    yield match[1], node, inspect.cleandoc(following.value.value) if is_doc else ""


def _is_constructor(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and node.name == "__init__"


def _member(name: str, node: ast.stmt, doc: str) -> str:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        is_property = any(ast.unparse(one).endswith("property") for one in node.decorator_list)
        title = f"`{name}: {ast.unparse(node.returns)}`" if is_property else f"`{_call(name, node)}`"
    elif isinstance(node, ast.AnnAssign):
        title = f"`{name}: {ast.unparse(node.annotation)}`"
    else:
        title = f"`{name}`" + " (setting)" * ast.unparse(node.value).startswith("Setting(")
    return f"- {title}" + (f": {' '.join(doc.split())}" if doc else "")


def _call(name: str, node: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    parameters = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(node.args)).replace("=", " = ")
    result = ast.unparse(node.returns)
    prefix = "async " * isinstance(node, ast.AsyncFunctionDef)
    return f"{prefix}{name}({parameters})" + f" -> {result}" * (result != "None")


def _link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
