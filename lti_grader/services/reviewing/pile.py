"""The attempts that staff go through, one for each student or group."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, Result, Review
from lti_grader.db.tables.courses import Member
from lti_grader.marking.policy import Scored, counted_attempt
from lti_grader.services.marking.terms import accommodations, criteria_of, dates_for, policy_of


@dataclass
class Script:
    attempt_id: int
    members: list[Member]
    submitted_at: datetime
    test_score: float | None
    manual_score: float | None
    is_reviewed: bool

    @property
    def names(self) -> str:
        return ", ".join(member.label for member in self.members)

    @property
    def section(self) -> str | None:
        return self.members[0].section


def pile(db: Session, exercise: Exercise, section: str | None = None) -> list[Script]:
    """In order of name, the attempt of each student that counts, or is likeliest to once it is marked."""
    assignment = exercise.assignment
    query = select(
        Member, Attempt.id, Attempt.submitted_at, Attempt.received_at, Result.test_score, Result.score
    )
    query = query.select_from(Member).join(Credit).join(Attempt).outerjoin(Result)
    query = query.where(Attempt.exercise_id == exercise.id, Member.studies_in(assignment.cohort_id))
    if section:
        query = query.where(Member.section == section)
    reviews = select(Review.attempt_id, Review.score).join(Attempt).where(Attempt.exercise_id == exercise.id)
    reviewed = dict(db.execute(reviews).all())
    awaits_teacher = "manual" in criteria_of(exercise).shares()

    scripts: dict[int, Script] = {}
    candidates: dict[Member, list[Scored]] = defaultdict(list)
    for member, attempt_id, submitted_at, received_at, test_score, score in db.execute(query):
        moment = submitted_at or received_at
        scripts[attempt_id] = Script(
            attempt_id, [], moment, test_score, reviewed.get(attempt_id), attempt_id in reviewed
        )
        # Leaving the manual part out keeps the choice from jumping to another attempt after marking.
        promise = test_score if awaits_teacher or score is None else score
        candidates[member].append(Scored(attempt_id, moment, 1 if promise is None else promise))

    policy, special = policy_of(assignment), accommodations(db, assignment)
    chosen = {}
    for member in sorted(candidates, key=lambda member: (member.label.casefold(), member.id)):
        due_at = dates_for(assignment, member.section, special.get(member.id)).due_at
        if counted := counted_attempt(candidates[member], policy, due_at):
            chosen[counted.attempt_id] = scripts[counted.attempt_id]
            scripts[counted.attempt_id].members.append(member)
    return list(chosen.values())


def place_in(scripts: list[Script], attempt: Attempt) -> int | None:
    """Where this attempt is in the pile or, for another attempt of a student's, where that student is."""
    places = [place for place, script in enumerate(scripts) if script.attempt_id == attempt.id]
    owners = set(attempt.members)
    places += [place for place, script in enumerate(scripts) if not owners.isdisjoint(script.members)]
    return next(iter(places), None)


def attempts_beside(db: Session, attempt: Attempt) -> list[Attempt]:
    """All that this attempt's students handed in for its exercise, oldest first."""
    theirs = select(Credit.attempt_id).where(Credit.member_id.in_([member.id for member in attempt.members]))
    query = select(Attempt).where(Attempt.exercise_id == attempt.exercise_id, Attempt.id.in_(theirs))
    return list(db.scalars(query.order_by(Attempt.id)))
