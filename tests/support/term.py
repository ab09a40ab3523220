"""A small term in the database: work of varied quality, and exam marks that follow from it."""

import random
from datetime import UTC, datetime, timedelta

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.courses import Member
from lti_grader.formats.hand_ins import SourceFile
from lti_grader.services.assignments.submissions import store_attempt

START = datetime(2025, 2, 3, 9, tzinfo=UTC)
WEEKS = 10


class Term:
    """One lab a week. ``marks`` is by student; ``idle`` hands in nothing and has no mark."""

    def __init__(self, classroom, *, size=30, start=START, weeks=WEEKS, cohort=None, seed=0, students=None):
        self.classroom, self.start = classroom, start
        self.cohort_id = (cohort or classroom.cohort).id
        generator = random.Random(seed)
        self.students = students or [
            classroom.member(f"{seed}-{n}", cohort_id=self.cohort_id) for n in range(size)
        ]
        self.idle = classroom.member(f"{seed}-idle", cohort_id=self.cohort_id)
        self.exercises = [
            classroom.assignment(
                f"lab{week}",
                cohort_id=self.cohort_id,
                position=week,
                opens_at=self.day(7 * week),
                due_at=self.day(7 * week + 6),
            ).exercises[0]
            for week in range(WEEKS)
        ]
        self.marks = {}
        with classroom.site.database.write() as db:
            for rank, student in enumerate(self.students):
                solved = set(generator.sample(range(WEEKS), 1 + rank * WEEKS // size))
                self.marks[student] = min(10, max(0, round(len(solved) - 0.5 + generator.gauss(0, 0.5), 1)))
                for week, exercise in enumerate(self.exercises[:weeks]):
                    source = f"n = int(input())\nprint(n * {week} + {generator.randrange(999)})\n"
                    store_attempt(
                        db,
                        db.get_one(Exercise, exercise.id),
                        [db.get_one(Member, student.id)],
                        [SourceFile("main.py", source.encode(), source)],
                        submitted_at=self.day(7 * week + 5 * generator.random()),
                        known_score=float(week in solved),
                    )

    def day(self, days):
        return self.start + timedelta(days)

    def exam(self, key="final", marks=None, **columns):
        columns = {"cohort_id": self.cohort_id, "held_at": self.day(7 * WEEKS + 3), **columns}
        return self.classroom.exam(key, self.marks if marks is None else marks, **columns)

    def solve_everything(self, student, *, on_day=7 * WEEKS):
        for week, exercise in enumerate(self.exercises):
            source = f"n = int(input())\nprint(n * {week} - 1)\n"
            self.classroom.hand_in(
                student, exercise, source, submitted_at=self.day(on_day + week / 24), known_score=1
            )
