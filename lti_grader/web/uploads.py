"""Programs that arrive with a form."""

from flask import flash, request
from flask_babel import gettext as _

from lti_grader.formats.hand_ins import HandIn, read_project, require_whole_program
from lti_grader.formats.zips import ZipEntry
from lti_grader.languages import Language
from lti_grader.web.access import unlocked
from lti_grader.web.context import current_site
from lti_grader.web.i18n import translate


def uploaded(field: str) -> list[ZipEntry]:
    return [ZipEntry.of(file.filename, file.read()) for file in request.files.getlist(field) if file.filename]


def read_programs(entries: list[ZipEntry], language: Language | None = None) -> HandIn:
    """Read the uploaded files, and tell the user of any that are left out."""
    with unlocked():  # Unzipping can be slow.
        hand_in = read_project(entries, current_site().settings.legacy_encoding, language)
    require_whole_program(hand_in, language)
    if hand_in.skipped:
        names = ", ".join(skipped.name for skipped in hand_in.skipped[:5])
        cause = translate(hand_in.skipped[0].reason)
        flash(_("These were left out: %(names)s. %(reason)s", names=names[:300], reason=cause), "warning")
    return hand_in
