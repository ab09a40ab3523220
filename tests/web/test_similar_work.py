"""Similar work, from the hand-in to the staff's pages."""

import json
from datetime import timedelta
from io import BytesIO
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from lti_grader.assessment.options import Family
from lti_grader.assessment.results import Estimate, Reason
from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Exercise, GroupMembership
from lti_grader.db.tables.attempts import Credit, Mark
from lti_grader.db.tables.courses import Cohort, Role
from lti_grader.db.tables.similarity import SimilarPair, StoredFingerprint
from lti_grader.jobs.runner import run_owed
from lti_grader.messages import msg
from lti_grader.services import changes
from lti_grader.services.assignments import editing
from lti_grader.services.similarity import comparing, pairs
from tests.services.cohorts.test_past_terms import start_new_term
from tests.support.browser import PHONE, accessibility_faults
from tests.support.copying import DISGUISED, HONEST, ORIGINAL
from tests.support.forms import form_in
from tests.support.marking import text_of
from tests.support.site import on_each_database


class Lab:
    """Ada wrote a program on Monday, and three others their own."""

    def __init__(self, room):
        self.room, self.url = room, f"{room.url}/similarity"
        self.exercise = room.assignment("lab", title="Marks").exercises[0]
        self.ada = self.hand_in("Ada", ORIGINAL, days_ago=5)
        for number, text in enumerate(HONEST):
            self.hand_in(f"Honest {number}", text)

    def hand_in(self, who, text, days_ago=0, **columns):
        member = self.room.member(name=who, lms_groups=[who], **columns) if isinstance(who, str) else who
        self.room.hand_in(member, self.exercise, text, submitted_at=now() - timedelta(days_ago))
        return member

    def change(self, **columns):
        with self.room.site.database.write() as db:
            editing.change(db, db.get_one(Exercise, self.exercise.id).assignment, None, {}, **columns)

    def compare(self):
        return compare(self.room)


def compare(room):
    """Run the comparison that is owed, without its delay."""
    run_owed(room.site, changes.MEASURE)
    with room.site.database.write() as db:
        assert outbox.status(db, changes.COMPARE, room.course.id)
        outbox.owe(db, changes.COMPARE, room.course.id)
    run_owed(room.site, changes.COMPARE)
    return room.rows(SimilarPair)


@pytest.fixture
def lab(classroom):
    return Lab(classroom)


@on_each_database
def test_a_disguised_copy_is_listed_with_who_had_it_first_and_changes_no_mark(lab, visit):
    bo = lab.hand_in("Bo", DISGUISED, days_ago=3)
    lab.hand_in(lab.ada, ORIGINAL + "print()\n")
    marks = [(one.member_id, one.score) for one in lab.room.rows(Mark)]
    (pair,) = lab.compare()
    teacher = visit(lab.room.teacher)
    assert "Ada and Bo" in text_of(teacher.get(lab.url))
    assert f"{lab.url}/pairs/{pair.id}" in teacher.get(f"{lab.room.url}/students/{bo.id}").text
    page = text_of(teacher.get(f"{lab.url}/pairs/{pair.id}"))
    assert "Handed in first by Ada" in page
    assert "Handed in first by Bo" not in page
    assert [(one.member_id, one.score) for one in lab.room.rows(Mark)] == marks


def test_a_passage_dates_from_the_first_attempt_that_held_it(lab, visit):
    lab.hand_in(
        "Bo",
        ORIGINAL + "import os\n" + "print(sorted({width, noise}, key=abs)[::-1], sep=chr(9))",
        days_ago=3,
    )
    lab.hand_in(
        lab.ada,
        ORIGINAL + "del width\n" + "print(sorted({width, noise}, key=abs)[::-1], sep=chr(9))",
        days_ago=1,
    )
    (pair,) = lab.compare()
    page = text_of(visit(lab.room.teacher).get(f"{lab.url}/pairs/{pair.id}"))
    assert "Passage 1 Handed in first by Ada" in page
    assert "Passage 2 Handed in first by Bo" in page


def test_earlier_terms_count_but_not_a_repeating_students_own_work(lab, visit):
    room = lab.room
    past = room.add(Cohort(course_id=room.course.id, name="2025", archived_at=now()))
    exercise = room.assignment("lab", cohort_id=past.id).exercises[0]
    room.hand_in(room.member(cohort_id=past.id, user_id=lab.ada.user_id), exercise, ORIGINAL)
    assert lab.compare() == []
    room.hand_in(room.member(cohort_id=past.id, name="Old Hand"), exercise, HONEST[2])
    assert len(lab.compare()) == 1
    assert "Old Hand (2025)" in text_of(visit(room.teacher).get(lab.url))


def test_partners_and_test_students_are_no_pair(lab):
    bo = lab.hand_in("Bo", ORIGINAL)
    lab.hand_in("Tester", ORIGINAL, role=Role.TEST_STUDENT)
    for member in (lab.ada, bo):
        lab.room.add(
            GroupMembership(assignment_id=lab.exercise.assignment_id, member_id=member.id, code="ours")
        )
    lab.change(policy={"group_size": 2})
    assert lab.compare() == []
    lab.change(policy={})
    assert len(lab.compare()) == 1, "their group has ended"


def test_partners_and_one_other_student_are_a_pair_and_no_cluster(lab, visit):
    bo = lab.hand_in("Bo", DISGUISED)
    (credit,) = lab.room.rows(Credit, member_id=bo.id)
    lab.room.add(Credit(attempt_id=credit.attempt_id, member_id=lab.room.member(name="Cy").id))
    lab.compare()
    teacher, url = visit(lab.room.teacher), f"{lab.url}/exercises/{lab.exercise.id}"
    assert "Clusters" not in teacher.get(url).text
    lab.hand_in("Di", ORIGINAL)
    lab.compare()
    assert "4 students: Ada, Bo, Cy" in text_of(teacher.get(url))


def test_starter_code_that_is_added_later_is_discounted(lab, site):
    lab.hand_in("Bo", ORIGINAL)
    assert lab.compare()
    with site.database.write() as db:
        db.execute(update(Exercise).values(starter=ORIGINAL))
        changes.class_changed(db, lab.room.cohort)
    assert lab.compare() == []


def test_a_short_exercise_says_so_and_lists_nobody(classroom, visit):
    exercise = classroom.assignment().exercises[0]
    for _ in range(3):
        classroom.hand_in(classroom.member(), exercise, "print(int(input()) * 2)\n")
    compare(classroom)
    page = text_of(visit(classroom.teacher).get(f"{classroom.url}/similarity/exercises/{exercise.id}"))
    assert "too short to tell" in page
    assert "No work stands out" in page


def test_a_new_upload_is_the_only_one_read_and_scored(lab, monkeypatch):
    bo = lab.hand_in("Bo", "print(1)\n")
    assert lab.compare() == []
    lab.hand_in(bo, DISGUISED)
    read, scored = [], []
    sources, scores = comparing.sources, comparing.SimilarityIndex.scores
    monkeypatch.setattr(comparing, "sources", lambda files: read.append(files[0][1]) or sources(files))
    monkeypatch.setattr(
        comparing.SimilarityIndex, "scores", lambda self, rows: scored.extend(rows) or scores(self, rows)
    )
    assert len(lab.compare()) == 1
    assert (list(filter(None, read)), len(scored)) == ([DISGUISED], 1)


PADDED = ORIGINAL + "import os\nprint(sorted({width, noise}, key=abs)[::-1], sep=os.linesep)\n"


def test_a_dismissal_outlasts_work_that_is_no_closer_and_can_be_undone(lab, visit):
    bo = lab.hand_in("Bo", PADDED)
    (pair,) = lab.compare()
    teacher, url = visit(lab.room.teacher), f"{lab.url}/pairs/{pair.id}/dismissal"
    teacher.post(url)
    for newcomers in (0, 1, 3):
        lab.hand_in(bo, PADDED + f"# Version {newcomers}\n")
        for number in range(newcomers):
            # The padding becomes common, so the very same programs score higher than they did.
            lab.hand_in(f"Late {number}", HONEST[0][:17] + PADDED.removeprefix(ORIGINAL))
        lab.compare()
        assert "Ada" not in text_of(teacher.get(lab.url))
    teacher.post(url, data={"restore": "yes"})
    assert "Ada and Bo" in text_of(teacher.get(lab.url))


@pytest.mark.parametrize("newcomers", [0, 3])
def test_a_dismissed_pair_returns_with_a_closer_copy(lab, visit, newcomers):
    bo = lab.hand_in("Bo", PADDED)
    (pair,) = lab.compare()
    teacher, url = visit(lab.room.teacher), f"{lab.url}/pairs/{pair.id}"
    old_page = form_in(teacher, url, "Dismiss the pair")
    form_in(teacher, url, "Dismiss the pair").send()
    lab.hand_in(bo, ORIGINAL)
    for number in range(newcomers):
        lab.hand_in(f"Late {number}", f"print({number})\n")
    assert [(one.id, one.score) for one in lab.compare()] == [(pair.id, 1)]
    assert "later work is more alike" in text_of(teacher.get(url))
    old_page.send()
    assert "Ada and Bo" in text_of(teacher.get(lab.url))


def test_last_terms_pair_can_be_read_and_exported(lab, visit):
    bo = lab.hand_in("Bo", DISGUISED)
    (pair,) = lab.compare()
    teacher, url = visit(lab.room.teacher), f"{lab.url}/pairs/{pair.id}"
    start_new_term(lab.room, teacher, "Spring")
    assert url in teacher.get(f"{lab.room.url}/students/{bo.id}").text
    assert "Handed in first by Ada" in form_in(teacher, url, "Export as one file").send().text
    assert teacher.post(f"{url}/dismissal").status_code == 404


def test_a_student_with_a_pair_is_not_said_to_resemble_others_less_than_is_usual():
    less, more = (
        Reason(sentence=msg("Likeness"), amount=one, families=(Family.LIKENESS,)) for one in (1, -1)
    )
    estimate = Estimate.model_construct(reasons=(less, more))
    assert pairs.without_praise_for_unlikeness(estimate).reasons == (more,)


def test_a_limited_assistant_sees_a_pair_only_if_both_students_are_theirs(lab, visit):
    lab.hand_in("Bo", DISGUISED)
    (pair,) = lab.compare()
    for groups, sees in ((["Ada"], False), (["Bo"], False), (["Ada", "Bo"], True)):
        assistant = visit(lab.room.member(role=Role.ASSISTANT, lms_groups=groups))
        assert ("Bo" in text_of(assistant.get(lab.url))) == sees
        assert assistant.get(f"{lab.url}/pairs/{pair.id}").status_code == (200 if sees else 404)
        assert assistant.post(f"{lab.url}/pairs/{pair.id}/dismissal").status_code == (302 if sees else 404)
    assert visit(lab.ada).get(f"{lab.url}/pairs/{pair.id}").status_code == 403


def test_either_students_export_holds_the_pair_and_erasure_removes_it(lab, visit):
    bo = lab.hand_in("Bo", DISGUISED)
    (pair,) = lab.compare()
    teacher, students = visit(lab.room.teacher), f"{lab.room.url}/privacy/students"
    for student in (lab.ada, bo):
        data = json.loads(
            ZipFile(BytesIO(teacher.post(f"{students}/{student.id}/export").data)).read("data.json")
        )
        assert [row["id"] for row in data["similar_pairs"]] == [pair.id]
    teacher.post(f"{students}/{bo.id}/erase")
    assert lab.room.rows(SimilarPair) == lab.compare() == []
    assert len(lab.room.rows(StoredFingerprint)) == 4


@pytest.mark.browser
@pytest.mark.slow
def test_a_teacher_reads_exports_and_dismisses_a_pair(page, in_moodle):
    lms, course = in_moodle.lms, in_moodle.course
    link = lms.add_link(course, "Dashboard", None, {"page": "dashboard"})
    page.goto(f"{lms.url}/courses/{course.id}/as/{in_moodle.teacher.id}/activity?link={link.id}")
    tool = page.frame_locator("iframe[name=tool]")
    expect(tool.get_by_role("navigation", name="Course")).to_be_visible()
    lab = Lab(in_moodle.classroom())
    lab.hand_in("Bo", DISGUISED + "# </code><script>\n")
    lab.hand_in("Cy", ORIGINAL)
    lab.compare()

    def arrive(heading):
        expect(tool.get_by_role("heading", level=1)).to_contain_text(heading)
        assert accessibility_faults(page.frame("tool")) == []

    tool.locator("nav a", has_text="Similar work").dispatch_event("click")
    arrive("Similar work")
    tool.get_by_role("table", name="By exercise").get_by_role("link", name="Marks").click()
    arrive("Marks")
    expect(tool.get_by_text("Ada, Bo")).to_be_visible()
    tool.get_by_role("link", name="Ada · Bo").press("Enter")
    arrive("alike")
    with page.expect_download() as download:
        tool.get_by_role("button", name="Export as one file").click()
    exported = download.value.path().read_text()
    assert ("Handed in first by Ada" in exported, "<script" in exported, "<link" in exported) == (
        True,
        False,
        False,
    )
    page.set_viewport_size(PHONE)
    assert page.frame("tool").evaluate("document.documentElement.scrollWidth <= innerWidth")
    tool.get_by_role("button", name="Dismiss the pair").click()
    arrive("Marks")
    expect(tool.get_by_role("table", name="Dismissed pairs")).to_contain_text("Ada · Bo")
