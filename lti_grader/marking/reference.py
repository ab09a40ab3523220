"""Uses the instructor's own solutions to fill in and to check the test cases."""

import ast
import re
from typing import NamedTuple

from lti_grader.errors import UserError
from lti_grader.languages import PYTHON, Language
from lti_grader.marking.cases import judge, raised, written_files
from lti_grader.marking.checker import validate_checker
from lti_grader.marking.compare import holds_object, read_value, same_text
from lti_grader.marking.compiled.building import validate_build
from lti_grader.marking.criteria import Answer, Case, Comparison, Criteria
from lti_grader.marking.explain import explain_error
from lti_grader.marking.generation import with_generated_cases
from lti_grader.marking.matching import as_expectation, compile_pattern
from lti_grader.marking.plots import plots_to_text
from lti_grader.marking.program import Program, arrange
from lti_grader.marking.prompts import (
    answer_in,
    as_in_a_terminal,
    expecting_only,
    with_prompts,
    without_evident_prompts,
)
from lti_grader.marking.results import CaseResult
from lti_grader.marking.running import run_case
from lti_grader.marking.sandbox import RunResult, Sandbox


class ReferenceFailure(NamedTuple):
    """A test that a reference solution fails. ``reference`` counts from 1."""

    reference: int
    result: CaseResult


def validate_case(case: Case, language: Language = PYTHON) -> None:
    """Refuse a case that no program could pass because of how it was typed."""
    if case.kind == "call" and language.toolchain:
        if not language.tokens(case.code):
            raise UserError("This kind of test needs code.")
    elif case.kind != "io":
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


def validate_comparisons(criteria: Criteria) -> None:
    """Refuse a pattern or a checker that cannot be used."""
    for case in criteria.cases:
        own = criteria.comparison_for(case)
        if own.match == "checker":
            validate_checker(criteria.checker)
        for answer in (Answer(stdout=case.stdout or ""), *case.alternatives):
            if (rules := answer.comparison or own).match == "pattern":
                try:
                    compile_pattern(answer.stdout, rules)
                except UserError as error:
                    raise UserError("%(name)s: %(reason)s", name=case.name, reason=error.message) from error


def lacks_expectation(case: Case) -> bool:
    """Whether a case expects nothing, and so would pass any program that does not crash."""
    if case.kind == "pytest":
        return not case.tests
    stated = case.stdout is not None or case.returns is not None or case.raises
    return not stated and not any(case.writes.values())


def expects_silence(case: Case) -> bool:
    """Whether a program that does nothing, or a function with an empty body, passes it."""
    checks_itself = case.kind == "pytest" or "assert" in case.code
    ends_quietly = case.returns in (None, "None") and not (case.raises or case.exit_status)
    return (
        not checks_itself and ends_quietly and not (case.writes or case.plots or (case.stdout or "").strip())
    )


def complete(sandbox: Sandbox, criteria: Criteria) -> tuple[Criteria, list[ReferenceFailure]]:
    """Fill in the expectations that are missing from the first reference, and run every reference.

    Raises UserError for a pattern, checker or generator that cannot be used.
    """
    validate_build(criteria)
    cases, failures = [case.as_given() for case in with_generated_cases(sandbox, criteria)], []
    validate_comparisons(criteria.model_copy(update={"cases": cases}))
    if not criteria.references:
        unmarked = [case for case in cases if _may_hold_prompts(criteria.comparison_for(case))]
        freed = {case.name: case for case in without_evident_prompts(unmarked)}
        cases = [freed.get(case.name, case) for case in cases]
    for number, reference in enumerate(criteria.references, 1):
        program = arrange(reference.files(criteria.filename), criteria.filename)
        for at, case in enumerate(cases):
            run = run_case(sandbox, program, case, criteria)
            if number == 1 and (filled := _filled(case, run, program, criteria)) != case:
                # A second run catches an answer that depends on chance or on the clock.
                case, run = filled, run_case(sandbox, program, filled, criteria)
            result = judge(sandbox, case, run, program, criteria)
            if result.passed:
                cases[at] = case
            else:
                failures.append(ReferenceFailure(number, result))
    return criteria.model_copy(update={"cases": cases}), failures


def _may_hold_prompts(rules: Comparison) -> bool:
    return not rules.check_prompts and rules.match != "pattern"


def passing_wrong_answers(sandbox: Sandbox, criteria: Criteria) -> list[str]:
    """The names, or else the numbers from 1, of the known wrong answers that no test catches."""

    def passes(program: Program) -> bool:
        runs = ((case, run_case(sandbox, program, case, criteria)) for case in criteria.cases)
        return all(judge(sandbox, case, run, program, criteria).passed for case, run in runs)

    return [
        wrong.name or str(number)
        for number, wrong in enumerate(criteria.wrong_answers, 1)
        if passes(arrange(wrong.files(criteria.filename), criteria.filename))
    ]


def _filled(case: Case, run: RunResult, program: Program, criteria: Criteria) -> Case:
    if lacks_expectation(case):
        case = _expecting(case, run, program, criteria)
    written, rules = written_files(run), criteria.comparison_for(case)
    # Output that was saved with the reference's prompts in it would fail a student who words them otherwise.
    saved, answer = case.stdout, answer_in(run.stdout, rules)
    shown = (with_prompts(run.stdout), as_in_a_terminal(run.stdout, case.stdin))
    if (
        saved
        and rules.match != "pattern"
        and not same_text(saved, answer, rules)
        and any(same_text(saved, one, rules) for one in shown)
    ):
        case = expecting_only(case, answer)
    writes = {name: text or written.get(name, "") for name, text in case.writes.items()}
    # From 128 up, a signal ended it.
    status = run.exit_status if case.kind == "io" and run.exit_status < 128 else 0
    wants_plots = run.plots and rules.plots != "nothing"
    plots = (case.plots or plots_to_text(run.plots)) if wants_plots else None
    return case.model_copy(update={"plots": plots, "writes": writes, "exit_status": status})


def _expecting(case: Case, run: RunResult, program: Program, criteria: Criteria) -> Case:
    if case.kind == "pytest":
        skipped = {name for name, error, *_ in run.reported("failed", 5) if error.startswith("Skipped ")}
        collected = [name for [name] in run.reported("collected", 1)]
        return case.model_copy(update={"tests": [name for name in collected if name not in skipped]})
    rules = criteria.comparison_for(case)
    found: dict[str, object] = {}
    printed = as_expectation(answer_in(run.stdout, rules), rules)
    if case.kind == "io":
        found["stdout"] = printed
    elif errors := raised(run):
        # Only an error that the reference raises on purpose is an answer. Any other is a slip.
        problem = explain_error(run.reported("error", 4)[-1], program)
        found["raises"] = errors[0] if re.search(r"\b(?:raise|throw)\b", problem.source_line) else None
    # An object shown by its address never looks the same twice.
    elif (values := run.reported("value", 1)) and " at 0x" not in values[-1][0]:
        found |= {"returns": values[-1][0], "stdout": printed or None}
    return case.model_copy(update=found)
