"""Random histories of one assignment, driven through the services and checked after every step."""

import re
from contextlib import contextmanager, nullcontext
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.gradebook import Grade, GradeColumn
from lti_grader.deadlines import Dates
from lti_grader.errors import UserError
from lti_grader.formats.hand_ins import SourceFile
from lti_grader.jobs.runner import run_owed
from lti_grader.marking.criteria import Case, Criteria, Weights
from lti_grader.services import changes
from lti_grader.services.assignments import editing, groups, handing_in, marks
from lti_grader.services.assignments.reviewing import (
    accommodations,
    comment_bank,
    marking_queue,
    reviews,
    same_programs,
    zeros,
)
from lti_grader.services.cohorts import people
from tests.support.classroom import Classroom
from tests.support.documented_rules import DocumentedRules, HandIn, Student, Task
from tests.support.grading import counted_work, put_into_effect, settle
from tests.support.marking import text_of
from tests.support.web import visit_as

SECTIONS = "AAB"
STUDENTS, TASKS = st.sampled_from(range(len(SECTIONS))), st.sampled_from([0, 1])
DEADLINES = st.sampled_from([-3.3, None, -1.3, -6.3, 2.7])
TIMES = st.sampled_from([-2, -4, -7, -1, 0])
SHARES = st.sampled_from([1, 0.5, 0, 0.875])
POLICIES = st.fixed_dictionaries(
    {
        "counted": st.sampled_from(["best", "latest"]),
        "group_size": st.sampled_from([2, 3, 1]),
        "max_attempts": st.sampled_from([None, 2]),
        "grace_minutes": st.sampled_from([0, 720]),
        "penalty_per_day": st.sampled_from([10, 0, 35]),
        "max_penalty": st.sampled_from([100, 25]),
    }
)
WEIGHTS = st.sampled_from([(1, 0), (60, 40), (0, 1), (0, 0)])
PROGRAMS = {
    True: "def down(n):\n    return down(n - 1) if n else 0\nprint(down(3))\n",
    False: "for n in range(3):\n    print(n)\n",
}


def refused_if(is_refused):
    return pytest.raises(UserError) if is_refused else nullcontext()


class MarkHistory(RuleBasedStateMachine):
    """Three students, two exercises and their teacher. ``self.expected`` follows each step by the docs."""

    def __init__(self, app):
        super().__init__()
        self.app, self.site, self.started = app, app.extensions["site"], now()
        self.classroom = room = self.new_classroom()
        self.members = [room.member(section=section) for section in SECTIONS]
        criteria = Criteria(cases=[Case(name="one", stdout="1")]).model_dump(mode="json")
        self.assignment = room.assignment(exercises=[{"criteria": criteria}] * 2, maximum=10)
        self.url = f"{room.url}/assignments/{self.assignment.id}"
        self.teacher, *self.students = (visit_as(app, one) for one in (room.teacher, *self.members))
        self.expected = DocumentedRules([Student(section) for section in SECTIONS], [Task(), Task()])
        self.bank = [{"points": -20}, {"points": -20}]

    def new_classroom(self):
        return Classroom(self.site)

    @contextmanager
    def writing(self):
        """A transaction, with the assignment and the students loaded in it."""
        with self.site.database.write() as db:
            yield (
                db,
                db.get_one(Assignment, self.assignment.id),
                [db.get_one(Member, one.id) for one in self.members],
            )

    def moment(self, days):
        return None if days is None else self.started + timedelta(days=days)

    def change_assignment(self, **columns):
        sections = {name: Dates(due_at=self.moment(due)) for name, due in self.expected.section_due.items()}
        with self.writing() as (db, assignment, _):
            editing.change(db, assignment, self.classroom.teacher, sections, **columns)

    @initialize(policy=POLICIES, due=DEADLINES, weights=WEIGHTS)
    def set_the_assignment(self, policy, due, weights):
        self.change_rules(policy)
        self.change_dates(due, None, None)
        self.regrade(1, weights, False)
        # Few random steps hand in, and rules that meet no work cannot be seen to fail.
        self.make_exception(0, -6.3, None, False)
        self.make_exception(1, -1.3, None, False)
        for who, at, tests in [(0, -4, 0.875), (0, -2, 1), (1, -1, 0.5)]:
            self.upload_for_student(who, 0, at, tests, False)

    @rule(policy=POLICIES)
    def change_rules(self, policy):
        self.expected.policy = policy
        self.change_assignment(policy=policy)

    @rule(due=DEADLINES, closes_after=st.sampled_from([None, 0, 2]), section_due=st.none() | DEADLINES)
    def change_dates(self, due, closes_after, section_due):
        closes = None if closes_after is None else (due or -3.3) + closes_after
        self.expected.due, self.expected.closes, self.expected.section_due = due, closes, {"B": section_due}
        self.change_assignment(due_at=self.moment(due), closes_at=self.moment(closes))

    @rule(maximum=st.sampled_from([10, 25]), held=st.sampled_from([False, False, True]))
    def rescale_or_hold(self, maximum, held):
        self.expected.maximum, self.expected.held = maximum, held
        self.change_assignment(maximum=maximum, marks_held_until=self.moment(5) if held else None)

    @rule(task=TASKS, weight=st.sampled_from([3, 1, 0]))
    def weigh_exercise(self, task, weight):
        self.expected.tasks[task].weight = weight
        with self.writing() as (db, assignment, _):
            editing.change_exercise(db, assignment.exercises[task], self.classroom.teacher, weight=weight)

    @rule(task=TASKS, weights=WEIGHTS, needs_recursion=st.booleans())
    def regrade(self, task, weights, needs_recursion):
        expected = self.expected.tasks[task]
        (expected.tests, expected.manual), expected.needs_recursion = weights, needs_recursion
        put_into_effect(
            self.classroom,
            self.assignment.exercises[task],
            weights=Weights(tests=expected.tests, manual=expected.manual),
            required=["recursion"] * needs_recursion,
        )

    def files(self, is_recursive):
        source = PROGRAMS[is_recursive] + "print(1)\n" * len(self.expected.hand_ins)
        return [SourceFile("main.py", source.encode(), source)]

    @rule(who=STUDENTS, task=TASKS, at=TIMES, tests=SHARES, is_recursive=st.booleans())
    def hand_in(self, who, task, at, tests, is_recursive):
        expected = self.expected
        authors = {one for one in expected.group(who) if not expected.is_closed(one, at)}
        used = max((sum(one.by_student for one in expected.work(each, task)) for each in authors), default=0)
        is_refused = who not in authors or used >= (expected.policy["max_attempts"] or used + 1)
        with refused_if(is_refused), self.writing() as (db, assignment, members):
            exercise, files = assignment.exercises[task], self.files(is_recursive)
            attempt, _ = handing_in.hand_in(db, exercise, members[who], files, self.moment(at))
            # With a known result, no program has to run.
            attempt.known_score = tests
            expected.hand_ins.append(HandIn(attempt.id, task, at, tests, is_recursive, authors, True))

    @rule(who=STUDENTS, task=TASKS, at=TIMES, tests=SHARES, is_recursive=st.booleans())
    def upload_for_student(self, who, task, at, tests, is_recursive):
        with self.writing() as (db, assignment, members):
            exercise, files = assignment.exercises[task], self.files(is_recursive)
            attempt = handing_in.hand_in_for(
                db, exercise, members[who], self.classroom.teacher, files, self.moment(at), tests
            )
        authors = self.expected.group(who)
        self.expected.hand_ins.append(HandIn(attempt.id, task, at, tests, is_recursive, authors, False))

    @precondition(lambda self: self.expected.hand_ins)
    @rule(pick=st.integers(0, 20), manual=SHARES | st.none())
    def mark_by_hand(self, pick, manual):
        hand_in = self.expected.hand_ins[pick % len(self.expected.hand_ins)]
        hand_in.typed = manual
        with self.writing() as (db, _, _):
            attempt = db.get_one(Attempt, hand_in.id)
            before = reviews.Remarks.on(attempt)
            reviews.save(db, attempt, self.classroom.teacher, before._replace(score=manual))

    def bank_comment(self, db, assignment, task):
        return comment_bank.add(db, assignment.exercises[task], "Names", self.bank[task]["points"])

    @precondition(lambda self: self.expected.hand_ins)
    @rule(pick=st.integers(0, 20), manual=SHARES, is_ticked=st.sampled_from([True, True, False]))
    def tick_a_bank_comment(self, pick, manual, is_ticked):
        hand_in = self.expected.hand_ins[pick % len(self.expected.hand_ins)]
        hand_in.typed, hand_in.comment = manual, self.bank[hand_in.task] if is_ticked else None
        with self.writing() as (db, assignment, _):
            ticked = frozenset([self.bank_comment(db, assignment, hand_in.task)] * is_ticked)
            remarks = reviews.NO_REMARKS._replace(score=manual, bank_comments=ticked)
            reviews.save(db, db.get_one(Attempt, hand_in.id), self.classroom.teacher, remarks)

    @rule(task=TASKS, points=st.sampled_from([-60, 25, 0, None]))
    def change_or_delete_a_bank_comment(self, task, points):
        with self.writing() as (db, assignment, _):
            comment = self.bank_comment(db, assignment, task)
            if points is None:
                comment_bank.remove(db, comment, self.classroom.teacher)
            else:
                comment_bank.change(db, comment, self.classroom.teacher, "Names", points)
        self.bank[task]["points"] = points or 0
        if points is None:
            self.bank[task] = {"points": -20}

    @rule(chosen=st.sets(STUDENTS, min_size=2), task=TASKS, at=TIMES, tests=SHARES, manual=SHARES)
    def mark_the_same_program_once(self, chosen, task, at, tests, manual):
        files, teacher, made = self.files(False), self.classroom.teacher, []
        with self.writing() as (db, assignment, members):
            exercise = assignment.exercises[task]
            for who in sorted(chosen):
                made.append(
                    handing_in.hand_in_for(db, exercise, members[who], teacher, files, self.moment(at), tests)
                )
                authors = self.expected.group(who)
                self.expected.hand_ins.append(
                    HandIn(made[-1].id, task, at, tests, False, authors, False, manual)
                )
            everything = [one.id for one in self.expected.hand_ins if one.task == task]
            followers = same_programs.followers(db, made[0], everything)
            same_programs.save(db, made[0], followers, teacher, reviews.NO_REMARKS._replace(score=manual))

    @rule(chosen=st.sets(STUDENTS, min_size=1), excused=st.booleans())
    def excuse_many(self, chosen, excused):
        with self.writing() as (db, assignment, members):
            editing.accommodate_all(db, assignment, [members[who] for who in chosen], None, excused=excused)
        for who in chosen:
            self.expected.students[who].excused = excused

    @rule(chosen=st.sets(STUDENTS, min_size=1), until=st.sampled_from([-1.3, 2.7]))
    def extend_many(self, chosen, until):
        with self.writing() as (db, assignment, members):
            students = [members[who] for who in chosen]
            accommodations.extend(db, assignment, students, self.classroom.teacher, self.moment(until))
        for who in chosen:
            deadline = next((one for one in self.expected.dates(who) if one is not None), until)
            if deadline < until:
                self.expected.students[who].extension = until

    @precondition(lambda self: self.expected.hand_ins)
    @rule(manual=SHARES)
    def work_through_the_marking_queue(self, manual):
        with self.writing() as (db, assignment, _):
            queue = [
                script for exercise in assignment.exercises for script in marking_queue.entries(db, exercise)
            ]
        places = {one.id: place for place, one in enumerate(self.expected.hand_ins)}
        for script in queue:
            if script.manual_score is None:
                self.mark_by_hand(places[script.attempt_id], manual)
        assert not any(map(self.expected.unmarked_tasks, range(len(SECTIONS))))

    @precondition(lambda self: self.expected.policy.get("group_size", 1) > 1)
    @rule(who=STUDENTS, partner=STUDENTS, by_teacher=st.booleans())
    def form_group(self, who, partner, by_teacher):
        expected, students = self.expected, self.expected.students
        if who in expected.group(partner):
            return
        with self.writing() as (db, assignment, members):
            code = students[partner].group = groups.start(db, assignment, members[partner])
        group = expected.holders(code) | {who}
        shared = expected.work_within(group)
        is_refused = len(group) > expected.policy["group_size"]
        if not by_teacher:
            is_refused |= expected.is_closed(who) or self.is_bound(who)
            is_refused |= any(expected.is_past_due(one) for work in shared for one in group - work.authors)
        with refused_if(is_refused), self.writing() as (db, assignment, members):
            if by_teacher:
                groups.assign(db, assignment, members[who], members[partner], self.classroom.teacher)
            else:
                groups.join(db, assignment, members[who], code)
            students[who].group = code
            for work in shared:
                work.authors = set(group)

    def is_bound(self, who):
        has_shared_work = any(len(one.authors) > 1 for one in self.expected.work(who))
        return self.expected.students[who].group is not None and has_shared_work

    @precondition(lambda self: any(student.group for student in self.expected.students))
    @rule(who=STUDENTS, by_teacher=st.booleans())
    def leave_group(self, who, by_teacher):
        with refused_if(self.is_bound(who) and not by_teacher), self.writing() as (db, assignment, members):
            if by_teacher:
                groups.assign(db, assignment, members[who], None, self.classroom.teacher)
            else:
                groups.leave(db, assignment, members[who])
            self.expected.students[who].group = None

    @rule(
        who=STUDENTS,
        extension=DEADLINES,
        lms_due=st.none() | DEADLINES,
        excused=st.sampled_from([False] * 3 + [True]),
    )
    def make_exception(self, who, extension, lms_due, excused):
        student = self.expected.students[who]
        student.extension, student.lms_due, student.excused = extension, lms_due, excused
        own = {"due_at": self.moment(extension), "lms_due_at": self.moment(lms_due), "excused": excused}
        with self.writing() as (db, assignment, members):
            editing.accommodate(db, assignment, members[who], None, has_lms_due_at=bool(lms_due), **own)

    @rule(who=STUDENTS, section=st.sampled_from("AB"))
    def move_to_section(self, who, section):
        self.expected.students[who].section = section
        with self.writing() as (db, _, members):
            people.change_section(db, members[who], self.classroom.teacher, section)

    @rule(who=STUDENTS, score=st.none() | SHARES)
    def override_mark(self, who, score):
        self.expected.students[who].override = score
        with self.writing() as (db, assignment, members):
            marks.set_override(db, assignment, members[who], self.classroom.teacher, score)

    @rule(chosen=st.sets(STUDENTS, min_size=1), take_back=st.sampled_from([False, False, True]))
    def post_zeros(self, chosen, take_back):
        with self.writing() as (db, assignment, members):
            act = zeros.take_back if take_back else zeros.post
            act(db, assignment, self.classroom.teacher, [members[who].id for who in chosen])
        for who in chosen:
            student = self.expected.students[who]
            if not student.excused and student.override is None:
                student.zeroed = not take_back

    @invariant()
    def marks_agree_everywhere(self):
        settle(self.site)
        run_owed(self.site, changes.ASSESS_STUDENTS, changes.ASSESS_CLASS)
        class_page = self.teacher.get(self.url).text
        for who, student in enumerate(self.expected.students):
            student.zeroed &= self.expected.is_missing(who)
            points = self.expected.points(who)
            shown = None if self.expected.held else points
            assert self.in_gradebook(who) == pytest.approx(shown, abs=1e-3)
            assert self.on_class_page(class_page, who) == pytest.approx(points, abs=0.00501)
            assert self.on_task_page(who) == pytest.approx(shown, abs=0.00501)
            self.check_progress(who)

    def in_gradebook(self, who):
        columns = [one.id for one in self.classroom.rows(GradeColumn, assignment_id=self.assignment.id)]
        grades = self.classroom.rows(Grade, member_id=self.members[who].id)
        return next((grade.score for grade in grades if grade.column_id in columns), None)

    def on_class_page(self, page, who):
        row = re.search(rf'/students/{self.members[who].id}".*?</tr>', page, re.DOTALL)[0]
        cell = re.search(r"([\d.]+|–)\s*</td>\s*</tr>", row)[1]
        return None if cell == "–" else float(cell)

    def on_task_page(self, who):
        page = text_of(self.students[who].get(self.url))
        if self.expected.unmarked_tasks(who) and not (self.expected.held or self.is_set_by_teacher(who)):
            assert "waits to be marked" in page
        mark = re.search(rf"Your mark ([\d.]+) / {self.expected.maximum}\b", page)
        return mark and float(mark[1])

    def is_set_by_teacher(self, who):
        student = self.expected.students[who]
        return student.excused or student.override is not None

    def check_progress(self, who):
        expected = self.expected.progress(who)
        evidence = {int(key) - 1: one for key, one in counted_work(self.classroom, self.members[who]).items()}
        assert {task: (pytest.approx(one.score), one.solved) for task, one in evidence.items()} == expected


def pytest_addoption(parser):
    parser.addoption(
        "--histories", type=int, default=4, help="how many random histories each stateful test tries"
    )


@pytest.fixture
def run_histories(request, app):
    """Runs a `MarkHistory`, or a subclass. Each history has a course of its own."""
    histories = request.config.getoption("--histories")

    def run(machine, steps=25):
        chosen = settings(
            max_examples=histories, stateful_step_count=steps, suppress_health_check=list(HealthCheck)
        )
        run_state_machine_as_test(lambda: machine(app), settings=chosen)

    return run
