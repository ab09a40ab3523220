"""Setting an assignment: its dates and rules, and each exercise's task, tests and marking."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_wtf import FlaskForm

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.errors import NotFound, UserError
from lti_grader.formats.hand_ins import without_tool_files
from lti_grader.formats.text import decode, normalise
from lti_grader.formats.zips import ZipEntry, zip_entries
from lti_grader.marking.criteria import Case, is_plain_path
from lti_grader.marking.pairs import free_names, is_case_file
from lti_grader.marking.soundness import check_size
from lti_grader.services.assignments import authoring, editing, overview
from lti_grader.services.assignments.images import with_images
from lti_grader.services.assignments.reviewing import regrades
from lti_grader.services.assignments.rules import draft_of
from lti_grader.services.courses import lookup
from lti_grader.services.exams import recording
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.context import current_site
from lti_grader.web.forms.assignments import AssignmentForm
from lti_grader.web.forms.editing import announce_no_change
from lti_grader.web.forms.exercises import CaseForm, MarkingForm
from lti_grader.web.forms.task import TaskForm
from lti_grader.web.i18n import translate
from lti_grader.web.mark_changes import announce, previewed
from lti_grader.web.tables import Column, Table
from lti_grader.web.uploads import uploaded

blueprint = course_blueprint("authoring")
GET_AND_POST = ["GET", "POST"]


def _go(endpoint: str, **values: Any) -> ResponseReturnValue:
    return redirect(url_for(endpoint, **values), 303)


def _exercise(exercise_id: int) -> Exercise:
    return lookup.get(g.db, g.cohort, Exercise, exercise_id)


def _page(name: str, exercise: Exercise, form: FlaskForm, **context: Any) -> ResponseReturnValue:
    html = render_template(
        f"authoring/{name}.html",
        exercise=exercise,
        assignment=exercise.assignment,
        form=form,
        draft=draft_of(exercise),
        check=authoring.check_of(exercise),
        digest=regrades.digest(exercise),
        job=authoring.check_job(g.db, exercise),
        **context,
    )
    return html, 400 if form.errors else 200


@blueprint.route("/assignments/new", methods=GET_AND_POST)
@requires("configure")
def new() -> ResponseReturnValue:
    form = AssignmentForm(None, [])
    if form.validate_on_submit():
        assignment = editing.create(g.db, g.cohort, form.title.data)
        editing.change(g.db, assignment, g.member, {}, **form.columns())
        return _go(".task", exercise_id=assignment.exercises[0].id)
    return render_template(
        "authoring/assignment.html", form=form, assignment=None
    ), 400 if form.errors else 200


@blueprint.route("/assignments/<int:assignment_id>/edit", methods=GET_AND_POST)
@requires("configure")
def edit(assignment_id: int) -> ResponseReturnValue:
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    form = AssignmentForm(assignment, overview.sections(g.db, assignment))
    if form.validate_on_submit():
        back = url_for("assignments.show", assignment_id=assignment.id)
        if form.touched:
            with previewed(assignment, _("Save the assignment"), back=back) as changes:
                editing.change(g.db, assignment, g.member, form.by_section(), **form.columns())
            announce(_("The assignment is saved."), changes)
        else:
            announce_no_change()
        return redirect(back, 303)
    html = render_template("authoring/assignment.html", form=form, assignment=assignment)
    return html, 400 if form.errors else 200


@blueprint.post("/assignments/<int:assignment_id>/delete")
@requires("configure")
def delete(assignment_id: int) -> ResponseReturnValue:
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    back = url_for("assignments.show", assignment_id=assignment.id)
    with previewed(assignment, _("Delete the assignment"), back=back) as changes:
        recording.take_back(g.db, assignment)
        editing.remove(g.db, assignment, g.member)
    announce(_("The assignment is deleted. If it has an activity in the LMS, delete that too."), changes)
    return _go("assignments.index")


@blueprint.post("/assignments/<int:assignment_id>/exercises")
@requires("configure")
def add_exercise(assignment_id: int) -> ResponseReturnValue:
    exercise = editing.add_exercise(g.db, lookup.get(g.db, g.cohort, Assignment, assignment_id))
    return _go(".task", exercise_id=exercise.id)


@blueprint.post("/exercises/<int:exercise_id>/delete")
@requires("configure")
def delete_exercise(exercise_id: int) -> ResponseReturnValue:
    exercise = _exercise(exercise_id)
    back = url_for("assignments.show", assignment_id=exercise.assignment_id)
    with previewed(exercise.assignment, _("Delete the exercise"), back=back) as changes:
        editing.remove(g.db, exercise, g.member)
    announce(_("The exercise is deleted."), changes)
    return redirect(back, 303)


@blueprint.route("/exercises/<int:exercise_id>/task", methods=GET_AND_POST)
@requires("configure")
def task(exercise_id: int) -> ResponseReturnValue:
    exercise = _exercise(exercise_id)
    draft = draft_of(exercise)
    form = TaskForm(exercise, draft, g.course.settings)
    if form.validate_on_submit():
        with _refusal_in(form):
            _save_task(exercise, form)
            return _go(".task", exercise_id=exercise.id)
    return _page("task", exercise, form, table=_cases_table(draft.cases))


def _save_task(exercise: Exercise, form: TaskForm) -> None:
    columns = _with_images(exercise, form.columns())
    if not (form.touched or columns):
        announce_no_change()
    # The draft goes first, as only it can be refused.
    authoring.edit(g.db, exercise, g.member, **form.criteria())
    if columns or "place" in form.touched:
        with previewed(exercise.assignment, _("Save the exercise"), back=request.path) as changes:
            editing.change_exercise(g.db, exercise, g.member, **columns)
            if form.place.data:
                editing.move_exercise(g.db, exercise, form.place.data)
        announce(_("The task is saved."), changes)


def _with_images(exercise: Exercise, columns: dict[str, Any]) -> dict[str, Any]:
    uploads = [(entry.path, entry.read()) for entry in uploaded("images")]
    if not uploads and "statement" not in columns:
        return columns
    if uploads and "weight" in columns:
        # The page that previews changed marks cannot send the files again.
        raise UserError("Save the new weight first, and then add the images.")
    statement, kept = with_images(columns.get("statement", exercise.statement), exercise.images, uploads)
    return columns | {"statement": statement, "images": kept}


@contextmanager
def _refusal_in(form: FlaskForm) -> Iterator[None]:
    """A refused edit is shown in its form, with all that was typed."""
    try:
        yield
    except UserError as error:
        form.form_errors.append(translate(error))


def _cases_table(cases: list[Case]) -> Table:
    def expected(case: Case) -> str:
        stated = case.raises or case.stdout or case.returns or ", ".join(case.writes or case.tests)
        return stated or (_("A plot") if case.plots else "")

    columns = [
        Column("name", _("Name")),
        Column("hidden", _("Hidden"), hidden=True),
        Column("given", _("Given"), lambda case: case.code or case.stdin),
        Column("expected", _("Expected"), expected),
        Column("weight", _("Weight"), numeric=True),
    ]
    return Table("tests", cases, columns)


@blueprint.route("/exercises/<int:exercise_id>/marking", methods=GET_AND_POST)
@requires("configure")
def marking(exercise_id: int) -> ResponseReturnValue:
    exercise = _exercise(exercise_id)
    form = MarkingForm(draft_of(exercise), current_site().settings.sandbox_package_names)
    if form.validate_on_submit():
        with _refusal_in(form):
            if form.touched:
                authoring.edit(g.db, exercise, g.member, **form.wanted())
            else:
                announce_no_change()
            return _go(".marking", exercise_id=exercise.id)
    return _page("marking", exercise, form)


@blueprint.route("/exercises/<int:exercise_id>/case", methods=GET_AND_POST)
@blueprint.route("/exercises/<int:exercise_id>/case/<any(io, call, pytest):kind>", methods=GET_AND_POST)
@requires("configure")
def case(exercise_id: int, kind: Any = None) -> ResponseReturnValue:
    """Edit a test case: a new one of this kind or, with none, the one that the query names."""
    exercise = _exercise(exercise_id)
    draft = draft_of(exercise)
    stored = (
        None if kind else next((one for one in draft.cases if one.name == request.args.get("name")), None)
    )
    is_gone, kind = not (kind or stored), None if stored else kind or request.form.get("kind")
    if is_gone and kind not in ("io", "call", "pytest"):
        raise NotFound("This exercise has no test named %(name)s.", name=request.args.get("name", ""))
    before = stored or Case(name=next(free_names(draft.cases)), kind=kind)
    form = CaseForm(before, draft.cases.index(stored) + 1 if stored else None, draft)
    if is_gone:
        # There are no stored values to merge with what was typed.
        FlaskForm.process(form, request.form)
        form.form_errors.append(_("This test was renamed or deleted meanwhile. Saving adds it as a new one."))
    elif form.validate_on_submit():
        with _refusal_in(form):
            wanted = form.wanted(_changed_files(before.files))
            if kind or form.touched or wanted.files != before.files:
                authoring.save_case(
                    g.db, exercise, g.member, wanted, stored.name if stored else None, form.place.data
                )
            else:
                announce_no_change()
            again = "another" in request.form
            return (
                _go(".case", exercise_id=exercise.id, kind=kind)
                if again
                else _go(".task", exercise_id=exercise.id)
            )
    return _page("case", exercise, form, case=before, is_new=stored is None)


def _changed_files(files: dict[str, bytes]) -> dict[str, bytes]:
    added = {entry.path: entry.read() for entry in uploaded("files")}
    if not all(map(is_plain_path, added)):
        raise UserError("Use plain file names, such as results.txt.")
    return {name: data for name, data in files.items() if name not in request.form.getlist("remove")} | added


@blueprint.post(
    "/exercises/<int:exercise_id>/<any(data, pairs, remove, regenerate, recheck, discard):action>"
)
@requires("configure")
def change_tests(exercise_id: int, action: str) -> ResponseReturnValue:
    exercise = _exercise(exercise_id)
    match action:
        case "data":
            authoring.edit(g.db, exercise, g.member, data_files=_changed_files(draft_of(exercise).data_files))
        case "pairs":
            authoring.add_pairs(g.db, exercise, g.member, _uploaded_pairs(), hidden="hidden" in request.form)
        case "remove":
            authoring.remove_case(g.db, exercise, g.member, request.form.get("name", ""))
        case "regenerate":
            authoring.forget_expectations(g.db, exercise, g.member, request.form.getlist("name"))
        case "recheck":
            authoring.check_again(g.db, exercise)
        case "discard":
            regrades.discard(g.db, exercise, request.form.get("digest", ""))
    return _go(".task", exercise_id=exercise.id)


def _uploaded_pairs() -> dict[str, str | None]:
    entries: list[ZipEntry] = []
    for entry in uploaded("files"):
        entries += zip_entries(entry.read()) if entry.path.lower().endswith(".zip") else [entry]
    entries = list(without_tool_files(entries))
    pairs = [entry for entry in entries if is_case_file(entry.path)]
    if not pairs:
        raise UserError("Choose files named NAME.in and NAME.out, or a zip of them.")
    check_size(sum(entry.size for entry in pairs))
    if others := [entry.path for entry in entries if not is_case_file(entry.path)]:
        names = ", ".join(others[:5])[:300]
        flash(_("Only .in and .out files make tests. These were left out: %(names)s", names=names), "warning")
    texts = {entry.path: decode(entry.read(), current_site().settings.legacy_encoding) for entry in pairs}
    return {name: text and normalise(text) for name, text in texts.items()}
