"""Runs test cases in the sandbox, and judges them outside it."""

import re
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from lti_grader.languages import language_named
from lti_grader.marking.checker import CheckerVerdict, ask_checker
from lti_grader.marking.compare import diff, printable, same_text, same_value
from lti_grader.marking.criteria import Case, Comparison, Criteria, Scoring
from lti_grader.marking.explain import explain_error, explain_limit, explain_output
from lti_grader.marking.matching import same_output, sorted_lines
from lti_grader.marking.plots import plot_difference
from lti_grader.marking.program import Program
from lti_grader.marking.prompts import answer_in, as_in_a_terminal, asks_and_answers
from lti_grader.marking.results import CaseResult, DiffLine, Problem, PytestResult, Verdict
from lti_grader.marking.running import run_case, stopped_by_its_cell
from lti_grader.marking.sandbox import Picture, RunResult, Sandbox
from lti_grader.messages import Message, msg

_SHOWN_CHARACTERS = 2000
_KEPT_PICTURE_BYTES = 300_000
_BINDING = re.compile(r"^(?:(?:def|class) +\w+|(?:from|import) .*|\w[\w, ]*=)", re.MULTILINE)


class _Failure(NamedTuple):
    verdict: Verdict
    problem: Problem
    diff: tuple[DiffLine, ...] = ()
    score: float = 0
    checker_fault: str = ""


def run_cases(
    sandbox: Sandbox,
    program: Program,
    criteria: Criteria,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[CaseResult]:
    """Run a program on each case. The first case in which the program draws keeps its pictures."""
    results, has_drawn = [], False
    for case in criteria.cases:
        run = run_case(sandbox, program, case, criteria)
        result = judge(sandbox, case, run, program, criteria)
        if not has_drawn and (has_drawn := bool(run.plots or run.pictures)):
            # A second run, so that the time which drawing takes cannot cost a mark.
            drawn = run_case(sandbox, program, case, criteria, pictures=True) if run.plots else run
            result = result.model_copy(update={"pictures": _within_room(drawn.pictures)})
        results.append(result)
        progress(len(results), len(criteria.cases))
    return results


def _within_room(pictures: list[Picture]) -> list[Picture]:
    sizes = accumulate(len(picture.content) for picture in pictures)
    return [picture for picture, size in zip(pictures, sizes, strict=True) if size <= _KEPT_PICTURE_BYTES]


def weighted_score(results: list[CaseResult], scoring: Scoring = "weighted") -> float | None:
    if not (total := sum(result.weight for result in results)):
        return None
    lost = sum(result.weight * (1 - result.score) for result in results)
    if scoring == "all_or_nothing":
        return float(not lost)
    if scoring == "deductions":
        return max(0, round(1 - lost / 100, 9))
    return sum(result.weight * result.score for result in results) / total


def judge(sandbox: Sandbox, case: Case, run: RunResult, program: Program, criteria: Criteria) -> CaseResult:
    """Decide whether a run passes its case.

    A notebook passes by any fair reading of its output, whatever its other cells do.
    """
    results = []
    for stdout in (run.stdout, *run.other_outputs):
        results.append(_judge_one(sandbox, case, run._replace(stdout=stdout), program, criteria))
        if results[-1].passed:
            break
    best = max(results, key=lambda result: result.score)
    if not best.score and (stopped := stopped_by_its_cell(run)):
        return _judge_one(sandbox, case, stopped, program, criteria)
    return best


def _judge_one(
    sandbox: Sandbox, case: Case, run: RunResult, program: Program, criteria: Criteria
) -> CaseResult:
    tests = _pytest_results(case, run, program) if case.kind == "pytest" else []
    failure = _stopped(case, run, program, criteria)
    if case.kind == "pytest":
        passed = sum(test.problem is None for test in tests)
        score = passed / len(tests) if tests else 0
        summary = msg("%(passed)s of %(total)s tests passed.", passed=passed, total=len(tests))
        failure = None if score == 1 else failure or _wrong(summary)
    else:
        failure = failure or _wrong_answer(sandbox, case, run, criteria)
        score = failure.score if failure else 1
    return CaseResult(
        name=case.name,
        verdict=failure.verdict if failure else "passed",
        score=score,
        weight=case.weight,
        hidden=case.hidden,
        stdin=printable(case.stdin, _SHOWN_CHARACTERS),
        call=printable(case.code, _SHOWN_CHARACTERS) if case.kind == "call" else "",
        problem=failure.problem if failure else None,
        diff=list(failure.diff) if failure else [],
        tests=tests,
        hint=case.hint if failure else "",
        checker_fault=failure.checker_fault if failure else "",
    )


def _wrong(message: Message, lines: list[DiffLine] | None = None) -> _Failure:
    return _Failure("wrong", Problem(message=message), tuple(lines or ()))


def raised(run: RunResult) -> list[str]:
    """The class and bases of the error that a call raised. An error on import is not the call's."""
    errors = run.reported("error", 4)
    return errors[-1][0].split() if errors and run.reported("imported", 0) else []


def _stopped(case: Case, run: RunResult, program: Program, criteria: Criteria) -> _Failure | None:
    if run.limit:
        return _Failure(*explain_limit(run.limit, criteria.limits))
    errors = run.reported("error", 4)
    if not errors or case.raises in raised(run):
        return None
    problem = explain_error(errors[-1], program)
    # pytest turns a read of its input into an OSError.
    asks_on_import = case.kind == "pytest" and problem.error == "OSError"
    if asks_on_import or (run.reported("interrupted", 0) and _is_defined_later(problem, program)):
        message = msg(
            "The tests import your file, and it asks for input at once. Move that code into a function, "
            'or under if __name__ == "__main__":'
        )
        problem = problem.model_copy(update={"message": message})
    elif case.kind == "call" and problem.error == "NameError" and not problem.line:
        message = msg("The test uses a name that your file does not define. Check the function's name.")
        problem = problem.model_copy(update={"message": message})
    return _Failure("memory" if "MemoryError" in errors[-1][0] else "error", problem)


def _is_defined_later(problem: Problem, program: Program) -> bool:
    """Whether a missing name is one that the file's top level gives a value to, and not a misspelling."""
    if not (missing := re.match(r"NameError: name '(\w+)'", problem.detail)):
        return False
    bindings = _BINDING.findall(program.files[program.main])
    return missing[1] in re.findall(r"\w+", " ".join(bindings))


def _wrong_answer(sandbox: Sandbox, case: Case, run: RunResult, criteria: Criteria) -> _Failure | None:
    """Every part is judged, so that a checker's partial credit cannot hide another fault."""
    rules = criteria.comparison_for(case)
    if (ending := _wrong_ending(sandbox, case, run, criteria)) and not ending.score:
        return ending
    found = [ending, _wrong_output(sandbox, case, run, criteria), _wrong_files(case, run, rules)]
    if case.plots and rules.plots != "nothing" and (message := plot_difference(case.plots, run.plots, rules)):
        found.append(_wrong(message))
    return min(filter(None, found), key=lambda failure: failure.score, default=None)


def _wrong_ending(sandbox: Sandbox, case: Case, run: RunResult, criteria: Criteria) -> _Failure | None:
    if case.kind == "io":
        # No page shows the reference's status, so it is demanded only where it is the whole answer.
        if run.exit_status == case.exit_status or (not run.exit_status and (case.stdout or "").strip()):
            return None
        message = msg(
            "Your program ended with exit status %(actual)s instead of %(expected)s.",
            actual=run.exit_status,
            expected=case.exit_status,
        )
        return _Failure("error", Problem(message=message, detail=printable(run.stderr.strip(), 1000)))
    if case.raises:
        missing = msg("The call should raise %(error)s, and it did not.", error=case.raises)
        return None if case.raises in raised(run) else _wrong(missing)
    values = run.reported("value", 1)
    if not values:
        return _Failure("error", Problem(message=msg("Your program ended before the call returned.")))
    [value] = values[-1]
    rules = criteria.comparison_for(case)
    if case.returns not in (None, "None") and rules.match == "checker":
        return _refused(
            ask_checker(sandbox, case, criteria, case.returns or "", value, are_values=True), value
        )
    if case.returns is None or same_value(case.returns, value, rules):
        return None
    lines = [
        DiffLine(kind="expected", text=printable(case.returns.strip(), _SHOWN_CHARACTERS)),
        DiffLine(kind="actual", text=printable(value, _SHOWN_CHARACTERS)),
    ]
    if value == "None":
        return _wrong(msg("The function returned nothing. It must return its answer, not print it."), lines)
    return _wrong(msg("The function returned a different value."), lines)


def _refused(ruling: CheckerVerdict, answer: str) -> _Failure | None:
    if ruling.score == 1:
        return None
    if ruling.remark:
        message = msg("The test says: %(remark)s", remark=ruling.remark)
    elif ruling.fault:
        message = msg(
            "The test could not read this answer. Check that it has the form that the task asks for."
        )
    else:
        message = msg("The answer is partly right.") if ruling.score else msg("The answer is not right.")
    lines = tuple(DiffLine(kind="actual", text=printable(line, 300)) for line in answer.splitlines()[:20])
    return _Failure("wrong", Problem(message=message), lines, ruling.score, ruling.fault)


def _wrong_output(sandbox: Sandbox, case: Case, run: RunResult, criteria: Criteria) -> _Failure | None:
    rules = criteria.comparison_for(case)
    expected, answer = (case.as_given() if rules.check_prompts else case).stdout, answer_in(run.stdout, rules)
    if expected is None or any(
        same_output(one.stdout, run.stdout, one.comparison or rules) for one in case.alternatives
    ):
        return None
    if rules.match == "checker":
        return _refused(ask_checker(sandbox, case, criteria, expected, answer), answer)
    if _prints(expected, case, run, criteria):
        return None
    if rules.match == "any_order":
        lines = diff("\n".join(sorted_lines(expected, rules)), "\n".join(sorted_lines(answer, rules)), rules)
    else:
        lines = diff(expected, answer, rules)
    return _wrong(
        explain_output(expected, run.stdout, answer, rules, language_named(criteria.language)), lines
    )


def _wrong_files(case: Case, run: RunResult, rules: Comparison) -> _Failure | None:
    written = written_files(run)
    for name, expected in case.writes.items():
        if name not in written:
            return _wrong(msg("Your program did not write the file %(name)s.", name=name))
        if not same_text(expected, written[name], rules):
            message = msg("The file %(name)s is not what was expected.", name=name)
            return _wrong(message, diff(expected, written[name], rules))
    return None


def _prints(expected: str, case: Case, run: RunResult, criteria: Criteria) -> bool:
    saved, rules = case.saved or expected, criteria.comparison_for(case)
    if any(same_output(text, run.stdout, rules) for text in {expected, saved}):
        return True
    # Only a reference shows whether "Width: 3" was printed, or was typed in the terminal it was copied from.
    return (
        not criteria.references
        and rules.match == "lines"
        and asks_and_answers(run.stdout)
        and same_text(saved, as_in_a_terminal(run.stdout, case.stdin), rules)
    )


def written_files(run: RunResult) -> dict[str, str]:
    return {fields[0]: fields[1] for fields in run.reported("file", 2)}


def _pytest_results(case: Case, run: RunResult, program: Program) -> list[PytestResult]:
    """A test that never reported has failed, so leaving early earns nothing."""
    passed = {name for [name] in run.reported("passed", 1)}
    failed = {name: explain_error(fields, program) for name, *fields in run.reported("failed", 5)}
    unfinished = Problem(message=msg("This test did not run to its end."))
    return [
        PytestResult(
            name=printable(name, 200), problem=failed.get(name, None if name in passed else unfinished)
        )
        for name in case.tests or [name for [name] in run.reported("collected", 1)]
    ]
