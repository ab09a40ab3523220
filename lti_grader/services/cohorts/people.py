"""What a teacher can say about people that the LMS cannot."""

from collections.abc import Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Accommodation
from lti_grader.db.tables.attempts import Credit
from lti_grader.db.tables.courses import Cohort, Member, Role
from lti_grader.db.tables.exams import ExamAbsence, ExamMark
from lti_grader.db.tables.imports import ImportNote, ImportStatement, RememberedMatch
from lti_grader.db.tables.workspace import Run
from lti_grader.errors import UserError
from lti_grader.formats.people import name_key
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.cohorts import assignees, members


def everyone(db: Session, cohort: Cohort) -> Sequence[Member]:
    return db.scalars(select(Member).filter_by(cohort_id=cohort.id).order_by(Member.name, Member.key)).all()


def roles_open_to(member: Member, actor: Member) -> list[Role]:
    """The roles that a member can be given.

    Only a teacher changes roles, never their own, and never against what the LMS's launches say.
    """
    if actor.role != Role.TEACHER or member.id == actor.id or member.role == Role.OBSERVER:
        return []
    if member.launched_at is None and member.roster_role == Role.STUDENT:
        # Moodle's roster lists a non-editing teacher as a learner.
        return [Role.STUDENT, Role.TEST_STUDENT, Role.ASSISTANT]
    if member.role in members.STAFF:
        return list(members.STAFF)
    return [Role.STUDENT, Role.TEST_STUDENT]


def change_role(db: Session, member: Member, actor: Member, role: str) -> None:
    if role == member.role:
        return
    if role not in roles_open_to(member, actor):
        raise UserError("That role cannot be given here. Change it in the LMS.")
    members.set_role(db, member, role)
    member.role_fixed = True
    audit.record(db, member.cohort.course_id, actor, msg("Changed a role"), member_id=member.id, after=role)
    changes.marks_changed(db, member.cohort)


def change_section(db: Session, member: Member, actor: Member, typed: str) -> None:
    section = typed[:255] or None
    if section != member.section:
        event = msg("Changed a section")
        audit.record(
            db,
            member.cohort.course_id,
            actor,
            event,
            member_id=member.id,
            before=member.section,
            after=section,
        )
        member.section = section
        members.refresh_marks(db, member)


def can_choose_reach(member: Member) -> bool:
    """Whether a teacher decides if this person sees the whole class. Where the LMS says, it decides."""
    return member.role == Role.ASSISTANT and member.limited_in_lms is None


def change_reach(db: Session, member: Member, actor: Member, *, whole_class: bool) -> None:
    if actor.role == Role.TEACHER and can_choose_reach(member) and whole_class != member.sees_whole_class:
        member.sees_whole_class = whole_class
        event = (
            msg("Let an assistant see the whole class")
            if whole_class
            else msg("Limited an assistant to their own groups")
        )
        audit.record(db, member.cohort.course_id, actor, event, member_id=member.id)


def who_may_be_staff(db: Session, cohort: Cohort) -> Sequence[Member]:
    query = select(Member).where(Member.may_be_staff_in(cohort))
    return db.scalars(query.order_by(Member.name, Member.key)).all()


def expect_early_work(db: Session, member: Member, actor: Member) -> None:
    """Stop treating a student as a late joiner."""
    if member.joined_at:
        member.joined_at = None
        audit.record(db, member.cohort.course_id, actor, msg("Cleared a late start"), member_id=member.id)
        changes.students_changed(db, member.cohort, [member.id])


def could_be(db: Session, imported: Member) -> list[tuple[int, str]]:
    """The LMS's students whom an imported one could be, as ids and labels, with the closest names first."""
    if imported.user_id:
        return []
    enrolled = db.scalars(
        select(Member).where(Member.studies_in(imported.cohort_id), Member.user_id.is_not(None))
    )
    words = set(name_key(imported.label).split())
    ranked = sorted(
        enrolled, key=lambda one: (-len(words.intersection(name_key(one.name).split())), one.label)
    )
    return [(one.id, " · ".join(filter(None, (one.label, one.id_number or one.email)))) for one in ranked]


def link(db: Session, imported: Member, enrolled: Member, actor: Member) -> None:
    """Say that an imported student and one in the LMS are the same person, and join their records."""
    cohort = enrolled.cohort
    if imported.user_id or not enrolled.user_id or enrolled.role != Role.STUDENT:
        raise UserError("Only an imported student can be linked, and only to a student in the LMS.")
    # The imported student's work or extension may show that it was theirs. The roster is read again.
    db.execute(
        delete(Accommodation).filter_by(
            member_id=enrolled.id, unassigned=True, excused=False, due_at=None, extra_attempts=0
        )
    )
    assignees.request_all(db, cohort.course)
    for table, subject in (
        (Credit, Credit.attempt_id),
        (ExamMark, ExamMark.exam_id),
        (Accommodation, Accommodation.assignment_id),
    ):
        shared = select(subject).filter_by(member_id=enrolled.id).scalar_subquery()
        if db.scalar(select(subject).filter_by(member_id=imported.id).where(subject.in_(shared)).limit(1)):
            raise UserError(
                "Both have a mark for the same exam, the same piece of work or the same extension, so they "
                "look like two people. Nothing was changed."
            )
        db.execute(update(table).filter_by(member_id=imported.id).values(member_id=enrolled.id))
    missed = select(ExamAbsence.exam_id).filter_by(member_id=enrolled.id).scalar_subquery()
    absences = update(ExamAbsence).filter_by(member_id=imported.id).where(ExamAbsence.exam_id.not_in(missed))
    db.execute(absences.values(member_id=enrolled.id))
    # What imports said of the one is now said of the other, so that undoing them still takes it back.
    inherited = {"joined_at"} if enrolled.section else {"joined_at", "section"}
    for said in db.scalars(
        select(ImportStatement).filter_by(member_id=imported.id, subject=Member.__tablename__)
    ):
        said.sets = {name: value for name, value in (said.sets or {}).items() if name in inherited}
        said.defaults = {name: value for name, value in said.defaults.items() if name in inherited}
    for kept in (ImportStatement, RememberedMatch, ImportNote, Run):
        db.execute(update(kept).filter_by(member_id=imported.id).values(member_id=enrolled.id))
    enrolled.section = enrolled.section or imported.section
    enrolled.joined_at = imported.joined_at
    db.delete(imported)
    db.flush()
    # Later imports know them by this key, and it decides which fold holds their marks.
    enrolled.key = imported.key
    audit.record(db, cohort.course_id, actor, msg("Linked an imported student"), member_id=enrolled.id)
    members.refresh_marks(db, enrolled)
    changes.marks_changed(db, cohort)
