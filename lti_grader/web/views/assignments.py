"""The list of assignments, one assignment, and one student's work on it."""

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_wtf import FlaskForm

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Mark
from lti_grader.db.tables.courses import Member
from lti_grader.errors import NotFound, UserError
from lti_grader.services import courses
from lti_grader.services.marking import assignments, attempts, authoring, groups, handing_in, marks, overview
from lti_grader.services.marking.grading import mark_of
from lti_grader.services.marking.terms import being_prepared, is_held, policy_of
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.forms.assignments import OverrideForm, TermsForm, UploadForm
from lti_grader.web.i18n import translate
from lti_grader.web.navigation import can
from lti_grader.web.tables import Column, Table
from lti_grader.web.task_page import attempts_table, task_page
from lti_grader.web.uploads import read_programs, uploaded

blueprint = course_blueprint("assignments", "/assignments")


def _state_labels() -> dict[str, str]:
    return {
        "preparing": _("Waits for its reference"),
        "upcoming": _("Not open yet"),
        "open": _("Open now"),
        "late": _("Past due"),
        "closed": _("Closed"),
        "in": _("Handed in"),
        "excused": _("Excused"),
        "missing": _("Missing"),
        "none": _("Nothing yet"),
    }


@blueprint.get("")
@requires("submit", "view_class")
def index() -> str:
    labels = _state_labels()
    title = Column("title", _("Assignment"), lambda row: row.assignment.title)
    state = Column("state", _("State"), lambda row: labels[row.state])
    if can("view_class"):
        columns = [
            Column("due", _("Due"), lambda row: row.assignment.due_at),
            Column("students", _("Students with work"), numeric=True),
            Column("mean", _("Mean mark"), numeric=True),
        ]
        table = Table("assignments", overview.for_staff(g.db, g.cohort), [title, state, *columns])
        return render_template("assignments/index.html", table=table, labels=labels)
    columns = [
        Column("due", _("Due"), lambda row: row.dates.due_at),
        Column("handed_in", _("Your work")),
        Column("mark", _("Mark"), numeric=True),
    ]
    table = Table("assignments", overview.for_student(g.db, g.member), [title, state, *columns])
    return render_template("work/index.html", table=table, labels=labels)


@blueprint.get("/<int:assignment_id>")
@requires("submit", "view_class")
def show(assignment_id: int) -> str:
    assignment = courses.get(g.db, g.cohort, Assignment, assignment_id)
    chosen = request.args.get("exercise", type=int)
    if can("view_class") and chosen is None:
        return _class_page(assignment)
    for exercise in assignment.exercises:
        if chosen in (None, exercise.id):
            return task_page(exercise)
    raise NotFound("This assignment has no such exercise.")


def _class_page(assignment: Assignment) -> str:
    labels = _state_labels() | {"late": _("Handed in late")}
    rows = overview.submissions(g.db, assignment)
    columns = [
        Column("name", _("Student")),
        Column("section", _("Section"), hidden=not any(row.section for row in rows)),
        Column("status", _("State"), lambda row: labels[row.status]),
        Column("exercises", _("Exercises"), numeric=True, hidden=len(assignment.exercises) == 1),
        Column("attempts", _("Attempts"), numeric=True),
        Column("last_at", _("Last attempt")),
        Column("own_deadline", _("Own deadline"), hidden=True),
        Column("mark", _("Mark"), numeric=True),
    ]
    scores = [row.mark for row in rows if row.mark is not None]
    return render_template(
        "assignments/show.html",
        assignment=assignment,
        table=Table("submissions", rows, columns, sort="name"),
        labels=labels,
        handed_in=sum(row.attempts > 0 for row in rows),
        missing=sum(row.status == "missing" for row in rows),
        mean=sum(scores) / len(scores) if scores else None,
        exercises=authoring.summaries(g.db, assignment),
        policy=policy_of(assignment),
        backlog=attempts.backlog(g.db, assignment),
        held=is_held(assignment),
        is_shut=assignment.id in being_prepared(g.db, g.cohort.id),
    )


def _find(assignment_id: int, member_id: int) -> tuple[Assignment, Member]:
    return courses.get(g.db, g.cohort, Assignment, assignment_id), courses.get(
        g.db, g.cohort, Member, member_id
    )


@blueprint.get("/<int:assignment_id>/students/<int:member_id>")
@blueprint.get("/<int:assignment_id>/students/<int:member_id>/<any(terms, override, upload):_refused>")
@requires("view_class")
def student(assignment_id: int, member_id: int, _refused: str = "") -> str:
    """A refused form is shown at its own address, so the table's links lead there too."""
    return _student_page(*_find(assignment_id, member_id))


def _student_page(assignment: Assignment, member: Member, **refused: FlaskForm) -> str:
    mark = mark_of(g.db, assignment, member)
    window = handing_in.window(g.db, assignment, member)
    forms = {
        "terms": TermsForm(formdata=None, obj=g.db.get(Accommodation, (assignment.id, member.id))),
        "override": OverrideForm(
            assignment.maximum, g.db.get(Mark, (assignment.id, member.id)), formdata=None
        ),
        "upload": UploadForm(assignment, formdata=None),
    }
    return render_template(
        "assignments/student.html",
        assignment=assignment,
        member=member,
        mark=mark,
        window=window,
        attempts=attempts_table(
            overview.attempts_of(g.db, assignment, member), with_exercise=len(assignment.exercises) > 1
        ),
        partners=[one for one in groups.group_of(g.db, assignment, member) if one is not member],
        classmates=overview.students(g.db, g.cohort) if window.policy.group_size > 1 else [],
        **forms | refused,
    )


def _saved(assignment: Assignment, member: Member, text: str) -> ResponseReturnValue:
    flash(text, "success")
    return redirect(url_for(".student", assignment_id=assignment.id, member_id=member.id), 303)


@blueprint.post("/<int:assignment_id>/students/<int:member_id>/terms")
@requires("mark")
def terms(assignment_id: int, member_id: int) -> ResponseReturnValue:
    assignment, member = _find(assignment_id, member_id)
    if not (form := TermsForm(obj=g.db.get(Accommodation, (assignment.id, member.id)))).validate():
        return _student_page(assignment, member, terms=form), 400
    extra = form.extra_attempts.data or 0
    assignments.accommodate(
        g.db,
        assignment,
        member,
        g.member,
        due_at=form.due_at.data,
        excused=form.excused.data,
        extra_attempts=extra,
    )
    return _saved(assignment, member, _("The exceptions are saved."))


@blueprint.post("/<int:assignment_id>/students/<int:member_id>/override")
@requires("mark")
def override(assignment_id: int, member_id: int) -> ResponseReturnValue:
    assignment, member = _find(assignment_id, member_id)
    if not (form := OverrideForm(assignment.maximum, g.db.get(Mark, (assignment.id, member.id)))).validate():
        return _student_page(assignment, member, override=form), 400
    score = None if form.points.data is None else form.points.data / assignment.maximum
    marks.set_override(g.db, assignment, member, g.member, score, form.reason.data or "")
    return _saved(assignment, member, _("The mark is saved."))


@blueprint.post("/<int:assignment_id>/students/<int:member_id>/group")
@requires("mark")
def group(assignment_id: int, member_id: int) -> ResponseReturnValue:
    assignment, member = _find(assignment_id, member_id)
    partner_id = request.form.get("partner", type=int)
    partner = courses.get(g.db, g.cohort, Member, partner_id) if partner_id else None
    groups.assign(g.db, assignment, member, partner, g.member)
    return _saved(assignment, member, _("The group is saved."))


@blueprint.post("/<int:assignment_id>/students/<int:member_id>/upload")
@requires("mark")
def upload(assignment_id: int, member_id: int) -> ResponseReturnValue:
    assignment, member = _find(assignment_id, member_id)
    if not (form := UploadForm(assignment)).validate():
        return _student_page(assignment, member, upload=form), 400
    try:
        if not (entries := uploaded("files")):
            raise UserError("Choose the student's files.")
        files = read_programs(entries)
    except UserError as error:
        form.form_errors.append(translate(error))
        return _student_page(assignment, member, upload=form), 400
    exercise = courses.get(g.db, g.cohort, Exercise, form.exercise.data)
    score = None if form.known_score.data is None else form.known_score.data / 100
    attempt = handing_in.hand_in_for(
        g.db, exercise, member, g.member, files, form.submitted_at.data or now(), score, form.known_tries.data
    )
    return redirect(url_for("work.attempt", attempt_id=attempt.id), 303)
