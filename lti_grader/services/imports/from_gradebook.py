"""Exam marks, or sections, from a sheet."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial

from lti_grader.errors import UserError
from lti_grader.formats.course_plan import ExamPlan
from lti_grader.formats.gradebooks import GradebookExport, MarkColumn, on_one_scale
from lti_grader.formats.marks import MarkInterval, records_absence
from lti_grader.formats.people import name_key, title_key
from lti_grader.messages import msg
from lti_grader.services.imports.existing import ExistingData
from lti_grader.services.imports.incoming import Incoming, Note, person_key
from lti_grader.services.imports.options import ExamChoice, ImportOptions, Outline


def outline_of(gradebook: GradebookExport) -> Outline:
    table = gradebook.table
    return Outline(
        sheet=table.sheet,
        sheets=list(table.sheets),
        header=list(table.header),
        students=len(gradebook.people),
        columns=gradebook.mark_columns(),
    )


def propose_exam(known: ExistingData, found: MarkColumn) -> ExamChoice:
    """Suggest the exam that a column holds.

    An exam that this cohort has keeps its settings. A new one has a scale only if the file states it.
    """
    exam = known.exam(found.title)
    if exam and exam.cohort_id == known.cohort_id:
        own = {name: getattr(exam, name) for name in ("title", "minimum", "maximum", "held_at", "shown")}
        return ExamChoice(column=found.header, **own)
    return ExamChoice(column=found.header, title=found.title, maximum=found.out_of, shown=known.is_past)


def likely_maximum(known: ExistingData, found: MarkColumn) -> float:
    """A scale to suggest: that of another term's sitting, if the marks fit it."""
    exam = known.exam(found.title)
    return exam.maximum if exam and exam.maximum >= found.highest else found.maximum


def exam_in_column(
    gradebook: GradebookExport, known: ExistingData, column: str, title: str = ""
) -> ExamChoice:
    found = _column(gradebook, column)
    return propose_exam(known, found._replace(title=title or found.title))


def _column(gradebook: GradebookExport, column: str) -> MarkColumn:
    index = gradebook.column(column)
    if index in gradebook.identity_columns or (found := gradebook.describe(index)) is None:
        raise UserError("The column “%(column)s” holds no marks.", column=gradebook.table.header[index])
    return found


def refuse_shared_names(exams: Sequence[ExamChoice]) -> None:
    titles = Counter(title_key(exam.title) for exam in exams)
    for exam in exams:
        if titles[title_key(exam.title)] > 1:
            raise UserError(
                "Two columns are both called “%(title)s”. Give each sitting, resits too, its own name.",
                title=exam.title,
            )


def incoming_marks(gradebook: GradebookExport, known: ExistingData, options: ImportOptions) -> Incoming:
    refuse_shared_names(options.exams)
    incoming, keys = _people(gradebook, known)
    for choice in options.exams:
        key = known.exam_key(choice.title)
        maximum = options.scales.get(key) if choice.maximum is None else choice.maximum
        if maximum is None:
            maximum = likely_maximum(known, _column(gradebook, choice.column)._replace(title=choice.title))
            incoming.proposed_scales.add(key)
        exam = ExamPlan(id=key, maximum=maximum, **choice.model_dump(exclude={"column", "maximum"}))
        incoming.plan.exams.append(exam)
        _add_marks(incoming, gradebook, keys, choice.column, exam, options.letters)
    return incoming


def incoming_sections(gradebook: GradebookExport, known: ExistingData) -> Incoming:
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


def _place(gradebook: GradebookExport, line: int, column: str = "") -> str:
    return f"{gradebook.table.name}:{line} {column}".strip()


def _people(gradebook: GradebookExport, known: ExistingData) -> tuple[Incoming, list[str]]:
    incoming, keys = Incoming(), []
    names = Counter(name_key(person.name) for person in gradebook.people)
    contents = cache(lambda: hashlib.sha256(repr(gradebook.rows).encode()).hexdigest())
    for person, row in zip(gradebook.people, gradebook.rows, strict=True):
        name = name_key(person.name)
        if not person.has_id and (names[name] > 1 or name in known.shared_names):
            person = person._replace(namesake_at=_place(gradebook, row.line, person.section))
            key = person_key(person, contents(), str(row.line))
        else:
            key = person_key(person)
        incoming.people.setdefault(key, person)
        keys.append(key)
    cause = msg("This row names no student.")
    incoming.notes += [Note(_place(gradebook, row.line), cause) for row in gradebook.nameless]
    return incoming, keys


def _add_marks(
    incoming: Incoming,
    gradebook: GradebookExport,
    keys: list[str],
    column: str,
    exam: ExamPlan,
    letters: dict[str, float],
) -> None:
    index = gradebook.column(column)
    read = partial(gradebook.marks, column, zero_is_absent=exam.zero_is_absent, letters=letters)
    stated = gradebook.stated_maximum(index)
    if stated is None or stated == exam.maximum:
        readings = read(maximum=exam.maximum, minimum=exam.minimum)
    else:
        # 11 out of 25 is not 11 out of 20.
        incoming.converted[exam.id] = stated
        shares = [each._replace(mark=each.mark and each.mark._replace(out_of=stated)) for each in read()]
        readings = on_one_scale(shares, exam.maximum, exam.minimum)
    marks: dict[str, MarkInterval | None] = {}
    contradicted = set()
    for key, row, (mark, problem) in zip(keys, gradebook.rows, readings, strict=True):
        if mark and marks.get(key) not in (None, mark):
            problem = msg("This student is listed twice with different marks, so neither is used.")
            contradicted.add(key)
        if problem:
            incoming.notes.append(Note(_place(gradebook, row.line, exam.title), problem, key))
        elif mark or row.text(index):  # A blank says nothing: another sheet may hold this student's mark.
            marks[key] = mark or marks.get(key)
            if not mark and records_absence(row.text(index)):
                incoming.absent.setdefault(exam.id, set()).add(key)
    incoming.marks[exam.id] = {key: mark for key, mark in marks.items() if key not in contradicted}
