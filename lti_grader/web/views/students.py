"""The class as a list, and one student's page."""

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.assessment.results import FLAG_LABELS
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.estimates import Purpose
from lti_grader.errors import UserError
from lti_grader.services.assignments import anonymity
from lti_grader.services.assignments.measurements import measurement_of
from lti_grader.services.assignments.receipts import shown_texts
from lti_grader.services.courses import concepts
from lti_grader.services.dashboards import at_risk, class_list, student_profile
from lti_grader.services.forecasting import (
    class_forecast,
    models,
    overrides,
    release_preview,
    review_requests,
    snapshots,
)
from lti_grader.services.similarity import pairs
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.class_tables import CHANCES, chosen_section, concept_names, section_links, student_columns
from lti_grader.web.forms.overrides import EstimateOverrideForm
from lti_grader.web.i18n import translate
from lti_grader.web.tables import Column, Table
from lti_grader.web.trend_chart import trend_chart

blueprint = course_blueprint("students", "/students")


@blueprint.get("")
@requires("view_class")
def index() -> ResponseReturnValue:
    students = class_list.students(g.db, g.cohort, section=chosen_section())
    estimated = any(student.fail_chance is not None for student in students)
    shared = student_columns()
    keys = [
        "name",
        "email",
        "section",
        "risk",
        *(("grade", "low", "high", *CHANCES) if estimated else ()),
    ]
    columns = [shared[key] for key in (*keys, "progress", "trend", "solved", "last_work_at")]
    return render_template(
        "students/index.html",
        table=Table("students", students, columns, sort="name"),
        estimated=estimated,
        level_of=at_risk.level_of,
        outlook=class_forecast.latest(g.db, g.cohort),
        pending=models.pending_work(g.db, g.course),
        sections=section_links(),
    )


@blueprint.get("/<int:member_id>")
@requires("view_class")
def show(member_id: int) -> ResponseReturnValue:
    return _page(student_profile.find(g.db, g.cohort, member_id))


def _page(student: Member, override_form: EstimateOverrideForm | None = None) -> str:
    [summary] = class_list.students(g.db, g.cohort, only=student.id)
    forecast = student_profile.assessed(g.db, student, Purpose.FORECAST)
    outlook = class_forecast.latest(g.db, g.cohort)
    points = student_profile.trend(g.db, student)
    estimate = forecast.assessment.estimate if forecast else None
    columns = [
        Column("title", _("Exercise"), lambda row: row.name.title),
        Column("number", _("Attempt"), numeric=True),
        Column("submitted_at", _("Handed in")),
        Column("score", _("Tests")),
    ]
    over_time = [
        Column("day", _("Date")),
        Column("grade", _("Forecast"), numeric=True),
        Column("low", _("Low end"), numeric=True, hidden=True),
        Column("high", _("High end"), numeric=True, hidden=True),
        Column("progress", _("Progress"), numeric=True),
    ]
    preview = release_preview.preview(g.db, g.cohort, [student.id])
    override = student_profile.override(g.db, student)
    if override_form is None and preview.scale:
        override_form = EstimateOverrideForm(override, preview.scale)
    similar = pairs.of_student(g.db, g.cohort, student)
    explained = pairs.without_praise_for_unlikeness(estimate) if estimate and similar else estimate
    work = student_profile.hand_ins(g.db, g.cohort, student)
    return render_template(
        "students/show.html",
        student=student,
        summary=summary,
        level=at_risk.level_of(summary),
        reasons=student_profile.main_reasons(explained) if explained else [],
        similar=similar,
        flag_labels=FLAG_LABELS,
        forecast=forecast,
        levels=concepts.ordered_levels(g.course.settings, forecast.assessment.concepts if forecast else ()),
        view=snapshots.view_of(g.db, student),
        proposal=next(iter(preview.students), None),
        proposal_scale=preview.scale,
        override=override,
        override_form=override_form,
        reviews=review_requests.of_student(g.db, student),
        outlook=outlook,
        history=Table("history", points, over_time, sort="-day"),
        chart=trend_chart(points, estimate),
        exams=student_profile.exam_marks(g.db, student),
        follow_ups=at_risk.follow_ups(g.db, student),
        work=Table("work", work, columns, sort="-submitted_at", size=15),
        hiding=[one.title for one in anonymity.hiding_in(g.db, g.cohort)],
        concept_name=concept_names(),
    )


@blueprint.post("/<int:member_id>")
@requires("release")
def override(member_id: int) -> ResponseReturnValue:
    student = student_profile.find(g.db, g.cohort, member_id)
    scale = release_preview.preview(g.db, g.cohort, [student.id]).scale
    if scale is None:
        raise UserError("There is no estimate to override yet. Import exam marks first.")
    form = EstimateOverrideForm(student_profile.override(g.db, student), scale)
    if not form.validate():
        return _page(student, form), 400
    if not form.touched:
        flash(_("Nothing was changed."), "info")
        return redirect(url_for(".show", member_id=student.id))
    try:
        overrides.set_override(g.db, g.cohort, g.member, student, form.grade.data, form.reason.data)
    except UserError as error:
        form.form_errors.append(translate(error))
        return _page(student, form), 400
    flash(f"{_('The override is saved.')} {_when_it_shows(student)}", "success")
    return redirect(url_for(".show", member_id=student.id))


@blueprint.post("/<int:member_id>/override/remove")
@requires("release")
def remove_override(member_id: int) -> ResponseReturnValue:
    student = student_profile.find(g.db, g.cohort, member_id)
    stored, seen = student_profile.override(g.db, student), request.form.get("set_at")
    if stored and seen and seen != stored.set_at.isoformat():
        flash(_("The override was changed after you opened the page, so it was not removed."), "warning")
    elif overrides.remove_override(g.db, g.cohort, g.member, student):
        flash(f"{_('The override is removed.')} {_when_it_shows(student)}", "success")
    else:
        flash(_("Nothing was changed."), "info")
    return redirect(url_for(".show", member_id=member_id))


def _when_it_shows(student: Member) -> str:
    if snapshots.view_of(g.db, student).cell.edited:
        return _("The student keeps what was entered in the gradebook.")
    if any(one.differences for one in release_preview.preview(g.db, g.cohort, [student.id]).students):
        return _("It reaches the student with your next release.")
    return _("What the student reads is up to date.")


@blueprint.get("/<int:member_id>/work/<int:attempt_id>")
@requires("view_class")
def work(member_id: int, attempt_id: int) -> ResponseReturnValue:
    student = student_profile.find(g.db, g.cohort, member_id)
    attempts = student_profile.attempts_beside(g.db, g.cohort, student, attempt_id)
    by_id = {one.attempt_id: one for one in attempts}
    shown = by_id[attempt_id]
    previous = attempts[shown.number - 2] if shown.number > 1 else None
    against = by_id.get(request.args.get("against", 0, type=int), previous)
    files = student_profile.files(g.db, attempt_id)
    return render_template(
        "students/work.html",
        student=student,
        attempts=attempts,
        shown=shown,
        against=against,
        files=[(file, measurement_of(file)) for file in files],
        texts=shown_texts(files),
        changes=student_profile.changes(student_profile.files(g.db, against.attempt_id), files)
        if against
        else [],
    )
