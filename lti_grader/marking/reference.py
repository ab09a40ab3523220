"""Uses the instructor's own solutions to fill in and to check the test cases."""

import ast
import re
from typing import NamedTuple

from lti_grader.errors import UserError
from lti_grader.marking.cases import judge, raised, written_files
from lti_grader.marking.compare import answer_in, holds_object, read_value, same_text
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.program import Program, arrange
from lti_grader.marking.prompts import as_in_a_terminal, expecting_only, with_prompts, without_evident_prompts
from lti_grader.marking.results import CaseResult
from lti_grader.marking.running import run_case
from lti_grader.marking.sandbox import Run, Sandbox


class ReferenceFailure(NamedTuple):
    """``reference`` counts from 1."""

    reference: int
    result: CaseResult


def validate_case(case: Case) -> None:
    """Refuse a case that no program could pass because of how it was typed."""
    if case.kind != "io":
        try:
            is_empty = not ast.parse(case.code).body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise UserError("The test's code is not valid Python: %(cause)s.", cause=str(error)) from error
        if is_empty:
            raise UserError("This kind of test needs code.")
    if case.returns is not None and not holds_object(case.returns):
        try:
            read_value(case.returns)
        except ValueError as error:
            raise UserError(
                "The expected value must be written as in Python, such as 42, [1, 2] or 'text' in quotes."
            ) from error


def lacks_expectation(case: Case) -> bool:
    """Such a case would pass any program that does not crash."""
    if case.kind == "pytest":
        return not case.tests
    stated = case.stdout is not None or case.returns is not None or case.raises
    return not stated and not any(case.writes.values())


def expects_silence(case: Case) -> bool:
    """Whether a program that does nothing, or a function with an empty body, passes it."""
    checks_itself = case.kind == "pytest" or "assert" in case.code
    ends_quietly = case.returns in (None, "None") and not (case.raises or case.exit_status)
    return not checks_itself and ends_quietly and not (case.writes or (case.stdout or "").strip())


def complete(sandbox: Sandbox, criteria: Criteria) -> tuple[Criteria, list[ReferenceFailure]]:
    """Fill in the expectations that are missing from the first reference, and run every reference."""
    cases, failures = [case.as_given() for case in criteria.cases], []
    if not criteria.references and not criteria.comparison.check_prompts:
        cases = without_evident_prompts(cases)
    for number, reference in enumerate(criteria.references, 1):
        program = arrange(reference.files(criteria.filename), criteria.filename)
        for at, case in enumerate(cases):
            run = run_case(sandbox, program, case, criteria)
            if number == 1 and (filled := _filled(case, run, program, criteria)) != case:
                # A second run catches an answer that depends on chance or on the clock.
                case, run = filled, run_case(sandbox, program, filled, criteria)
            result = judge(case, run, program, criteria)
            if result.passed:
                cases[at] = case
            else:
                failures.append(ReferenceFailure(number, result))
    return criteria.model_copy(update={"cases": cases}), failures


def _filled(case: Case, run: Run, program: Program, criteria: Criteria) -> Case:
    if lacks_expectation(case):
        case = _expecting(case, run, program, criteria)
    written, rules = written_files(run), criteria.comparison
    # Output that was saved with the reference's prompts in it would fail a student who words them otherwise.
    saved, answer = case.stdout, answer_in(run.stdout, rules)
    shown = (with_prompts(run.stdout), as_in_a_terminal(run.stdout, case.stdin))
    if saved and not same_text(saved, answer, rules) and any(same_text(saved, one, rules) for one in shown):
        case = expecting_only(case, answer)
    writes = {name: text or written.get(name, "") for name, text in case.writes.items()}
    # From 128 up, a signal ended it.
    status = run.exit_status if case.kind == "io" and run.exit_status < 128 else 0
    return case.model_copy(update={"writes": writes, "exit_status": status})


def _expecting(case: Case, run: Run, program: Program, criteria: Criteria) -> Case:
    if case.kind == "pytest":
        skipped = {name for name, error, *_ in run.reported("failed", 5) if error.startswith("Skipped ")}
        collected = [name for [name] in run.reported("collected", 1)]
        return case.model_copy(update={"tests": [name for name in collected if name not in skipped]})
    found: dict[str, object] = {}
    printed = answer_in(run.stdout, criteria.comparison)
    if case.kind == "io":
        found["stdout"] = printed
    elif errors := raised(run):
        # Only an error that the reference raises on purpose is an answer. Any other is a slip.
        problem = judge(case, run, program, criteria).problem
        found["raises"] = errors[0] if problem and re.search(r"\braise\b", problem.source_line) else None
    # An object shown by its address never looks the same twice.
    elif (values := run.reported("value", 1)) and " at 0x" not in values[-1][0]:
        found |= {"returns": values[-1][0], "stdout": printed or None}
    return case.model_copy(update=found)
