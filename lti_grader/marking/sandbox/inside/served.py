"""The student's side of a pytest run: it holds their code, and does what the tests ask of it."""

from __future__ import annotations

import builtins
import copy
import importlib
import io
import os
import sys
from itertools import count
from typing import Any

from lti_grader.marking.sandbox.inside import python, values
from lti_grader.marking.sandbox.inside.channel import WORK
from lti_grader.marking.sandbox.inside.rpc import RpcPeer, start_clock

MOST_PRINTED = 4 << 20


class TestsInput(io.TextIOBase):
    def __init__(self, peer: RpcPeer) -> None:
        self.peer = peer

    def read(self, size: int | None = -1) -> str:
        return self.peer.ask("read", "read", size)

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        return self.peer.ask("read", "readline", size)


class StudentsSide(RpcPeer):
    def __init__(self, reading: int, writing: int, job: dict[str, Any]) -> None:
        super().__init__(reading, writing)
        self.job, self.counter = job, count(-1, -1)
        self.printed = [io.BytesIO(), io.BytesIO()]
        self.streams = [io.TextIOWrapper(one, "utf-8", "replace", write_through=True) for one in self.printed]
        self.originals: dict[tuple[str, str], Any] = {}
        sys.stdout, sys.stderr = self.streams
        vars(sys)["stdin"] = TestsInput(self)
        vars(builtins)["input"] = lambda *prompt: self.ask("input", *map(str, prompt))

    def new_number(self) -> int:
        return next(self.counter)

    def news(self) -> Any:
        texts = tuple(one.getvalue()[:MOST_PRINTED].decode(errors="replace") for one in self.printed)
        for one in self.printed:
            one.seek(0)
            one.truncate()
        return texts

    def hear(self, news: Any) -> None:
        """Follow the test's folder, arguments and environment, and its patches of the standard library."""
        if news is None:
            return
        for (module, name), original in self.originals.items():
            setattr(sys.modules[module], name, original)
        folder, argv, environment, patches = news
        os.chdir(folder)
        sys.argv = list(argv)
        os.environ.clear()
        os.environ.update(environment)
        self.originals = {}
        for module, name, replacement in patches:
            self.originals[module, name] = getattr(importlib.import_module(module), name)
            setattr(sys.modules[module], name, replacement)

    def serve_clock(self, seconds: float) -> None:
        start_clock(seconds, WORK)

    def serve_import(self, name: str, again: bool) -> Any:
        if name != self.job["main"].rpartition("/")[2].removesuffix(".py"):
            module = importlib.import_module(name)
            return importlib.reload(module) if again else module
        try:
            python.load(self.job["main"], name, self.job["is_notebook"])
        except OSError as error:
            if "reading from stdin" not in str(error):
                raise
            # Beginners write the main program below their functions, which are defined by now.
            refusal = error

            def missing(name: str) -> None:
                raise AttributeError(name) if name.startswith("__") else refusal

            vars(sys.modules[name])["__getattr__"] = missing
        return sys.modules[name]

    def serve_library(self, module: str, name: str, arguments: Any, options: Any) -> Any:
        return getattr(importlib.import_module(module), name)(*arguments, **dict(options))

    def serve_get(self, target: Any, name: str) -> Any:
        if name == "__signature__" and callable(target):
            return importlib.import_module("inspect").signature(target)
        return getattr(target, name)

    def serve_call(self, target: Any, arguments: Any, options: Any) -> Any:
        return target(*arguments, **dict(options))

    def serve_method(self, target: Any, name: str, owner: int, arguments: Any, options: Any) -> Any:
        return getattr(self.exported[owner], name)(target, *arguments, **dict(options))

    def serve_copy(self, target: Any, how: str) -> Any:
        return getattr(copy, how)(target)

    def serve_subclass(self, name: str, bases: Any, members: Any) -> Any:
        return type(bases[0])(name, bases, dict(members))

    serve_set, serve_delete = staticmethod(setattr), staticmethod(delattr)
    serve_dir, serve_iterate, serve_plain = staticmethod(dir), staticmethod(iter), staticmethod(values.plain)
