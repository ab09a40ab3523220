"""What the marks are, or would be. Nothing here writes."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, Mark, Result
from lti_grader.db.tables.courses import Member
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.policy import Counted, Scored, assignment_score, counted_attempt
from lti_grader.services.marking.terms import accommodations, criteria_of, dates_for, policy_of

_UNDATED = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass
class Standing:
    """One student's position on an assignment. Scores run from 0 to 1."""

    earned: float | None = None
    counted: dict[int, Counted] = field(default_factory=dict)
    """The attempt that counts, by exercise id."""
    submitted_at: datetime | None = None
    has_work: bool = False
    waiting: bool = False
    """An exercise has work but no score yet, so a total would be unfairly low."""
    excused: bool = False
    has_time: bool = False
    """Their own deadline is still ahead, as after an extension, or they have none."""
    stored: Mark | None = None

    @property
    def override(self) -> float | None:
        return self.stored.override if self.stored else None

    @property
    def is_zeroed(self) -> bool:
        return bool(self.stored and self.stored.zeroed) and not (self.has_work or self.has_time)

    @property
    def score(self) -> float | None:
        if self.excused:
            return None
        if self.override is not None:
            return self.override
        if self.waiting:
            was_zero_for_no_work = self.stored and self.stored.zeroed
            return self.stored.score if self.stored and not was_zero_for_no_work else None
        return 0 if self.is_zeroed else self.earned


def standings(
    db: Session,
    assignment: Assignment,
    member_ids: Collection[int] | None = None,
    *,
    criteria: Mapping[int, Criteria] | None = None,
    scores: Mapping[int, float | None] | None = None,
) -> dict[int, Standing]:
    """By member id, for these members or the class proper.

    To see what the marks would be, give other ``criteria`` by exercise id and other ``scores`` by attempt id.
    """
    criteria, scores = criteria or {}, scores or {}
    chosen = Member.studies_in(assignment.cohort_id) if member_ids is None else Member.id.in_(member_ids)
    marked = [one for one in assignment.exercises if (criteria.get(one.id) or criteria_of(one)).shares()]
    policy, special = policy_of(assignment), accommodations(db, assignment)
    marks = select(Mark).join(Member).where(Mark.assignment_id == assignment.id, chosen)
    stored = {mark.member_id: mark for mark in db.scalars(marks)}

    work: dict[int, dict[int, list[Scored]]] = defaultdict(dict)
    query = select(Member.id, Attempt.exercise_id, Attempt.id, Attempt.submitted_at, Result.score)
    query = query.select_from(Member).join(Credit).join(Attempt).join(Exercise).outerjoin(Result)
    dated = {}
    for member_id, exercise_id, attempt_id, submitted_at, score in db.execute(
        query.where(Exercise.assignment_id == assignment.id, chosen)
    ):
        scored = work[member_id].setdefault(exercise_id, [])
        dated[attempt_id] = submitted_at
        if (score := scores.get(attempt_id, score)) is not None:
            scored.append(Scored(attempt_id, submitted_at or _UNDATED, score))

    found, moment = {}, now()
    for member_id, section in db.execute(select(Member.id, Member.section).where(chosen)):
        own, accommodation = work[member_id], special.get(member_id)
        dates = dates_for(assignment, section, accommodation)
        best = {one.id: counted_attempt(own[one.id], policy, dates.due_at) for one in marked if one.id in own}
        counted = {exercise_id: attempt for exercise_id, attempt in best.items() if attempt}
        parts = [(one.weight, counted[one.id].score if one.id in counted else None) for one in marked]
        found[member_id] = Standing(
            earned=assignment_score(parts),
            counted=counted,
            submitted_at=max(filter(None, (dated[one.attempt_id] for one in counted.values())), default=None),
            has_work=bool(own),
            waiting=any(one.weight and one.id in own and one.id not in counted for one in marked),
            excused=bool(accommodation and accommodation.excused),
            has_time=not policy.days_late(moment, dates.expected_by),
            stored=stored.get(member_id),
        )
    return found
