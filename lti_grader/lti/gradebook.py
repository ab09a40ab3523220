"""Assignment and Grade Services: a course's line items, the scores that we post and the results it holds."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import Field
from pylti1p3.assignments_grades import AssignmentsGradesService
from pylti1p3.exception import LtiException
from pylti1p3.grade import Grade
from pylti1p3.lineitem import LineItem as LibraryLineItem
from pylti1p3.utils import add_param_to_url

from lti_grader.lti.connector import Connector
from lti_grader.lti.failures import Gone, Misconfigured, PlatformError, Refused, Stale, Unavailable
from lti_grader.lti.records import Id, Moment, Record, Text, parse
from lti_grader.messages import Message, msg

SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/"
SCOPES = tuple(SCOPE + name for name in ("lineitem", "lineitem.readonly", "result.readonly", "score"))
RESULTS_SCOPE = SCOPE + "result.readonly"
CANVAS_SUBMISSION = "https://canvas.instructure.com/lti/submission"
LINE_ITEM = "application/vnd.ims.lis.v2.lineitem+json"
#: Moodle answers an old timestamp with 409. Canvas and Open edX say so in a 400.
STALE = re.compile("before last updated|updated to a later point|exists for the provided timestamp")

#: What to do about each of Canvas's 422s, by a phrase of its message.
REMEDIES = {
    "unpublished": msg("The assignment is unpublished in Canvas. Publish it there, and retry."),
    "concluded": msg("The course has concluded in Canvas. Extend its end date there, and retry."),
    "not a student": msg("This user is not a student of the course in Canvas. Enrol them there, and retry."),
    "allowed attempts": msg(
        "The student has used all the attempts that Canvas allows. Make Allowed Attempts unlimited there, "
        "and retry."
    ),
}


class LineItem(Record):
    """A column of the gradebook."""

    url: Annotated[str, Field(alias="id")]
    label: Text = ""
    maximum: Annotated[float, Field(alias="scoreMaximum")]
    tag: Text = ""
    resource_id: Annotated[Text, Field(alias="resourceId")] = ""
    resource_link_id: Annotated[Text, Field(alias="resourceLinkId")] = ""


class Result(Record):
    """What the gradebook holds for one user, on the column's own scale."""

    user_id: Annotated[Id, Field(alias="userId")]
    score: Annotated[float | None, Field(alias="resultScore")] = None
    maximum: Annotated[float | None, Field(alias="resultMaximum")] = None
    comment: Text = ""
    #: Moodle gives the time of the last change; Canvas does not.
    timestamp: Moment = None

    @property
    def fraction(self) -> float | None:
        return None if self.score is None else self.score / (self.maximum or 1)


@dataclass(frozen=True)
class Score:
    """A final grade. ``given=None`` clears the user's cell."""

    user_id: str
    given: float | None
    maximum: float
    #: Moodle needs a later whole second than the last one, and a future one blocks all that follow.
    timestamp: datetime
    #: Moodle erases its feedback when there is none; Canvas adds a comment each time.
    comment: str = ""
    submitted_at: datetime | None = None
    #: In Canvas a new submission spends an attempt. Leave it off for regrades and retries.
    new_submission: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.maximum < math.inf or not 0 <= (self.given or 0) < math.inf:
            raise ValueError(f"{self.given} out of {self.maximum} is not a score")


class Gradebook:
    """One course's gradebook. ``scopes`` are those that its launches offered. Raises ``PlatformError``."""

    def __init__(
        self, connector: Connector, lineitems_url: str | None, scopes: Sequence[str] = SCOPES
    ) -> None:
        endpoint: Any = {"scope": [scope for scope in scopes if scope in SCOPES], "lineitems": lineitems_url}
        self._service = AssignmentsGradesService(connector, endpoint)
        self._connector = connector
        self._scopes = endpoint["scope"]
        self._url = lineitems_url

    @property
    def can_read_line_items(self) -> bool:
        return self._service.can_read_lineitem()

    @property
    def can_read_results(self) -> bool:
        return self._service.can_read_grades()

    def line_items(self) -> list[LineItem]:
        """Every line item of this tool in the course."""
        if not (self.can_read_line_items and self._url):
            raise _no_columns()
        with _permitted():
            return parse(list[LineItem], self._service.get_lineitems())

    def line_item(self, url: str) -> LineItem:
        # pylti1p3's get_lineitem crashes on a reply that is not a JSON object.
        with _permitted(self.can_read_line_items), _explained():
            return parse(LineItem, self._get(url, LINE_ITEM)["body"])

    def create_line_item(
        self, label: str, maximum: float, *, resource_id: str, tag: str = "", resource_link_id: str = ""
    ) -> LineItem:
        """Create a line item. Look in ``line_items()`` first: a lost reply may have made it already."""
        if not (self._service.can_create_lineitem() and self._url):
            raise _no_columns()
        fields: Any = {
            "label": label[:255],
            "scoreMaximum": maximum,
            "resourceId": resource_id,
            "tag": tag,
            "resourceLinkId": resource_link_id,
        }
        # pylti1p3 can only find or create, which would read every page of line items again.
        reply = self._connector.make_service_request(
            self._scopes, self._url, True, LibraryLineItem(fields).get_value(), LINE_ITEM, LINE_ITEM
        )
        return parse(LineItem, reply["body"])

    def update_line_item(self, url: str, label: str, maximum: float) -> None:
        """Change a line item's label and maximum.

        Moodle keeps its maximum and scales each score to it: a new one would fill empty cells with zeros.
        """
        on_moodle = self._connector.registration.family == "moodle"
        self._change(url, {"label": label[:255]} | ({} if on_moodle else {"scoreMaximum": maximum}))

    def set_due_date(self, url: str, due_at: datetime | None) -> None:
        """Set the line item's end. Canvas makes it the assignment's due date, and shows it in calendars."""
        self._change(url, {"endDateTime": due_at and due_at.isoformat(timespec="seconds")})

    def _change(self, url: str, fields: dict[str, Any]) -> None:
        # pylti1p3 cannot update a line item, and its record drops the fields that it does not know.
        with _permitted(self._service.can_create_lineitem()), _explained():
            # A PUT replaces the item, so whatever else it holds goes back with it.
            item = parse(dict[str, Any], self._get(url, LINE_ITEM)["body"])
            body = json.dumps(item | fields)
            headers = {"Accept": LINE_ITEM, "Content-Type": LINE_ITEM}
            self._connector.request("PUT", url, self._scopes, headers, body)

    def post(self, line_item_url: str, score: Score) -> None:
        with _permitted(self._service.can_put_grade()), _explained(scoring=True):
            self._service.put_grade(self._grade(score), LibraryLineItem({"id": line_item_url}))

    def results(self, line_item_url: str, user_id: str | None = None) -> dict[str, Result]:
        """Results by user id, from every page. An empty cell is absent, or has no score."""
        # pylti1p3's get_grades reads only the first page, and cannot ask for one user.
        # No ``limit``: it crashes Moodle's results service.
        address = urlsplit(line_item_url)
        url = address._replace(path=address.path.removesuffix("/") + "/results").geturl()
        if user_id is not None:
            url = add_param_to_url(url, "user_id", user_id)
        found: list[Result] = []
        with _permitted(self.can_read_results), _explained():
            while url:
                page = self._get(url, "application/vnd.ims.lis.v2.resultcontainer+json")
                found += parse(list[Result], page["body"])
                url = page["next_page_url"]
        return {result.user_id: result for result in found if user_id in (None, result.user_id)}

    def _get(self, url: str, accept: str) -> Any:
        return self._connector.make_service_request(self._scopes, url, accept=accept)

    def _grade(self, score: Score) -> Grade:
        grade = Grade().set_user_id(score.user_id).set_timestamp(_iso(score.timestamp))
        if score.given is None:
            grade.set_activity_progress("Initialized").set_grading_progress("NotReady")
        else:
            grade.set_activity_progress("Completed").set_grading_progress("FullyGraded")
            grade.set_score_given(float(score.given)).set_score_maximum(float(score.maximum))
        if score.comment:
            grade.set_comment(score.comment)
        extra: dict[str, Any] = {}
        if score.submitted_at:
            # Canvas refuses a submission from its future.
            extra["submission"] = {"submittedAt": _iso(min(score.submitted_at, score.timestamp))}
        if self._connector.registration.family == "canvas":
            extra[CANVAS_SUBMISSION] = {"new_submission": score.new_submission}
        return grade.set_extra_claims(extra)


def _no_columns() -> Misconfigured:
    return Misconfigured(
        msg(
            "The platform does not let the tool create gradebook columns. In Moodle, set the tool's "
            "grade service to “Use this service for grade sync and column management”."
        )
    )


def _iso(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds")


@contextmanager
def _permitted(allowed: bool = True) -> Iterator[None]:
    if not allowed:
        raise Misconfigured(
            msg("The platform does not offer its grade service. Turn it on in the tool's settings there.")
        )
    try:
        yield
    except LtiException as error:
        raise Unavailable(msg("The platform sent a reply that is not valid LTI.")) from error


@contextmanager
def _explained(*, scoring: bool = False) -> Iterator[None]:
    """Turn a bare status into what it means for a column or a score."""
    try:
        yield
    except PlatformError as error:
        meaning = _score_meaning(error) if scoring else None
        if error.status == 422 and (known := [phrase for phrase in REMEDIES if phrase in error.body]):
            meaning = Refused, REMEDIES[known[0]]
        if isinstance(error, Gone):
            meaning = Gone, msg("The column was deleted from the gradebook.")
        if meaning is None:
            raise
        kind, message = meaning
        raise kind(
            message, status=error.status, retry_after=error.retry_after, date=error.date, body=error.body
        ) from error


def _score_meaning(error: PlatformError) -> tuple[type[PlatformError], Message] | None:
    if isinstance(error, Misconfigured):
        return None
    if error.status == 409 or (error.status == 400 and STALE.search(error.body)):
        return Stale, msg("The gradebook holds a grade with a later time.")
    if error.status == 400:
        return Refused, msg(
            "The gradebook refused the grade. Check that this user is a student in the course."
        )
    if error.status == 412:
        return Refused, msg("The column belongs to another tool. Select this tool again in the assignment.")
    if error.status == 422:
        return Refused, msg(
            "The gradebook refused the grade, saying “%(reason)s”. Put that right there, and retry.",
            reason=error.body,
        )
    if error.status == 500:
        return Unavailable, msg(
            "The gradebook failed to store the grade. Check that the grade is not locked."
        )
    return None
