"""A course's connection to its LMS's own API: the token, and what is pulled how often."""

import re
from collections.abc import Mapping
from enum import StrEnum

from cryptography.fernet import InvalidToken
from sqlalchemy import delete
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import Json
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.imports import ApiConnection
from lti_grader.db.tables.operations import Job
from lti_grader.errors import NotAllowed, UserError
from lti_grader.lti.gradebook import SCOPES, Gradebook
from lti_grader.lti.native.asking import token_refused
from lti_grader.lti.native.canvas import CanvasCourse
from lti_grader.lti.native.moodle import MoodleCourse
from lti_grader.lti.native.records import Item, NativeCourse
from lti_grader.lti.platform import family_of, origin
from lti_grader.messages import msg
from lti_grader.services import audit
from lti_grader.services.imports.existing import load_existing
from lti_grader.services.platforms import registrations
from lti_grader.services.site import Site

PULL = "pull"
INTERVALS = (1.0, 6.0, 24.0)


class PullAs(StrEnum):
    HOMEWORK = "homework"
    EXAM = "exam"


def connection_of(db: Session, cohort: Cohort) -> ApiConnection | None:
    return db.get(ApiConnection, cohort.id)


def pull_status(db: Session, cohort: Cohort) -> Job | None:
    return outbox.status(db, PULL, cohort.id)


def address_of(cohort: Cohort) -> ApiConnection:
    """The API's host and course id.

    They come from the registration and signed launches, never from what is typed.
    """
    course, platform = cohort.course, cohort.course.platform
    product = platform.product or family_of(platform.token_url)
    service = course.lineitems_url or course.memberships_url or ""
    if product == "moodle" and course.context_id.isdecimal():
        url, course_id = platform.issuer, course.context_id
    elif product == "canvas" and (found := re.search(r"/api/lti/courses/(\d+)/", service)):
        url, course_id = origin(service), found[1]
    else:
        url = course_id = ""
    if origin(url) not in registrations.registration(platform).origins:
        raise UserError("Pulling works with Moodle, and with Canvas once the tool may use its grade service.")
    return ApiConnection(cohort_id=cohort.id, product=product, url=url, lms_course_id=course_id, chosen={})


def client(site: Site, connection: ApiConnection) -> NativeCourse:
    if not site.settings.allow_lms_api:
        raise NotAllowed("This tool's administrator has not allowed it to use the LMS's own API.")
    try:
        token = site.vault.decrypt(connection.encrypted_token).decode()
    except InvalidToken as error:
        raise token_refused() from error
    if connection.product == "moodle":
        return MoodleCourse(connection.url, connection.lms_course_id, token)
    hosts = site.settings.lms_file_hosts.lower().replace(",", " ").split()
    return CanvasCourse(connection.url, connection.lms_course_id, token, hosts)


def connect(site: Site, cohort_id: int, token: str, actor: Member | None) -> None:
    """Try the token, and keep it only if it works. Earlier choices stand."""
    if not re.fullmatch(r"[!-~]{8,500}", token := token.strip()):
        raise UserError("That is not a token. Paste it whole, with no spaces.")
    with site.database.read() as db:
        fresh = address_of(db.get_one(Cohort, cohort_id))
    fresh.encrypted_token = site.vault.encrypt(token.encode())
    course = client(site, fresh)
    items = course.items()
    ours = own_items(site, cohort_id, course, items)
    with site.database.write() as db:
        cohort = db.get_one(Cohort, cohort_id)
        connection = connection_of(db, cohort) or fresh
        connection.url, connection.encrypted_token, connection.items = (
            fresh.url,
            fresh.encrypted_token,
            offered(items, ours),
        )
        db.add(connection)
        audit.record(db, cohort.course_id, actor, msg("Stored a token for the LMS's API"))
        if connection.chosen:
            outbox.owe(db, PULL, cohort_id)


def own_items(site: Site, cohort_id: int, course: NativeCourse, items: list[Item]) -> dict[str, Item]:
    """This tool's columns among the items, by their line items' addresses. Unopened activities count too."""
    with site.database.read() as db:
        ours = db.get_one(Cohort, cohort_id).course
        connector = registrations.connector(db, site, ours.platform)
    gradebook = Gradebook(connector, ours.lineitems_url, ours.grade_scopes or SCOPES)
    columns = gradebook.line_items() if ours.lineitems_url and gradebook.can_read_line_items else []
    return {column.url: item for column in columns if (item := course.item_of(column, items))}


def offered(items: list[Item], ours: Mapping[str, Item]) -> Json:
    """The items that can be pulled.

    Ours are left out, or the model would learn from its own marks and estimates.
    """
    return {
        item.key: {"title": item.title, "takes_files": item.takes_files, "maximum": item.maximum}
        for item in items
        if (item.takes_files or item.maximum) and item not in ours.values()
    }


def choose(
    db: Session, cohort: Cohort, uses: Mapping[str, str], every_hours: float, actor: Member | None
) -> None:
    """Say which items are homework and which are exams, and pull them now."""
    connection = connection_of(db, cohort)
    if connection is None or every_hours not in INTERVALS:
        raise UserError("Enter a token first, and choose one of the intervals offered.")
    known = load_existing(db, cohort.course, cohort)
    # A pull must never write into an assignment that is marked here, nor two items into one.
    taken = {each.key for each in known.assignments if each.cohort_id == cohort.id and each.import_id is None}
    chosen = {key: kept for key, kept in connection.chosen.items() if uses.get(key) == kept["use"]}
    taken |= {kept["key"] for kept in chosen.values()}
    for item, about in connection.items.items():
        use = uses.get(item)
        if item not in chosen and (use == PullAs.HOMEWORK or (use == PullAs.EXAM and about["maximum"])):
            key = (known.exam_key if use == PullAs.EXAM else known.assignment_key)(about["title"])
            chosen[item] = {"use": use, "key": f"{key}-{item}" if key in taken else key}
            taken.add(key)
    connection.chosen, connection.every_hours = chosen, every_hours
    audit.record(db, cohort.course_id, actor, msg("Chose what to pull from the LMS"), chosen=chosen)
    outbox.owe(db, PULL, cohort.id)


def disconnect(db: Session, cohort: Cohort, actor: Member | None) -> None:
    db.execute(delete(ApiConnection).filter_by(cohort_id=cohort.id))
    audit.record(db, cohort.course_id, actor, msg("Deleted the token for the LMS's API"))
    outbox.owe(db, PULL, cohort.id)  # It finds nothing to do, which ends the schedule or clears a failure.
