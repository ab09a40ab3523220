"""The laws of an estimate, as changes to a course. Tests and a benchmark try them.

Each law takes a ``Trial`` and returns how far the model broke it, as a share of the scale.
"""

import ast
import builtins
from dataclasses import replace
from datetime import timedelta

import numpy as np

from lti_grader.assessment.assessing import assess
from lti_grader.assessment.features import feature_of, in_concept
from lti_grader.assessment.records import Work
from lti_grader.assessment.results import Status

TOLERANCE = 0.005
MOMENT = timedelta(seconds=30)


class Trial:
    """A model's assessment of a course at one date, and a source of random changes to it."""

    def __init__(self, model, course, as_of, seed):
        self.model, self.course, self.as_of = model, course, as_of
        self.rng = np.random.default_rng(seed)
        self.result = assess(model, course, as_of)
        self.before = self.grades(self.result)
        dated = [each for each in course.work if each.submitted_at]
        self.now = as_of or max(each.submitted_at for each in dated)
        self.work = [each for each in dated if each.submitted_at < self.now - MOMENT]

    def grades(self, result):
        estimates = {each.student: each.estimate for each in result.students if each.estimate}
        return {student: each.grade / (each.scale[1] - each.scale[0]) for student, each in estimates.items()}

    def moves(self, **changes):
        after = self.grades(assess(self.model, replace(self.course, **changes), self.as_of))
        return {student: after[student] - grade for student, grade in self.before.items()}

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def upload(self, student, score):
        """An attempt at any exercise so far, with a classmate's code, dated after the student's last."""
        like = self.pick(self.work)
        own = [each for each in self.course.work if each[:3] == (student, *like[1:3])]
        since = max([like.submitted_at, *(each.submitted_at for each in own if each.submitted_at)])
        when = since + self.rng.uniform(0.01, 1) * (self.now - since) if since < self.now else since + MOMENT
        best = max((each.score or 0 for each in own), default=0)
        tries = int(self.rng.integers(1, 30))
        return Work(student, *like[1:3], when, score, tries, like.code, counts=score >= best)


def solving_more_never_lowers(trial):
    uploads = [trial.upload(each, trial.pick([0.2, 0.7, 1.0, 1.0])) for each in trial.before]
    return -min(trial.moves(work=[*trial.course.work, *uploads]).values(), default=0)


def a_later_failure_changes_nothing(trial):
    last = {each[:3]: each for each in sorted(trial.work, key=lambda each: each.submitted_at)}
    failures = [
        each._replace(
            submitted_at=trial.pick([each.submitted_at + MOMENT, trial.now]),
            score=0.0,
            attempts=(each.attempts or 1) + 1,
            code=trial.pick(trial.work).code,
            counts=False,
            error="NameError",
        )
        for each in last.values()
        if each.score and trial.rng.random() < 0.3
    ]
    later = {
        each[:3]
        for each in trial.course.work
        if each.submitted_at and each.submitted_at >= trial.now - MOMENT
    }
    return _largest(
        trial.moves(work=[*trial.course.work, *(each for each in failures if each[:3] not in later)])
    )


def an_extension_for_work_in_on_time_changes_nothing(trial):
    planned = {(each.assignment, each.name): each.window.due_at for each in trial.course.exercises}
    assignment = trial.pick(trial.work).assignment
    asked = {key for key in planned if key[0] == assignment}
    extension = trial.now + timedelta(days=trial.pick([1, 60]))
    done, late = {}, set()
    for each in trial.work:
        if each.assignment == assignment:
            done.setdefault(each.student, set()).add(each[1:3])
            due = each.due_at or planned[each[1:3]]
            late |= {each.student} if due is None or each.submitted_at > due or due > extension else set()
    students = [
        replace(each, deadlines={assignment: extension})
        if done.get(each.id) == asked and each.id not in late
        else each
        for each in trial.course.students
    ]
    return _largest(trial.moves(students=students))


def a_classmate_s_upload_moves_nobody(trial):
    """Half the class uploads several files."""
    busy = [each.id for each in trial.course.students if trial.rng.random() < 0.5]
    uploads = [trial.upload(each, 1.0) for each in busy for _ in range(3)]
    moves = trial.moves(work=[*trial.course.work, *uploads])
    return _largest({student: move for student, move in moves.items() if student not in busy})


def there_are_no_cliffs(trial):
    """Each sub-model of each stage, at random points, for a hundredth of each feature's deviation."""
    jumps = [0.0]
    for stage in trial.model.stages:
        for submodel in (stage.everyone, *stage.folds):
            if submodel.status is not Status.ABSTAINS:
                predictor, width = submodel.predictor, len(submodel.predictor.index.names)
                points = trial.rng.normal(size=(40, width)).repeat(width, axis=0)
                jumps.append(
                    np.abs(
                        predictor(points + 0.01 * np.tile(np.eye(width), (40, 1))) - predictor(points)
                    ).max()
                )
    return max(jumps)


def reasons_agree_with_their_words(trial):
    """Only the staff's forecast may choose a direction, and only where a feature leaves it open."""
    wrong = [0.0]
    for estimate in filter(None, (each.estimate for each in trial.result.students)):
        reasons = [each for each in estimate.reasons if each.features]
        assert len({str(each.sentence) for each in reasons}) == len(reasons) <= 5
        for reason in reasons:
            feature = feature_of(reason.features[0])
            high = reason.sentence == in_concept(feature.high, reason.features[0])
            if (feature.direction or trial.model.options.for_release) and high != (reason.amount > 0):
                wrong.append(abs(reason.amount) / (estimate.scale[1] - estimate.scale[0]))
    return max(wrong)


def _largest(moves):
    return max(map(abs, moves.values()), default=0)


FOR_STAFF = (
    a_later_failure_changes_nothing,
    an_extension_for_work_in_on_time_changes_nothing,
    there_are_no_cliffs,
    reasons_agree_with_their_words,
)
FOR_RELEASE = (solving_more_never_lowers, a_classmate_s_upload_moves_nobody, *FOR_STAFF)


def restyled(source):
    """The same program with longer names, comments and another layout, as far as it parses."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return f"# A first try.\n{source}"
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    taken = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)} | set(dir(builtins))
    taken |= {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.alias)}
    own = {node.id for node in names if isinstance(node.ctx, ast.Store)} - taken
    for node in names:
        node.id += "_with_a_telling_name" * (node.id in own)
    return f"# Reads the input.\n\n{ast.unparse(tree)}\n\n# Done.\n"
