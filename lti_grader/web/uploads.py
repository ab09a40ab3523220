"""Programs that arrive with a form."""

from flask import flash, request
from flask_babel import gettext as _

from lti_grader.errors import UserError
from lti_grader.formats.hand_ins import HandIn, is_source_name, read_project
from lti_grader.formats.zips import ZipEntry
from lti_grader.languages import Language
from lti_grader.web.access import unlocked
from lti_grader.web.context import current_site
from lti_grader.web.i18n import translate


def uploaded(field: str) -> list[ZipEntry]:
    return [ZipEntry.of(file.filename, file.read()) for file in request.files.getlist(field) if file.filename]


def read_programs(entries: list[ZipEntry], language: Language | None = None) -> HandIn:
    """Read the uploaded files.

    Refuses a hand-in of which a program is unreadable, since half of it would be marked as the whole.
    """
    with unlocked():  # Unzipping can be slow.
        hand_in = read_project(entries, current_site().settings.legacy_encoding, language)
    for name, reason in hand_in.skipped:
        if not hand_in.files or is_source_name(name, language) or name.lower().endswith(".zip"):
            raise UserError("Nothing was stored. %(name)s: %(reason)s", name=name, reason=reason)
    if not any(file.text.strip() for file in hand_in.files):
        raise UserError("Nothing was stored, because the file is empty. Save your work and choose it again.")
    if hand_in.skipped:
        names = ", ".join(skipped.name for skipped in hand_in.skipped[:5])
        cause = translate(hand_in.skipped[0].reason)
        flash(_("These were left out: %(names)s. %(reason)s", names=names[:300], reason=cause), "warning")
    return hand_in
