"""The assessment's accuracy beside its baselines, with everything fitted inside the folds.

python -m benchmarks.accuracy [--data DIR] [--seeds 5] [--only WORD]...

Each figure is a mean over the seeds. Without ``--data`` only the generated courses are run.
"""

import argparse
import subprocess
import sys
import time
import warnings
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from radon import complexity, metrics, raw
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from lti_grader.assessment.assessing import assess
from lti_grader.assessment.attempts import CourseTable
from lti_grader.assessment.baselines import baseline_inputs, line_through, out_of_fold_line
from lti_grader.assessment.calibration import rmse
from lti_grader.assessment.class_statistics import cut_for
from lti_grader.assessment.coursework import Coursework
from lti_grader.assessment.folder import load_course
from lti_grader.assessment.model import folds_of
from lti_grader.assessment.options import SUSPICION, Family, Kind, Options
from lti_grader.assessment.training import train
from lti_grader.formats.course_folder import read_course_folder
from lti_grader.metrics import METRICS, measure
from tests.support.generated_courses import NAMED_BY, generate, main_cause, only, padded, with_marks
from tests.support.models import gather

EARLY = datetime.fromisoformat("2019-04-15T00:00:00+00:00")
COVERS = (0.72, 0.88)


class Outcome:
    """A model's grades for a class. A student without one counts as the training class's average."""

    def __init__(self, taught, tested, target, seed, **settings):
        self.taught, self.tested, self.seed = taught, tested, seed
        folds = 10 if taught is tested else 2
        self.options = Options(target={target: 1}, seed=seed, folds=folds, earlier_stages=False, **settings)
        self.model = train(taught, self.options)
        self.taught_marks, self.marks = (marks_in(course, target) for course in (taught, tested))
        exams = [each for each in tested.exams if each.name in self.options.known]
        exams.append(replace(tested.exam(target), marks={}, absent=frozenset()))
        self.result = assess(self.model, replace(tested, exams=exams), self.options.until)
        self.students = self.result.students
        self.estimates = [each.estimate for each in self.students]
        average = np.nanmean(self.taught_marks)
        self.grades = np.array([each.grade if each else average for each in self.estimates])
        self.folds = folds_of((each.id for each in tested.students), folds, seed)
        # Students with no work get no grade, so neither the model nor a baseline is scored on them.
        self.scored = np.array([each.handed_in > 0 for each in self.students]) & ~np.isnan(self.marks)

    def errors(self, grades=None):
        return ((self.grades if grades is None else grades) - self.marks)[self.scored]

    def against(self, grades):
        return rmse(self.errors()) / rmse(self.errors(grades))

    def covered(self):
        pairs = zip(self.estimates, self.marks, self.scored, strict=True)
        return [each.low <= mark <= each.high for each, mark, scored in pairs if each and scored]

    @cached_property
    def inputs(self):
        """What the simple lines are drawn through, in the class taught and in the class tested."""
        found = []
        for course in (self.taught, self.tested):
            table = CourseTable(replace(course, runs=()))
            work = Coursework(table, cut_for(self.model, table, self.options.until))
            total = {"total": work.highest(work.credit).sum(axis=1), "has work": work.has_work}
            found.append(baseline_inputs(work, self.options.known) | total)
        return found

    def line(self, key="solved"):
        taught, tested = self.inputs
        rows = taught["has work"] & ~np.isnan(self.taught_marks)
        if self.taught is not self.tested:
            return line_through(taught[key][rows], self.taught_marks[rows], tested[key])
        grades = np.zeros(len(rows))
        grades[rows] = out_of_fold_line(taught[key][rows], self.marks[rows], self.folds[rows])
        return grades

    def best_line(self):
        lines = (self.line(key) for key in self.inputs[0] if key != "has work")
        return min(lines, key=lambda each: rmse(self.errors(each)))

    def forest(self, table):
        grades = np.zeros(len(table))
        for held in self.folds == np.arange(10)[:, None]:
            forest = RandomForestRegressor(
                100, max_features=1 / 3, min_samples_leaf=3, random_state=self.seed
            )
            grades[held] = forest.fit(table[~held], self.marks[~held]).predict(table[held])
        return grades


def marks_in(course, exam):
    marks = course.exam(exam).marks
    return np.array([marks[each.id].centre if each.id in marks else np.nan for each in course.students])


@cache
def load(path):
    folder = read_course_folder(path)
    return load_course(folder, folder.columns)


def part_of(course, students):
    """Some students' own folder, which shows only the exercises that they did."""
    part = only(course, students)
    done = {(each.assignment, each.exercise) for each in part.work}
    return replace(part, exercises=[each for each in part.exercises if (each.assignment, each.name) in done])


def static_table(course):
    """The paper's features: each metric as written, averaged by concept."""
    concepts = {(each.assignment, each.name): each.concepts[0] for each in course.exercises}
    values = defaultdict(list)
    for work in course.work:
        values[work.student, concepts[work.assignment, work.exercise]].append(
            list(work.code.metrics.values())
        )
    missing = [[np.nan] * len(METRICS)]
    names = sorted(set(concepts.values()))
    return np.array(
        [
            np.concatenate([np.mean(values.get((each.id, name), missing), 0) for name in names])
            for each in course.students
        ]
    )


class Real:
    """Each ``row_`` method yields its figures for one seed: a name, a value, and the target's bounds."""

    def __init__(self, data):
        self.data = data

    def load(self, name):
        return load(self.data / name)

    @cached_property
    def course(self):
        return self.load("codebench")

    def within(self, name, course, seed, limit, target="exam_mean", **settings):
        outcome = Outcome(course, course, target, seed, **settings)
        yield f"{name} / solved count", outcome.against(outcome.line()), (0, limit)
        yield f"{name}: coverage", np.mean(outcome.covered()), COVERS
        return outcome

    def row_whole_term(self, seed):
        outcome = yield from self.within("whole term", self.course, seed, 0.88)
        yield "whole term: RMSE", rmse(outcome.errors()), None
        yield (
            "whole term / static forest",
            outcome.against(outcome.forest(static_table(self.course))),
            (0, 0.82),
        )
        table = gather(self.course)[1].informative().values
        yield "whole term / forest on the same evidence", outcome.against(outcome.forest(table)), (0, 1)

    def row_released(self, seed):
        yield from self.within("released evidence", self.course, seed, 0.98, without=SUSPICION)

    def row_six_exams(self, seed):
        sat = [student for student, mark in self.course.exam("exams_sat").marks.items() if mark.low >= 6]
        yield from self.within("sat 6+ exams", part_of(self.course, sat), seed, 0.90)

    def row_early(self, seed):
        yield from self.within("work before 15 April", self.course, seed, 0.92, "later_exams", until=EARLY)

    def across(self, name, splits, seed, course=None, limit=0.90, **settings):
        course = course or self.course
        everyone = {each.id for each in course.students}
        outcomes = [
            Outcome(
                part_of(course, taught),
                part_of(course, everyone - set(taught)),
                "exam_mean",
                seed,
                **settings,
            )
            for taught in splits
        ]
        ours, theirs = (
            np.concatenate([each.errors(pick(each)) for each in outcomes])
            for pick in (lambda _: None, Outcome.line)
        )
        yield f"{name} / solved count", rmse(ours) / rmse(theirs), (0, limit)
        yield f"{name}: coverage", np.mean([hit for each in outcomes for hit in each.covered()]), COVERS

    def row_trained_on_41(self, seed):
        ids, rng = [each.id for each in self.course.students], np.random.default_rng(seed)
        yield from self.across("trained on 41", [rng.permutation(ids)[:41].tolist() for _ in range(6)], seed)
        # The other 105 as classmates whose marks are withheld, where above they are a class apart.
        marks, errors = self.course.exam("exam_mean").marks, []
        solved, actual = (
            baseline_inputs(gather(self.course)[0])["solved"],
            np.array([marks[each].low for each in ids]),
        )
        for _ in range(4):
            seen = rng.permutation(len(ids)) < 41
            course = with_marks(
                self.course, "exam_mean", {each: marks[each] for each in np.array(ids)[seen].tolist()}
            )
            model = train(course, Options(target={"exam_mean": 1}, seed=seed, earlier_stages=False))
            grades = [
                each.estimate.grade if each.estimate else actual[seen].mean()
                for each in assess(model, course).students
            ]
            errors.append(
                (np.array([grades, line_through(solved[seen], actual[seen], solved)]) - actual)[:, ~seen]
            )
        ours, theirs = np.hstack(errors)
        yield "41 marks within the class / solved count", rmse(ours) / rmse(theirs), (0, 0.90)

    @cached_property
    def two_sections(self):
        students = self.course.students
        sections = sorted({each.section for each in students})
        return [[each.id for each in students if each.section != section] for section in sections]

    def row_sections(self, seed):
        yield from self.across("third section", self.two_sections, seed)

    def row_history(self, seed):
        course = self.load("codebench-history")
        for name, each, limit in (
            ("history", course, 0.85),
            ("hand-ins alone", replace(course, runs=()), 0.91),
        ):
            yield from self.across(
                f"{name}, released", self.two_sections, seed, each, limit, without=SUSPICION
            )

    def row_sitting(self, seed):
        for name, without in (("staff", frozenset()), ("released", SUSPICION)):
            outcome = Outcome(self.course, self.course, "exam7", seed, until=EARLY, without=without)
            failed, solved = ~(outcome.marks >= 5), outcome.inputs[0]["solved"][:, None]
            folds = PredefinedSplit(outcome.folds)
            rival = cross_val_predict(LogisticRegression(), solved, failed, cv=folds, method="predict_proba")[
                :, 1
            ]
            ours = np.array(
                [each.risk.fail_chance if each.risk else failed.mean() for each in outcome.students]
            )
            brier = np.mean((ours - failed) ** 2) / np.mean((rival - failed) ** 2)
            rate, bound = outcome.result.pass_rate, (0, 0.95) if name == "staff" else None
            yield f"fails or does not sit, {name}: Brier / logistic", brier, bound
            yield f"pass rate, {name}: expected less actual", rate.expected - 1 + failed.mean(), None
            yield f"pass rate, {name}: inside its range", rate.low <= 1 - failed.mean() <= rate.high, (1, 1)

    def row_other_courses(self, seed):
        penn, later = self.load("penn"), [self.load(f"codebench-{term}") for term in ("2019-2", "2021-2")]
        for name, outcome, limit in (
            ("Penn", Outcome(penn, penn, "midterm2", seed), 0.94),
            ("Penn, knowing midterm1", Outcome(penn, penn, "midterm2", seed, known=("midterm1",)), 1),
            ("CodeBench 2019-2 to 2021-2", Outcome(*later, "exam_mean", seed), 0.97),
        ):
            yield f"{name} / best simple line", outcome.against(outcome.best_line()), (0, limit)
            yield f"{name}: coverage", np.mean(outcome.covered()), (0.74, 0.88)

    def row_rules(self, seed):
        history, penn = self.load("codebench-history"), self.load("penn")
        settings = {
            "CodeBench": (self.course, self.course, "exam_mean", frozenset()),
            "CodeBench's history, released": (history, history, "exam_mean", SUSPICION),
            "Penn": (penn, penn, "midterm2", frozenset()),
            "OULAD": (self.load("oulad-2013"), self.load("oulad-2014"), "exam", frozenset()),
            "2019-2 to 2021-2": (
                self.load("codebench-2019-2"),
                self.load("codebench-2021-2"),
                "exam_mean",
                frozenset(),
            ),
        }
        ratios = []
        for name, (*task, without) in settings.items():
            rules, index = (
                Outcome(*task, seed, kind=kind, without=without) for kind in (Kind.FULL, Kind.INDEX)
            )
            ratios.append(rules.against(index.grades))
            yield f"rule base / index alone: {name}", ratios[-1], None
        yield "rule base / index alone: together", np.mean(ratios), (0, 1)

    def row_next_year(self, seed):
        outcome = Outcome(self.load("oulad-2013"), self.load("oulad-2014"), "exam", seed)
        yield "OULAD 2013 to 2014 / mean score", outcome.against(outcome.line("scores")), (0, 0.97)
        yield "OULAD 2013 to 2014: coverage", np.mean(outcome.covered()), COVERS

    def row_shuffled(self, seed):
        marks = self.course.exam("exam_mean").marks
        for run in (2 * seed, 2 * seed + 1):
            order = np.random.default_rng(run).permutation([each.low for each in marks.values()])
            course = with_marks(self.course, "exam_mean", dict(zip(marks, order.tolist(), strict=True)))
            outcome = Outcome(course, course, "exam_mean", run)
            yield "shuffled marks: runs that grade nobody", not any(outcome.estimates), (0.9, 1)

    def row_padding(self, seed):
        ids = [each.id for each in self.course.students]
        padders = set(np.random.default_rng(seed).permutation(ids)[: len(ids) // 4].tolist())
        lines = [
            line
            for line in read_course_folder(self.data / "codebench").submissions()
            if line.student in padders
        ]
        code = {
            (line.student, line.assignment, line.exercise): measure(padded(line.source)) for line in lines
        }
        course = replace(
            self.course, work=[each._replace(code=code.get(each[:3], each.code)) for each in self.course.work]
        )
        honest = Outcome(self.course, self.course, "exam_mean", seed)
        pairs = zip(honest.students, assess(honest.model, course).students, strict=True)
        gains = [
            after.estimate.grade - before.estimate.grade
            for before, after in pairs
            if before.student in padders
        ]
        yield "padding: mean gain, share of the scale", np.mean(gains) / 10, (-1, 0.01)
        yield "padding: largest gain", max(gains) / 10, (-1, 0.05)

    def row_parts(self, seed):
        variants = {
            "the paper's pipeline": {"kind": Kind.PAPER},
            "no static metrics": {"without": {Family.STATIC}},
        }
        for name, settings in variants.items():
            outcome = Outcome(self.course, self.course, "exam_mean", seed, **settings)
            yield f"whole term, {name} / solved count", outcome.against(outcome.line()), None

    def row_fit_time(self, seed):
        if seed:
            return
        folder, start = self.data / "codebench", time.perf_counter()
        with TemporaryDirectory() as scratch:
            command = [
                "-m",
                "lti_grader",
                "fit",
                folder,
                "--target",
                "exam_mean",
                "--out",
                f"{scratch}/model.json",
            ]
            subprocess.run([sys.executable, *command], check=True, capture_output=True)
        fit, sources = (
            time.perf_counter() - start,
            [line.source for line in read_course_folder(folder).submissions()],
        )
        start = time.perf_counter()
        for source in sources:
            for analysis in (
                raw.analyze,
                complexity.cc_visit,
                metrics.h_visit,
                lambda text: metrics.mi_visit(text, True),
            ):
                with suppress(SyntaxError):
                    analysis(source)
        yield "fit: seconds", fit, None
        yield "fit / radon's four analyses", fit / (time.perf_counter() - start), (0, 0.6)


class Generated:
    def row_generated(self, seed):
        for cause, names in NAMED_BY.items():
            made = generate(cause, seed=seed)
            outcome = Outcome(made.course, made.course, "final", seed)
            yield f"{cause} / planted noise", rmse(outcome.errors()) / made.noise, (0, 1.15)
            yield f"{cause}: coverage", np.mean(outcome.covered()), COVERS
            yield f"{cause}: the main reason names it", names(main_cause(outcome.estimates)), (1, 1)

    def row_shifted(self, seed):
        taught = generate(seed=seed).course
        for shift in (0, -0.5, -1):
            tested = generate(seed=seed + 100, shift=shift, prefix="t").course
            outcome = Outcome(taught, tested, "final", seed)
            yield (
                f"new class {shift} marks: coverage",
                np.mean(outcome.covered()),
                COVERS if shift > -1 else None,
            )
            outcome.estimates = [each.estimate for each in assess(outcome.model, tested).students]
            yield f"new class {shift} marks, after its midterm: coverage", np.mean(outcome.covered()), COVERS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", action="append", metavar="WORD", help="run the rows whose names hold this")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", SyntaxWarning)
    for suite in (*([Real(arguments.data)] if arguments.data else []), Generated()):
        for row in (name for name in vars(type(suite)) if name.startswith("row_")):
            if arguments.only and not any(word in row for word in arguments.only):
                continue
            figures = defaultdict(list)
            for seed in range(arguments.seeds):
                for name, value, bounds in getattr(suite, row)(seed):
                    figures[name, bounds].append(float(value))
            for (name, bounds), values in figures.items():
                mean = np.mean(values)
                verdict = (
                    f"{'met' if bounds[0] <= mean <= bounds[1] else 'MISSED'} {bounds}" if bounds else ""
                )
                print(
                    f"{name:55} {mean:6.3f}  ({min(values):.3f} to {max(values):.3f})  {verdict}", flush=True
                )


if __name__ == "__main__":
    main()
