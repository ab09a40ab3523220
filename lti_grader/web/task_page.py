"""The page on which a student reads an exercise, works on it and hands it in. Staff can try it."""

from collections.abc import Sequence

from flask import g, render_template
from flask_babel import gettext as _

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.errors import NotFound
from lti_grader.marking.constructs import construct_label
from lti_grader.messages import Message
from lti_grader.services.assignments import groups, handing_in, overview, timers
from lti_grader.services.assignments.grading import mark_of
from lti_grader.services.assignments.rules import criteria_of, is_collected_elsewhere, starter_files
from lti_grader.web import workspace
from lti_grader.web.navigation import can
from lti_grader.web.tables import Column, Table

EXAMPLES = 3


def attempts_table(attempts: Sequence[Attempt], *, held: bool = False, with_exercise: bool = False) -> Table:
    """The table of a student's attempts.

    ``macros/marking.html`` draws it. Held results are left out, also of searches and exports.
    """
    columns = [Column("submitted_at", _("Handed in"))]
    if with_exercise:
        columns.append(Column("exercise", _("Exercise"), lambda one: one.exercise.title or one.exercise.key))
    if not held:
        columns += [
            Column("result", _("Result"), lambda one: one.result and one.result.summary),
            Column("score", _("Score"), lambda one: one.result and one.result.score, numeric=True),
        ]
    return Table("attempts", attempts, columns, size=20)


def exercises_shown(assignment: Assignment) -> list[Exercise]:
    """Staff see them all, and a student in an exam only their own draw."""
    if can("view_class"):
        return assignment.exercises
    return timers.drawn(assignment, timers.find(g.db, assignment, g.member))


def task_page(
    exercise: Exercise, *, problem: Message | None = None, pasted: str = "", typed_code: str = ""
) -> str:
    assignment, criteria = exercise.assignment, criteria_of(exercise)
    if exercise not in (exercises := exercises_shown(assignment)):
        raise NotFound("This assignment has no such exercise.")
    everything = overview.attempts_of(g.db, assignment, g.member)
    attempts = [attempt for attempt in everything if attempt.exercise_id == exercise.id]
    group = groups.group_of(g.db, assignment, g.member)
    credited = groups.credited(g.db, assignment, g.member, now())
    held = timers.is_held_for(g.db, assignment, g.member)
    window = handing_in.window(g.db, assignment, g.member)
    ends_at = window.dates.closes_at if assignment.is_exam and window.state == "open" else None
    visible = [case for case in criteria.cases if not case.hidden and case.kind != "pytest"]
    return render_template(
        "work/task.html",
        assignment=assignment,
        exercise=exercise,
        exercises=exercises,
        seconds_left=(ends_at - now()).total_seconds() if ends_at else None,
        criteria=criteria,
        examples=[case for case in visible if case.stdout or case.returns][:EXAMPLES],
        construct_label=construct_label,
        window=window,
        waits_for_date=window.dates.state(now()) == "upcoming",
        elsewhere=is_collected_elsewhere(g.db, exercise),
        attempts=attempts_table(attempts, held=held),
        started={attempt.exercise_id for attempt in everything},
        commented=[] if held else [one for one in everything if one.review and one.review.has_comments],
        attempts_left=handing_in.attempts_left(g.db, exercise, credited),
        closed_for=[member for member in group if member not in credited],
        typed_code=typed_code,
        group=group,
        group_code=groups.code_of(g.db, assignment, g.member),
        held=held,
        mark=None if held else mark_of(g.db, assignment, g.member),
        problem=problem,
        pasted=pasted,
        starters=[name for name, text in starter_files(exercise).items() if text],
        workspace=workspace.setup(exercise, criteria) if window.shows_task or can("view_class") else None,
    )
