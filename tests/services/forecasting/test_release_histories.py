"""Random histories of releases, among hand-ins and changes of marks, against a practice LMS."""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule

from lti_grader.db.tables.courses import Course
from lti_grader.db.tables.estimates import TrainedModel
from lti_grader.services.forecasting import models, releases
from tests.support.classroom import Classroom
from tests.support.connection import words
from tests.support.forms import form_in
from tests.support.mark_histories import DEADLINES, POLICIES, STUDENTS, MarkHistory
from tests.support.release_pages import Released
from tests.support.releasing import act, catch_up, estimates

pytestmark = pytest.mark.stateful

STAGES = ["withdrawn", "released", "released", "unreleased"]
SETTINGS = st.fixed_dictionaries(
    {
        "scale_maximum": st.sampled_from([10, 100]),
        "pass_percent": st.sampled_from([50, 60]),
        "release": st.sampled_from(["manual", "automatic"]),
    }
)


class Reading(NamedTuple):
    grade: float
    top: float
    pass_mark: float | None = None
    """None for a grade that the teacher set."""


@dataclass
class DocumentedReleases:
    """The instructor's guide, with the model's estimates taken as given. Shares are of the scale."""

    settings: dict = field(
        default_factory=lambda: {"scale_maximum": 10, "pass_percent": 50, "release": "manual"}
    )
    confirmed: bool = False
    override_shares: dict = field(default_factory=dict)
    edited_shares: dict = field(default_factory=dict)
    estimates: dict = field(default_factory=dict)
    out: dict = field(default_factory=dict)
    has_released: bool = False

    @property
    def proposed(self):
        top = self.settings["scale_maximum"]
        pass_mark = top * self.settings["pass_percent"] / 100
        estimated = {who: Reading(round(grade, 2), top, pass_mark) for who, grade in self.estimates.items()}
        return estimated | {
            who: Reading(round(share * top, 2), top) for who, share in self.override_shares.items()
        }

    def release(self):
        self.has_released |= self.proposed != self.out
        self.out = self.proposed

    def withdraw(self):
        self.out, self.has_released, self.settings = {}, False, self.settings | {"release": "manual"}

    def reads(self, who):
        if who in self.out and who in self.edited_shares:
            return Reading(round(self.edited_shares[who] * self.out[who].top, 2), self.out[who].top)
        return self.out.get(who)

    def cell_share(self, who):
        return self.edited_shares.get(
            who, self.out[who].grade / self.out[who].top if who in self.out else None
        )


class ReleaseHistory(MarkHistory):
    """The course reuses a trained one's model, so that no step has to train."""

    def __init__(self, app, original, lms, visit):
        self.original, self.rules_of_release, self.tab = original, DocumentedReleases(), None
        super().__init__(app)
        lms.faults.error_share = 0
        self.course = Released(self.classroom, lms, visit, self.members)
        # A session belongs to one platform's user, and these have just moved to the LMS.
        self.teacher, self.students = self.course.teacher, [visit(one) for one in self.members]
        self.course.save_settings(scale_maximum="10")

    def new_classroom(self):
        room = Classroom(self.site)
        with self.site.database.write() as db:
            for _ in range(2):
                models.reuse(db, *(db.get_one(Course, one.course.id) for one in (self.original, room)), None)
        return room

    @property
    def is_down(self):
        return bool(self.course.lms.faults.error_share)

    @initialize(policy=POLICIES, due=DEADLINES, stage=st.sampled_from(STAGES))
    def set_the_assignment(self, policy, due, stage):
        super().set_the_assignment(policy, due, (1, 0))
        if stage != "unreleased":
            self.catch_up()
            self.release()
        if stage == "withdrawn" and self.rules_of_release.has_released:
            self.marks_agree_everywhere()
            self.withdraw()

    @rule(wanted=SETTINGS, then_open_a_tab=st.booleans())
    def save_settings(self, wanted, then_open_a_tab):
        self.course.press("/settings", "Save the settings", **wanted)
        self.rules_of_release.settings = wanted
        if then_open_a_tab:
            self.tab = wanted, form_in(self.teacher, f"{self.course.url}/settings", "Save the settings")

    @precondition(lambda self: self.tab)
    @rule()
    def save_the_open_tab(self):
        (opened_on, form), self.tab = self.tab, None
        assert form.send().status_code == (302 if opened_on == self.rules_of_release.settings else 400)

    @rule(pick=st.integers(0, 1))
    def go_back_to_a_model(self, pick):
        model = self.classroom.rows(TrainedModel, course_id=self.classroom.course.id)[pick]
        self.teacher.post(f"{self.course.url}/trust/models/{model.id}/use")

    @rule()
    def release(self):
        expected = self.rules_of_release
        if not expected.confirmed:
            self.teacher.post(f"{self.course.url}/release/weight", data={"confirmed": "y"})
            expected.confirmed = True
        elif expected.settings["release"] == "automatic":
            return
        if expected.settings["release"] == "manual" and self.offers_a_release():
            self.course.press("/release", "Release ")
            assert not self.offers_a_release()
            expected.release()

    @precondition(lambda self: self.rules_of_release.has_released)
    @rule()
    def withdraw(self):
        self.course.press("/release", "Yes, withdraw them")
        self.rules_of_release.withdraw()

    @rule(who=STUDENTS, share=st.sampled_from([0.75, 0.125, 0, None]))
    def override_estimate(self, who, share):
        expected, path = self.rules_of_release, f"/students/{self.members[who].id}"
        if share is not None:
            grade = share * expected.settings["scale_maximum"]
            self.course.press(path, "Save the override", grade=grade, reason="Oral exam")
            expected.override_shares[who] = share
        elif expected.override_shares.pop(who, None) is not None:
            self.course.press(path, "Remove the override")

    @precondition(lambda self: not self.is_down)
    @rule(who=STUDENTS, share=st.sampled_from([0.987, 0.013, None]))
    def edit_in_the_lms(self, who, share):
        edits = self.rules_of_release.edited_shares
        if share is not None:
            edits[who] = share
        elif edits.pop(who, None) is None:
            return
        self.course.edit_in_lms(self.members[who], share and share * self.course.column.maximum)
        act(self.classroom, releases.look_for_edits)

    @rule()
    def lms_goes_down_or_comes_back(self):
        self.course.lms.faults.error_share = int(not self.is_down)

    def offers_a_release(self):
        return "What will change" in self.course.page("/release")

    def catch_up(self):
        catch_up(self.classroom)
        super().marks_agree_everywhere()
        expected, grades = self.rules_of_release, estimates(self.classroom)
        expected.estimates = {
            who: grades[one.id] for who, one in enumerate(self.members) if grades[one.id] is not None
        }
        if expected.confirmed and expected.settings["release"] == "automatic":
            expected.release()
        self.course.deliver()

    @invariant()
    def marks_agree_everywhere(self):
        self.catch_up()
        expected, page = self.rules_of_release, self.course.page("/release")
        assert expected.proposed == expected.out or "What will change" in page
        agreeing = [self.check_estimate(who) for who in range(len(self.members))]
        if not all(agreeing):
            assert self.is_down
            assert "Where the gradebook differs" in page or "What remains in the gradebook" in page

    def check_estimate(self, who):
        """Checks both pages of one student, and returns whether their cell agrees."""
        expected, member = self.rules_of_release.reads(who), self.members[who]
        page = words(self.students[who].get(f"{self.course.url}/progress"))
        assert read_from(page) == expected
        told = re.search(r"Has now ([\d.]+) out of (\d+)", self.course.page(f"/students/{member.id}"))
        assert (told and tuple(map(float, told.groups()))) == (expected and expected[:2])
        cell = self.course.cell(member)
        share = cell and cell / self.course.column.maximum
        agrees = share == pytest.approx(self.rules_of_release.cell_share(who), abs=1e-4)
        assert agrees or "has not reached the gradebook" in page or "may still show an earlier one" in page
        return agrees


def read_from(page):
    estimated = re.search(r"([\d.]+) \([\d.]+ to [\d.]+\).*Marks go up to (\d+), and (\d+) is a pass", page)
    found = estimated or re.search(r"([\d.]+) / (\d+) Your teacher set this grade", page)
    return found and Reading(*map(float, found.groups()))


def test_after_any_history_the_student_the_teacher_and_the_gradebook_agree_on_a_release(
    run_histories, classroom, term, tool_url, lms, visit
):
    run_histories(partial(ReleaseHistory, original=classroom, lms=lms, visit=visit), steps=15)
