"""Two generated cohorts: last year's with its exam marks, and this year's at mid-term."""

import math
import random
from collections.abc import Iterator
from datetime import datetime, timedelta

from lti_grader.demo.sample import programs
from lti_grader.demo.sample.labs import Lab, labs
from lti_grader.formats.course_folder import CourseContents, Student
from lti_grader.formats.course_plan import AssignmentPlan, CoursePlan, ExamPlan, ExercisePlan
from lti_grader.formats.submissions import Submission

TITLE = "Programming 1 (sample)"
DESCRIPTION = (
    "This course is generated. Its students, their programs and their marks are made up, "
    "so it shows how the tool works and not how accurate it is."
)
EXAM = "Final exam"
LAST_YEARS_SIZE, THIS_YEARS_SIZE = 80, 24
LAB_LASTS = timedelta(weeks=2)
#: This year's class is a few days from the fifth lab's deadline.
TERM_SO_FAR = 5 * LAB_LASTS - timedelta(days=4)
YEAR = timedelta(weeks=52)


def last_year(today: datetime) -> CourseContents:
    rng = random.Random(1)
    plan = _plan(today - TERM_SO_FAR - YEAR)
    roster, marks = [], {}
    work: list[Submission] = []
    for number in range(1, LAST_YEARS_SIZE + 1):
        student = Student(f"past{number:02}", _section(number), f"Past sample student {number:02}")
        skill, diligence = _traits(rng)
        roster.append(student)
        work += _work(student, skill, diligence, plan, rng)
        marks[student.id] = round(min(max(5.8 + 1.9 * skill + 0.4 * diligence + rng.gauss(0, 0.7), 0), 10), 1)
    return CourseContents(roster, work, {EXAM: marks}, plan)


def this_year(today: datetime) -> CourseContents:
    """The last student on the roster has handed nothing in."""
    rng = random.Random(2)
    plan = _plan(today - TERM_SO_FAR)
    roster = []
    work: list[Submission] = []
    for number in range(1, THIS_YEARS_SIZE):
        student = Student(f"sample{number:02}", _section(number), f"Sample student {number:02}")
        roster.append(student)
        work += _work(student, *_traits(rng), plan, rng)
    work += _copied_pair(plan)
    last = THIS_YEARS_SIZE
    roster.append(Student(f"sample{last}", _section(last), f"Sample student {last} (no work)"))
    return CourseContents(
        roster, [one for one in work if one.submitted_at and one.submitted_at < today], {}, plan
    )


def _copied_pair(plan: CoursePlan) -> Iterator[Submission]:
    """One student's own answer, and a disguised copy of it a few hours later."""
    due_at = next(one.due_at for one in plan.assignments if one.id == "lab3")
    assert due_at
    for student, source, hours in (("sample07", programs.UNUSUAL, 4), ("sample12", programs.DISGUISED, 1)):
        at = due_at - timedelta(hours=hours)
        yield Submission(
            student, "lab3", "sentinel", filename="sentinel.py", source=source, submitted_at=at, score=1.0
        )


def _section(number: int) -> str:
    return "A" if number % 2 else "B"


def _traits(rng: random.Random) -> tuple[float, float]:
    """Skill and diligence, in standard deviations. They go together, loosely."""
    skill = rng.gauss(0, 1)
    return skill, 0.6 * skill + rng.gauss(0, 0.8)


def _plan(first_day: datetime) -> CoursePlan:
    start = first_day.replace(hour=18, minute=0, second=0, microsecond=0)
    assignments = [
        AssignmentPlan(
            id=lab.key,
            title=lab.title,
            concepts=[lab.concept],
            exercises=[
                ExercisePlan(id=one.key, title=one.title, concepts=[lab.concept]) for one in lab.exercises
            ],
            opens_at=start + index * LAB_LASTS,
            due_at=start + (index + 1) * LAB_LASTS,
        )
        for index, lab in enumerate(labs())
    ]
    held_at = start + (len(assignments) + 1) * LAB_LASTS
    exam = ExamPlan(id=EXAM, maximum=10, held_at=held_at)
    return CoursePlan(title=TITLE, assignments=assignments, exams=[exam], target={EXAM: 1})


def _work(
    student: Student, skill: float, diligence: float, plan: CoursePlan, rng: random.Random
) -> Iterator[Submission]:
    for index, (lab, planned) in enumerate(zip(labs(), plan.assignments, strict=True)):
        assert planned.due_at
        # Labs get harder, and the less diligent drift away.
        yield from _lab_work(student, lab, planned.due_at, skill - 0.12 * index, diligence - 0.1 * index, rng)


def _lab_work(
    student: Student, lab: Lab, due_at: datetime, skill: float, diligence: float, rng: random.Random
) -> Iterator[Submission]:
    neatness = _chance(0.4 + 1.2 * skill)
    for exercise in lab.exercises:
        if rng.random() > _chance(2.8 + 1.3 * diligence):
            continue
        at = due_at - timedelta(days=min(max(rng.gauss(3.5 + 1.5 * diligence, 1.5), 0.2), 12))
        for _ in range(4):
            solves = rng.random() < _chance(0.7 + 1.6 * skill)
            program = (programs.right if solves else programs.wrong)(exercise, neatness, rng)
            yield Submission(
                student.id,
                lab.key,
                exercise.key,
                filename=f"{exercise.key}.py",
                source=program.source,
                submitted_at=at.replace(microsecond=0),
                score=program.score,
            )
            if solves or rng.random() > _chance(0.3 + diligence):
                break
            at += timedelta(minutes=rng.uniform(5, 80))


def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
