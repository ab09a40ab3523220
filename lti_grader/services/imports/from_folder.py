"""A whole course from a course folder."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from statistics import fmean

from lti_grader.formats.course_folder import CourseContents
from lti_grader.formats.course_plan import CoursePlan, ExamPlan, renamed
from lti_grader.formats.gradebooks import usual_maximum
from lti_grader.formats.hand_ins import SourceFile
from lti_grader.formats.marks import MarkInterval
from lti_grader.formats.people import ListedPerson
from lti_grader.formats.submissions import Submission, exercise_namer
from lti_grader.formats.unnamed_files import file_namer
from lti_grader.messages import msg
from lti_grader.services.imports.incoming import Incoming, Note, Work, person_key


def incoming_course(
    contents: CourseContents, languages: Mapping[tuple[str, str], str] | None = None
) -> Incoming:
    """``languages`` has those of the exercises that are marked here, by assignment and exercise."""
    incoming = Incoming(plan=(contents.plan or CoursePlan()).model_copy(deep=True))
    keys = {}
    for student in contents.roster:
        person = ListedPerson(
            student.name or "",
            student.email or "",
            student.number or "",
            student.id,
            section=student.section or "",
        )
        keys[student.id] = person_key(person, student.id)
        incoming.people[keys[student.id]] = person

    plan = incoming.plan
    plan.started, plan.left = renamed(plan.started, keys), renamed(plan.left, keys)
    for assignment in plan.assignments:
        assignment.rename_students(keys)
    plan.exams = [_exam(plan, column, contents.maxima.get(column)) for column in contents.marks]
    for column, marks in contents.marks.items():
        incoming.marks[column] = {
            keys[student]: _interval(mark) for student, mark in marks.items() if student in keys
        }
    for exam in plan.exams:
        if exam.maximum is None:
            highest = max((_interval(mark).high for mark in contents.marks[exam.id].values()), default=0.0)
            exam.maximum = usual_maximum(max(highest, exam.minimum + 1))
            incoming.proposed_scales.add(exam.id)
        absent = {*(exam.absent or ()), *contents.absent.get(exam.id, ())}
        incoming.absent[exam.id] = {keys[student] for student in absent if student in keys}

    @cache
    def work() -> list[Work]:
        """The folder's attempts.

        They are read once: the preview needs them too, since any line may hold a fault.
        """
        lines = []
        strangers: Counter[str] = Counter()
        for submission in contents.submissions:
            if submission.student in keys:
                lines.append(submission)
                incoming.hand_ins.setdefault(keys[submission.student], []).append(submission.assignment)
            else:
                strangers[submission.student] += 1
        for student, count in strangers.items():
            cause = msg("This student is not in grades.csv. Files left out: %(count)s.", count=count)
            incoming.notes.append(Note(student, cause))
        exercise_of, name_of = exercise_namer(lines, plan), file_namer(plan, languages)
        runs = (run._replace(exercise=exercise_of(run)) for run in contents.runs if run.student in keys)
        incoming.runs = [run._replace(student=keys[run.student], filename=name_of(run)) for run in runs]
        return _work(_attempts(lines, plan), keys, name_of)

    incoming.read_work = lambda progress: work()
    return incoming


def _interval(mark: MarkInterval | float) -> MarkInterval:
    return mark if isinstance(mark, MarkInterval) else MarkInterval(mark, mark)


def _exam(plan: CoursePlan, column: str, maximum: float | None) -> ExamPlan:
    """A column that the folder does not describe may be a total, which no student was shown."""
    exam = plan.exam(column) or ExamPlan(id=column, shown=False)
    return exam.model_copy(update={"id": column, "maximum": exam.maximum or maximum})


def _attempts(lines: Sequence[Submission], plan: CoursePlan) -> Iterable[list[Submission]]:
    """Lines of one student, exercise and time are the files of one attempt, until a name comes again."""
    exercise_of = exercise_namer(lines, plan)
    attempts: list[list[Submission]] = []
    latest: dict[tuple[object, ...], list[Submission]] = {}
    for line in lines:
        if line.exercise is None:
            line = line._replace(exercise=exercise_of(line))
        identity = (line.student, line.assignment, line.exercise, line.submitted_at)
        parts = latest.get(identity)
        if parts is None or any(part.filename == line.filename for part in parts):
            attempts.append(parts := [])
            latest[identity] = parts
        parts.append(line)
    return attempts


def _work(
    attempts: Iterable[list[Submission]], keys: Mapping[str, str], name_of: Callable[[Submission], str]
) -> list[Work]:
    """Partners' copies of one attempt become one."""
    joined: list[Work] = []
    places: dict[tuple[object, ...], int] = {}
    for parts in attempts:
        line = parts[-1]
        scores = [part.score for part in parts if part.score is not None]
        files = tuple(
            SourceFile(name_of(part), part.source.encode(), part.source)
            for part in parts
            if part.source is not None
        )
        score = fmean(scores) if len(set(scores)) > 1 else next(iter(scores), None)
        work = Work((), line.assignment, line.exercise, files, line.submitted_at, score, line.attempts)
        attached = {one.name: one for part in parts for one in part.attachments}
        work = work._replace(attachments=tuple(attached.values()))
        place = places.setdefault((line.group, work), len(joined)) if line.group else len(joined)
        if place == len(joined):
            joined.append(
                work._replace(people=(keys[line.student],), due_at=line.due_at, concepts=line.concepts)
            )
        else:
            joined[place] = joined[place]._replace(people=(*joined[place].people, keys[line.student]))
    return joined
