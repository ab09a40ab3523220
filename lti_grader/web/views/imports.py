"""Import and export. An upload becomes a draft, gets its details, is previewed, and is confirmed."""

import tempfile

from flask import flash, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from werkzeug.utils import secure_filename

from lti_grader.db.tables.imports import Import, ImportKind, ImportState
from lti_grader.errors import UserError
from lti_grader.formats import limits
from lti_grader.formats.archives import Nesting
from lti_grader.formats.course_folder import write_course_zip
from lti_grader.services import exporting, grants
from lti_grader.services.importing import drafts, history, previews, undoing
from lti_grader.services.importing.options import Options
from lti_grader.services.importing.placing import adds_unmatched, place_people, refuse_clashes
from lti_grader.services.rights import rights_of
from lti_grader.web.access import browser_id, course_blueprint, requires
from lti_grader.web.context import current_site
from lti_grader.web.forms.imports import ArchivesForm, MarksForm, posted_choices
from lti_grader.web.i18n import translate
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("imports", "/imports")

FORMS: dict[str, type[MarksForm | ArchivesForm]] = {
    ImportKind.MARKS: MarksForm,
    ImportKind.ARCHIVES: ArchivesForm,
}


@blueprint.url_value_preprocessor
def allow_large_uploads(endpoint: str | None, values: object) -> None:
    """This runs before the body is received, so it must check for itself who is sending it."""
    if endpoint == "imports.upload" and request.method == "POST" and (browser := browser_id()):
        with current_site().database.read() as db:
            grant = grants.find(db, browser, g.course_id)
            if grant and "import" in rights_of(grant.role, grant.member.cohort.course.settings):
                request.max_content_length = limits.ARCHIVE_BYTES


@blueprint.get("")
@requires("import", "export")
def index() -> ResponseReturnValue:
    columns = [
        Column("kind", _("What")),
        Column("title", _("Files")),
        Column("term", _("Term"), value=lambda record: record.new_cohort or record.cohort.name),
        Column("created_at", _("When")),
        Column("state", _("State")),
    ]
    imports = Table("imports", history.imports_of(g.db, g.course), columns)
    return render_template(
        "imports/index.html",
        imports=imports,
        past=history.past_cohorts(g.db, g.course),
    )


@blueprint.route("/new/<any(marks, archives, course, sections):kind>", methods=["GET", "POST"])
@requires("import")
def upload(kind: str) -> ResponseReturnValue:
    past = history.past_cohorts(g.db, g.course)
    error = None
    if request.method == "POST":
        try:
            cohort_id, past_term = _destination()
            files = [(file.filename, file.read()) for file in request.files.getlist("files") if file.filename]
            g.db.commit()
            record = drafts.start(current_site(), cohort_id, ImportKind(kind), files, past_term)
            return redirect(url_for(".details" if kind in FORMS else ".show", import_id=record.id), 303)
        except UserError as refusal:
            error = refusal
    return render_template("imports/upload.html", kind=kind, past=past, error=error), 400 if error else 200


def _destination() -> tuple[int, str | None]:
    term = request.form.get("term", "this")
    if term == "this":
        return g.cohort.id, None
    if term.isdecimal():
        return history.cohort_of(g.db, g.course, int(term[:12])).id, None
    if not (name := " ".join(request.form.get("term_name", "").split())[:100]):
        raise UserError("Give the past term a name, such as its year.")
    return g.cohort.id, name


def _open(import_id: int) -> tuple[Import, drafts.Upload]:
    record = drafts.get(g.db, g.course, import_id)
    g.db.commit()  # Reading the files may be slow, and must hold no lock.
    return record, drafts.open_upload(current_site(), record.id)


@blueprint.route("/<int:import_id>/details", methods=["GET", "POST"])
@requires("import")
def details(import_id: int) -> ResponseReturnValue:
    record = drafts.get(g.db, g.course, import_id)
    if record.kind not in FORMS or not drafts.is_open(g.db, record):
        return redirect(url_for(".show", import_id=record.id))
    record, files = _open(import_id)
    form = FORMS[record.kind](files)
    if form.validate_on_submit():
        files.options = form.options()
        try:
            files.incoming()
        except UserError as error:
            form.form_errors.append(translate(error))
        else:
            drafts.save_options(g.db, record, files.options)
            return redirect(url_for(".show", import_id=record.id), 303)
    page = render_template(f"imports/{record.kind}.html", record=record, form=form, upload=files)
    return page, 400 if form.errors else 200


@blueprint.post("/<int:import_id>/reading")
@requires("import")
def reading(import_id: int) -> ResponseReturnValue:
    """Read the same files another way, which starts the details afresh."""
    record, files = _open(import_id)
    nesting = next((each for each in Nesting if each == request.form.get("nesting")), Nesting.STUDENT)
    files.options = Options(sheet=request.form.get("sheet"), nesting=nesting)
    files.incoming()
    drafts.save_options(g.db, record, files.options)
    return redirect(url_for(".details", import_id=record.id), 303)


@blueprint.get("/<int:import_id>")
@requires("import")
def show(import_id: int) -> ResponseReturnValue:
    record = drafts.get(g.db, g.course, import_id)
    if record.state != ImportState.DRAFT:
        columns = [
            Column("student", _("Student"), value=lambda row: row.Member and row.Member.label),
            Column("place", _("Where"), value=lambda row: row.ImportNote.place),
            Column("cause", _("Why"), value=lambda row: row.ImportNote.cause),
        ]
        notes = Table("notes", history.notes_of(g.db, record), columns)
        return render_template(
            "imports/result.html", record=record, job=history.running_job(g.db, record), notes=notes
        )
    record, files = _open(import_id)
    if record.kind == ImportKind.MARKS and not files.options.exams:
        return redirect(url_for(".details", import_id=record.id))
    return render_template(
        "imports/preview.html",
        record=record,
        preview=previews.preview(g.db, files, files.incoming()),
        known=files.known,
        adding=adds_unmatched(record.kind, files.known, files.options),
        has_details=record.kind in FORMS,
    )


@blueprint.post("/<int:import_id>/confirm")
@requires("import")
def confirm(import_id: int) -> ResponseReturnValue:
    # A second click on the button finds the import already under way.
    if drafts.is_open(g.db, drafts.get(g.db, g.course, import_id)):
        record, files = _open(import_id)
        files.options.choices = posted_choices(request.form)
        files.options.add_unmatched = "add_unmatched" in request.form
        files.options.add_name_only = files.options.add_unmatched
        incoming = files.incoming()
        refuse_clashes(incoming, place_people(record.kind, incoming, files.known, files.options), files.known)
        drafts.confirm(g.db, record, files.options, g.member)
    return redirect(url_for(".show", import_id=import_id), 303)


@blueprint.post("/<int:import_id>/discard")
@requires("import")
def discard(import_id: int) -> ResponseReturnValue:
    drafts.discard(g.db, drafts.get(g.db, g.course, import_id))
    flash(_("The upload was discarded. Nothing was imported."), "info")
    return redirect(url_for(".index"), 303)


@blueprint.post("/<int:import_id>/undo")
@requires("import")
def undo(import_id: int) -> ResponseReturnValue:
    undoing.undo(g.db, drafts.get(g.db, g.course, import_id), g.member)
    flash(_("The import was undone."), "success")
    return redirect(url_for(".index"), 303)


@blueprint.post("/export")
@requires("export")
def export() -> ResponseReturnValue:
    cohort = history.cohort_of(g.db, g.course, request.form.get("cohort", type=int))
    pseudonymous = "pseudonymise" in request.form
    exporting.record_export(g.db, cohort, g.member, pseudonymous)
    g.db.commit()
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    with current_site().database.read() as db:
        write_course_zip(file, exporting.course_contents(db, cohort, pseudonymous=pseudonymous))
    file.seek(0)
    name = secure_filename(f"{g.course.title} {cohort.name}"[:100]) or "course"
    return send_file(file, "application/zip", as_attachment=True, download_name=f"{name}.zip")
