"""Whether an exercise can be trusted: its solutions pass, and its known wrong answers fail."""

from typing import Literal

from pydantic import Field

from lti_grader.errors import UserError
from lti_grader.marking.criteria import Criteria, Record
from lti_grader.marking.evaluation import evaluate
from lti_grader.marking.reference import (
    ReferenceFailure,
    complete,
    expects_silence,
    lacks_expectation,
    passing_wrong_answers,
)
from lti_grader.marking.sandbox import Sandbox, SandboxBusy, SandboxUnavailable
from lti_grader.messages import Message

MAX_CRITERIA_MB = 20


class Check(Record):
    """The result of checking draft criteria."""

    version: Literal[1] = 1
    failures: list[ReferenceFailure] = Field(default_factory=list)
    unanswered: list[str] = Field(default_factory=list)
    """Cases that expect nothing, and that no reference could fill in."""
    broken_rules: list[Message] = Field(default_factory=list)
    checks_nothing: bool = False
    """A program that does nothing would pass every case."""
    uncaught: list[str] = Field(default_factory=list)
    """Known wrong answers that pass every case."""
    refusal: Message | None = None
    """Why the cases could not be run at all."""

    @property
    def passed(self) -> bool:
        return not (
            self.failures
            or self.unanswered
            or self.broken_rules
            or self.checks_nothing
            or self.uncaught
            or self.refusal
        )


def check_criteria(sandbox: Sandbox, draft: Criteria, starter: str) -> tuple[Criteria, Check]:
    """The criteria with their expected answers filled in, and what is wrong with them."""
    try:
        completed, failures = complete(sandbox, draft)
        check_size(size_of(completed))
    except (SandboxBusy, SandboxUnavailable):
        raise
    except UserError as error:
        return draft, Check(refusal=error.message)
    failed = {failure.result.name for failure in failures}
    lacking = [
        case
        for case in completed.cases
        if case.kind != "pytest"
        and (lacks_expectation(case) or (not draft.references and "" in case.writes.values()))
    ]
    # With a known score the cases, which have just run, are not run again.
    judged = [
        evaluate(sandbox, one.files(draft.filename), draft, starter, known_score=1)
        for one in draft.references
    ]
    return completed, Check(
        failures=failures,
        unanswered=[case.name for case in lacking if case.name not in failed],
        broken_rules=[rule for evaluation in judged for rule in evaluation.broken_rules],
        uncaught=[] if failed or lacking else passing_wrong_answers(sandbox, completed),
        checks_nothing=bool(completed.cases and draft.weights.tests)
        and not (failed or lacking)
        and all(map(expects_silence, completed.cases)),
    )


def size_of(criteria: Criteria) -> int:
    return len(criteria.model_dump_json()) * 3 // 4


def check_size(size: int) -> None:
    if size > MAX_CRITERIA_MB * 2**20:
        raise UserError(
            "An exercise's tests and data files can take at most %(limit)s MB.", limit=MAX_CRITERIA_MB
        )
