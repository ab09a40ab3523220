"""An audit entry in the reader's words."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from flask_babel import gettext as _

from lti_grader.assessment.options import FAMILY_LABELS, KIND_LABELS
from lti_grader.db.tables.operations import AuditEntry
from lti_grader.marking.policy import Policy
from lti_grader.messages import Message, msg
from lti_grader.services import audit
from lti_grader.web import i18n
from lti_grader.web.tables import cell_text

LONGEST_TEXT = 200

_FIELDS = {
    "title": msg("Title"),
    "statement": msg("Statement"),
    "starter": msg("Starter code"),
    "other_starter_files": msg("Other starter files"),
    "concepts": msg("Concepts"),
    "weight": msg("Weight"),
    "minimum": msg("Lowest mark"),
    "maximum": msg("Full marks"),
    "opens_at": msg("Opens"),
    "due_at": msg("Due"),
    "closes_at": msg("Closes"),
    "marks_held_until": msg("Marks held until"),
    "held_at": msg("Date"),
    "sections": msg("Dates by section"),
    "held_at_by_section": msg("Dates by section"),
    "shown": msg("Shown to students"),
    "policy": msg("Rules"),
    "counted": msg("Attempt that counts"),
    "max_attempts": msg("Attempts allowed"),
    "group_size": msg("Size of a group"),
    "grace_minutes": msg("Minutes of grace"),
    "penalty_per_day": msg("Penalty a day, in percent"),
    "max_penalty": msg("Largest penalty, in percent"),
    "excused": msg("Excused"),
    "lms_due_at": msg("Their own date in the LMS"),
    "has_lms_due_at": msg("Has their own date in the LMS"),
    "lms_excused": msg("Excused in the LMS"),
    "extra_attempts": msg("Extra attempts"),
    "extra_minutes": msg("Extra minutes"),
    "extra_time_percent": msg("Standing allowance of extra time, in percent"),
    "minutes": msg("Minutes"),
    "reason": msg("Reason"),
    "known_score": msg("Tested elsewhere"),
    "fields": msg("Changed"),
    "regraded": msg("Attempts marked again"),
    "days": msg("Days by which dates moved"),
    "archived": msg("The term that ended"),
    "term": msg("Term"),
}
_NAMES: dict[Any, Message] = {
    **FAMILY_LABELS,
    **KIND_LABELS,
    "teacher": msg("Teacher"),
    "assistant": msg("Teaching assistant"),
    "student": msg("Student"),
    "test_student": msg("Test student"),
    "view_class": msg("See the class"),
    "mark": msg("Mark"),
    "release": msg("Release"),
    "import": msg("Import"),
    "export": msg("Export"),
    "configure": msg("Configure"),
    "best": msg("The best"),
    "last": msg("The last"),
    "filename": msg("File name"),
    "references": msg("Reference solutions"),
    "wrong_answers": msg("Known wrong answers"),
    "language": msg("Language"),
    "checker": msg("Checker"),
    "generator": msg("Generator"),
    "scoring": msg("How tests add up"),
    "seed": msg("Random seed"),
    "standard": msg("Version of the language"),
    "flags": msg("Flags for the compiler"),
    "packages": msg("Packages"),
    "cases": msg("Tests"),
    "data_files": msg("Data files"),
    "comparison": msg("How output is compared"),
    "limits": msg("Limits"),
    "weights": msg("Weights"),
    "required": msg("Required constructs"),
    "forbidden": msg("Forbidden constructs"),
    "construct_penalty": msg("Penalty for constructs"),
    "manual_rubric": msg("Rubric"),
}
# Ids and keys that no page lists, and what the other columns show.
_UNSHOWN = {"attempt", "cohort", "exercise", "chosen", "key", "version", "reference", audit.ACTOR_ERASED}
_TYPED = {"title", "statement", "starter", "reason", "archived", "term"}
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:[\d.]+(Z|[+-]\d\d:\d\d)")


def actor(entry: AuditEntry) -> str:
    if entry.actor:
        return entry.actor.label
    erased = entry.detail.get(audit.ACTOR_ERASED)
    if isinstance(erased, str):
        return _("Erased student %(reference)s", reference=erased)
    return _("Former staff") if erased else _("The tool")


def student(entry: AuditEntry) -> str | None:
    reference = entry.detail.get("reference")
    if entry.member:
        return f"{entry.member.label} ({reference})" if reference else entry.member.label
    return reference and _("Erased student %(reference)s", reference=reference)


def details(entry: AuditEntry) -> str:
    # A student's marks are stored as shares, and grades in a gradebook's column as points.
    shares = entry.member_id is not None and "column" not in entry.event.values
    detail = dict(entry.detail)
    lines: list[str] = []
    if "after" in detail:
        after = _words(detail.pop("after"), shares)
        lines.append(f"{_words(detail.pop('before'), shares)} → {after}" if "before" in detail else after)
    for name, value in detail.items():
        lines += _field(name, value, shares)
    return "; ".join(lines)


def _field(name: str, value: Any, shares: bool) -> Iterator[str]:
    if name in _UNSHOWN or value in (None, ""):
        return
    label = i18n.translate(_FIELDS.get(name)) or name.replace("_", " ").capitalize()
    if name == "fields" or not (isinstance(value, list) and len(value) == 2):
        yield f"{label}: {_shortened(value) if name in _TYPED else _words(value, shares)}"
    elif name in _TYPED:
        yield f"{label}: “{_shortened(value[0])}” → “{_shortened(value[1])}”"
    else:
        yield from _change(name, label, *map(_parsed, value))


def _change(name: str, label: str, before: Any, after: Any) -> Iterator[str]:
    if before is ... or after is ...:
        yield _("%(field)s: changed", field=label)
    elif name == "policy":
        defaults = Policy().model_dump(mode="json")
        before, after = defaults | before, defaults | after
        for rule in after:
            if before.get(rule) != after[rule]:
                yield from _field(rule, [before.get(rule), after[rule]], False)
    else:
        yield f"{label}: {_words(before, False)} → {_words(after, False)}"


def _parsed(value: Any) -> Any:
    """A value that was stored as Python prints it. ``...`` for a structure that cannot be read back."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(value)
    return ... if value.startswith(("{", "[")) else value


def _words(value: Any, shares: bool) -> str:
    match value:
        case {audit.MESSAGE: message}:
            return i18n.translate(message)
        case dict() if value:
            return ", ".join(_item(name, one) for name, one in value.items() if one is not None)
        case list() | tuple() if value:
            return i18n.listed([_words(one, shares) for one in value])
        case None | "" | [] | {}:
            return _("none")
        case float():
            return i18n.percent(value, 1) if shares else i18n.number(value, 4)
        case str() if _MOMENT.fullmatch(value):
            return i18n.when(datetime.fromisoformat(value))
        case str():
            return i18n.translate(_NAMES.get(value)) or _shortened(value)
    return cell_text(value)


def _item(name: str, value: Any) -> str:
    label = i18n.translate(_FIELDS.get(name)) or name
    return f"{label} ({_words(value, False)})" if value != "" else label


def _shortened(text: str) -> str:
    text = " ".join(str(text).split())
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
