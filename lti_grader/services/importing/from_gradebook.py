"""Exam marks, or sections, from a sheet."""

import hashlib
from collections import Counter

from lti_grader.errors import UserError
from lti_grader.formats.course_plan import ExamPlan
from lti_grader.formats.gradebooks import Column, Gradebook
from lti_grader.formats.marks import Mark
from lti_grader.formats.people import name_key
from lti_grader.messages import msg
from lti_grader.services.importing.incoming import Incoming, Note, person_key
from lti_grader.services.importing.known import Known
from lti_grader.services.importing.options import ExamChoice, Options

# A little above the top is extra credit. More is a slip, such as 75 for 7.5.
EXTRA_CREDIT = 0.2


def propose_exam(gradebook: Gradebook, known: Known, found: Column) -> ExamChoice:
    """An exam that this cohort has keeps its settings. Another term's lends its scale, if the marks fit."""
    column, title, maximum = found.header, found.title, found.maximum
    exam = known.exam(title)
    if exam and exam.cohort_id == known.cohort_id:
        own = {name: getattr(exam, name) for name in ("title", "minimum", "maximum", "held_at", "shown")}
        return ExamChoice(column=column, **own)
    if exam and exam.maximum > maximum and gradebook.stated_maximum(gradebook.column(column)) is None:
        maximum = exam.maximum
    return ExamChoice(column=column, title=title, maximum=maximum, shown=known.is_past)


def exam_in_column(gradebook: Gradebook, known: Known, column: str, title: str = "") -> ExamChoice:
    header = gradebook.table.header[gradebook.column(column)]
    found = next((each for each in gradebook.mark_columns() if each.header == header), None)
    if found is None:
        raise UserError("The column “%(column)s” holds no marks.", column=header)
    return propose_exam(gradebook, known, found._replace(title=title or found.title))


def incoming_marks(gradebook: Gradebook, known: Known, options: Options) -> Incoming:
    incoming, keys = _people(gradebook, known)
    for choice in options.exams:
        exam = ExamPlan(id=known.exam_key(choice.title), **choice.model_dump(exclude={"column"}))
        if exam.id in incoming.marks:
            raise UserError(
                "Two columns are both called “%(title)s”. Give each sitting, resits too, its own name.",
                title=choice.title,
            )
        incoming.plan.exams.append(exam)
        incoming.marks[exam.id] = _marks(gradebook, keys, choice, options.letters, incoming.notes)
    return incoming


def incoming_sections(gradebook: Gradebook, known: Known) -> Incoming:
    if not any(person.section for person in gradebook.people):
        raise UserError(
            "%(file)s has no sections. Put them in a column called Section or Group.",
            file=gradebook.table.name,
        )
    incoming, keys = _people(gradebook, known)
    for key, person, row in zip(keys, gradebook.people, gradebook.rows, strict=True):
        if person.section != incoming.people[key].section:
            cause = msg("This student is also listed above, in another section. The first is used.")
            incoming.notes.append(Note(_place(gradebook, row.line), cause, key))
    return incoming


def _place(gradebook: Gradebook, line: int, column: str = "") -> str:
    return f"{gradebook.table.name}:{line} {column}".strip()


def _people(gradebook: Gradebook, known: Known) -> tuple[Incoming, list[str]]:
    incoming, keys = Incoming(), []
    names = Counter(name_key(person.name) for person in gradebook.people)
    contents = hashlib.sha256(repr(gradebook.rows).encode()).hexdigest()
    for person, row in zip(gradebook.people, gradebook.rows, strict=True):
        name = name_key(person.name)
        if not person.has_id and (names[name] > 1 or name in known.shared_names):
            person = person._replace(namesake_at=_place(gradebook, row.line, person.section))
            key = person_key(person, contents, str(row.line))
        else:
            key = person_key(person)
        incoming.people.setdefault(key, person)
        keys.append(key)
    cause = msg("This row names no student.")
    incoming.notes += [Note(_place(gradebook, row.line), cause) for row in gradebook.nameless]
    return incoming, keys


def _marks(
    gradebook: Gradebook, keys: list[str], exam: ExamChoice, letters: dict[str, float], notes: list[Note]
) -> dict[str, Mark | None]:
    index = gradebook.column(exam.column)
    readings = gradebook.marks(
        exam.column,
        maximum=exam.maximum,
        minimum=exam.minimum,
        zero_is_absent=exam.zero_is_absent,
        letters=letters,
    )
    marks: dict[str, Mark | None] = {}
    contradicted = set()
    for key, row, (mark, problem) in zip(keys, gradebook.rows, readings, strict=True):
        place = _place(gradebook, row.line, exam.title)
        if mark and not exam.minimum <= mark.low <= mark.high <= exam.maximum * (1 + EXTRA_CREDIT):
            problem = msg(
                "%(mark)s is outside the scale of %(minimum)s to %(maximum)s.",
                mark=mark.value,
                minimum=exam.minimum,
                maximum=exam.maximum,
            )
        elif mark and mark.high > exam.maximum:
            notes.append(Note(place, msg("%(mark)s counts as full marks.", mark=mark.value), key))
            mark = Mark(min(mark.low, exam.maximum), exam.maximum)
        if mark and not problem and marks.get(key) not in (None, mark):
            problem = msg("This student is listed twice with different marks, so neither is used.")
            contradicted.add(key)
        if problem:
            notes.append(Note(place, problem, key))
        elif row.text(index):  # A blank says nothing: another sheet may hold this student's mark.
            marks[key] = mark or marks.get(key)
    return {key: mark for key, mark in marks.items() if key not in contradicted}
