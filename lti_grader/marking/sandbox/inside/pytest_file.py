"""Runs a teacher's pytest file in one process, and the student's code in another.

The student's process is forked before the file is read, and closes the descriptors of the file and of the
report. The file is never on the disk, and with no /proc and no ptrace one process cannot look into the other.
"""

from __future__ import annotations

import ast
import marshal
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from lti_grader.marking.sandbox.inside import channel
from lti_grader.marking.sandbox.inside.channel import WORK, describe, report
from lti_grader.marking.sandbox.inside.python import prepare
from lti_grader.marking.sandbox.inside.rpc import start_clock


def serve(reading: int, writing: int, job: dict[str, Any]) -> None:
    from lti_grader.marking.sandbox.inside.served import StudentsSide

    os.close(job["secret_fd"])
    os.dup2(os.open(os.devnull, os.O_WRONLY), channel.descriptor)
    try:
        side = StudentsSide(reading, writing, job)
        prepare(job)
        side.serve_until_answered()
    finally:
        os._exit(0)


def judge(reading: int, writing: int, job: dict[str, Any]) -> None:
    import pytest
    from _pytest.assertion.rewrite import rewrite_asserts

    from lti_grader.marking.sandbox.inside.judging import CODE_FOLDER, TEST_MODULE, StudentsModules, TestsSide

    peer, filename = TestsSide(reading, writing), f"{TEST_MODULE}.py"
    with os.fdopen(job["secret_fd"], "rb") as file:
        code, helpers = marshal.loads(file.read())
    sources = {**helpers, TEST_MODULE: code}

    def set_clocks(seconds: float) -> None:
        start_clock(seconds, CODE_FOLDER)
        if not peer.is_broken:
            peer.ask("clock", seconds)

    class InMemory(pytest.Module):
        def _getobj(self) -> ModuleType:
            module = sys.modules[TEST_MODULE] = ModuleType(TEST_MODULE)
            module.__file__ = WORK + filename
            trees = {name: ast.parse(source) for name, source in sources.items()}
            modules = StudentsModules(peer, trees, vars(module), job)
            modules.install()
            peer.watch_for_patches()
            for name, tree in trees.items():
                rewrite_asserts(tree, sources[name], f"{CODE_FOLDER}{name}.py", self.config)
            modules.exec_module(module)
            return module

    class Reporter:
        """Reports each test as it ends, and stops one that loops so that the others still run."""

        def pytest_collection(self, session: Any) -> bool:
            session.items = list(session.genitems(InMemory.from_parent(session, path=Path(WORK, filename))))
            session.testscollected = len(session.items)
            for item in session.items:
                report("collected", item.nodeid.partition("::")[2])
            return True

        def pytest_exception_interact(self, call: Any) -> None:
            if call.when == "collect":
                report("error", *describe(call.excinfo.value))

        def pytest_runtest_call(self) -> None:
            set_clocks(job["seconds"])

        def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
            name = item.nodeid.partition("::")[2]
            if call.when == "call":
                set_clocks(0)
            if call.excinfo:
                report("failed", name, *describe(call.excinfo.value))
            elif call.when == "call":
                report("passed", name)

    options = ["--noconftest", "-c", os.devnull, "--rootdir", WORK, "--tb=no", "--capture=sys"]
    for plugin in ("cacheprovider", "faulthandler", "doctest", "pastebin", "junitxml", "stepwise"):
        options += ["-p", f"no:{plugin}"]
    pytest.main(options, plugins=[Reporter()])


def main(job: dict[str, Any]) -> None:
    requests, answers = os.pipe(), os.pipe()
    is_student = not os.fork()
    for descriptor in (requests[1], answers[0]) if is_student else (requests[0], answers[1]):
        os.close(descriptor)
    if is_student:
        serve(requests[0], answers[1], job)
    judge(answers[0], requests[1], job)
