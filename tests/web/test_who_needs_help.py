import csv
import io
from datetime import timedelta

import pytest
from sqlalchemy import update

from lti_grader.db.base import now
from lti_grader.db.tables.courses import Role
from lti_grader.db.tables.estimates import StoredAssessment, TrendPoint
from lti_grader.db.tables.follow_ups import FollowUp
from lti_grader.jobs.runner import run_owed
from lti_grader.messages import msg
from lti_grader.services import changes
from tests.support.classroom import Classroom
from tests.support.connection import words
from tests.support.site import on_each_database


def exported(client, url, table="help"):
    text = client.get(f"{url}{'&' if '?' in url else '?'}export={table}").data.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


class FirstWeeks:
    """A class with no exam, and so no model."""

    def __init__(self, classroom, visit):
        self.classroom, self.teacher, self.url = classroom, visit(classroom.teacher), f"{classroom.url}/help"
        self.able, self.stuck = (
            classroom.member(name, launched_at=now(), section="A") for name in ("Able", "Stuck")
        )
        self.absent = classroom.member("Absent", section="B")
        first, second = self.set_work(14)
        for exercise in first, second:
            self.hand_in(self.able, exercise, 1)
        self.hand_in(self.stuck, first, 1)
        self.hand_in(self.stuck, second, 0, "print(1\n")
        self.assess()

    def set_work(self, days_ago):
        opens_at, exercises = (
            now() - timedelta(days_ago),
            [{"concepts": ["conditionals"]}, {"concepts": ["lists"]}],
        )
        return self.classroom.assignment(
            opens_at=opens_at, due_at=opens_at + timedelta(5), exercises=exercises
        ).exercises

    def hand_in(self, member, exercise, score, source="print(input())\n"):
        self.classroom.hand_in(member, exercise, source, known_score=score, submitted_at=now() - timedelta(6))

    def assess(self):
        with self.classroom.site.database.write() as db:
            changes.class_changed(db, self.classroom.cohort)
        run_owed(self.classroom.site, changes.MEASURE, changes.ASSESS_CLASS, changes.TALLY)

    def listed(self, query=""):
        return [row["Student"] for row in exported(self.teacher, self.url + query)]

    def follow_up(self, member, step, note=""):
        return self.teacher.post(f"{self.url}/{member.id}", data={"step": step, "note": note})


@pytest.fixture
def weeks(classroom, visit):
    return FirstWeeks(classroom, visit)


@on_each_database
def test_before_any_model_students_are_ranked_by_their_work(weeks):
    absent, stuck = exported(weeks.teacher, weeks.url)
    assert (absent["Student"], absent["Why"]) == ("Absent", "Has never opened the tool.")
    assert (stuck["Student"], stuck["Weakest concept"]) == ("Stuck", "Lists")
    assert "none of this is a grade" in words(weeks.teacher.get(weeks.url))


def test_work_that_is_not_due_yet_puts_nobody_on_the_list(weeks):
    weeks.set_work(1)
    weeks.assess()
    assert weeks.listed() == ["Absent", "Stuck"]
    assert "On track" in words(weeks.teacher.get(f"{weeks.classroom.url}/students/{weeks.able.id}"))


def test_the_list_filters_by_section(weeks):
    assert weeks.listed("?section=B") == ["Absent"]


def test_a_student_moves_between_the_lists_with_a_note(weeks):
    weeks.follow_up(weeks.stuck, "contacted", "Coming on Tuesday")
    assert weeks.listed() == ["Absent"]
    assert "Coming on Tuesday" in words(weeks.teacher.get(f"{weeks.url}?list=contacted"))
    weeks.follow_up(weeks.stuck, "resolved")
    assert (weeks.listed("?list=contacted"), weeks.listed("?list=resolved")) == ([], ["Stuck"])


def test_a_resolved_student_returns_only_when_things_get_worse(weeks):
    weeks.follow_up(weeks.stuck, "resolved")
    weeks.assess()
    assert "Stuck" not in weeks.listed()
    for exercise in weeks.set_work(8):
        weeks.hand_in(weeks.able, exercise, 1)
    weeks.assess()
    assert "Stuck" in weeks.listed()
    assert "Worse since" in words(weeks.teacher.get(weeks.url))


def stand(weeks, **figures):
    with weeks.classroom.site.database.write() as db:
        db.execute(update(StoredAssessment).filter_by(member_id=weeks.stuck.id).values(flags=[], **figures))


@pytest.mark.parametrize(
    ("then", "later", "returns"),
    [
        ({"progress": None}, {"progress": 0.3}, True),
        ({"progress": None}, {"progress": 0.5}, False),
        ({"progress": 0.5}, {"fail_chance": 0.9}, True),
        ({"progress": 0.1}, {"fail_chance": 0.9}, False),
        ({"fail_chance": 0.48}, {"fail_chance": 0.52}, False),
    ],
)
def test_a_student_contacted_before_there_was_a_figure_returns_at_high_risk(weeks, then, later, returns):
    stand(weeks, **then)
    weeks.follow_up(weeks.stuck, "contacted")
    stand(weeks, **later)
    assert ("Stuck" in weeks.listed()) == returns


@on_each_database
def test_a_student_who_recovered_and_fell_back_returns(weeks):
    weeks.follow_up(weeks.stuck, "resolved")
    with weeks.classroom.site.database.write() as db:
        db.execute(update(FollowUp).values(at=now() - timedelta(3)))
        db.merge(TrendPoint(member_id=weeks.stuck.id, day=(now() - timedelta(1)).date(), progress=0.9))
    assert "Stuck" in weeks.listed()


def test_a_risk_agrees_with_the_percentage_beside_it_and_can_be_searched_for(weeks):
    stand(weeks, fail_chance=0.497)
    assert "High risk 50% likely not to pass" in words(weeks.teacher.get(weeks.url))
    assert weeks.listed("?help-q=high+risk") == ["Absent", "Stuck"]


def test_the_one_sentence_reason_is_never_a_suspicion(weeks):
    reasons = [
        {"sentence": msg("Looks copied"), "amount": -3, "features": ["repeats"], "staff_only": True},
        {"sentence": msg("Hands in late"), "amount": -1, "features": ["lead"], "staff_only": False},
    ]
    stand(weeks, fail_chance=0.9, record={"estimate": {"reasons": reasons}})
    assert exported(weeks.teacher, weeks.url)[1]["Why"] == "Hands in late."


def test_follow_ups_need_the_right_a_known_step_and_a_student_of_this_course(weeks, site, visit):
    weeks.classroom.configure(ta_rights=["view_class"])
    assistant = visit(weeks.classroom.member(role=Role.ASSISTANT))
    assert assistant.post(f"{weeks.url}/{weeks.stuck.id}", data={"step": "resolved"}).status_code == 403
    assert weeks.follow_up(weeks.stuck, "review_asked").status_code == 400
    assert weeks.follow_up(weeks.stuck, "resolved", "x" * 2001).status_code == 400
    assert weeks.follow_up(Classroom(site).member(), "resolved").status_code == 404
    assert weeks.classroom.rows(FollowUp) == []


@on_each_database
def test_reteach_names_the_weak_concept_the_hard_exercise_and_the_error(weeks):
    url = f"{weeks.classroom.url}/reteach"
    concepts = {row["Concept"]: row["Needs work"] for row in exported(weeks.teacher, url, "concepts")}
    assert concepts == {"Conditionals": "0", "Lists": "1"}
    hardest = exported(weeks.teacher, url, "exercises")[0]
    assert hardest["Exercise"].endswith("· 2")
    assert (hardest["Still stuck"], hardest["Tried it"], hardest["Solved"]) == ("1", "2", "0.5")
    [error] = exported(weeks.teacher, url, "errors")
    assert (error["Error"], error["Students"], error["Most often in"]) == (
        "SyntaxError",
        "1",
        hardest["Exercise"],
    )
    assert exported(weeks.teacher, f"{url}?section=B", "errors") == []


def test_with_a_model_the_weakest_come_first_and_the_strongest_are_not_listed(term, teacher):
    rows = exported(teacher, f"{term.url}/help")
    ranks = [row["Student"].split()[0].removeprefix("0-") for row in rows]
    assert all(rank == "idle" or int(rank) < 12 for rank in ranks[:6])
    assert "29" not in ranks
    assert all(row["Why"] for row in rows)
    assert "Expected to pass" in words(teacher.get(f"{term.url}/reteach"))
