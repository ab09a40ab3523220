"""An attempt as its author, or a member of staff, may see it."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from lti_grader.db.tables.attempts import Attempt, BankComment, File
from lti_grader.db.tables.courses import Member
from lti_grader.errors import NotFound
from lti_grader.formats.notebooks import NotebookPart, notebook_parts
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.hints import hints
from lti_grader.marking.manual import predates_rubric
from lti_grader.marking.results import Evaluation
from lti_grader.messages import Message, msg
from lti_grader.metrics import Measurement, combine
from lti_grader.services.assignments import anonymity, evaluating, handing_in, timers
from lti_grader.services.assignments.anonymity import FileAliases
from lti_grader.services.assignments.measurements import measurement_of
from lti_grader.services.assignments.rules import criteria_of, zone_of

MAX_SHOWN_CHARACTERS = 200_000
MAX_SHOWN_NOTEBOOKS = 3
MAX_SHOWN_LINES = 6_000


class Listing(NamedTuple):
    """One file of an attempt, as a page shows it.

    ``text`` is None for a file that is too long to show, which can still be downloaded.
    """

    file_id: int
    name: str
    text: str | None
    notes: dict[int, list[Message]]


class Receipt(NamedTuple):
    """An attempt as its page shows it.

    While marks are ``held``, a student's receipt has no evaluation, score or comment.
    """

    authors: list[str]
    aliases: FileAliases
    listings: list[Listing]
    measurement: Measurement | None
    is_measuring: bool
    backlog: evaluating.MarkingBacklog
    criteria: Criteria
    held: bool
    evaluation: Evaluation | None
    score: float | None
    days_late: int
    penalty: float
    comment: str
    points: dict[str, float]
    bank_comments: list[BankComment]


def receipt(db: Session, attempt: Attempt, viewer: Member, *, is_staff: bool) -> Receipt:
    assignment = attempt.exercise.assignment
    held = not is_staff and timers.is_held_for(db, assignment, viewer)
    result, review = (None, None) if held else (attempt.result, attempt.review)
    evaluation = (
        Evaluation.model_validate(result.report).ruled(review.rulings if review else {}) if result else None
    )
    author = viewer if viewer in attempt.members else next(iter(attempt.members), viewer)
    window = handing_in.window(db, assignment, author)
    days_late = window.policy.days_late(attempt.submitted_at, window.dates.due_at, zone_of(assignment))

    query = select(File).filter_by(attempt_id=attempt.id).options(undefer(File.source))
    files = db.scalars(query.order_by(File.id)).all()
    measured = [measurement for file in files if (measurement := measurement_of(file))]
    criteria = criteria_of(attempt.exercise)
    # Points that were given under another rubric would be shown out of the wrong totals.
    is_itemised = review and not predates_rubric(criteria.manual_rubric, review.points, review.score)
    naming = anonymity.naming(db, assignment) if is_staff else attrgetter("label")
    aliases = anonymity.file_aliases(db, attempt) if is_staff else FileAliases()
    return Receipt(
        authors=list(map(naming, attempt.members)),
        aliases=aliases,
        listings=_listings(files, review.line_comments if review else {}, aliases),
        measurement=combine(measured) if measured and len(measured) == len(files) else None,
        is_measuring=len(measured) < len(files),
        backlog=evaluating.backlog(db, attempt),
        criteria=criteria,
        held=held,
        evaluation=evaluation and (aliases.evaluation(evaluation) if is_staff else evaluation.for_student()),
        score=result.score if result else None,
        days_late=days_late,
        penalty=window.policy.penalty(days_late),
        comment=review.comment if review else "",
        points=review.points if review and is_itemised else {},
        bank_comments=review.bank_comments if review else [],
    )


def shown_texts(files: Sequence[File]) -> dict[int, str]:
    """The code of as many of an attempt's files as one page has room for, by id."""
    texts, characters, lines = {}, MAX_SHOWN_CHARACTERS, MAX_SHOWN_LINES
    for file in files:
        if len(file.source) <= characters and (length := file.source.count(b"\n")) <= lines:
            characters, lines = characters - len(file.source), lines - length
            texts[file.id] = file.text
    return texts


def notebooks(files: Sequence[File]) -> dict[int, list[NotebookPart]]:
    """The first notebooks among an attempt's files, as their author saved them, by id."""
    found = [file for file in files if file.name.lower().endswith(".ipynb")][:MAX_SHOWN_NOTEBOOKS]
    return {file.id: notebook_parts(file.original or b"") for file in found}


def _listings(
    files: Sequence[File], comments: dict[str, dict[str, str]], aliases: FileAliases
) -> list[Listing]:
    listings, shown = [], shown_texts(files)
    for file in files:
        if file.id not in shown:
            listings.append(Listing(file.id, aliases.path(file.name), None, {}))
            continue
        notes = defaultdict(list)
        for line, text in comments.get(file.name, {}).items():
            notes[int(line)].append(msg("Your teacher: %(comment)s", comment=text))
        for hint in hints(file.text, file.name):
            notes[hint.line].append(hint.message)
        listings.append(Listing(file.id, aliases.path(file.name), file.text, dict(notes)))
    return listings


def as_handed_in(attempt: Attempt, file_id: int) -> tuple[str, bytes]:
    for file in attempt.files:
        if file.id == file_id:
            return file.name.rpartition("/")[2], file.original or file.source
    raise NotFound("This attempt has no such file.")


def attachment(attempt: Attempt, attachment_id: int) -> tuple[str, bytes]:
    for one in attempt.attachments:
        if one.id == attachment_id:
            return one.name.rpartition("/")[2], one.content
    raise NotFound("This attempt has no such file.")
