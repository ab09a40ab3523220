"""A whole course from a course folder."""

from collections import Counter
from collections.abc import Mapping

from lti_grader.formats.course_folder import CourseContents
from lti_grader.formats.course_plan import CoursePlan, ExamPlan
from lti_grader.formats.gradebooks import usual_maximum
from lti_grader.formats.hand_ins import SourceFile
from lti_grader.formats.marks import Mark
from lti_grader.formats.people import Person
from lti_grader.formats.submissions import Submission
from lti_grader.messages import msg
from lti_grader.services.importing.incoming import Incoming, Note, Progress, Work, person_key


def incoming_course(contents: CourseContents) -> Incoming:
    incoming = Incoming(plan=(contents.plan or CoursePlan()).model_copy(deep=True))
    keys = {}
    for student in contents.roster:
        person = Person(
            student.name or "",
            student.email or "",
            student.number or "",
            student.id,
            section=student.section or "",
        )
        keys[student.id] = person_key(person, student.id)
        incoming.people[keys[student.id]] = person

    plan = incoming.plan
    plan.started = {keys[student]: at for student, at in plan.started.items() if student in keys}
    for assignment in plan.assignments:
        assignment.extensions = {keys[who]: at for who, at in assignment.extensions.items() if who in keys}
        assignment.excused = [keys[student] for student in assignment.excused if student in keys]
    plan.exams = [_exam(plan, column, marks) for column, marks in contents.marks.items()]
    for column, marks in contents.marks.items():
        incoming.marks[column] = {
            keys[student]: _interval(mark) for student, mark in marks.items() if student in keys
        }

    def read_work(progress: Progress) -> list[Work]:
        attempts = _Attempts()
        strangers: Counter[str] = Counter()
        for submission in contents.submissions:
            if submission.student in keys:
                attempts.add(keys[submission.student], submission)
            else:
                strangers[submission.student] += 1
        for student, count in strangers.items():
            cause = msg("This student is not in grades.csv. Files left out: %(count)s.", count=count)
            incoming.notes.append(Note(student, cause))
        return attempts.with_partners_joined()

    incoming.read_work = read_work
    return incoming


def _interval(mark: Mark | float) -> Mark:
    return mark if isinstance(mark, Mark) else Mark(mark, mark)


def _exam(plan: CoursePlan, column: str, marks: Mapping[str, Mark | float]) -> ExamPlan:
    """A column that the folder does not describe may be a total, so it is not taken for a mark students saw."""
    exam = plan.exam(column) or ExamPlan(id=column, shown=False)
    if exam.maximum is None:
        highest = max((_interval(mark).high for mark in marks.values()), default=0.0)
        exam.maximum = usual_maximum(max(highest, exam.minimum + 1))
    return exam


class _Attempts:
    """Lines of one student, exercise and time are the files of one attempt."""

    def __init__(self) -> None:
        self.all: list[tuple[str | None, Work]] = []
        self.latest: dict[tuple[object, ...], list[SourceFile]] = {}

    def add(self, person: str, line: Submission) -> None:
        identity = (person, line.assignment, line.exercise, line.submitted_at)
        name = line.filename or "main.py"
        files = self.latest.get(identity)
        if not files or line.source is None or any(file.name == name for file in files):
            files = self.latest[identity] = []
            work = Work(
                (person,),
                line.assignment,
                line.exercise or "",
                files,
                line.submitted_at,
                line.score,
                line.attempts,
                line.due_at,
                line.concepts,
            )
            self.all.append((line.group, work))
        if line.source is not None:
            files.append(SourceFile(name, line.source.encode(), line.source))

    def with_partners_joined(self) -> list[Work]:
        joined: list[Work] = []
        places: dict[tuple[object, ...], int] = {}
        for group, work in self.all:
            place = len(joined)
            if group:
                same = (group, work.assignment, work.exercise, work.submitted_at, work.score, *work.files)
                place = places.setdefault(same, place)
            if place == len(joined):
                joined.append(work)
            else:
                joined[place] = joined[place]._replace(people=joined[place].people + work.people)
        return joined
