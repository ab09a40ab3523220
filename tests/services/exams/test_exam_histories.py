"""Random histories of an exam, checked after every step against the rules in docs/exams.md."""

from dataclasses import dataclass, field
from datetime import timedelta

import pytest
from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation
from lti_grader.db.tables.exams import ExamAbsence, ExamMark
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
    is_zeroed: bool = False

    @property
    def last_start(self):
        return self.closes + self.extra

    @property
    def is_sitting(self):
        return self.started is not None and not self.is_over

    @property
    def end(self):
        return min(self.started + LENGTH, self.closes) + self.extra + LENGTH * self.percent / 100

    @property
    def points(self):
        return self.override or (5 * len(self.handed_in) or (0 if self.is_zeroed else None))

    @property
    def is_absent(self):
        return self.is_zeroed and self.started is None and self.override is None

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
        self.exam.start_make_up(self.members[who], self.clients[who])
        own = self.expected[who]
        if own.started is None and self.clock < own.last_start:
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
        end = own.last_start if own.started is None else own.end
        post_and_confirm(self.exam.teacher, url, minutes=20)
        own.is_zeroed = False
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

    @precondition(lambda self: self.expected[1].started is None)
    @rule()
    def grant_a_make_up(self):
        own, until = self.expected[1], now().replace(second=0, microsecond=0) + timedelta(minutes=200)
        url = f"{self.exam.url}/students/{self.members[1].id}/terms"
        post_and_confirm(self.exam.teacher, url, due_at=until.strftime("%Y-%m-%dT%H:%M"))
        own.closes, own.is_zeroed = self.clock + 200, False

    @rule()
    def let_the_marks_out(self):
        self.is_out |= self.is_over_for_class
        reply = self.exam.teacher.post(f"{self.exam.url}/exam/release")
        assert reply.status_code == (303 if self.is_out else 400)

    @rule(zeroed=st.booleans())
    def post_or_take_back_a_zero(self, zeroed):
        own, url = self.expected[1], f"{self.room.url}/marking/assignments/{self.exam.assignment.id}/zeros"
        post_and_confirm(self.exam.teacher, url if zeroed else f"{url}/take-back", members=self.members[1].id)
        has_time = self.clock < own.last_start if own.started is None else own.is_sitting
        if not (has_time or own.handed_in or own.override):
            own.is_zeroed = zeroed

    @property
    def is_over_for_class(self):
        return self.clock > CLOSES and not any(own.is_sitting for own in self.expected)

    @invariant()
    def marks_agree_everywhere(self):
        self.exam.wait(0)
        for own in self.expected:
            assume(not own.is_sitting or abs(own.end - self.clock) > 1.5)
            assume(own.started is not None or abs(own.last_start - self.clock) > 1.5)
            if own.is_sitting and own.end < self.clock:
                own.stop()
        make_up_is_to_come = any(own.started is None and self.clock < own.last_start for own in self.expected)
        self.is_out |= self.is_over_for_class and not make_up_is_to_come
        for member, own in zip(self.members, self.expected, strict=True):
            posted = next((one.score for one in self.room.rows(Grade, member_id=member.id)), None)
            recorded = next((one.low for one in self.room.rows(ExamMark, member_id=member.id)), None)
            assert bool(self.room.rows(ExamAbsence, member_id=member.id)) == own.is_absent
            assert posted == (own.points if self.is_out and not own.is_sitting else None)
            if self.clock < CLOSES:
                assert recorded is None
            elif self.is_over_for_class or (self.is_out and not own.is_sitting):
                assert recorded == (None if own.is_absent else own.points)


@pytest.mark.stateful
@pytest.mark.slow
def test_after_any_history_the_gradebook_and_the_courses_exam_hold_each_students_mark(run_histories):
    run_histories(ExamHistory, steps=15)
