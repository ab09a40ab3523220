"""Moving exercises in and out: upload, download and the library."""

from io import BytesIO

from flask import flash, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.errors import UserError
from lti_grader.exercises.definitions import folder_name
from lti_grader.exercises.writing import zipped
from lti_grader.services.assignments.rules import criteria_of
from lti_grader.services.courses import lookup
from lti_grader.services.exercises import downloading, library, updating, uploading
from lti_grader.web.access import course_blueprint, requires, unlocked
from lti_grader.web.i18n import translate
from lti_grader.web.mark_changes import announce, previewed
from lti_grader.web.tables import Column, Table
from lti_grader.web.uploads import uploaded

blueprint = course_blueprint("exercises", "/exercises")


@blueprint.route("/upload", methods=["GET", "POST"])
@requires("configure")
def upload() -> ResponseReturnValue:
    problem = None
    if request.method == "POST":
        try:
            if not (files := uploaded("file")):
                raise UserError("Choose a file.")
            name, data = files[0].path, files[0].read()
            with unlocked():
                contents = uploading.read_file(name, data)
            updating.plan(g.db, g.cohort, contents.assignments)
        except UserError as error:
            problem = error.message
        else:
            return redirect(url_for(".preview", upload_id=uploading.keep(g.db, g.cohort, name, data).id), 303)
    return render_template("exercises/upload.html", problem=problem), 400 if problem else 200


@blueprint.route("/uploads/<int:upload_id>", methods=["GET", "POST"])
@requires("configure")
def preview(upload_id: int) -> ResponseReturnValue:
    kept = uploading.find(g.db, g.cohort, upload_id)
    contents = uploading.read_file(kept.name, kept.content)
    updates = updating.plan(g.db, g.cohort, contents.assignments)
    digest = updating.digest(updates)
    is_stale = request.method == "POST" and request.form.get("previewed") != digest
    if request.method == "GET" or is_stale:
        page = render_template(
            "exercises/preview.html",
            name=kept.name,
            updates=updates,
            digest=digest,
            is_stale=is_stale,
            loose=sum(one.definition.is_implied and one.row is None for one in updates),
            namesakes=sum(one.is_namesake for one in updates),
            conversions=contents.conversions,
        )
        return page, 409 if is_stale else 200
    if request.form.get("namesakes") == "add":
        updates = updating.plan(g.db, g.cohort, updating.beside_namesakes(updates))
    if title := request.form.get("title", "").strip()[:255]:
        updates = updating.plan(g.db, g.cohort, updating.gathered(updates, title))
    changed = sum(one.effect != "unchanged" for update in updates for one in update.exercises)
    with previewed(g.cohort, _("Apply"), back=request.path) as changes:
        updating.apply(g.db, g.cohort, g.member, updates)
    uploading.discard(g.db, kept)
    done = ngettext(
        "%(num)d exercise was added or updated.", "%(num)d exercises were added or updated.", changed
    )
    announce(done, changes)
    if changed:
        flash(
            _("New tests take effect once their solutions pass, and you have previewed any regrade."),
            "info",
        )
    return redirect(url_for("assignments.index"), 303)


@blueprint.post("/download")
@requires("configure")
def download() -> ResponseReturnValue:
    only = None
    if exercise_id := request.args.get("exercise", type=int):
        only = lookup.get(g.db, g.cohort, Exercise, exercise_id)
        assignments, name = [only.assignment], only.title or only.assignment.title
    elif assignment_id := request.args.get("assignment", type=int):
        assignments = [lookup.get(g.db, g.cohort, Assignment, assignment_id)]
        name = assignments[0].title
    else:
        assignments, name = list(downloading.whole_assignments(g.db, g.cohort)), g.course.title
    downloading.record_download(g.db, g.cohort, g.member)
    data = zipped(downloading.folders(assignments, only))
    return send_file(BytesIO(data), "application/zip", True, f"{folder_name(name)}.zip")


@blueprint.route("/library", methods=["GET", "POST"])
@requires("configure")
def search() -> ResponseReturnValue:
    if request.method == "POST" and (chosen := request.form.getlist("exercise", type=int)):
        into_id = request.form.get("into", type=int)
        into = lookup.get(g.db, g.cohort, Assignment, into_id) if into_id else None
        added = library.copy(g.db, g.member, chosen, into)
        flash(
            ngettext("%(num)d exercise was copied.", "%(num)d exercises were copied.", len(added)), "success"
        )
        is_one = len(set(added)) == 1
        return redirect(
            url_for("assignments.show", assignment_id=added[0].id)
            if is_one
            else url_for("assignments.index"),
            303,
        )
    if request.method == "POST":
        flash(_("Tick the exercises to copy."), "warning")
    columns = [
        Column("title", _("Exercise")),
        Column("course", _("Course")),
        Column("language", _("Programming language")),
        Column("concepts", _("Concepts"), lambda row: ", ".join(map(translate, row.concepts))),
        Column("solved_share", _("Solved by"), numeric=True),
        Column("sharing", _("Sharing"), plain=True),
    ]
    table = Table("library", library.entries(g.db, g.member), columns, sort="title")
    return render_template("exercises/library.html", table=table, assignments=library.places(g.db, g.cohort))


@blueprint.get("/library/view")
@requires("configure")
def view() -> str:
    [exercise] = library.find(g.db, g.member, [request.args.get("exercise", 0, type=int)])
    return render_template("exercises/view.html", exercise=exercise, criteria=criteria_of(exercise))


@blueprint.post("/<int:exercise_id>/<any(share, unshare):action>")
@requires("configure")
def share(exercise_id: int, action: str) -> ResponseReturnValue:
    library.set_shared(g.db, lookup.get(g.db, g.cohort, Exercise, exercise_id), g.member, action == "share")
    if action == "share":
        flash(_("Teachers on this platform can now copy it, with its solutions and hidden tests."), "success")
    else:
        flash(_("It is not shared. Copies that colleagues have made stay theirs."), "success")
    return redirect(url_for(".search"), 303)
