"""Runs the teacher's checker on one answer, in a sandbox of its own, with none of the student's files."""

import ast
import json
from typing import NamedTuple

from lti_grader.errors import UserError
from lti_grader.marking.compare import printable, read_value
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.sandbox import PythonJob, Sandbox

_CHECKER, _ARGUMENTS = "instructor_checker.py", "instructor_checker.json"
_LEAST_SECONDS = 5
_CALL = f"""
import ast as _ast, json as _json

def _value(text):
    try:
        return _ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text

_given, _answers, _are_values = _json.load(open({_ARGUMENTS!r}))
check(_given, *map(_value if _are_values else str, _answers))
"""


class CheckerVerdict(NamedTuple):
    score: float
    remark: str = ""
    """The checker's words to the student."""
    fault: str = ""
    """Why the checker gave no ruling. It is for the teacher, as it may quote the expected answer."""


def validate_checker(source: str) -> None:
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UserError("The checker is not valid Python: %(cause)s.", cause=str(error)) from error
    if not any(isinstance(node, ast.FunctionDef) and node.name == "check" for node in body):
        raise UserError("The checker must define check(given, expected, output).")


def ask_checker(
    sandbox: Sandbox, case: Case, criteria: Criteria, expected: str, actual: str, *, are_values: bool = False
) -> CheckerVerdict:
    """Run the checker on one answer.

    ``check`` returns True, False, a share from 0 to 1, or a text that says what is wrong.
    """
    arguments = [case.code if case.kind == "call" else case.stdin, [expected, actual], are_values]
    own = {_CHECKER: criteria.checker.encode(), _ARGUMENTS: json.dumps(arguments).encode()}
    limits = criteria.limits.model_copy(
        update={"cpu_seconds": max(criteria.limits.cpu_seconds, _LEAST_SECONDS)}
    )
    run = sandbox.run(
        PythonJob(criteria.data_files | case.files | own, _CHECKER, limits, "call", code=_CALL, seed=0)
    )
    if errors := run.reported("error", 4):
        classes, text, _, line = errors[-1]
        if "AssertionError" in classes.split():
            return CheckerVerdict(0, printable(text, 500))
        return CheckerVerdict(
            0, fault=printable(f"{classes.partition(' ')[0]}: {text} (checker, line {line})", 1000)
        )
    [returned] = (run.reported("value", 1) or [[""]])[-1]
    try:
        value = read_value(returned)
    except ValueError:
        value = None
    if isinstance(value, int | float) and 0 <= value <= 1:
        return CheckerVerdict(float(value))
    if isinstance(value, str):
        return CheckerVerdict(0, printable(value, 500))
    return CheckerVerdict(0, fault=printable(f"check(...) → {returned or run.limit}", 200))
