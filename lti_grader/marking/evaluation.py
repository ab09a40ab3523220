"""Judges an attempt by all of an exercise's automatic criteria."""

from collections.abc import Callable, Mapping

from lti_grader.languages import language_named
from lti_grader.marking.cases import run_cases, weighted_score
from lti_grader.marking.constructs import Findings, check_rules, outline_of
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.program import arrange, which_ran
from lti_grader.marking.results import Evaluation
from lti_grader.marking.rubric import rubric_mark
from lti_grader.marking.sandbox import Sandbox
from lti_grader.marking.structure import structure_mark


def evaluate(
    sandbox: Sandbox,
    files: Mapping[str, str],
    criteria: Criteria,
    starter: str = "",
    known_score: float | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    attachments: Mapping[str, bytes] | None = None,
) -> Evaluation:
    """Judge a program by the criteria.

    A ``known_score``, from tests that were run elsewhere, stands in for the cases.
    """
    program = arrange(files, criteria.filename, attachments)
    cases = run_cases(sandbox, program, criteria, progress) if files and known_score is None else []
    test_score = weighted_score(cases, criteria.scoring) if known_score is None else known_score
    parts = {} if test_score is None else {"tests": test_score}
    if not files:
        return Evaluation(parts=parts)
    sources = program.in_use(criteria)
    source = "\n".join(sources.values())
    language = language_named(criteria.language)
    advice = []
    if references := [one.text for one in criteria.references]:
        # Both are judged whatever their weights, so that weights can be fitted to them later.
        rubric = rubric_mark(source, references, starter, language)
        parts["structure"] = structure_mark(source, references, starter, language)
        parts["rubric"] = rubric.score
        advice = rubric.advice if criteria.weights.rubric else []
    broken, unclear = _rules(sources, criteria, starter)
    return Evaluation(
        cases=cases,
        parts=parts,
        advice=advice,
        broken_rules=broken,
        unclear_rules=unclear,
        note=which_ran(program, files, criteria),
    )


def _rules(sources: dict[str, str], criteria: Criteria, starter: str) -> Findings:
    texts, language = list(sources.values()), language_named(criteria.language)
    callers = [
        *(one.text for one in criteria.references),
        *(case.code for case in criteria.cases),
        # Compiled files are one program, in which a function that nothing calls does no work.
        *([] if language.grammar else texts[:-1]),
    ]
    found = [check_rules("\n".join(texts), criteria.required, (), starter, callers, language=language)]
    outlines = {
        name: outline_of(text, language) for name, text in sources.items() if criteria.forbidden and texts[1:]
    }
    # File by file, so that each line number is the student's own.
    for name, text in sources.items():
        shown = name if texts[1:] else ""
        others = {other: outlines[other] for other in outlines if other != name}
        found.append(check_rules(text, (), criteria.forbidden, starter, (), shown, language, others))
    return Findings(
        [one for each in found for one in each.broken], [one for each in found for one in each.unclear]
    )
