"""Judges an attempt by all of an exercise's automatic criteria."""

from collections.abc import Callable, Mapping

from lti_grader.marking.cases import run_cases, weighted_score
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.program import arrange
from lti_grader.marking.results import Evaluation
from lti_grader.marking.sandbox import Sandbox


def evaluate(
    sandbox: Sandbox,
    files: Mapping[str, str],
    criteria: Criteria,
    starter: str = "",
    known_score: float | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    """A ``known_score``, from tests that were run elsewhere, stands in for the cases."""
    program = arrange(files, criteria.filename)
    cases = run_cases(sandbox, program, criteria, progress) if files and known_score is None else []
    test_score = weighted_score(cases) if known_score is None else known_score
    parts = {} if test_score is None else {"tests": test_score}
    return Evaluation(cases=cases, parts=parts)
