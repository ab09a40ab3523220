"""What the demo plays: the sample course, or a course folder."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from lti_grader.demo.sample import cohorts
from lti_grader.demo.sample.labs import Lab, labs
from lti_grader.errors import UserError
from lti_grader.formats.course_folder import CourseContents, read_course_folder


@dataclass(frozen=True)
class Script:
    title: str
    description: str
    target: str
    """The exam to estimate."""
    this_term: CourseContents
    past_term: CourseContents | None = None
    labs: tuple[Lab, ...] = ()
    """Statements and tests. A course folder has none, so its work earns no assignment marks."""


def sample(today: datetime) -> Script:
    terms = cohorts.this_year(today), cohorts.last_year(today)
    return Script(cohorts.TITLE, cohorts.DESCRIPTION, cohorts.EXAM, *terms, tuple(labs()))


def replay_of(path: Path, target: str | None, legacy_encoding: str) -> Script:
    """The script that replays a course folder.

    Only the target's marks are taken along, since another column may give them away.
    """
    folder = read_course_folder(path, legacy_encoding)
    if target is None and len(folder.plan.target) != 1:
        raise UserError(
            "Name the exam to estimate with --target. The folder has: %(columns)s.",
            columns=", ".join(folder.columns),
        )
    target = folder.column(target or next(iter(folder.plan.target)))
    marks = folder.marks(target)
    if not marks:
        raise UserError("The column %(column)s holds no marks.", column=target)
    plan = folder.plan.model_copy(update={"target": {target: 1.0}})
    contents = CourseContents(folder.roster, list(folder.submissions()), {target: marks}, plan)
    title = plan.title or path.resolve().name
    return Script(title, "This course is replayed from a course folder.", target, contents)
