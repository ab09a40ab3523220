"""The first code inside the jail, for any language. It gives up its privileges and sets the limits."""
# ruff: noqa: PTH123

from __future__ import annotations

import marshal
import posix
import resource
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PACKAGE = "lti_grader.marking.sandbox.inside"


class Importer:
    """Imports this package's modules from the bytecode that was sent in."""

    def __init__(self, modules: dict[str, bytes]) -> None:
        self.modules = {f"{PACKAGE}.{name}": code for name, code in modules.items()}

    def find_spec(self, name: str, *_: object) -> Any:
        return type(sys.__spec__)(name, self) if name in self.modules else None  # type: ignore[arg-type]

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        exec(marshal.loads(self.modules[module.__name__]), vars(module))


def confine(as_user: int | None, limits: dict[str, int]) -> None:
    if as_user:
        posix.setgroups([])
        posix.setresgid(as_user, as_user, as_user)
        posix.setresuid(as_user, as_user, as_user)
    for name, value in limits.items():
        # Below its hard limit, CPU time ends in SIGXCPU, which tells the cause.
        resource.setrlimit(getattr(resource, name), (value, value + (name == "RLIMIT_CPU")))


def write_files(files: dict[str, bytes]) -> None:
    folders = {name[:at] for name in files for at, letter in enumerate(name) if letter == "/"}
    for folder in sorted(folders):
        posix.mkdir(folder)
    for name, content in files.items():
        with open(name, "wb") as file:
            file.write(content)


def main(payload: dict[str, Any]) -> None:
    # A student's file must not stand in for a module that is imported here.
    sys.path.remove("")
    for name in ("lti_grader", PACKAGE):
        package = sys.modules[name] = type(sys)(name)
        package.__path__ = []
    sys.meta_path.insert(0, Importer(payload["modules"]))
    from lti_grader.marking.sandbox.inside import channel

    confine(channel.NOBODY if payload["as_root"] else None, payload["limits"])
    channel.descriptor = payload["report_fd"]
    write_files(payload["files"])
    channel.report("started")
    __import__(f"{PACKAGE}.{payload['module']}", fromlist=["main"]).main(payload["arguments"])
