from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from lti_grader.marking.criteria import Case, Criteria, Weights
from lti_grader.marking.policy import Dates, Policy, Scored, assignment_score, attempt_score, counted_attempt
from lti_grader.marking.results import Evaluation
from lti_grader.messages import msg

DUE = datetime(2026, 3, 28, 23, 59, tzinfo=ZoneInfo("Europe/Madrid"))
DAY = timedelta(days=1)
CASES = [Case(name="a", stdout="1")]


@pytest.mark.parametrize(
    ("seconds", "penalty"), [(-1, 0), (59.9, 0), (60, 0.1), (86459, 0.1), (86460, 0.2), (9e5, 0.25)]
)
def test_each_day_begun_after_the_due_minute_costs_its_penalty(seconds, penalty):
    submitted = DUE.astimezone(UTC) + timedelta(seconds=seconds)
    assert Policy(penalty_per_day=10, max_penalty=25).penalty(submitted, DUE) == penalty


def test_grace_and_no_due_date_cost_nothing():
    policy = Policy(penalty_per_day=10, grace_minutes=15)
    assert policy.penalty(DUE + timedelta(minutes=15), DUE) == policy.penalty(DUE, None) == 0


def test_the_best_attempt_is_chosen_after_penalties():
    attempts = [Scored(1, DUE - DAY, 0.8), Scored(2, DUE + DAY / 2, 1.0)]
    assert counted_attempt(attempts, Policy(penalty_per_day=50), DUE) == (1, 0.8, 0)
    assert counted_attempt(attempts, Policy(penalty_per_day=50, counted="latest"), DUE) == (2, 0.5, 0.5)
    assert counted_attempt(attempts, Policy(penalty_per_day=50), DUE + DAY) == (2, 1.0, 0)
    assert counted_attempt([], Policy(), DUE) is None


def test_an_extension_keeps_the_assignment_open():
    dates = Dates(DUE - 7 * DAY, DUE, DUE + DAY)
    assert [dates.state(DUE + days * DAY) for days in (-8, 0, 0.5, 2)] == [
        "upcoming",
        "open",
        "late",
        "closed",
    ]
    assert dates.overridden_by(Dates(due_at=DUE + 3 * DAY)).state(DUE + 2 * DAY) == "open"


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
    assert assignment_score([(10, None), (30, None)]) is None
    assert assignment_score([(10, 1.0), (30, None)]) == 0.25


def test_criteria_survive_storage_and_refuse_paths_that_leave_the_folder():
    criteria = Criteria(cases=CASES, data_files={"data/image.bin": bytes(range(256))})
    assert Criteria.model_validate(criteria.model_dump(mode="json")) == criteria
    with pytest.raises(ValidationError):
        Criteria(data_files={"../escape": b""})
