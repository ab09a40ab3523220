"""Sharing an assignment's marking among staff."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment, Exercise, GroupMembership
from lti_grader.db.tables.attempts import Attempt, Review
from lti_grader.db.tables.courses import Cohort, Member, Role
from lti_grader.db.tables.markers import Allocation, MarkingPlan
from lti_grader.messages import msg
from lti_grader.services import audit, visibility
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.rights import rights_of


def markers(db: Session, cohort: Cohort) -> list[Member]:
    """The staff who may mark, by name."""
    roles = [
        one for one in (Role.TEACHER, Role.ASSISTANT) if "mark" in rights_of(one, cohort.course.settings)
    ]
    query = select(Member).filter_by(cohort_id=cohort.id, left_at=None).where(Member.role.in_(roles))
    return sorted(db.scalars(query), key=lambda one: one.label.casefold())


def plan_of(db: Session, assignment: Assignment) -> MarkingPlan:
    unshared = MarkingPlan(assignment_id=assignment.id, hides_names=False, marker_by_section={})
    return db.get(MarkingPlan, assignment.id) or unshared


def allocations(db: Session, assignment: Assignment) -> dict[int, int]:
    """Each student's marker, as member ids."""
    query = select(Allocation.member_id, Allocation.marker_id).filter_by(assignment_id=assignment.id)
    return {student: marker for student, marker in db.execute(query) if marker}


def hide_names(db: Session, assignment: Assignment, actor: Member, hidden: bool) -> None:
    plan = plan_of(db, assignment)
    if plan.hides_names != hidden:
        plan.hides_names = hidden
        db.add(plan)
        event = msg("Changed whether markers see names in %(assignment)s", assignment=assignment.title)
        audit.record(db, assignment.cohort.course_id, actor, event, before=hidden, after=not hidden)


def share(
    db: Session,
    assignment: Assignment,
    actor: Member,
    evenly_among: Sequence[Member] = (),
    by_section: Mapping[str, Member] | None = None,
) -> int:
    """Give each student a marker, and return how many are left without one.

    Nobody gets a student whom the LMS hides from them. Partners go together, students without work are dealt
    too, and work that is already marked stays with its marker where it can.
    """
    by_section = by_section or {}
    seen = {
        one: visibility.people_seen_by(db, one, one.role) for one in {*evenly_among, *by_section.values()}
    }
    limits = {marker: set(people) for marker, people in seen.items() if people is not None}

    def candidates(group: list[Member]) -> list[int]:
        own = by_section.get(group[0].section or "")
        chosen = [own] if own else evenly_among
        return [
            one.id for one in chosen if one not in limits or any(each.id in limits[one] for each in group)
        ]

    before, stages = allocations(db, assignment), _stages(db, assignment)
    db.execute(delete(Allocation).filter_by(assignment_id=assignment.id))
    load, unshared = Counter[tuple[str, int]](), 0
    # Those with the fewest possible markers go first, so that the others can even things out.
    for group in sorted(_groups(db, assignment), key=lambda group: len(candidates(group))):
        stage, marker = stages[group[0].id], before.get(group[0].id, 0)
        if not (possible := candidates(group)):
            unshared += len(group)
            continue
        if stage != "marked" or marker not in possible:
            marker = min((load[stage, one], one) for one in possible)[1]
        load[stage, marker] += 1
        db.add_all(
            Allocation(assignment_id=assignment.id, member_id=one.id, marker_id=marker) for one in group
        )
    db.add(plan := plan_of(db, assignment))
    plan.marker_by_section = {section: marker.id for section, marker in by_section.items()}
    event = msg("Shared the marking of %(assignment)s", assignment=assignment.title)
    audit.record(db, assignment.cohort.course_id, actor, event)
    return unshared


def _groups(db: Session, assignment: Assignment) -> list[list[Member]]:
    places = select(GroupMembership.member_id, GroupMembership.code).filter_by(assignment_id=assignment.id)
    codes = dict(db.execute(places).all())
    groups: dict[str | int, list[Member]] = defaultdict(list)
    for one in db.scalars(select(Member).where(Member.studies_in(assignment.cohort_id)).order_by(Member.id)):
        groups[codes.get(one.id, one.id)].append(one)
    return list(groups.values())


def _stages(db: Session, assignment: Assignment) -> dict[int, str]:
    """How far each student's work has come. Each stage is dealt evenly by itself."""
    query = select(Review.attempt_id).join(Attempt).join(Exercise).filter_by(assignment_id=assignment.id)
    marked = set(db.scalars(query.where(Review.score.is_not(None))))
    work = {member_id: mark.to_review.values() for member_id, mark in marks_of(db, assignment).items()}
    return {
        member_id: "missing" if not own else "marked" if marked.issuperset(own) else "waiting"
        for member_id, own in work.items()
    }
