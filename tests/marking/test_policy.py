from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from lti_grader.deadlines import Dates
from lti_grader.marking.criteria import Case, Criteria, Weights
from lti_grader.marking.grading import CreditedAttempt, Rules, StudentFacts, assignment_mark
from lti_grader.marking.policy import PenalisedScore, Policy, attempt_score, counting
from lti_grader.marking.results import Evaluation
from lti_grader.messages import msg

MADRID = ZoneInfo("Europe/Madrid")
DUE = datetime(2026, 3, 14, 23, 59, tzinfo=MADRID)
DAY = timedelta(days=1)
CASES = [Case(name="a", stdout="1")]


@pytest.mark.parametrize(
    ("seconds", "penalty"), [(-1, 0), (59.9, 0), (60, 0.1), (86459, 0.1), (86460, 0.2), (9e5, 0.25)]
)
def test_each_day_begun_after_the_due_minute_costs_its_penalty(seconds, penalty):
    submitted = DUE.astimezone(UTC) + timedelta(seconds=seconds)
    policy = Policy(penalty_per_day=10, max_penalty=25)
    assert policy.penalty(policy.days_late(submitted, DUE, MADRID)) == penalty


def test_grace_and_no_due_date_cost_nothing():
    policy = Policy(penalty_per_day=10, grace_minutes=15)
    assert (
        policy.days_late(DUE + timedelta(minutes=15), DUE, MADRID) == policy.days_late(DUE, None, MADRID) == 0
    )


@pytest.mark.parametrize(("month", "saturday"), [(10, 24), (3, 28)])
def test_days_late_follow_the_courses_clocks_when_they_change(month, saturday):
    due = datetime(2026, month, saturday, 23, 59, tzinfo=MADRID)
    sunday, monday = (due + timedelta(hours=hours) for hours in (23.5, 24.5))
    days = [Policy().days_late(one.astimezone(UTC), due.astimezone(UTC), MADRID) for one in (sunday, monday)]
    assert days == [1, 2]


def test_the_best_attempt_is_chosen_after_penalties():
    work = {1: [CreditedAttempt(1, DUE - DAY, 0.8, 0.8, True), CreditedAttempt(2, DUE + DAY / 2, 1, 1, True)]}

    def counted(due_at, **policy):
        rules = Rules(Policy(penalty_per_day=50, **policy), MADRID, {1: 1})
        return assignment_mark(rules, StudentFacts(Dates(due_at=due_at), work), DUE).counted[1][:3]

    assert counted(DUE) == (1, 0.8, 0)
    assert counted(DUE, counted="latest") == (2, 0.5, 0.5)
    assert counted(DUE + DAY) == (2, 1, 0)


def test_an_attempt_that_waits_never_displaces_one_with_a_score():
    scores = [
        PenalisedScore(None),
        PenalisedScore(1, provisional=True),
        PenalisedScore(0.5),
        PenalisedScore(1, provisional=True),
        PenalisedScore(0.2),
    ]
    assert counting(scores, "best") == [True, True, True, False, False]
    assert counting(scores, "latest") == [True, True, True, False, True]


def test_an_extension_only_gives_time_but_a_date_in_the_lms_may_be_earlier():
    dates = Dates(due_at=DUE)
    assert dates.for_student(extension=DUE - DAY) == dates
    assert dates.for_student(in_lms=Dates()) == Dates().for_student(extension=DUE) == Dates()
    assert (
        dates.for_student(Dates(due_at=DUE + DAY), in_lms=Dates(due_at=DUE - 2 * DAY)).due_at == DUE - 2 * DAY
    )
    assert dates.for_student(in_lms=Dates(due_at=DUE - 2 * DAY), extension=DUE - DAY).due_at == DUE - DAY


def test_an_extension_keeps_the_assignment_open():
    dates = Dates(DUE - 7 * DAY, DUE, DUE + DAY)
    assert [dates.state(DUE + days * DAY) for days in (-8, 0, 0.5, 2)] == [
        "upcoming",
        "open",
        "late",
        "closed",
    ]
    assert dates.for_student(extension=DUE + 3 * DAY).state(DUE + 2 * DAY) == "open"


def test_parts_are_weighted_and_a_broken_rule_costs_its_share():
    criteria = Criteria(cases=CASES, references=["pass"], weights=Weights(tests=3, structure=1))
    parts = {"tests": 1.0, "structure": 0.6, "rubric": 0.0}
    assert attempt_score(criteria, Evaluation(parts=parts)) == 0.9
    assert attempt_score(criteria, Evaluation(parts=parts, broken_rules=[msg("Use a loop.")])) == 0.45


def test_no_mark_is_invented():
    assert attempt_score(Criteria(), Evaluation()) is None
    by_hand = Criteria(cases=CASES, weights=Weights(tests=1, manual=1))
    assert attempt_score(by_hand, Evaluation(parts={"tests": 1})) is None
    assert attempt_score(by_hand, Evaluation(parts={"tests": 1}), manual=0.5) == 0.75
    rules = Rules(Policy(), MADRID, {1: 10, 2: 30})
    assert assignment_mark(rules, StudentFacts(Dates(), {}), DUE).score is None
    assert (
        assignment_mark(
            rules, StudentFacts(Dates(), {1: [CreditedAttempt(1, DUE, None, 1, True)]}), DUE
        ).score
        is None
    )
    assert (
        assignment_mark(rules, StudentFacts(Dates(), {1: [CreditedAttempt(1, DUE, 1, 1, True)]}), DUE).score
        == 0.25
    )


def test_criteria_survive_storage_and_refuse_paths_that_leave_the_folder():
    criteria = Criteria(cases=CASES, data_files={"data/image.bin": bytes(range(256))})
    assert Criteria.model_validate(criteria.model_dump(mode="json")) == criteria
    with pytest.raises(ValidationError):
        Criteria(data_files={"../escape": b""})
