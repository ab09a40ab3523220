"""The sample course's assignments, read from ``labs.toml``."""

import tomllib
from functools import cache
from importlib.resources import files

from pydantic import BaseModel

from lti_grader.marking.criteria import Case, Criteria, Solution


class SampleExercise(BaseModel):
    key: str
    title: str
    statement: str
    cases: list[tuple[str, str]]
    files: dict[str, str] = {}
    reference: str
    clumsy: str
    faulty: str
    faulty_passes: int

    def criteria(self) -> Criteria:
        """Marked by its cases, of which the last is hidden."""
        cases = [
            Case(name=f"Case {number}", stdin=stdin, stdout=stdout, hidden=number == len(self.cases))
            for number, (stdin, stdout) in enumerate(self.cases, 1)
        ]
        data_files = {name: text.encode() for name, text in self.files.items()}
        return Criteria(references=[Solution(source=self.reference)], cases=cases, data_files=data_files)


class Lab(BaseModel):
    key: str
    title: str
    concept: str
    exercises: list[SampleExercise]


@cache
def labs() -> list[Lab]:
    text = files(__package__).joinpath("labs.toml").read_text(encoding="utf-8")
    return [Lab.model_validate(lab) for lab in tomllib.loads(text)["labs"]]
