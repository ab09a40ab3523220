"""A real sandbox, for tests that run programs."""

import os

import pytest

from lti_grader.marking.cases import run_cases
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.program import arrange
from lti_grader.marking.sandbox import Sandbox

# Answers to "double the number that is typed", each with the verdict that it must get.
PROGRAMS = {
    "right": ("print(int(input('Number? ')) * 2)", "passed"),
    "wrong": ("print(int(input()) + 2)", "wrong"),
    "looping": ("while True:\n    pass", "time"),
    "endlessly printing": ("while True:\n    print('42' * 100)", "output"),
    "memory-hungry": ("numbers = [0] * 10**10", "memory"),
    "early-exiting": ("import sys\nsys.exit()\nprint(42)", "wrong"),
    "broken": ("print(42", "error"),
}


@pytest.fixture(scope="session")
def sandbox():
    """Skips where no sandbox can start, except in CI."""
    sandbox = Sandbox()
    if problem := sandbox.problem():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(problem))
    return sandbox


@pytest.fixture
def try_case(sandbox):
    """Run one case on a source text, or on several by file name."""

    def run(source, case, **stated):
        criteria = Criteria(cases=[case], **stated)
        files = {"main.py": source} if isinstance(source, str) else source
        [result] = run_cases(sandbox, arrange(files, criteria.filename), criteria)
        return result

    return run
