"""The pytest file's side: how it reaches the student's code, and how little that code may ask in return."""

from __future__ import annotations

import ast
import builtins
import importlib
import io
import os
import random
import runpy
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from itertools import count
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from lti_grader.marking.sandbox.inside.channel import WORK
from lti_grader.marking.sandbox.inside.proxies import SPECIAL_METHODS
from lti_grader.marking.sandbox.inside.rpc import RpcPeer

TEST_MODULE = "test_instructor"
CODE_FOLDER = "/tests/"
# A test's patch of one of these holds for the student's code too.
PATCHABLE = ["builtins", "random", "time", "datetime", "math", "os", "os.path", "secrets", "getpass"]
# These keep what the student's code drew, so a test needs the student's own.
STATEFUL = {"matplotlib", "pylab", "turtle"}
# Through these a module could steer pytest.
PYTEST_NAMES = ("test", "Test", "pytest", "setup", "teardown", "setUp", "tearDown")


class TestsSide(RpcPeer):
    def __init__(self, reading: int, writing: int) -> None:
        super().__init__(reading, writing)
        self.counter = count()
        self.unpatched: dict[str, dict[str, Any]] = {}
        self.told: Any = None
        self.named_classes: set[type] = set()

    def watch_for_patches(self) -> None:
        self.unpatched = {name: dict(vars(importlib.import_module(name))) for name in PATCHABLE}

    def new_number(self) -> int:
        return next(self.counter)

    def news(self) -> Any:
        patches = tuple(
            (module, name, value)
            for module, before in self.unpatched.items()
            if vars(sys.modules[module]) != before
            for name, value in vars(sys.modules[module]).items()
            if before.get(name, value) is not value and name != "input"
        )
        state = (_folder(), tuple(sys.argv), dict(os.environ._data), [id(one[2]) for one in patches])  # type: ignore[attr-defined]
        if self.told and self.told[0] == state:
            return None
        self.told = state, patches
        environment = tuple(one for one in os.environ.items() if one[0] != "PYTEST_CURRENT_TEST")
        return *state[:2], environment, patches

    def hear(self, news: Any) -> None:
        for stream, text in zip((sys.stdout, sys.stderr), news):  # noqa: B905
            if text:
                stream.write(text)

    def own_object(self, handle: int) -> Any:
        """A library's class is exported only to be mirrored. One such as FileIO could reach the report."""
        found = self.exported[handle]
        return None if isinstance(found, type) and not _is_the_tests(found) else found

    def may_compare(self, proxy: Any) -> bool:
        return not self.named_classes.isdisjoint(type(proxy).__mro__)

    def serve_input(self, *prompt: str) -> str:
        return builtins.input(*prompt)

    def serve_read(self, how: str, size: int) -> str:
        return (sys.stdin.read if how == "read" else sys.stdin.readline)(size)

    def serve_call(self, target: Any, arguments: Any, options: Any) -> Any:
        return target(*arguments, **dict(options))

    def serve_method(self, target: Any, name: str, owner: int, arguments: Any, options: Any) -> Any:
        if name not in SPECIAL_METHODS:
            raise AttributeError(name)
        return getattr(type(target), name)(target, *arguments, **dict(options))

    def serve_get(self, target: Any, name: str) -> Any:
        if name != "__name__":
            _check_open(target, name)
        return getattr(target, name)

    def serve_set(self, target: Any, name: str, value: Any) -> None:
        _check_open(target, name)
        setattr(target, name, value)


_folder = os.getcwd


def _is_the_tests(kind: type) -> bool:
    return kind.__module__ == TEST_MODULE


def _check_open(target: Any, name: str) -> None:
    """Only the public attributes of a test's own objects are open. Others lead to its frames and its code."""
    kind = target if isinstance(target, type) else type(target)
    is_mock = kind.__module__ == "unittest.mock" and not hasattr(kind, name)
    is_open = is_mock or _is_the_tests(kind) or issubclass(kind, (io.IOBase, SimpleNamespace, random.Random))
    if type(name) is not str or name.startswith("_") or not is_open:
        raise AttributeError(name)


class StudentsModules:
    """Imports the student's modules in the student's process, whichever way the test asks for them.

    ``trees`` are the teacher's own modules, by name, which run here.
    """

    def __init__(
        self, peer: TestsSide, trees: dict[str, ast.Module], namespace: dict[str, Any], job: dict[str, Any]
    ) -> None:
        self.trees = trees
        self.peer, self.namespace, self.redefined = peer, namespace, job["redefined"]
        self.main = job["main"].rpartition("/")[2].removesuffix(".py")
        self.folder = Path(WORK, job["main"]).parent
        nodes = [node for tree in trees.values() for node in ast.walk(tree)]
        self.names = {getattr(node, field, "") for node in nodes for field in ("id", "attr", "name")}
        self.text, self.loaded = "".join(map(ast.dump, trees.values())), set[str]()

    def install(self) -> None:
        peer, load_here = self.peer, SourceFileLoader.exec_module

        def there(module: str, name: str) -> Any:
            return lambda *given, **options: peer.ask("library", module, name, given, tuple(options.items()))

        def refuse_the_folder(path: str) -> Any:
            if not _is_in_the_folder(path):
                raise ImportError
            return SimpleNamespace(find_spec=lambda *_: None)

        def load_file(loader: Any, module: Any) -> None:
            if not _is_in_the_folder(loader.path):
                return load_here(loader, module)
            return self.bind(module, peer.ask("import", Path(loader.path).stem, True))

        def execute(code: Any, *scopes: Any) -> None:
            scope = scopes[0] if scopes else sys._getframe(1).f_globals
            is_own = scope is self.namespace
            theirs = {"__name__": "__main__"} if is_own else scope
            there("builtins", "exec")(code, theirs)
            if is_own:
                scope.update({name: theirs[name] for name in filter(self.is_exported, theirs)})

        def seed(*given: Any) -> None:
            seed_here(*given)
            there("random", "seed")(*given)

        seed_here = random.seed
        vars(random)["seed"] = seed
        vars(runpy).update(run_path=there("runpy", "run_path"), run_module=there("runpy", "run_module"))
        SourceFileLoader.exec_module = load_file  # type: ignore[assignment, method-assign]
        self.namespace.update(exec=execute, compile=there("builtins", "compile"))
        sys.path_hooks.insert(0, refuse_the_folder)
        sys.meta_path.insert(0, self)
        sys.modules.pop(self.main, None)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if name in self.trees:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        if top != self.main and top not in STATEFUL:
            # A student's math.py must not stand in for the test's math, nor for what pytest tries.
            exists = (self.folder / top).is_dir() or (self.folder / f"{top}.py").exists()
            if (
                not exists
                or top not in self.text
                or any(one.find_spec(top, None) for one in sys.meta_path[1:])
            ):
                return None
        is_package = top in STATEFUL or (self.folder / name.replace(".", "/")).is_dir()
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name in self.trees:
            exec(
                compile(self.trees[name], f"{CODE_FOLDER}{name}.py", "exec", dont_inherit=True), vars(module)
            )
            return
        self.bind(
            module,
            self.peer.ask("import", name, name in self.loaded and name.partition(".")[0] not in STATEFUL),
        )
        self.loaded.add(name)

    def is_exported(self, name: str) -> bool:
        """``import *`` must not replace what the test checks with, such as ``abs`` or ``pytest``."""
        is_taken = name in self.namespace or (hasattr(builtins, name) and name not in self.redefined)
        return not is_taken and not name.startswith(("_", *PYTEST_NAMES))

    def bind(self, module: ModuleType, remote: Any) -> None:
        modules = self

        class Remote(ModuleType):
            @property
            def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
                return {name: getattr(remote, name) for name in dir(remote) if not name.startswith("__")}

            def __getattr__(self, name: str) -> Any:
                if name == "__all__":
                    return list(filter(modules.is_exported, dir(remote)))
                if name == "__path__":
                    raise AttributeError(name)
                value = getattr(remote, name)
                if isinstance(value, type) and name[0].isupper() and name in modules.names:
                    modules.peer.named_classes.add(value)
                return value

            def __setattr__(self, name: str, value: Any) -> None:
                if name.startswith("__") or isinstance(value, ModuleType):
                    return super().__setattr__(name, value)
                return setattr(remote, name, value)

            def __delattr__(self, name: str) -> None:
                delattr(remote, name)

            def __dir__(self) -> Any:
                return dir(remote)

        module.__doc__, module.__file__ = remote.__doc__, getattr(remote, "__file__", None)
        object.__setattr__(module, "__class__", Remote)


def _is_in_the_folder(path: str) -> bool:
    return any(f"{form(path)}/".startswith(WORK) for form in (os.path.abspath, os.path.realpath))
