"""Pulling native assignments' files and marks from the LMS, on a schedule. Each pull is an import."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from functools import partial

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attachment, Attempt, Credit, File
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.imports import ApiConnection, Import, ImportKind
from lti_grader.formats.canvas_names import original_names
from lti_grader.formats.course_plan import AssignmentPlan, ExamPlan
from lti_grader.formats.hand_ins import AttachedFile, HandIn, SourceFile, read_project, without_tool_files
from lti_grader.formats.marks import MarkInterval
from lti_grader.formats.people import ListedPerson
from lti_grader.formats.text import clean_path
from lti_grader.formats.zips import ZipEntry
from lti_grader.lti.failures import Gone, PlatformError, Unavailable
from lti_grader.lti.native.records import Item, ItemResult, RemoteFile
from lti_grader.services.cohorts import lms_groups
from lti_grader.services.imports import accommodations, api_connections
from lti_grader.services.imports.existing import ExistingData, load_existing
from lti_grader.services.imports.incoming import Incoming, Work, person_key
from lti_grader.services.imports.options import ImportOptions
from lti_grader.services.imports.placing import place_people
from lti_grader.services.imports.writing import write_import
from lti_grader.services.site import Site

RETRY_SECONDS = 900

StoredFiles = Mapping[tuple[int, datetime | None], HandIn]


def pull(site: Site, cohort_id: int, progress: Progress) -> None:
    with site.database.read() as db:
        connection = db.get(ApiConnection, cohort_id)
        if connection is None:
            return
        known = load_existing(db, connection.cohort.course, connection.cohort)
    if known.is_past:
        with site.database.write() as db:
            api_connections.disconnect(db, connection.cohort, None)
        return
    try:
        reading = _Pull(site, connection, known)
        items = reading.course.items()
        ours = api_connections.own_items(site, cohort_id, reading.course, items)
        offered = api_connections.offered(items, ours)
        if reading.on_canvas:
            reading.follow_own_columns(ours)
        chosen = [item for item in items if item.key in connection.chosen and item.key in offered]
        for done, item in enumerate(chosen):
            progress(done, len(chosen))
            reading.add(item, **connection.chosen[item.key])
    except Unavailable as error:
        raise outbox.TryLater(max(error.retry_after or 0, RETRY_SECONDS), error.message) from error

    with site.database.write() as db:
        if (connection := db.get(ApiConnection, cohort_id)) is None:
            return
        connection.items, connection.pulled_at = offered, now()
        lms_groups.learn_names(db, connection.cohort.course, reading.group_names)
        lms_groups.learn_members(db, connection.cohort, reading.groups)
        outbox.owe(db, api_connections.PULL, cohort_id, after=connection.every_hours * 3600)
        if chosen:
            _drop_empty_pulls(db, cohort_id)
            db.add(record := Import(cohort_id=cohort_id, kind=ImportKind.PULL))
            db.flush()
            write_import(db, record, reading.incoming, reading.work, ImportOptions())


def expected_to_work(site: Site, cohort_id: int, assignment_id: int, member_ids: set[int]) -> set[int]:
    """Of these members, those whom Canvas shows now as not excused. All of them, with no Canvas to ask."""
    with site.database.read() as db:
        connection = db.get(ApiConnection, cohort_id)
        if connection is None or connection.product != "canvas":
            return member_ids
        known = load_existing(db, connection.cohort.course, connection.cohort)
    reading = _Pull(site, connection, known)
    ours = api_connections.own_items(site, cohort_id, reading.course, reading.course.items())
    return member_ids & reading.follow_own_columns(ours, assignment_id).get(assignment_id, set())


def _drop_empty_pulls(db: Session, cohort_id: int) -> None:
    """Delete the pulls that found nothing new, except the latest."""
    pulls = db.scalars(select(Import).filter_by(cohort_id=cohort_id, kind=ImportKind.PULL))
    db.execute(delete(Import).where(Import.id.in_([each.id for each in pulls if not each.counts["changes"]])))


class _Pull:
    def __init__(self, site: Site, connection: ApiConnection, known: ExistingData) -> None:
        self.site, self.known, self.on_canvas = site, known, connection.product == "canvas"
        self.course = course = api_connections.client(site, connection)
        self.incoming, self.work = Incoming(), list[Work]()
        self.keys, self.group_names = {}, course.group_names()
        learners = course.learners()
        for learner in learners:
            person = ListedPerson(
                learner.name, learner.email, learner.number, lms_id=learner.lms_id, section=learner.section
            )
            self.keys[learner.lms_id] = key = person_key(person)
            self.incoming.people[key] = person
        placements = place_people(ImportKind.PULL, self.incoming, known, ImportOptions())
        self.members = {each.key: each.match.students[0] for each in placements if each.match.students}
        self.groups = {
            member_id: one.group_ids
            for one in learners
            if one.group_ids is not None and (member_id := self.members.get(self.keys[one.lms_id]))
        }

    def follow_own_columns(self, ours: Mapping[str, Item], only: int | None = None) -> dict[int, set[int]]:
        """Copy excusals and own due dates, and return whom each assignment expects work from."""
        members = {lms_id: self.members[key] for lms_id, key in self.keys.items() if key in self.members}
        with self.site.database.read() as db:
            columns = db.scalars(select(GradeColumn).filter_by(cohort_id=self.known.cohort_id)).all()
        return {
            one.assignment_id: accommodations.follow(self.site, self.course, one, ours[one.url], members)
            for one in columns
            if one.assignment_id and one.url and one.url in ours and only in (None, one.assignment_id)
        }

    def add(self, item: Item, use: str, key: str) -> None:
        # Nothing is fetched of anyone who is not in the class.
        outcomes = {
            person: outcome
            for outcome in self.course.outcomes(item)
            if (person := self.keys.get(outcome.lms_id, "")) in self.members
        }
        (self._add_exam if use == api_connections.PullAs.EXAM else self._add_homework)(item, key, outcomes)
        self.incoming.leave_out_exams(self.known.exams_sat_here)

    def _add_exam(self, item: Item, key: str, outcomes: Mapping[str, ItemResult]) -> None:
        if item.maximum is None or item.maximum <= item.minimum:
            return
        marked = {person: each for person, each in outcomes.items() if each.mark is not None}
        own = [exam for exam in self.known.exams if (exam.cohort_id, exam.key) == (self.known.cohort_id, key)]
        self.incoming.plan.exams.append(
            ExamPlan(
                id=key,
                title=item.title,
                minimum=item.minimum,
                maximum=item.maximum,
                # The teacher knows better when it was sat.
                held_at=None if own and own[0].held_at else item.opens_at or item.due_at,
                shown=bool(marked) and all(each.shown for each in marked.values()),
            )
        )
        marks = {
            person: min(max(each.mark or 0, item.minimum), item.maximum) for person, each in marked.items()
        }
        self.incoming.marks[key] = dict.fromkeys(outcomes) | {
            person: MarkInterval(mark, mark) for person, mark in marks.items()
        }

    def _add_homework(self, item: Item, key: str, outcomes: Mapping[str, ItemResult]) -> None:
        self.incoming.plan.assignments.append(
            AssignmentPlan(
                id=key,
                title=item.title,
                opens_at=item.opens_at,
                due_at=item.due_at,
                extensions={
                    person: each.due_at
                    for person, each in outcomes.items()
                    if each.due_at not in (None, item.due_at)
                },
                excused=[person for person, each in outcomes.items() if each.excused],
            )
        )
        if self.on_canvas:
            outcomes = _under_original_names(outcomes)
        stored = self._stored_files(key)
        teams = defaultdict(list)
        for person, outcome in outcomes.items():
            if outcome.submitted_at:
                teams[outcome.group or person, outcome.submitted_at, _score(item, outcome)].append(person)
        for (_, submitted_at, score), people in teams.items():
            outcome = outcomes[people[0]]
            sent = stored.get((self.members[people[0]], submitted_at))
            if sent is None:
                sent = self._download(item, people[0], outcome)
            if sent.files or score is not None:
                work = Work(tuple(people), key, None, sent.files, submitted_at, score, outcome.tries)
                self.work.append(work._replace(attachments=sent.attachments))

    def _download(self, item: Item, person: str, outcome: ItemResult) -> HandIn:
        """Only what can hold a program or its data is fetched, and only if its size is within the limits."""
        failures = []

        def fetch(file: RemoteFile) -> bytes:
            try:
                return self.course.download(file)
            except PlatformError as error:
                failures.append(error)
                raise

        entries = [ZipEntry(clean_path(file.path), file.size, partial(fetch, file)) for file in outcome.files]
        hand_in = read_project(
            without_tool_files(entries), self.site.settings.legacy_encoding, with_reports=False
        )
        # A file that is gone is listed. Anything else would leave half a hand-in stored for good.
        if stopping := [error for error in failures if not isinstance(error, Gone)]:
            raise stopping[0]
        self.incoming.note_skipped(hand_in, item.title, person)
        return hand_in

    def _stored_files(self, assignment_key: str) -> StoredFiles:
        """What earlier pulls fetched, so that it is not fetched again."""
        query = select(Credit.member_id, Attempt.submitted_at, Attempt.id)
        query = query.select_from(Attempt).join(Credit).join(Exercise).join(Assignment)
        query = query.where(Assignment.cohort_id == self.known.cohort_id, Assignment.key == assignment_key)
        files = query.add_columns(File.name, File.source).join(File, File.attempt_id == Attempt.id)
        attached = query.add_columns(Attachment.name, Attachment.content)
        attached = attached.join(Attachment, Attachment.attempt_id == Attempt.id)
        attempts: dict[tuple[int, datetime | None, int], HandIn] = defaultdict(HandIn)
        with self.site.database.read() as db:
            for member, submitted_at, attempt, name, source in db.execute(files.order_by(File.id)):
                attempts[member, submitted_at, attempt].files.append(
                    SourceFile(name, source, source.decode())
                )
            for member, submitted_at, attempt, name, content in db.execute(attached):
                attempts[member, submitted_at, attempt].attachments.append(AttachedFile(name, content))
        return {(member, submitted_at): sent for (member, submitted_at, _), sent in attempts.items()}


def _under_original_names(outcomes: Mapping[str, ItemResult]) -> dict[str, ItemResult]:
    hand_ins = original_names([[file.path for file in each.files] for each in outcomes.values()])
    return {
        person: each._replace(
            files=[file._replace(path=name) for file, name in zip(each.files, names, strict=True)]
        )
        for (person, each), names in zip(outcomes.items(), hand_ins, strict=True)
    }


def _score(item: Item, outcome: ItemResult) -> float | None:
    """A mark that the student has not been shown is no evidence yet."""
    if outcome.mark is None or not outcome.shown or not item.maximum or item.maximum <= item.minimum:
        return None
    return min(max((outcome.mark - item.minimum) / (item.maximum - item.minimum), 0.0), 1.0)
