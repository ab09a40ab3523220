"""What marking found about one attempt. It is stored as JSON, with a version."""

import hashlib
import json
from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from lti_grader.marking.criteria import Record
from lti_grader.marking.sandbox.pictures import Picture
from lti_grader.messages import Message, msg

Verdict = Literal["passed", "wrong", "error", "time", "memory", "output"]


class Problem(Record):
    """Why a case failed: a sentence, Python's own words, and the student's line."""

    message: Message
    error: str = ""
    detail: str = ""
    filename: str = ""
    line: int = 0
    source_line: str = ""


class DiffLine(Record):
    kind: Literal["same", "expected", "actual", "gap"]
    text: str = ""


class PytestResult(Record):
    name: str
    problem: Problem | None = None


class CaseResult(Record):
    name: str
    verdict: Verdict
    score: float
    weight: float = 1
    hidden: bool = False
    stdin: str = ""
    call: str = ""
    problem: Problem | None = None
    diff: list[DiffLine] = Field(default_factory=list)
    tests: list[PytestResult] = Field(default_factory=list)
    hint: str = ""
    pictures: list[Picture] = Field(default_factory=list)
    checker_fault: str = ""
    """For staff alone."""

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def test_count(self) -> int:
        return len(self.tests) or 1

    def for_student(self) -> "CaseResult":
        """The results that a student may see.

        A hidden case tells only its score and hint. Even the kind of failure could betray its input.
        """
        if not self.hidden:
            return self.model_copy(update={"checker_fault": ""})
        verdict: Verdict = "passed" if self.passed else "wrong"
        tests = [PytestResult(name="")] * len(self.tests)
        return CaseResult(
            name="",
            verdict=verdict,
            score=self.score,
            weight=self.weight,
            hidden=True,
            tests=tests,
            hint=self.hint,
        )


def finding_key(finding: Message) -> str:
    """Names a broken rule or a question, so that a teacher's ruling on it survives a regrade."""
    return hashlib.sha256(json.dumps(finding, sort_keys=True).encode()).hexdigest()[:16]


class Evaluation(Record):
    """The automatic criteria's findings on one attempt.

    ``parts`` holds a score from 0 to 1 for each automatic criterion that could be judged.
    """

    version: Literal[1] = 1
    cases: list[CaseResult] = Field(default_factory=list)
    parts: dict[str, float] = Field(default_factory=dict)
    advice: list[Message] = Field(default_factory=list)
    broken_rules: list[Message] = Field(default_factory=list)
    unclear_rules: list[Message] = Field(default_factory=list)
    """Questions for the teacher, about constructs that the code may or may not use."""
    note: Message | None = None
    """Says which file was the program, where another might have been."""

    @property
    def passed(self) -> int:
        """How many tests passed, of ``total``. Each test of a pytest file is one."""
        return sum(round(case.score * len(case.tests)) if case.tests else case.passed for case in self.cases)

    @property
    def total(self) -> int:
        return sum(case.test_count for case in self.cases)

    @property
    def error(self) -> str | None:
        """The name of the first error that stopped the program."""
        problems = (case.problem for case in self.cases if case.verdict == "error")
        return next((problem.error for problem in problems if problem and problem.error), None)

    def ruled(self, kept: Mapping[str, bool]) -> "Evaluation":
        """Apply a teacher's rulings, which say by `finding_key` whether the attempt keeps each rule."""
        broken = [rule for rule in self.broken_rules if not kept.get(finding_key(rule))]
        unclear = []
        for question in self.unclear_rules:
            if finding_key(question) not in kept:
                unclear.append(question)
            elif not kept[finding_key(question)]:
                broken.append(msg("%(question)s Your teacher found that it does not.", question=question))
        return self.model_copy(update={"broken_rules": broken, "unclear_rules": unclear})

    def for_student(self) -> "Evaluation":
        return self.model_copy(update={"cases": [case.for_student() for case in self.cases]})
