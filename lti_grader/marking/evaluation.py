"""Judges an attempt by all of an exercise's automatic criteria."""

from collections.abc import Callable, Mapping

from lti_grader.marking.cases import run_cases, weighted_score
from lti_grader.marking.constructs import broken_rules
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.program import Program, arrange
from lti_grader.marking.results import Evaluation
from lti_grader.marking.rubric import rubric_mark
from lti_grader.marking.sandbox import Sandbox
from lti_grader.marking.structure import structure_mark
from lti_grader.messages import Message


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
    if not files:
        return Evaluation(parts=parts)
    sources = _sources(program)
    advice = []
    if criteria.references:
        # Both are judged whatever their weights, so that weights can be fitted to them later.
        rubric = rubric_mark("\n".join(sources), criteria.references, starter)
        parts["structure"] = structure_mark("\n".join(sources), criteria.references, starter)
        parts["rubric"] = rubric.score
        advice = rubric.advice if criteria.weights.rubric else []
    return Evaluation(
        cases=cases, parts=parts, advice=advice, broken_rules=_rules(sources, criteria, starter)
    )


def _sources(program: Program) -> list[str]:
    """Each distinct Python file, with the main one last, as it runs after what it imports."""
    main = program.files[program.main]
    others = dict.fromkeys(
        text for name, text in program.files.items() if name.endswith(".py") and text != main
    )
    return [*others, main]


def _rules(sources: list[str], criteria: Criteria, starter: str) -> list[Message]:
    callers = [*criteria.references, *(case.code for case in criteria.cases), *sources[:-1]]
    missing = broken_rules("\n".join(sources), criteria.required, (), starter, callers)
    # File by file, so that each line number is the student's own.
    return missing + [
        rule for source in sources for rule in broken_rules(source, (), criteria.forbidden, starter)
    ]
