"""The list of assignments, one assignment, and one student's work on it."""

from typing import Any

from flask import g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_wtf import FlaskForm

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.courses import Member
from lti_grader.errors import NotFound, UserError
from lti_grader.services.assignments import (
    anonymity,
    authoring,
    availability,
    editing,
    evaluating,
    groups,
    handing_in,
    make_ups,
    marks,
    overview,
    timers,
)
from lti_grader.services.assignments.grading import mark_of
from lti_grader.services.assignments.rules import language_of, policy_of
from lti_grader.services.courses import lookup
from lti_grader.web.access import as_seen_by_viewer, course_blueprint, requires
from lti_grader.web.forms.assignments import AccommodationForm, GroupForm, MarkOverrideForm, UploadForm
from lti_grader.web.forms.editing import announce_no_change
from lti_grader.web.i18n import translate
from lti_grader.web.mark_changes import announce, previewed
from lti_grader.web.navigation import can
from lti_grader.web.tables import Column, Table
from lti_grader.web.task_page import attempts_table, exercises_shown, task_page
from lti_grader.web.uploads import read_programs, uploaded

blueprint = course_blueprint("assignments", "/assignments")


def _state_labels() -> dict[str, str]:
    return {
        "checking": _("Waits for its reference"),
        "untested": _("Has no tests"),
        "unpublished": _("Not published"),
        "unassigned": _("Not assigned"),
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
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    chosen = request.args.get("exercise", type=int)
    if can("view_class") and chosen is None:
        return _class_page(assignment)
    for exercise in exercises_shown(assignment):
        if chosen in (None, exercise.id):
            return task_page(exercise)
    raise NotFound("This assignment has no such exercise.")


def _class_page(assignment: Assignment) -> str:
    labels = _state_labels() | {"late": _("Handed in late")}
    rows, hides_names = overview.submissions(g.db, assignment), anonymity.hides_names(g.db, assignment)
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
        waiting=sum(row.waiting for row in rows),
        assigned=sum(row.status != "unassigned" for row in rows),
        missing=sum(row.status == "missing" for row in rows),
        mean=sum(scores) / len(scores) if scores else None,
        exercises=authoring.summaries(g.db, assignment),
        takes_new_exercises=editing.takes_new_exercises(g.db, assignment),
        exercises_each=len(timers.drawn(assignment, None)),
        policy=policy_of(assignment),
        backlog=evaluating.backlog(g.db, assignment),
        hold=make_ups.hold_of(g.db, assignment),
        hides_names=hides_names,
        unavailable=availability.why_unavailable(g.db, assignment),
        has_activity=availability.has_activity(g.db, assignment),
    )


def _find(assignment_id: int, member_id: int) -> tuple[Assignment, Member]:
    return lookup.get(g.db, g.cohort, Assignment, assignment_id), lookup.get(
        g.db, g.cohort, Member, member_id
    )


@blueprint.get("/<int:assignment_id>/students/<int:member_id>")
@blueprint.get("/<int:assignment_id>/students/<int:member_id>/<any(terms, override, group, upload):_refused>")
@requires("view_class")
def student(assignment_id: int, member_id: int, _refused: str = "") -> str:
    """Show one student's work on an assignment.

    A refused form is shown at its own address, so the table's links lead there too.
    """
    return _student_page(*_find(assignment_id, member_id))


@as_seen_by_viewer
def _student_page(assignment: Assignment, member: Member, **refused: FlaskForm) -> str:
    mark, naming = mark_of(g.db, assignment, member), anonymity.naming(g.db, assignment)
    window = handing_in.window(g.db, assignment, member)
    forms: dict[str, FlaskForm] = {
        "accommodation": AccommodationForm(
            formdata=None, obj=g.db.get(Accommodation, (assignment.id, member.id))
        ),
        "override": MarkOverrideForm(assignment.maximum, mark, formdata=None),
        "upload": UploadForm(assignment, formdata=None),
    }
    if window.policy.group_size > 1:
        forms["group"] = _group_form(assignment, member, formdata=None)
    return render_template(
        "assignments/student.html",
        assignment=assignment,
        member=member,
        naming=naming,
        hides_names=anonymity.hides_names(g.db, assignment),
        mark=mark,
        window=window,
        attempts=attempts_table(
            overview.attempts_of(g.db, assignment, member), with_exercise=len(assignment.exercises) > 1
        ),
        partners=list(map(naming, _partners(assignment, member))),
        **forms | refused,
    )


def _partners(assignment: Assignment, member: Member) -> list[Member]:
    return [one for one in groups.group_of(g.db, assignment, member) if one is not member]


def _group_form(assignment: Assignment, member: Member, **options: Any) -> GroupForm:
    classmates = {key: name for key, name in overview.students(g.db, assignment) if key != member.id}
    return GroupForm(_partners(assignment, member), classmates, **options)


def _student_url(assignment: Assignment, member: Member) -> str:
    return url_for(".student", assignment_id=assignment.id, member_id=member.id)


def _unchanged(back: str) -> ResponseReturnValue:
    announce_no_change()
    return redirect(back, 303)


@blueprint.post("/<int:assignment_id>/students/<int:member_id>/terms")
@requires("mark")
def accommodate(assignment_id: int, member_id: int) -> ResponseReturnValue:
    assignment, member = _find(assignment_id, member_id)
    back = _student_url(assignment, member)
    if not (form := AccommodationForm(obj=g.db.get(Accommodation, (assignment.id, member.id)))).validate():
        return _student_page(assignment, member, accommodation=form), 400
    if not form.touched:
        return _unchanged(back)
    naming = anonymity.naming(g.db, assignment)
    try:
        # A make-up holds the whole class's marks, and its end lets them out.
        whose = None if assignment.is_exam else [member.id]
        with previewed(
            assignment, _("Save the exceptions"), back=back, member_ids=whose, naming=naming
        ) as changes:
            editing.accommodate(g.db, assignment, member, g.member, **form.columns())
            if "due_at" in form.touched:
                editing.check_extension(g.db, assignment, member)
    except UserError as error:
        g.db.rollback()
        form.due_at.errors.append(translate(error))
        return _student_page(assignment, member, accommodation=form), 400
    announce(_("The exceptions are saved."), changes)
    return redirect(back, 303)


@blueprint.post("/<int:assignment_id>/students/<int:member_id>/override")
@requires("mark")
def override(assignment_id: int, member_id: int) -> ResponseReturnValue:
    assignment, member = _find(assignment_id, member_id)
    back = _student_url(assignment, member)
    if not (form := MarkOverrideForm(assignment.maximum, mark_of(g.db, assignment, member))).validate():
        return _student_page(assignment, member, override=form), 400
    if not form.touched:
        return _unchanged(back)
    score = None if form.points.data is None else form.points.data / assignment.maximum
    naming = anonymity.naming(g.db, assignment)
    with previewed(
        assignment, _("Save the mark"), back=back, member_ids=[member.id], naming=naming
    ) as changes:
        marks.set_override(g.db, assignment, member, g.member, score, form.reason.data or "")
    announce(_("The earned mark counts.") if score is None else _("Your mark is saved."), changes)
    return redirect(back, 303)


@blueprint.post("/<int:assignment_id>/students/<int:member_id>/group")
@requires("mark")
def group(assignment_id: int, member_id: int) -> ResponseReturnValue:
    assignment, member = _find(assignment_id, member_id)
    back = _student_url(assignment, member)
    if not (form := _group_form(assignment, member)).validate():
        return _student_page(assignment, member, group=form), 400
    if not form.touched:
        return _unchanged(back)
    partner = lookup.get(g.db, g.cohort, Member, form.partner.data) if form.partner.data else None
    naming = anonymity.naming(g.db, assignment)
    with previewed(assignment, _("Save the group"), back=back, naming=naming) as changes:
        groups.assign(g.db, assignment, member, partner, g.member)
    announce(_("The group is saved."), changes)
    return redirect(back, 303)


@blueprint.post("/<int:assignment_id>/students/<int:member_id>/upload")
@requires("mark")
def upload(assignment_id: int, member_id: int) -> ResponseReturnValue:
    assignment, member = _find(assignment_id, member_id)
    if not (form := UploadForm(assignment)).validate():
        return _student_page(assignment, member, upload=form), 400
    exercise = lookup.get(g.db, g.cohort, Exercise, form.exercise.data)
    try:
        if not (entries := uploaded("files")):
            raise UserError("Choose the student's files.")
        sent = read_programs(entries, language_of(exercise))
    except UserError as error:
        form.form_errors.append(translate(error))
        return _student_page(assignment, member, upload=form), 400
    score = None if form.known_score.data is None else form.known_score.data / 100
    attempt = handing_in.hand_in_for(
        g.db,
        exercise,
        member,
        g.member,
        sent.files,
        form.submitted_at.data or now(),
        score,
        form.known_tries.data,
        sent.attachments,
    )
    return redirect(url_for("work.attempt", attempt_id=attempt.id), 303)
