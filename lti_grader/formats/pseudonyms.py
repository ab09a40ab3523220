"""A course without its students' names and ids, for sharing."""

import re
import secrets
from collections.abc import Iterable

from lti_grader.formats.course_folder import CourseContents, Student
from lti_grader.formats.course_plan import CoursePlan, renamed
from lti_grader.formats.headers import EMAIL, fold
from lti_grader.formats.submissions import Submission
from lti_grader.languages import PYTHON, language_of_file

WORD = re.compile(r"[^\W_]+")
ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++")
STRING = (
    r""" \"\"\".*?(?:\"\"\"|\Z) | '''.*?(?:'''|\Z) | "(?:[^\\"\n]++|\\.)*+"? | '(?:[^\\'\n]++|\\.)*+'? """
)
PYTHON_PROSE = re.compile(r"\#[^\n]* |" + STRING, re.VERBOSE | re.DOTALL)
C_LIKE_PROSE = re.compile(r"//[^\n]* | /\*.*?(?:\*/|\Z) |" + STRING, re.VERBOSE | re.DOTALL)
PARTICLES = {"del", "las", "los", "das", "dos", "van", "von", "der", "den"}


def pseudonymise(contents: CourseContents) -> CourseContents:
    """Give students random ids, and mask their names where they signed their files.

    The ids are drawn afresh each time, so two exports cannot be joined by id, and no key exists to leak.
    """
    students = list(contents.roster)
    secrets.SystemRandom().shuffle(students)
    width = len(str(len(students)))
    ids = {student.id: f"s{number:0{width}}" for number, student in enumerate(students, 1)}
    return CourseContents(
        roster=[Student(ids[student.id], student.section) for student in students],
        submissions=_masked(contents.submissions, contents, ids),
        runs=_masked(contents.runs, contents, ids),
        marks={exam: renamed(marks, ids) for exam, marks in contents.marks.items()},
        absent={exam: _renamed(absent, ids) for exam, absent in contents.absent.items()},
        plan=contents.plan and _plan(contents.plan, ids),
    )


def _masked(
    lines: Iterable[Submission], contents: CourseContents, ids: dict[str, str]
) -> Iterable[Submission]:
    # The whole class's names, since students also name their partners.
    private = {word for student in contents.roster for word in _private_words(student)}
    groups: dict[str, str] = {}
    for submission in lines:
        if submission.student in ids:
            yield submission._replace(
                student=ids[submission.student],
                filename=submission.filename and _mask_file_name(submission.filename, private),
                source=submission.source and _mask_source(submission.source, submission.filename, private),
                group=submission.group and groups.setdefault(submission.group, f"g{len(groups) + 1}"),
                attachments=(),  # Names in a report or a data file cannot be masked.
            )


def _private_words(student: Student) -> set[str]:
    mailbox = student.email.partition("@")[0] if student.email and EMAIL.fullmatch(student.email) else ""
    own_id = student.id if len(student.id) > 4 else ""
    parts = WORD.findall(f"{student.name or ''} {student.number or ''} {mailbox} {own_id}")
    return {word for part in parts if len(word := fold(part)) > 2} - PARTICLES


def _mask_source(source: str, filename: str | None, private: set[str]) -> str:
    """Mask comments and strings, and leave the code as it is."""
    prose = PYTHON_PROSE if language_of_file(filename or "") in (PYTHON, None) else C_LIKE_PROSE
    return prose.sub(lambda found: _mask(found[0], private), source)


def _mask(text: str, private: set[str]) -> str:
    """Keep each word's length, so that the file measures the same."""
    text = ADDRESS.sub(lambda found: re.sub(r"\w", "x", found[0]), text)
    return WORD.sub(lambda found: "x" * len(found[0]) if fold(found[0]) in private else found[0], text)


def _mask_file_name(name: str, private: set[str]) -> str:
    """File names run words together, as in AnaRuizLab1.py."""
    return WORD.sub(
        lambda found: "x" * len(found[0]) if any(word in fold(found[0]) for word in private) else found[0],
        stem := name.rpartition(".")[0] or name,
    ) + name.removeprefix(stem)


def _plan(plan: CoursePlan, ids: dict[str, str]) -> CoursePlan:
    plan = plan.model_copy(deep=True)
    plan.started = renamed(plan.started, ids)
    plan.left = renamed(plan.left, ids)
    for assignment in plan.assignments:
        assignment.rename_students(ids)
    for exam in plan.exams:
        exam.absent = exam.absent and _renamed(exam.absent, ids)
    return plan


def _renamed(students: Iterable[str], ids: dict[str, str]) -> list[str]:
    return sorted(ids[student] for student in students if student in ids)
