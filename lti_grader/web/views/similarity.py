"""Similar work: pairs and clusters, and one pair side by side."""

from io import BytesIO

from flask import flash, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db import outbox
from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.similarity import SimilarPair
from lti_grader.services import changes
from lti_grader.services.courses import lookup
from lti_grader.services.dashboards.difficulties import exercise_names
from lti_grader.services.similarity import pairs
from lti_grader.services.similarity.pairs import Pair, Student
from lti_grader.services.similarity.side_by_side import side_by_side
from lti_grader.web import i18n
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("similarity", "/similarity")

#: Over a whole term, single matches would chain most of a class together.
LEAST_PAIRS_IN_TERM_CLUSTER = 3


@blueprint.get("")
@requires("view_class")
def index() -> ResponseReturnValue:
    found = [pair for pair in pairs.ranked(g.db, g.cohort) if not pair.dismissed]
    linked = pairs.by_students(found)
    student_columns = [
        Column("students", _("Students"), lambda row: names([row.a, row.b])),
        Column("count", _("Exercises"), lambda row: len(row.pairs), numeric=True),
        Column("highest", _("Highest similarity"), lambda row: row.pairs[0].score),
        Column("pairs", _("Compare"), plain=True),
    ]
    exercise_columns = [
        Column("title", _("Exercise"), lambda row: row.name.title),
        Column("students", _("Students"), numeric=True),
        Column("pairs", _("Pairs"), numeric=True),
        Column("highest", _("Highest similarity")),
    ]
    return render_template(
        "similarity/index.html",
        students=Table("students", linked, student_columns, size=15),
        exercises=Table("exercises", pairs.summaries(g.db, g.cohort, found), exercise_columns),
        clusters=pairs.clusters_of(linked, LEAST_PAIRS_IN_TERM_CLUSTER),
        comparing=outbox.status(g.db, changes.COMPARE, g.course.id),
        names=names,
    )


@blueprint.get("/exercises/<int:exercise_id>")
@requires("view_class")
def exercise(exercise_id: int) -> ResponseReturnValue:
    lookup.get(g.db, g.cohort, Exercise, exercise_id)
    everything = pairs.ranked(g.db, g.cohort, exercise_id)
    found = [pair for pair in everything if not pair.dismissed]
    summaries = {one.name.id: one for one in pairs.summaries(g.db, g.cohort, found)}
    return render_template(
        "similarity/exercise.html",
        title=exercise_names(g.db, g.cohort)[exercise_id].title,
        summary=summaries.get(exercise_id),
        pairs=_pair_table("pairs", found),
        dismissed=_pair_table("dismissed", [pair for pair in everything if pair.dismissed]),
        clusters=pairs.clusters_of(pairs.by_students(found)),
        comparing=outbox.status(g.db, changes.COMPARE, g.course.id),
        names=names,
    )


@blueprint.get("/pairs/<int:pair_id>")
@requires("view_class")
def show(pair_id: int) -> ResponseReturnValue:
    pair = pairs.get(g.db, g.cohort, pair_id)
    shown = side_by_side(g.db, g.cohort, pair)
    return render_template("similarity/pair.html", pair=pair, shown=shown, names=names, read=_attempts(pair))


def _attempts(pair: SimilarPair) -> str:
    return f"{pair.attempt_a_id} {pair.attempt_b_id}"


@blueprint.post("/pairs/<int:pair_id>/dismissal")
@requires("mark")
def dismiss(pair_id: int) -> ResponseReturnValue:
    pair, dismissed = pairs.get(g.db, g.cohort, pair_id), "restore" not in request.form
    if dismissed and request.form.get("read", _attempts(pair)) != _attempts(pair):
        flash(_("This pair has other attempts than when you opened it, so it was not dismissed."), "warning")
        return redirect(url_for(".show", pair_id=pair.id))
    pairs.set_dismissed(g.db, g.cohort, pair, g.member, dismissed)
    flash(_("The pair is dismissed.") if dismissed else _("The pair is back in the list."), "success")
    return redirect(url_for(".exercise", exercise_id=pair.exercise_id))


@blueprint.post("/pairs/<int:pair_id>/export")
@requires("export")
def export(pair_id: int) -> ResponseReturnValue:
    pair = pairs.get(g.db, g.cohort, pair_id)
    shown = side_by_side(g.db, g.cohort, pair)
    page = render_template("similarity/export.html", pair=pair, shown=shown, names=names)
    pairs.record(g.db, g.cohort, pair, g.member, pairs.EXPORTED)
    return send_file(BytesIO(page.encode()), as_attachment=True, download_name=f"similar-work-{pair.id}.html")


def names(students: list[Student]) -> str:
    """Those of earlier terms are followed by their term."""
    return i18n.listed(
        [
            one.name if one.term is None else f"{one.name} ({one.term or _('an earlier term')})"
            for one in students
        ]
    )


def _pair_table(name: str, rows: list[Pair]) -> Table:
    columns = [
        Column("students", _("Students"), lambda row: f"{names(row.a)} · {names(row.b)}"),
        Column("score", _("Similarity")),
    ]
    return Table(name, rows, columns, size=25)
