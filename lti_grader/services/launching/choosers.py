"""Deep linking: a teacher picks, from inside the LMS, what to add to the course."""

import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.grants import Chooser
from lti_grader.db.tables.resource_links import ResourceLink
from lti_grader.errors import NotFound, UserError
from lti_grader.lti import deep_linking
from lti_grader.lti.claims import DeepLinkRequest, Launch
from lti_grader.lti.deep_linking import Activity
from lti_grader.lti.tool import DASHBOARD, Tool
from lti_grader.services.assignments import editing
from lti_grader.services.gradebook import postings
from lti_grader.services.launching import resource_links
from lti_grader.services.platforms import registrations, signing_keys
from lti_grader.services.site import Site

LASTS = timedelta(hours=12)
MAX_LINKS = 200


class Choice(NamedTuple):
    existing: Sequence[Assignment] = ()
    new_titles: Sequence[str] = ()
    dashboard_title: str | None = None


def begin(db: Session, member: Member, launch: Launch) -> str:
    """Store a deep-linking request under a token of its own, so that two tabs do not mix theirs."""
    assert launch.deep_link
    db.execute(delete(Chooser).where(Chooser.expires_at < now()))
    request = launch.deep_link.model_dump(mode="json") | {"deployment_id": launch.deployment_id}
    chooser = Chooser(
        token=secrets.token_urlsafe(16), member_id=member.id, request=request, expires_at=now() + LASTS
    )
    db.add(chooser)
    return chooser.token


def request_of(db: Session, member: Member, token: str) -> DeepLinkRequest:
    chooser = db.get(Chooser, token)
    if chooser is None or chooser.member_id != member.id or chooser.expires_at < now():
        raise NotFound("This choice has expired. Close it, and select content again in your course.")
    return DeepLinkRequest.model_validate(chooser.request)


def offered(db: Session, cohort: Cohort) -> list[tuple[Assignment, bool]]:
    """The assignments, each with whether an activity has opened it before."""
    linked = select(ResourceLink).where(ResourceLink.assignment_id == Assignment.id).exists()
    query = select(Assignment, linked).where(Assignment.cohort_id == cohort.id)
    return [
        (assignment, used)
        for assignment, used in db.execute(query.order_by(Assignment.position, Assignment.id))
    ]


def respond(db: Session, site: Site, cohort: Cohort, request: DeepLinkRequest, choice: Choice) -> str:
    """Create the new assignments, and sign the answer. Choosing nothing cancels."""
    existing, new_titles, dashboard_title = choice
    if len(existing) + len(new_titles) > MAX_LINKS:
        raise UserError("Add at most %(most)s assignments at a time.", most=MAX_LINKS)
    titles = {
        title.casefold() for title in db.scalars(select(Assignment.title).filter_by(cohort_id=cohort.id))
    }
    for title in new_titles:
        # Choosing an activity's content again must not set the same work twice.
        if title[:255].casefold() in titles:
            raise UserError(
                "There is an assignment called “%(title)s”. Tick it, or use another title.", title=title
            )
        titles.add(title[:255].casefold())
    chosen = [*existing, *(editing.create(db, cohort, title[:255]) for title in new_titles)]
    for assignment in chosen:
        # From here on the activity decides who sees it, even before anyone has launched that.
        assignment.published = False
    activities = [_activity(db, one) for one in chosen]
    if dashboard_title:
        activities.append(Activity(dashboard_title, DASHBOARD))
    registration, key = registrations.registration(cohort.course.platform), signing_keys.current(db, site)
    return deep_linking.sign_response(
        registration, key, request, activities, Tool(site.settings.url).launch_url
    )


def _activity(db: Session, assignment: Assignment) -> Activity:
    """One that was marked before it had an activity keeps its column, and needs no other."""
    column = postings.find_column(db, assignment.cohort, assignment)
    maximum = None if column and column.standalone and not column.gone else assignment.maximum
    key = postings.column_key(assignment)
    return Activity(assignment.title, resource_links.parameters(assignment), maximum, key, assignment.due_at)
