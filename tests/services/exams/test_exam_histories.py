"""Random histories of an exam, checked after every step against the rules in docs/exams.md."""

from dataclasses import dataclass, field

import pytest
from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from lti_grader.db.tables.assignments import Accommodation
from lti_grader.db.tables.exams import ExamMark
from lti_grader.db.tables.gradebook import Grade
from tests.support.classroom import Classroom
from tests.support.exams import ANSWER, ExamRoom
from tests.support.forms import post_and_confirm
from tests.support.web import visit_as

STUDENTS, PLACES = st.sampled_from([0, 1]), st.sampled_from([0, 1])
LENGTH, CLOSES = 60, 120


@dataclass
class Candidate:
    """Times are minutes from the history's start. Steps take odd lengths, and so keep clear of any end."""

    started: float | None = None
    is_over: bool = False
    closes: float = CLOSES
    extra: int = 0
    percent: int = 0
    drafts: set = field(default_factory=set)
    handed_in: set = field(default_factory=set)
    override: int | None = None

    @property
    def is_sitting(self):
        return self.started is not None and not self.is_over

    @property
    def end(self):
        return min(self.started + LENGTH, self.closes) + self.extra + LENGTH * self.percent / 100

    @property
    def points(self):
        return self.override or (5 * len(self.handed_in) or None)

    def stop(self):
        self.is_over, self.handed_in = True, self.handed_in | self.drafts


class ExamHistory(RuleBasedStateMachine):
    """Each student gets the first exercise, and one of the other two."""

    def __init__(self, app):
        super().__init__()
        self.room = Classroom(app.extensions["site"])
        self.exam = ExamRoom(
            self.room, lambda one: visit_as(app, one), exercises=3, pools={"2": "A", "3": "A"}
        )
        self.members = [self.exam.member, self.room.member()]
        self.clients = list(map(self.exam.visit, self.members))
        self.expected, self.clock, self.is_out = [Candidate(), Candidate()], 0, False

    def exercise(self, who, place):
        keys = self.exam.timer(self.members[who]).drawn if self.expected[who].started is not None else "12"
        return next(one for one in self.exam.exercises if one.key == keys[place])

    @initialize(percent=st.sampled_from([0, 50]), wait=st.sampled_from([0, 77]), place=PLACES)
    def begin(self, percent, wait, place):
        self.allow(0, percent)
        self.wait(wait)
        self.start(0)
        self.save(0, place)

    @rule(who=STUDENTS)
    def start(self, who):
        self.exam.start(self.clients[who])
        own = self.expected[who]
        if own.started is None and self.clock < own.closes + own.extra:
            own.started = self.clock

    @rule(who=STUDENTS, place=PLACES)
    def save(self, who, place):
        own = self.expected[who]
        if not (own.is_over and self.is_out):
            reply = self.exam.save(ANSWER, self.exercise(who, place), self.clients[who])
            assert reply.status_code == (200 if own.is_sitting else 403)
            own.drafts |= {place} if own.is_sitting else set()

    @rule(who=STUDENTS)
    def finish(self, who):
        self.exam.finish(client=self.clients[who])
        if self.expected[who].is_sitting:
            self.expected[who].stop()

    @rule(minutes=st.sampled_from([14, 49, 77]))
    def wait(self, minutes):
        self.clock += minutes
        self.exam.wait(minutes)

    @rule(who=STUDENTS, percent=st.sampled_from([0, 50]))
    def allow(self, who, percent):
        own, url = self.expected[who], f"{self.exam.url}/exam/students/{self.members[who].id}"
        own.percent = percent
        post_and_confirm(
            self.exam.teacher, url, extra_minutes=self.extra_minutes(who), extra_time_percent=percent
        )

    def extra_minutes(self, who):
        rows = self.room.rows(Accommodation, member_id=self.members[who].id)
        return rows[0].extra_minutes if rows else 0

    @rule(who=STUDENTS)
    def give_time(self, who):
        own, url = self.expected[who], f"{self.exam.url}/exam/students/{self.members[who].id}/time"
        end = own.closes + own.extra if own.started is None else own.end
        post_and_confirm(self.exam.teacher, url, minutes=20)
        if own.started is None and end < self.clock:
            own.closes = self.clock + 20
            return
        given = self.extra_minutes(who) - own.extra
        assert given == pytest.approx(20 + max(0, self.clock - end), abs=1)
        own.extra, own.is_over = own.extra + given, False

    @rule(who=STUDENTS, points=st.sampled_from([3, None]))
    def override(self, who, points):
        self.expected[who].override = points
        url = f"{self.exam.url}/students/{self.members[who].id}/override"
        post_and_confirm(self.exam.teacher, url, points=points or "")

    @invariant()
    def marks_agree_everywhere(self):
        self.exam.wait(0)
        for own in self.expected:
            assume(not own.is_sitting or abs(own.end - self.clock) > 1.5)
            if own.is_sitting and own.end < self.clock:
                own.stop()
        self.is_out |= self.clock > CLOSES and not any(own.is_sitting for own in self.expected)
        for member, own in zip(self.members, self.expected, strict=True):
            posted = next((one.score for one in self.room.rows(Grade, member_id=member.id)), None)
            recorded = next((one.low for one in self.room.rows(ExamMark, member_id=member.id)), None)
            if own.is_sitting:
                assert posted is None
            elif self.is_out:
                assert posted == recorded == own.points
            elif self.clock < CLOSES:
                assert posted is recorded is None


@pytest.mark.stateful
@pytest.mark.slow
def test_after_any_history_the_gradebook_and_the_courses_exam_hold_each_students_mark(run_histories):
    run_histories(ExamHistory, steps=15)
