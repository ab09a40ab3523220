"""Can I trust it: how well the model does, what it learned, and earlier models."""

from flask import Response, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.assessment.results import Card
from lti_grader.db.tables.estimates import Purpose
from lti_grader.services import changes
from lti_grader.services.dashboards import checklist
from lti_grader.services.forecasting import backtests, class_forecast, exam_checks, models, trust, verdict
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.tables import Column, Table

# The report styles itself, and may load or run nothing.
_SELF_CONTAINED = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

blueprint = course_blueprint("trust", "/trust")


def _purpose() -> Purpose:
    return request.args.get("for", Purpose.FORECAST, type=Purpose)


@blueprint.get("")
@requires("view_whole_class")
def index() -> ResponseReturnValue:
    outlook = class_forecast.latest(g.db, g.cohort, _purpose())
    card = outlook.summary.card if outlook and outlook.model else None
    in_use = models.in_use(g.db, g.course)
    history_columns = [
        Column("created_at", _("Trained")),
        Column("exam_title", _("Exam")),
        Column("students", _("Students"), numeric=True),
        Column("error", _("Typical error"), numeric=True),
        Column("name", _("Name")),
        Column("use", _("In use"), plain=True),
    ]
    return render_template(
        "trust/index.html",
        purpose=_purpose(),
        outlook=outlook,
        card=card,
        suitability=verdict.suitability(g.db, g.cohort),
        comparison=verdict.compare(card) if card else None,
        unentered=exam_checks.marks_not_entered(g.db, g.cohort, in_use.target if in_use else ()),
        tables=_card_tables(card) if card else {},
        history=Table(
            "models",
            trust.history(g.db, g.course, _purpose(), outlook and outlook.scale),
            history_columns,
            size=10,
        ),
        in_use=in_use,
        steps=checklist.checklist(g.db, g.cohort),
        pending=models.pending_work(g.db, g.course),
        backtest=backtests.latest(g.db, g.course),
        backtest_job=backtests.status(g.db, g.course),
    )


def _card_tables(card: Card) -> dict[str, Table]:
    def numbers(**titles: str) -> list[Column]:
        return [Column(key, title, numeric=True) for key, title in titles.items()]

    def cut(key: str, title: str) -> Column:
        return Column(key, title, lambda row: "{}–{}".format(*getattr(row, key)), numeric=True)

    def peak(index: int, title: str) -> Column:
        return Column(f"peak{index}", title, lambda row: row.peaks[index], numeric=True)

    measure = Column("label", _("Measure"))
    points = numbers(predicted=_("Predicted"), low=_("Low end"), high=_("High end"), actual=_("Actual"))
    ranks = [
        measure,
        *numbers(mode=_("Likeliest place")),
        cut("cut_80", _("80% cut")),
        cut("cut_99", _("99% cut")),
    ]
    levels = _("Very low"), _("Low"), _("Average"), _("High"), _("Very high")
    tables = [
        Table("points", card.points, points, sort="predicted", size=15),
        Table("ranks", card.ranks, [*ranks, *numbers(crisp=_("Crisp place"))], size=15),
        Table("labels", card.memberships, [measure, *map(peak, range(len(levels)), levels)]),
    ]
    return {table.name: table for table in tables}


@blueprint.post("/models/<int:model_id>/use")
@requires("configure")
def use(model_id: int) -> ResponseReturnValue:
    models.go_back_to(g.db, g.course, g.member, model_id)
    flash(_("That model is in use again, until new marks or settings train another."), "success")
    return redirect(url_for(".index"))


@blueprint.post("/train")
@requires("configure")
def train() -> ResponseReturnValue:
    changes.marks_changed(g.db, g.cohort)
    return redirect(url_for(".index"))


@blueprint.post("/backtest")
@requires("configure")
def run_backtest() -> ResponseReturnValue:
    backtests.request(g.db, g.course)
    return redirect(url_for(".index", _anchor="backtest"))


@blueprint.get("/backtest")
@requires("view_whole_class")
def backtest() -> ResponseReturnValue:
    latest = backtests.latest(g.db, g.course) or abort(404)
    response = Response(
        latest.report, mimetype="text/html", headers={"Content-Security-Policy": _SELF_CONTAINED}
    )
    response.headers.set("Content-Disposition", "attachment", filename="backtest.html")
    return response
