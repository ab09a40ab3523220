"""Read a course folder into records, measuring its files on the way."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from math import inf
from statistics import fmean
from zoneinfo import ZoneInfo

from lti_grader.assessment.arrays import days
from lti_grader.assessment.options import check_exams
from lti_grader.assessment.records import Course, Exam, Exercise, Interval, Run, Student, Window, Work
from lti_grader.errors import UserError
from lti_grader.formats.course_folder import CourseFolder
from lti_grader.formats.course_plan import POLICY_KEYS, AssignmentPlan, CoursePlan, ExamPlan
from lti_grader.formats.headers import fold
from lti_grader.formats.submissions import Submission, exercise_namer
from lti_grader.formats.unnamed_files import file_namer
from lti_grader.languages import languages_of
from lti_grader.marking.policy import PenalisedScore, Policy, counting, is_solved
from lti_grader.metrics import Measurement, combine, measure_many

FILES_AT_ONCE = 20_000

File = tuple[Submission, Measurement | None]
Slot = tuple[str, str, str]
"""A student, an assignment and an exercise."""
Attempt = tuple[Work, bool]
"""With whether its score is provisional."""


def load_course(
    folder: CourseFolder, exams: Iterable[str] = (), progress: Callable[[int, int], None] | None = None
) -> Course:
    """The roster and its work. Only the columns named in ``exams`` are read, as others may give them away."""
    held = [read_exam(folder, name) for name in dict.fromkeys(exams)]
    files = list(_measured(folder, folder.submissions(progress)))
    exercise_of = exercise_namer([line for line, _ in files], folder.plan)
    for row, (line, code) in enumerate(files):
        if line.exercise is None:
            files[row] = line._replace(exercise=exercise_of(line)), code
    runs = [
        Run(line.student, line.assignment, exercise_of(line), line.submitted_at, code, line.error)
        for line, code in _measured(folder, folder.runs(progress))
        if line.submitted_at
    ]
    exercises = _exercises(folder.plan, files)
    work = _counted(_attempts(files, folder.plan), folder, exercises)
    return Course(_students(folder, files), exercises, work, held, name=folder.plan.title, runs=runs)


def read_exam(folder: CourseFolder, name: str) -> Exam:
    plan = folder.plan.exam(folder.column(name)) or ExamPlan(id=name)
    marks, maximum = folder.marks(name), folder.maximum(name)
    return Exam(
        name,
        {student: Interval(mark.low, mark.high) for student, mark in marks.items()},
        (plan.minimum, maximum) if maximum else None,
        plan.held_at,
        plan.sections,
        folder.absentees(name),
    )


def readable_exams(folder: CourseFolder, names: Iterable[str]) -> Iterator[Exam]:
    """Those of the columns that exist and hold marks."""
    for name in names:
        try:
            yield read_exam(folder, name)
        except UserError:
            continue


def exams_for(
    folder: CourseFolder, target: Collection[str], optional: Iterable[str], known: Collection[str]
) -> list[Exam]:
    """The exams of a class to assess: the target's dates without its marks, and the exams already sat."""
    check_exams(map(fold, target), map(fold, known))
    plans = {name: plan for name in target if (plan := folder.plan.exam(name))}
    dates = [Exam(name, held_at=plan.held_at, section_dates=plan.sections) for name, plan in plans.items()]
    present = [name for name in optional if fold(name) in map(fold, folder.columns)]
    return [
        *dates,
        *(read_exam(folder, name) for name in dict.fromkeys([*present, *map(folder.column, known)])),
    ]


def _measured(folder: CourseFolder, lines: Iterable[Submission]) -> Iterator[File]:
    """Sources are dropped batch by batch, so a large course's text is never all in memory."""
    roster = {student.id for student in folder.roster}
    starters = {
        (assignment.id, name): exercise.starter
        for assignment in folder.plan.assignments
        for exercise in assignment.exercises
        for name in ((exercise.id, None) if len(assignment.exercises) == 1 else (exercise.id,))
    }
    name_of = file_namer(folder.plan)
    lines = (line for line in lines if line.student in roster)
    while batch := list(islice(lines, FILES_AT_ONCE)):
        languages = languages_of([((line.student, line.assignment), name_of(line)) for line in batch])
        texts = [
            (line.source, starters.get((line.assignment, line.exercise), ""), language)
            for line, language in zip(batch, languages, strict=True)
        ]
        distinct = list(dict.fromkeys(text for text in texts if text[0] is not None))
        found = measure_many(
            [text[0] or "" for text in distinct],
            [text[1] for text in distinct],
            languages=[text[2] for text in distinct],
        )
        measured = dict(zip(distinct, found, strict=True))
        for line, text in zip(batch, texts, strict=True):
            yield line._replace(source=None, attachments=()), measured.get(text)


def _students(folder: CourseFolder, files: Sequence[File]) -> list[Student]:
    excused: dict[str, set[str]] = defaultdict(set)
    deadlines: dict[str, dict[str, datetime | None]] = defaultdict(dict)
    sections = {student.id: student.section for student in folder.roster}
    worked_on = {line.assignment for line, _ in files}
    dated_by_files = {line.assignment for line, _ in files if line.due_at}
    for assignment in folder.plan.assignments:
        for student in assignment.excused if assignment.opened or assignment.id in worked_on else sections:
            excused[student].add(assignment.id)
        for student in (*assignment.extensions, *assignment.own_due_at):
            due_at = assignment.dates_for(sections.get(student), student).due_at
            if due_at is None and assignment.id in dated_by_files and student not in assignment.own_due_at:
                due_at = assignment.extensions[student]
            if due_at != assignment.dates_for(sections.get(student)).due_at:
                deadlines[student][assignment.id] = due_at
    started = folder.plan.started
    return [
        Student(
            each.id, each.section or "", started.get(each.id), frozenset(excused[each.id]), deadlines[each.id]
        )
        for each in folder.roster
    ]


def _exercises(plan: CoursePlan, files: Sequence[File]) -> list[Exercise]:
    tags: dict[tuple[str, str], tuple[str, ...]] = {}
    for line, _ in sorted(files, key=lambda file: days(file[0].submitted_at, inf)):
        key = line.assignment, line.exercise or ""
        tags[key] = tags.get(key) or line.concepts
    assignments = {assignment.id: assignment for assignment in plan.assignments}
    seen = {assignment for assignment, _ in tags}
    for each in plan.assignments:
        if not each.exercises and each.id not in seen:
            tags[each.id, ""] = ()
        for exercise in each.exercises:
            key = each.id, exercise.id
            tags[key] = tuple(exercise.concepts or each.concepts) or tags.get(key, ())

    exercises = []
    for (name, part), concepts in tags.items():
        if (planned := assignments.get(name)) is None:
            exercises.append(Exercise(name, part, concepts))
            continue
        dates = {section: planned.dates_for(section) for section in planned.sections}
        windows = {section: Window(each.opens_at, each.due_at) for section, each in dates.items()}
        window = Window(planned.opens_at, planned.due_at)
        exercises.append(Exercise(name, part, concepts or tuple(planned.concepts), window, windows))
    return exercises


def _attempts(files: Sequence[File], plan: CoursePlan) -> dict[Slot, list[Attempt]]:
    """Files that a student handed in for one exercise at one moment are one attempt."""
    attempts: dict[tuple[str, str, str, datetime | None], list[File]] = defaultdict(list)
    groups: dict[tuple[str, str], set[str]] = defaultdict(set)
    for file in files:
        line = file[0]
        attempts[line.student, line.assignment, line.exercise or "", line.submitted_at].append(file)
        if line.group:
            groups[line.assignment, line.group].add(line.student)

    rules = {assignment.id: assignment.counted for assignment in plan.assignments}
    work: dict[Slot, list[Attempt]] = defaultdict(list)
    while attempts:
        (student, assignment, exercise, submitted_at), parts = attempts.popitem()
        if rules.get(assignment, "best") == "best":
            parts.sort(key=lambda file: (file[0].score or 0, not file[1] or file[1].parses))
        latest = list({line.filename: (line, code) for line, code in parts}.values())
        line = latest[-1][0]
        scores = [each.score for each, _ in latest if each.score is not None]
        code = [each for _, each in latest if each is not None]
        partners = sorted(groups[assignment, line.group] - {student}) if line.group else ()
        key, score = (student, assignment, exercise), fmean(scores) if scores else None
        attempt = Work(*key, submitted_at, score, line.attempts, combine(code) if code else None)
        attempt = attempt._replace(
            partners=tuple(partners), due_at=line.due_at, error=line.error, solved=line.solved
        )
        work[key].append((attempt, bool(line.provisional)))
    return work


def _counted(
    attempts: dict[Slot, list[Attempt]], folder: CourseFolder, exercises: Sequence[Exercise]
) -> list[Work]:
    """Say which attempts count after late penalties. An override is the score of each that does."""
    plans = {each.assignment: AssignmentPlan(id=each.assignment) for each in exercises}
    plans |= {each.id: each for each in folder.plan.assignments}
    policies = {key: Policy(**each.model_dump(include=set(POLICY_KEYS))) for key, each in plans.items()}
    zone, sections = ZoneInfo(folder.plan.time_zone), {each.id: each.section for each in folder.roster}
    work = []
    for (student, assignment, _), own in attempts.items():
        planned, policy = plans[assignment], policies[assignment]
        own.sort(key=lambda attempt: days(attempt[0].submitted_at, 0))
        scores = []
        for each, provisional in own:
            late = policy.penalty_per_day and policy.days_late(
                each.submitted_at, _due_at(planned, sections[student], each), zone
            )
            scores.append(PenalisedScore(each.score, policy.penalty(int(late)), provisional))
        for (each, _), counts in zip(own, counting(scores, policy.counted), strict=True):
            if student in planned.own_due_at:
                each = each._replace(due_at=None)  # Or it could be taken for the class's.
            work.append(_overridden(each, planned) if counts else each._replace(counts=False))
    for exercise in exercises:
        planned = plans[exercise.assignment]
        passed = planned.due_at if planned.due_at and planned.due_at < datetime.now(UTC) else None
        for student, override in planned.overrides.items():
            slot = student, exercise.assignment, exercise.name
            # A zero for no work leaves the exercise missing.
            if override and student in sections and slot not in attempts:
                work.append(_overridden(Work(*slot, existed_by=passed), planned))
    return work


def _due_at(planned: AssignmentPlan, section: str | None, attempt: Work) -> datetime | None:
    if planned.dates_for(section).due_at is None:
        planned = planned.model_copy(update={"due_at": attempt.due_at})
    return planned.dates_for(section, attempt.student).due_at


def _overridden(attempt: Work, planned: AssignmentPlan) -> Work:
    override = planned.overrides.get(attempt.student)
    return attempt if override is None else attempt._replace(score=override, solved=is_solved(override, None))
