"""The exams whose marks the model learns from."""

from datetime import datetime
from typing import Any

from flask import flash, g, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.exams import Exam
from lti_grader.errors import UserError
from lti_grader.services.exams import absences, sittings
from lti_grader.services.exams.absences import Attendance
from lti_grader.services.forecasting import exam_checks
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.forms.exams import ExamForm, shown_as
from lti_grader.web.i18n import translate
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("exams", "/exams")


@blueprint.get("")
@requires("import")
def index() -> ResponseReturnValue:
    listed = sittings.listing(g.db, g.course)
    columns = [
        Column("exam", _("Exam"), value=lambda row: row.exam.title),
        Column("term", _("Term"), value=lambda row: row.cohort.name),
        Column("date", _("Date"), value=lambda row: row.exam.held_at),
        Column("marks", _("Marks"), numeric=True),
        Column("mean", _("Mean"), numeric=True),
        Column("maximum", _("Full marks"), value=lambda row: row.exam.maximum, numeric=True),
        Column("shown", _("Seen by students"), value=lambda row: _("Yes") if row.exam.shown else _("No")),
    ]
    return render_template(
        "exams/index.html",
        sittings=Table("sittings", listed, columns),
        problems=exam_checks.marks_off_the_scale(g.db, g.course),
    )


@blueprint.route("/new", methods=["GET", "POST"])
@blueprint.route("/<int:exam_id>", methods=["GET", "POST"])
@requires("import")
def edit(exam_id: int | None = None) -> ResponseReturnValue:
    exam = None if exam_id is None else sittings.get(g.db, g.course, exam_id)
    dates = {name: datetime.fromisoformat(at) for name, at in exam.held_at_by_section.items()} if exam else {}
    sections = sorted({*sittings.sections_of(g.db, exam.cohort_id if exam else g.cohort.id), *dates})
    rows = [{"section": section, **shown_as(dates.get(section))} for section in sections]
    form = ExamForm(obj=exam, data={"sections": rows, **shown_as(exam.held_at if exam else None)})
    if form.validate_on_submit():
        try:
            saved = exam or sittings.add(g.db, g.cohort, g.member, form.title.data)
            sittings.change(g.db, saved, g.member, form.by_section(), **form.columns())
        except UserError as error:
            form.form_errors.append(translate(error))
        else:
            flash(_("The exam is saved."), "success")
            return redirect(url_for(".index"), 303)
    page = render_template("exams/edit.html", exam=exam, form=form, **_marks(exam) if exam else {})
    return page, 400 if form.errors else 200


def _marks(exam: Exam) -> dict[str, Any]:
    """What the exam's page says of each student."""
    rows, states = sittings.marks_of(g.db, exam), absences.attendance(g.db, exam)
    labels = {
        Attendance.MARKED: _("Sat it"),
        Attendance.ABSENT: _("Absent"),
        Attendance.PRESUMED_ABSENT: _("Absent: the term ended with no mark"),
        Attendance.NOT_ENTERED: _("Not entered yet"),
    }
    columns = [
        Column("student", _("Student"), value=lambda row: row.Member.label),
        Column("section", _("Section"), value=lambda row: row.Member.section),
        Column(
            "mark", _("Mark"), lambda row: row.ExamMark and (row.ExamMark.low + row.ExamMark.high) / 2, True
        ),
        Column("attendance", _("Attendance"), value=lambda row: labels[states[row.Member.id]]),
        Column("actions", _("Actions"), plain=True),
    ]
    return {
        "marks": Table("marks", rows, columns, sort="student"),
        "paired": sittings.paired_terms(g.db, exam),
        "states": states,
        "labels": labels,
        "unentered": [row.Member.id for row in rows if states[row.Member.id] == Attendance.NOT_ENTERED],
        "problems": [
            one for one in exam_checks.marks_off_the_scale(g.db, g.course) if one.exam_id == exam.id
        ],
    }


@blueprint.post("/<int:exam_id>/delete")
@requires("import")
def delete(exam_id: int) -> ResponseReturnValue:
    sittings.remove(g.db, sittings.get(g.db, g.course, exam_id), g.member)
    flash(_("The exam and its marks were deleted."), "success")
    return redirect(url_for(".index"), 303)
