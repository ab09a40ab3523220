"""Reads the stored facts, and has `marking.grading` say what the marks are. Nothing here writes."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.attempts import Attempt, Credit, Mark, Result, Review
from lti_grader.db.tables.courses import Member
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.grading import AssignmentMark, CreditedAttempt, Rules, StudentFacts, assignment_mark
from lti_grader.marking.policy import attempt_score, expected_score
from lti_grader.marking.results import Evaluation
from lti_grader.services.assignments import timers
from lti_grader.services.assignments.rules import accommodations, criteria_of, policy_of, zone_of


def marks_of(
    db: Session,
    assignment: Assignment,
    member_ids: Collection[int] | None = None,
    *,
    criteria: Mapping[int, Criteria] | None = None,
    evaluations: Mapping[int, Evaluation] | None = None,
    sections: Mapping[int, str] | None = None,
) -> dict[int, AssignmentMark]:
    """An assignment's marks by member id, for these members or else every current student.

    To see what they would be, give other ``criteria`` by exercise id, ``evaluations`` by attempt id,
    or ``sections`` by member id.
    """
    chosen = Member.studies_in(assignment.cohort_id) if member_ids is None else Member.id.in_(member_ids)
    in_force = {one.id: (criteria or {}).get(one.id) or criteria_of(one) for one in assignment.exercises}
    weights = {one.id: one.weight for one in assignment.exercises if in_force[one.id].shares()}
    rules = Rules(policy_of(assignment), zone_of(assignment), weights)
    submissions = _submissions(db, chosen, in_force, evaluations or {})
    exceptions, moment = accommodations(db, assignment), now()
    started = timers.of(db, assignment, member_ids)

    students = select(Member.id, Member.section, Mark.override, Mark.override_reason, Mark.zeroed)
    students = students.outerjoin(Mark, (Mark.member_id == Member.id) & (Mark.assignment_id == assignment.id))
    marks = {}
    for member_id, section, override, reason, zeroed in db.execute(students.where(chosen)):
        own, section = exceptions.get(member_id), (sections or {}).get(member_id, section)
        timer = started.get(member_id)
        dates, excused = timers.own_dates(assignment, section, own, timer), bool(own and own.excused)
        drawn = timers.drawn(assignment, timer, submissions[member_id]) if assignment.is_exam else None
        facts = StudentFacts(
            dates,
            submissions[member_id],
            excused,
            override,
            reason or "",
            bool(zeroed),
            bool(own and own.unassigned),
            drawn=None if drawn is None else {one.id for one in drawn},
        )
        marks[member_id] = assignment_mark(rules, facts, moment)
    return marks


def mark_of(db: Session, assignment: Assignment, member: Member) -> AssignmentMark:
    return marks_of(db, assignment, [member.id])[member.id]


def _submissions(
    db: Session,
    chosen: ColumnElement[bool],
    criteria: Mapping[int, Criteria],
    evaluations: Mapping[int, Evaluation],
) -> dict[int, dict[int, list[CreditedAttempt]]]:
    """The credited attempts, by member id and then by exercise id."""
    credited = (
        select(Attempt.id).select_from(Member).join(Credit).join(Attempt).outerjoin(Result).where(chosen)
    )
    # Adding 0 hides the index, from which SQLite would try each attempt with each of the chosen members.
    is_at = (Attempt.exercise_id + 0).in_
    # Reports are large, and only a marker's part sets the expected score apart from the real one.
    by_hand = [exercise_id for exercise_id, one in criteria.items() if "manual" in one.shares()]
    with_rules = [exercise_id for exercise_id, one in criteria.items() if one.required or one.forbidden]
    reports: dict[int, Evaluation] = {}
    if by_hand or with_rules:
        for_marker = is_at(by_hand) | (is_at(with_rules) & Result.score.is_(None))
        stored = db.execute(credited.add_columns(Result.report).where(for_marker))
        reports = {attempt_id: Evaluation.model_validate(report) for attempt_id, report in stored if report}
    reports |= evaluations

    query = credited.outerjoin(Attempt.review).where(is_at(criteria))
    query = query.add_columns(Member.id, Attempt.exercise_id, Attempt.submitted_at)
    rows = db.execute(
        query.add_columns(Result.attempt_id, Result.score, Review.adjusted_score, Review.rulings)
    )
    found: dict[int, dict[int, list[CreditedAttempt]]] = defaultdict(dict)
    for attempt_id, member_id, exercise_id, submitted_at, result, score, manual, rulings in rows:
        expected = score
        if evaluation := reports.get(attempt_id):
            evaluation = evaluation.ruled(rulings or {})
            expected = expected_score(criteria[exercise_id], evaluation)
            if attempt_id in evaluations:
                score = attempt_score(criteria[exercise_id], evaluation, manual)
        is_tested = result is not None or attempt_id in evaluations
        submission = CreditedAttempt(
            attempt_id, submitted_at, score, 1 if expected is None else expected, is_tested
        )
        found[member_id].setdefault(exercise_id, []).append(submission)
    return found
