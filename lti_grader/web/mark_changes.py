"""The one way to change marks from a page: show who changes, then apply."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

from flask import Flask, flash, g, render_template, request
from flask_babel import gettext as _
from flask_babel import ngettext

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.services import visibility
from lti_grader.services.assignments import mark_changes
from lti_grader.services.assignments.mark_changes import MarkChange
from lti_grader.web import resending
from lti_grader.web.i18n import when

CONFIRMED = "confirmed_changes"
Naming = Callable[[Member], str] | None


class Unconfirmed(Exception):
    """The request would change marks in a way that its sender has not seen."""

    def __init__(self, changes: Sequence[MarkChange], action: str, back: str, naming: Naming) -> None:
        super().__init__(action)
        self.changes, self.action, self.back, self.naming = changes, action, back, naming


@contextmanager
def previewed(
    scope: Assignment | Cohort,
    action: str,
    *,
    back: str,
    member_ids: Collection[int] | None = None,
    naming: Naming = None,
) -> Iterator[list[MarkChange]]:
    """Make an edit, and keep it only if it changes no mark, or just those that the request confirms.

    Otherwise the whole request is rolled back, and answered with a page that lists the changes and sends the
    same form again from a button labelled ``action``. Uploaded files are not sent again. ``back`` is where
    cancelling leads. The list that this yields holds the changes once the block has ended. ``naming`` is for
    pages that may hide students' names.
    """
    comparison, changes = mark_changes.MarkComparison(g.db, scope, member_ids), list[MarkChange]()
    yield changes
    changes += comparison.changes()
    if changes and request.form.get(CONFIRMED) != mark_changes.digest(changes):
        raise Unconfirmed(changes, action, back, naming)


def announce(done: str, changes: Sequence[MarkChange]) -> None:
    """Say what was done, and what it did to the marks."""
    sentences = [done, _("No mark changed.")]
    if changes:
        sentences[1] = ngettext("%(num)d mark changed.", "%(num)d marks changed.", len(changes))
    if holds := [one.after.held_until for one in changes if one.after and one.after.held_until]:
        sentences.append(_("Students and the gradebook get these marks on %(date)s.", date=when(max(holds))))
    flash(" ".join(sentences), "success")


def init_app(app: Flask) -> None:
    app.register_error_handler(Unconfirmed, _preview)


def _preview(unconfirmed: Unconfirmed) -> str:
    g.db.rollback()
    with visibility.filtered(g.db):
        names = mark_changes.names(g.db, unconfirmed.changes, unconfirmed.naming)
    shown = [one for one in unconfirmed.changes if one.member_id in names]
    fresh = ("csrf_token", resending.TOKEN, CONFIRMED)
    return render_template(
        "assignments/mark_changes.html",
        action=unconfirmed.action,
        back=unconfirmed.back,
        unseen=len(unconfirmed.changes) - len(shown),
        changes=sorted(shown, key=lambda one: (one.gain or 0, names[one.member_id])),
        names=names,
        is_renewed=CONFIRMED in request.form,
        fields=[
            *((name, value) for name, value in request.form.items(multi=True) if name not in fresh),
            (CONFIRMED, mark_changes.digest(unconfirmed.changes)),
        ],
    )
