"""What the teacher decides about an import. It is stored with the draft."""

from enum import StrEnum
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

from lti_grader.formats.archives import Nesting
from lti_grader.formats.gradebooks import MarkColumn

NEW_STUDENT: Literal["new"] = "new"
THIS_TIME_NOBODY: Literal["omit"] = "omit"
Choice = list[int] | Literal["new", "omit"]
"""The members whom a row means, none to leave it out for good, a student to add, or to leave it out once."""


class AboveMaximum(StrEnum):
    """What becomes of a mark above full marks."""

    FULL = "full"
    SKIP = "skip"


class Outline(BaseModel):
    """What choosing a sheet's exams needs to know of it, kept so that a large file is not read again."""

    sheet: str | None
    sheets: list[str]
    header: list[str]
    students: int
    columns: list[MarkColumn]


class ExamChoice(BaseModel):
    column: str
    title: str
    minimum: float = 0.0
    maximum: float | None = None
    """None until the file or the teacher says."""
    held_at: AwareDatetime | None = None
    zero_is_absent: bool = False
    shown: bool = False


class AssignmentChoice(BaseModel):
    title: str
    """Blank to leave it out."""
    due_at: AwareDatetime | None = None
    concepts: list[str] = []
    use_times: bool = False


class ImportOptions(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    sheet: str | None = None
    outline: Outline | None = None
    exams: list[ExamChoice] = []
    letters: dict[str, float] = {}
    scales: dict[str, float] = {}
    """Full marks by exam key, for the exams that came without."""
    above_top: AboveMaximum | None = None

    nesting: Nesting = Nesting.STUDENT
    assignments: dict[str, AssignmentChoice] = {}
    """By their place in the archives."""
    exercise_per_file: bool = False

    add_unmatched: bool | None = None
    """None adds them to a past cohort, and leaves them out of this term's."""
    add_name_only: bool = False
    """Whether the teacher confirmed that rows with no id and no work are students too."""
    choices: dict[str, Choice] = {}
    """By the row's key."""
