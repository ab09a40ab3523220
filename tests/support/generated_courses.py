"""Generated courses whose marks have a known cause, for tests and benchmarks."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np

from lti_grader.assessment.options import Family
from lti_grader.assessment.records import Course, Exam, Exercise, Interval, Run, Student, Window, Work
from lti_grader.metrics import measure

START = datetime(2024, 2, 5, 9, tzinfo=UTC)
CONCEPTS = ("standard_io", "conditionals", "while_loops", "for_loops", "functions", "lists")
NOISE = 0.7
"""The deviation of the noise in each mark, on a scale of 0 to 10."""

CAUSES = {
    "timeliness": lambda seen: seen["early"],
    "fewer attempts": lambda seen: -seen["attempts"],
    "more attempts": lambda seen: seen["attempts"],
    "static metric": lambda seen: -seen["nesting"],
    "nothing": lambda seen: 0 * seen["solved"],
}
NAMED_BY = {
    "timeliness": lambda cause: cause.families == (Family.TIMELINESS,),
    "fewer attempts": lambda cause: cause.families == (Family.ATTEMPTS,),
    "more attempts": lambda cause: cause.families == (Family.ATTEMPTS,),
    "static metric": lambda cause: cause.features == ("code:nesting_depth@while_loops",),
}
"""Whether a reason names each cause."""


@dataclass(frozen=True)
class Generated:
    course: Course
    marks: dict[str, float]
    noise: float
    """The root mean square of the noise that was drawn."""


def program(exercise, depth=1, steps=2, style=0):
    """A working program whose nesting is ``depth``, with as many conditionals whatever the depth."""
    lines = ["total = int(input())"]
    lines += [f"total = total * {exercise + 2} + {style + step}" for step in range(steps)]
    for level in range(5):
        indent = "    " * (level if level < depth else 0)
        lines += [f"{indent}if total > {level + style}:", f"{indent}    total -= {level + 1}"]
    return "\n".join([*lines, "print(total)", ""])


measured = cache(measure)


def generate(
    cause="diligence", size=150, seed=0, *, weeks=12, start=START, shift=0.0, prefix="s", source=True
):
    """Two exercises a week. The exams are ``midterm`` and ``final``, and ``shift`` moves both."""
    rng = np.random.default_rng(seed)
    ids = [f"{prefix}{number:03}" for number in range(size)]
    diligence, earliness, persistence, wordiness = rng.normal(size=(4, size))
    nesting = rng.normal(size=(len(CONCEPTS), size))
    exercises, work = [], []
    seen = {name: [[] for _ in ids] for name in ("solved", "early", "attempts", "nesting")}
    for number in range(2 * weeks):
        week, concept = number // 2, number * len(CONCEPTS) // (2 * weeks)
        window = Window(start + timedelta(weeks=week), start + timedelta(weeks=week + 1))
        exercises.append(Exercise(f"week{week + 1}", "ab"[number % 2], (CONCEPTS[concept],), window))
        for row, student in enumerate(ids):
            handed_in = rng.logistic() < 2.2 + diligence[row]
            solved = handed_in and rng.logistic() < 1.5 + diligence[row]
            seen["solved"][row].append(solved)
            if not handed_in:
                continue
            early = float(np.clip(2.5 + 1.5 * earliness[row] + rng.normal(), -3, 6.9))
            attempts = 1 + int(rng.poisson(np.exp(0.6 + 0.45 * persistence[row])))
            depth = int(np.clip(round(3 + nesting[concept, row] + 0.5 * rng.normal()), 1, 5))
            steps = int(np.clip(round(3 + wordiness[row] + rng.normal()), 0, 7))
            code = measured(program(number % 2, depth, steps, 10 * int(rng.integers(12)))) if source else None
            when = window.due_at - timedelta(days=early)
            score = 1.0 if solved else float(rng.choice([0, 0.25, 0.5]))
            work.append(
                Work(student, exercises[-1].assignment, exercises[-1].name, when, score, attempts, code)
            )
            seen["early"][row].append(early)
            seen["attempts"][row].append(attempts)
            if CONCEPTS[concept] == "while_loops":
                seen["nesting"][row].append(depth)

    means = {
        name: _standard([np.mean(each) if each else np.nan for each in rows]) for name, rows in seen.items()
    }
    # Diligence has one yardstick in every class, so that a model can be carried from one to another.
    signal = (
        (np.mean(seen["solved"], axis=1) - 0.68) / 0.22
        if cause == "diligence"
        else _standard(CAUSES[cause](means))
    )
    expected = np.clip(5.2 + shift + 1.6 * signal, 0, 10)
    final, midterm = np.clip(expected + rng.normal(0, NOISE, (2, size)), 0, 10).round(2)
    exams = [
        exam("midterm", dict(zip(ids, midterm.tolist(), strict=True)), start + timedelta(weeks=weeks // 2)),
        exam("final", dict(zip(ids, final.tolist(), strict=True)), start + timedelta(weeks=weeks + 1)),
    ]
    course = Course([Student(each, "AB"[row % 2]) for row, each in enumerate(ids)], exercises, work, exams)
    noise = float(np.sqrt(np.mean((final - expected) ** 2)))
    return Generated(course, dict(zip(ids, final.tolist(), strict=True)), noise)


def exam(name, marks, held_at=None, scale=(0, 10)):
    return Exam(name, {student: Interval(mark, mark) for student, mark in marks.items()}, scale, held_at)


def with_marks(course, name, marks):
    """The course with other marks for one exam."""
    changed = {
        student: mark if isinstance(mark, Interval) else Interval(mark, mark)
        for student, mark in marks.items()
    }
    return replace(
        course, exams=[replace(each, marks=changed) if each.name == name else each for each in course.exams]
    )


def with_history(course):
    """The course with each stated number of attempts spelled out, and a trial run before some of them."""
    rng, work, runs = np.random.default_rng(0), [], []
    for last in course.work:
        scores = [*np.sort(rng.choice([0, 0.5], last.attempts - 1) * last.score).tolist(), last.score]
        for number, score in enumerate(scores, 1):
            when = last.submitted_at - timedelta(hours=last.attempts - number)
            code = last.code if number == last.attempts else measured(program(0, steps=number % 4))
            error = None if score else "NameError"
            work.append(last._replace(submitted_at=when, score=score, attempts=None, code=code, error=error))
        if rng.random() < 0.5:
            runs.append(Run(*last[:3], last.submitted_at - timedelta(days=1), measured(program(1, steps=1))))
    return replace(course, work=work, runs=runs)


def only(course, students):
    """The course as if it had these students alone."""
    kept = set(students)
    return replace(
        course,
        students=[each for each in course.students if each.id in kept],
        work=[each for each in course.work if each.student in kept],
        runs=[each for each in course.runs if each.student in kept],
        exams=[
            replace(each, marks={s: m for s, m in each.marks.items() if s in kept}) for each in course.exams
        ],
    )


def main_cause(estimates):
    """The reason that moves the class's grades the most."""
    moved, example = Counter(), {}
    for reason in (
        reason for estimate in estimates if estimate for reason in estimate.reasons if reason.features
    ):
        moved[reason.features] += abs(reason.amount)
        example[reason.features] = reason
    return example[moved.most_common(1)[0][0]]


def padded(source):
    """The same program under comments and dead code."""
    junk = 'def unused(limit):\n    """Count."""\n    for step in range(limit):\n        print(step)\n'
    return "# A careful note.\n" * 6 + f"{source}\n\n{junk}\nif False:\n    print(1)\nspare = [1, 2, 3]\n"


def _standard(values):
    values = np.asarray(values, dtype=float)
    if np.isnan(values).all():
        return np.zeros(len(values))
    return np.nan_to_num((values - np.nanmean(values)) / (np.nanstd(values) or 1))
