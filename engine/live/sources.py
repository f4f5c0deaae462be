"""A script and its own modules: run from their text, never from a .pyc, and watched for a save."""

import builtins
import importlib
import linecache
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from time import monotonic, sleep
from types import CodeType, ModuleType

LOOK_SECONDS = 0.05
SETTLE_SECONDS = 0.02  # that a file must stay the same, as editors write in several steps
BLANK_SECONDS = 0.5  # the same for one that is empty or gone, which is most likely such a step

State = tuple[int, bytes] | None


class Watch:
    """It compares the bytes too, as two saves can have one time."""

    def __init__(self) -> None:
        self.states: dict[Path, State] = {}
        self._next_look = 0.0
        self._pending, self._pending_since = self.states, 0.0

    def add(self, path: Path) -> None:
        self.states[path] = _state(path)

    def has_changed(self) -> bool:
        if (now := monotonic()) < self._next_look:
            return False
        self._next_look = now + LOOK_SECONDS
        if (states := self._look()) != self._pending:
            self._pending, self._pending_since = states, now
        changed = [state for path, state in states.items() if state != self.states[path]]
        is_blank = not all(state and state[1] for state in changed)
        if not changed or (is_blank and now < self._pending_since + BLANK_SECONDS):
            return False
        sleep(SETTLE_SECONDS)
        if self._look() != states:
            return False
        self.states = dict(states)
        return True

    def _look(self) -> dict[Path, State]:
        return {path: _state(path) for path in list(self.states)}


def _state(path: Path) -> State:
    try:
        return path.stat().st_mtime_ns, path.read_bytes()
    except OSError:
        return None


class Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, on_read: Callable[[Path], None]) -> None:
        super().__init__(name, path)
        self._on_read = on_read

    def get_code(self, fullname: str) -> CodeType:
        self._on_read(Path(self.path))  # first, so that a save in between is not missed
        return self.source_to_code(self.get_data(self.path), self.path)


class Sources:
    """Also the finder, in `sys.meta_path`, of the modules in the script's folder."""

    def __init__(self, script: Path, arguments: Sequence[str]) -> None:
        self.script, self.watch = script.absolute(), Watch()
        self.folder = script.resolve().parent
        self._argv = [str(script), *arguments]
        self._path, self._cwd = [str(self.folder), *sys.path[not sys.flags.safe_path :]], Path.cwd()
        self._foreign = set(sys.modules)  # the engine among them, which may lie in the folder too
        self._own = {"__main__"}
        self._read: set[Path] = set()

    @contextmanager
    def installed(self) -> Iterator[None]:
        restore = self.set_aside()
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            restore()

    def set_aside(self) -> Callable[[], None]:
        """Make the interpreter look as if the script had never run. Gives a function that undoes it."""
        modules, argv, path, cwd = self._pop_modules(), sys.argv, sys.path[:], Path.cwd()
        sys.argv, sys.path[:], self._read = self._argv[:], self._path, set()
        os.chdir(self._cwd)
        importlib.invalidate_caches()
        linecache.clearcache()

        def restore() -> None:
            self._pop_modules()
            sys.modules.update(modules)
            sys.argv, sys.path[:] = argv, path
            os.chdir(cwd)

        return restore

    def run(self) -> None:
        main, loader = ModuleType("__main__"), Loader("__main__", str(self.script), self.note)
        vars(main).update(__file__=loader.path, __loader__=loader, __builtins__=builtins)
        sys.modules["__main__"] = main
        loader.exec_module(main)

    def note(self, path: Path) -> None:
        self._read.add(path)
        self.watch.add(path)

    def forget_unread(self) -> None:
        self.watch.states = {path: state for path, state in self.watch.states.items() if path in self._read}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] in self._foreign or (spec := PathFinder.find_spec(name, path, target)) is None:
            return None
        if isinstance(spec.loader, SourceFileLoader) and self._is_own(spec.loader.path):
            spec.loader = Loader(name, spec.loader.path, self.note)
            self._own.add(name)
        elif spec.origin is None and any(map(self._is_own, spec.submodule_search_locations or ())):
            self._own.add(name)  # a folder with no __init__.py
        return spec

    def _is_own(self, location: str) -> bool:
        """Not if it belongs to a Python, or an environment, that is installed in the folder."""
        path = Path(os.path.normpath(Path(location).absolute()))
        prefixes = [Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)]
        is_installed = any(path.is_relative_to(one) and not self.folder.is_relative_to(one) for one in prefixes)
        return path.is_relative_to(self.folder) and not is_installed and "site-packages" not in path.parts

    def _pop_modules(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in self._own & sys.modules.keys()}
