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
from lti_grader.metrics.collector import collector_paused
from lti_grader.services.courses import grants
from lti_grader.services.imports import drafts, exporting, history, previews, undoing
from lti_grader.services.imports.options import ImportOptions
from lti_grader.services.imports.placing import adds_unmatched
from lti_grader.services.rights import rights_of
from lti_grader.web.access import browser_id, course_blueprint, requires, unlocked
from lti_grader.web.context import current_site
from lti_grader.web.forms.imports import ArchivesForm, MarksForm, take_answers
from lti_grader.web.mark_changes import previewed
from lti_grader.web.navigation import can
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("imports", "/imports")

FORMS: dict[str, type[MarksForm | ArchivesForm]] = {
    ImportKind.MARKS: MarksForm,
    ImportKind.ARCHIVES: ArchivesForm,
}


@blueprint.url_value_preprocessor
def allow_large_uploads(endpoint: str | None, values: object) -> None:
    """Raise the size limit for those who may import.

    This runs before the body is received, so it must check for itself who is sending it.
    """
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
        Column("id", _("Number")),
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
            with unlocked():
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


def _files(import_id: int) -> drafts.ImportUpload:
    site = current_site()
    with site.database.read() as db:
        return drafts.upload_of(db, drafts.get(db, g.course, import_id), site.settings.legacy_encoding)


@blueprint.route("/<int:import_id>/details", methods=["GET", "POST"])
@requires("import")
def details(import_id: int) -> ResponseReturnValue:
    record = drafts.get(g.db, g.course, import_id)
    if record.kind not in FORMS or not drafts.is_open(g.db, record):
        return redirect(url_for(".show", import_id=record.id))
    files, form_class = _files(import_id), FORMS[record.kind]
    with unlocked():
        form = form_class(files)
    record = drafts.get(g.db, g.course, import_id)
    if form.validate_on_submit():
        drafts.save_options(g.db, record, form.options())
        return redirect(url_for(".show", import_id=record.id), 303)
    page = render_template(f"imports/{record.kind}.html", record=record, form=form, upload=files)
    return page, 400 if form.errors else 200


@blueprint.post("/<int:import_id>/reading")
@requires("import")
def reading(import_id: int) -> ResponseReturnValue:
    """Read the same files another way, which starts the details afresh."""
    files = _files(import_id)
    nesting = next((each for each in Nesting if each == request.form.get("nesting")), Nesting.STUDENT)
    files.options = ImportOptions(sheet=request.form.get("sheet"), nesting=nesting)
    with unlocked():
        files.check()
    drafts.save_options(g.db, drafts.get(g.db, g.course, import_id), files.options)
    return redirect(url_for(".details", import_id=import_id), 303)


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
    files = _files(import_id)
    if record.kind == ImportKind.MARKS and not files.options.exams:
        return redirect(url_for(".details", import_id=record.id))
    try:
        preview = _preview(files)
    except UserError as fault:
        return render_template(
            "imports/unreadable.html", record=record, error=fault, has_details=record.kind in FORMS
        )
    return _preview_page(record, files, preview)


@collector_paused()
def _preview(files: drafts.ImportUpload) -> previews.ImportPreview:
    incoming = files.for_preview()
    with current_site().database.read() as db:
        return previews.preview(db, files, incoming)


def _preview_page(
    record: Import,
    files: drafts.ImportUpload,
    preview: previews.ImportPreview,
    error: UserError | None = None,
) -> str:
    return render_template(
        "imports/preview.html",
        record=record,
        preview=preview,
        options=files.options,
        adding=adds_unmatched(record.kind, files.known, files.options),
        has_details=record.kind in FORMS,
        error=error,
    )


@blueprint.post("/<int:import_id>/confirm")
@requires("import")
def confirm(import_id: int) -> ResponseReturnValue:
    # A second click on the button finds the import already under way.
    if drafts.is_open(g.db, drafts.get(g.db, g.course, import_id)):
        files = _files(import_id)
        take_answers(files.options, request.form)
        with unlocked():
            preview = _preview(files)
        record = drafts.get(g.db, g.course, import_id)
        drafts.save_options(g.db, record, files.options)
        try:
            preview.refuse_faults()
        except UserError as error:
            g.db.commit()  # The answers so far are kept.
            return _preview_page(record, files, preview, error), 400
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
    back = url_for(".show", import_id=import_id)
    with previewed(g.cohort, _("Undo the import"), back=back):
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
        # Solutions and hidden tests are for those who may edit them.
        contents = exporting.course_contents(
            db, cohort, pseudonymous=pseudonymous, with_exercises=can("configure")
        )
        write_course_zip(file, contents)
    file.seek(0)
    name = secure_filename(f"{g.course.title} {cohort.name}"[:100]) or "course"
    return send_file(file, "application/zip", as_attachment=True, download_name=f"{name}.zip")
