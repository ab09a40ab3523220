"""The rules of marks as docs/assignments.md states them, written apart from the product's own code.

Times are days from now. They keep clear of whole days, so that no change of the clocks alters a count.
"""

import math
from dataclasses import dataclass, field


@dataclass
class Task:
    weight: float = 1
    tests: float = 1
    manual: float = 0
    needs_recursion: bool = False

    @property
    def is_marked(self):
        return self.tests + self.manual > 0


@dataclass
class HandIn:
    id: int
    task: int
    at: float
    tests: float
    is_recursive: bool
    authors: set
    by_student: bool
    typed: float | None = None
    comment: dict | None = None
    """The bank's comment, which all who have it share."""

    @property
    def manual(self):
        points = self.comment["points"] if self.comment else 0
        return None if self.typed is None else min(max(self.typed + points / 100, 0), 1)


@dataclass
class Student:
    section: str
    group: int | None = None
    extension: float | None = None
    lms_due: float | None = None
    excused: bool = False
    override: float | None = None
    zeroed: bool = False


@dataclass
class DocumentedRules:
    students: list
    tasks: list
    hand_ins: list = field(default_factory=list)
    due: float | None = None
    closes: float | None = None
    section_due: dict = field(default_factory=dict)
    maximum: float = 10
    held: bool = False
    policy: dict = field(default_factory=dict)

    def dates(self, who):
        """The student's due date and closing date."""
        student = self.students[who]
        due, closes = self.due, self.closes
        for own in (self.section_due.get(student.section), student.lms_due):
            if own is not None:
                due, closes = own, closes and max(closes, own)
        if student.extension is not None:
            due, closes = due and max(due, student.extension), closes and max(closes, student.extension)
        return due, closes

    def is_closed(self, who, at=0):
        closes = self.dates(who)[1]
        return closes is not None and at > closes

    def is_past_due(self, who):
        return self.is_closed(who) or (self.dates(who)[0] or 1) < 0

    def days_late(self, at, due):
        return 0 if due is None else max(0, math.ceil(at - due - self.policy.get("grace_minutes", 0) / 1440))

    def penalty(self, who, hand_in):
        days = self.days_late(hand_in.at, self.dates(who)[0])
        return min(days * self.policy.get("penalty_per_day", 0), self.policy.get("max_penalty", 100)) / 100

    def group(self, who):
        code = self.students[who].group
        if code is None or self.policy.get("group_size", 1) == 1:
            return {who}
        return self.holders(code)

    def holders(self, code):
        return {who for who, student in enumerate(self.students) if student.group == code}

    def work(self, who, task=None):
        own = [one for one in self.hand_ins if who in one.authors and task in (None, one.task)]
        return sorted(own, key=lambda one: (one.at, one.id))

    def work_within(self, group):
        return [one for one in self.hand_ins if one.authors <= group]

    def score(self, hand_in):
        task = self.tasks[hand_in.task]
        if not task.is_marked or (task.manual and hand_in.manual is None):
            return None
        score = (task.tests * hand_in.tests + task.manual * (hand_in.manual or 0)) / (
            task.tests + task.manual
        )
        return score / 2 if task.needs_recursion and not hand_in.is_recursive else score

    def counted(self, who, task):
        """The attempt that counts and its score. Where none has a score yet, the tests' results stand in."""
        work = self.work(who, task)
        scored = [(one, self.score(one)) for one in work if self.score(one) is not None]
        candidates = (scored or [(one, one.tests) for one in work])[::-1]
        if self.policy.get("counted") == "latest":
            return candidates[0]
        return max(candidates, key=lambda pair: round(pair[1] * (1 - self.penalty(who, pair[0])), 9))

    def unmarked_tasks(self, who):
        """Those that bear on the mark, and have work but no score."""
        return [
            index
            for index, task in enumerate(self.tasks)
            if task.is_marked and task.weight and {self.score(one) for one in self.work(who, index)} == {None}
        ]

    def is_missing(self, who):
        due, closes = self.dates(who)
        bearing = [index for index, task in enumerate(self.tasks) if task.is_marked and task.weight] or [None]
        return not any(self.work(who, index) for index in bearing) and self.days_late(0, due or closes) > 0

    def points(self, who):
        student = self.students[who]
        if student.excused:
            return None
        if student.override is not None:
            return student.override * self.maximum
        if student.zeroed:
            return 0
        marked = {
            index: task.weight for index, task in enumerate(self.tasks) if task.is_marked and task.weight
        }
        counted = {index: self.counted(who, index) for index in marked if self.work(who, index)}
        if not counted or self.unmarked_tasks(who):
            return None
        earned = sum(
            marked[index] * score * (1 - self.penalty(who, one)) for index, (one, score) in counted.items()
        )
        return self.maximum * earned / sum(marked.values())

    def progress(self, who):
        """By task: the score that progress and the model read, and whether it is solved."""
        override, found = self.students[who].override, {}
        for index in range(len(self.tasks)):
            if override is not None and (override or self.work(who, index)):
                found[index] = override, override >= 0.8
            elif self.work(who, index):
                hand_in, score = self.counted(who, index)
                found[index] = score, round(score, 9) >= 0.8 and hand_in.tests == 1
        return found
