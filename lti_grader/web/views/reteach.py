"""What to reteach."""

from flask import g, render_template
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db import outbox
from lti_grader.services import changes
from lti_grader.services.dashboards import class_list, concept_map, difficulties
from lti_grader.services.dashboards.concept_map import ConceptSummary
from lti_grader.services.forecasting import class_forecast, models
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.class_tables import chosen_section, section_links
from lti_grader.web.i18n import translate
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("reteach", "/reteach")


@blueprint.get("")
@requires("view_class")
def index() -> ResponseReturnValue:
    section = chosen_section()
    students = class_list.students(g.db, g.cohort, section=section)
    concepts = concept_map.summaries(g.course.settings, students)
    stuck = difficulties.report(g.db, g.cohort, section)
    started = [student for student in students if student.handed_in]
    map_columns = [Column("name", _("Student")), *map(_level_column, concepts)]
    return render_template(
        "reteach/index.html",
        concepts=Table("concepts", concepts, _concept_columns()),
        exercises=Table("exercises", stuck.exercises, _exercise_columns(), size=10),
        errors=Table("errors", stuck.errors, _error_columns(), size=10),
        map=Table("map", sorted(started, key=lambda student: student.progress or 0), map_columns, size=25),
        all_concepts=concepts,
        hardest=stuck.exercises[0] if stuck.exercises else None,
        counted_at=stuck.counted_at,
        counting=outbox.status(g.db, changes.TALLY, g.cohort.id),
        band=concept_map.band,
        outlook=class_forecast.latest(g.db, g.cohort),
        pending=models.pending_work(g.db, g.course),
        sections=section_links(),
    )


def _level_column(concept: ConceptSummary) -> Column:
    return Column(f"c-{concept.key}", translate(concept.label), lambda row: row.concepts.get(concept.key))


def _concept_columns() -> list[Column]:
    return [
        Column("label", _("Concept")),
        Column("spread", _("The class"), plain=True),
        Column("struggling", _("Needs work"), numeric=True),
        Column("developing", _("Developing"), numeric=True),
        Column("secure", _("Secure"), numeric=True),
        Column("mean", _("Mean credit"), numeric=True),
    ]


def _exercise_columns() -> list[Column]:
    return [
        Column("title", _("Exercise"), lambda row: row.name.title),
        Column("stuck", _("Still stuck"), numeric=True),
        Column("tried", _("Tried it"), numeric=True),
        Column("mean_tries", _("Mean attempts"), numeric=True),
        Column("solved_share", _("Solved")),
    ]


def _error_columns() -> list[Column]:
    return [
        Column("explanation", _("What went wrong")),
        Column("name", _("Error"), hidden=True),
        Column("students", _("Students"), numeric=True),
        Column("where", _("Most often in"), lambda row: row.mostly_in and row.mostly_in.title),
    ]
