"""Turn each student's work into a row of imprecise features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from lti_grader.assessment.arrays import Bools, Floats, first_known, group_mean, group_sum, ratio
from lti_grader.assessment.features import BY_CONCEPT, CODE, METRICS, measure_of
from lti_grader.assessment.ledger import Cut, Files, Ledger
from lti_grader.assessment.norms import Norms, credit_of, norms_of, observations
from lti_grader.assessment.schedule import Duties, Schedule, schedule_of
from lti_grader.fuzzy import LEVELS, FuzzyArray, aggregate
from lti_grader.metrics import LIVE_METRICS

# The level whose cut reaches one standard error from its centre.
ONE_ERROR = 0.32
OUTLIER_DEVIATIONS = 4
FEWEST_VALUES = 5
MOST_SHARE = 1.5
# The usual deviation between one student's files, and how many average files each student is lent.
_MEANS = {
    "score": (0.2, 3.0),
    "score_rank": (0.2, 1.0),
    "recent_rank": (0.2, 1.0),
    "parses": (0.15, 3.0),
    "attempts": (2.0, 0.5),
    "log_attempts": (0.6, 2.0),
    "first_try": (0.45, 2.0),
    "on_time": (0.3, 0.5),
    "days_early": (2.5, 0.5),
    "head_start": (1.0, 2.0),
    "days_taken": (0.5, 2.0),
    "bursts": (0.3, 3.0),
    "repeats": (0.35, 3.0),
}

Column = tuple[str, Floats, Floats]


@dataclass(frozen=True)
class Evidence:
    """A row for each student. NaN is a value about which nothing is known."""

    names: tuple[str, ...]
    values: Floats
    errors: Floats
    """Standard errors. With the values they fix each cut, in an eighth of a fuzzy array's memory."""

    @classmethod
    def of(cls, columns: Sequence[Column], n_students: int) -> Self:
        values, errors = (
            np.array([each[part] for each in columns]).reshape(len(columns), n_students).T for part in (1, 2)
        )
        return cls(tuple(each[0] for each in columns), values, errors)

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    def rows(self, rows: Any) -> Self:
        return type(self)(self.names, self.values[rows], self.errors[rows])

    def columns(self, names: Sequence[str]) -> Self:
        """A feature that this class lacks is unknown."""
        columns = np.array([self.position.get(name, -1) for name in names], dtype=np.intp)
        values, errors = np.full((2, len(self.values), len(names)), np.nan)
        found = columns >= 0
        values[:, found], errors[:, found] = self.values[:, columns[found]], self.errors[:, columns[found]]
        return type(self)(tuple(names), values, errors)

    def informative(self) -> Self:
        """Without features that never vary, or that copy an earlier one for lack of evidence of their own."""
        distinct: dict[bytes, str] = {}
        for name, column in zip(self.names, self.values.T, strict=True):
            known = column[~np.isnan(column)]
            if known.size >= FEWEST_VALUES and np.ptp(known) > 1e-4:
                distinct.setdefault(column.round(9).tobytes(), name)
        return self.columns(list(distinct.values()))

    def fuzzy(self) -> FuzzyArray:
        """The cut at level alpha is a (1 - alpha) confidence interval."""
        margins = ndtri(1 - np.array(LEVELS) / 2)[:, None, None] * self.errors
        return FuzzyArray(self.values - margins, self.values + margins, LEVELS, self.names)


class Portfolio:
    """A class's latest files, set against its schedule and norms."""

    def __init__(
        self, ledger: Ledger, files: Files, schedule: Schedule, norms: Norms, cut: Cut, unscored: Any = False
    ) -> None:
        """The scores of the ``unscored`` exercises are left out."""
        self.ledger, self.schedule, self.norms, self.cut = ledger, schedule, norms, cut
        self.size = len(ledger.students)
        self.duties = Duties(ledger, schedule, files, cut)
        self.usual_score = np.where(unscored, np.nan, norms.table("usual_score", ledger))
        hidden = np.broadcast_to(unscored, len(ledger.keys))[files.exercise]
        files = replace(files, score=np.where(hidden, np.nan, files.score))
        self.files = files = files[~self.duties.excused[files.student, files.exercise]]
        self.credit = credit_of(files, self.usual_score, norms.table("size", ledger))
        self.solved = self.credit >= 1 - 1e-9
        self.has_work = self.count(~files.draft) > 0

    def comparable_with(self, earlier: Norms) -> "Portfolio":
        """Where a model's class earned full credit by handing in, scores would make this one look idle."""
        unscored = earlier.unscored(self.ledger.keys) & ~np.isnan(self.usual_score)
        if not unscored.any():
            return self
        return Portfolio(self.ledger, self.files, self.schedule, self.norms, self.cut, unscored)

    def count(self, values: Any) -> Floats:
        """Add up a value over each student's files."""
        return group_sum(self.files.student, values, self.size)

    @cached_property
    def concepts(self) -> dict[str, tuple[Bools, Bools]]:
        """For each concept reached so far, which files show it and which exercises are tagged with it."""
        exercises, files = self.ledger.exercises, self.files
        is_set = set(self.schedule.keys)
        tags = [each.concepts if (each.assignment, each.name) in is_set else () for each in exercises]
        untagged = np.array([not each.concepts for each in exercises], dtype=bool)[files.exercise]
        used = [work.code.concepts if work.code else () for work in files.work[untagged]]
        result = {}
        for concept in dict.fromkeys(
            [*(name for each in tags for name in each), *sorted(set().union(*set(used)))]
        ):
            tagged = np.array([concept in each for each in tags], dtype=bool)
            shown = tagged[files.exercise]
            shown[untagged] = [concept in each for each in used]
            result[concept] = shown, tagged
        return result

    def within(self, concept: str) -> Bools:
        """Which of each student's exercises belong to a concept."""
        shown, tagged = self.concepts[concept]
        within = np.tile(tagged, (self.size, 1))
        within[self.files.student[shown], self.files.exercise[shown]] = True
        return within

    def share(self, values: Any, emphasis: Any = 1.0) -> tuple[Floats, Floats]:
        """A share of the work expected by now, with its standard error. Work ahead can take it past 1."""
        weight = self.duties.weight * emphasis
        stressed = np.broadcast_to(emphasis, weight.shape)[self.files.student, self.files.exercise]
        total = weight.sum(axis=1)
        share = np.minimum(ratio(self.count(values * stressed), total), MOST_SHARE)
        observed = ratio(total**2, (weight**2).sum(axis=1))
        smoothed = (np.clip(share, 0, 1) * observed + 1) / (observed + 2)
        return share, np.sqrt(smoothed * (1 - smoothed) / (observed + 2))

    def columns(self) -> Iterator[Column]:
        return (
            each for each in self._columns() if self.ledger.without.isdisjoint(measure_of(each[0]).families)
        )

    def _columns(self) -> Iterator[Column]:
        deviations = self._deviations()
        earned = self._earned(deviations)
        for name, values in earned.items():
            yield name, *self.share(values)
        yield "recent_credit", *self.share(self.credit, self._recency())
        rarity = 1.05 - first_known(self.norms.table("credit", self.ledger), 0.0)
        yield "hard_credit", *self.share(self.credit, rarity)
        yield from self._regularity()

        code = self._code()
        yield from self._means(deviations, code, slice(None), "")
        by_concept = {name: values for name, values in deviations.items() if name in BY_CONCEPT}
        for concept, (shown, _) in self.concepts.items():
            within = self.within(concept)
            for name in BY_CONCEPT:
                if name in earned:
                    yield f"{name}@{concept}", *self.share(earned[name], within)
            yield from self._means(by_concept, code, shown, f"@{concept}")

    @cached_property
    def seen(self) -> dict[str, Floats]:
        repeats = self.norms.repeats(self.ledger, self.files, self.credit)
        return observations(self.files, self.duties) | {"repeats": repeats}

    def _deviations(self) -> dict[str, Floats]:
        """How each file differs from the class's mean for its exercise."""
        files, ledger = self.files, self.ledger
        result = {
            name: values - self.norms.table(name, ledger)[files.exercise]
            for name, values in self.seen.items()
        }
        quantiles = self.norms.table("score_quantiles", ledger)
        rank, score = np.zeros(len(files)), files.score.round(4)
        for column in quantiles.T:
            rank += np.sign(score - column[files.exercise])
        rank /= 2 * quantiles.shape[1]
        recency = np.where(np.isnan(rank), np.nan, self._recency()[files.exercise])
        emphasis = recency / group_mean(files.student, recency, self.size)[files.student]
        return result | {"score_rank": rank, "recent_rank": rank * emphasis}

    def _earned(self, deviations: dict[str, Floats]) -> dict[str, Floats]:
        files, credit = self.files, self.credit
        earned: dict[str, Any] = {
            "credit": credit,
            "solved": self._likely_solved(),
            "handed_in": 1.0 * ~files.draft,
        }
        earned["efficient_credit"] = credit / np.sqrt(first_known(files.attempts, 1.0))
        earned["prompt_credit"] = credit * 2 / (1 + np.exp(np.nan_to_num(deviations["days_taken"])))
        earned["unhurried_credit"] = credit * (1 - np.nan_to_num(self.seen["bursts"]))
        usual = self.norms.table("repeats", self.ledger)[files.exercise]
        scarcity = first_known(self.norms.table("scarcity", self.ledger), 1.0)[files.exercise]
        earned["independent_credit"] = credit * (1 - first_known(self.seen["repeats"], usual, 0.0)) * scarcity
        earned["own_credit"] = earned["independent_credit"] * (1 - np.nan_to_num(self.seen["bursts"]))
        early = self.duties.early[files.student, files.exercise]
        earned["early_credit"] = credit * ~(files.time > early + 1e-5)
        return earned

    def _likely_solved(self) -> Floats:
        """An unscored file counts as solved as often as the scored ones for its exercise are."""
        files = self.files
        rate = (self.norms.table("score_quantiles", self.ledger) >= 1).mean(axis=1)
        likely = self.credit * ratio(rate, self.usual_score)[files.exercise]
        return np.where(np.isnan(files.score), first_known(likely, self.solved), self.solved)

    def _recency(self) -> Floats:
        """From near 0 for the first exercise to 1 for the latest. Undated ones go by their names."""
        schedule = self.schedule
        position = np.arange(1, len(schedule.keys) + 1) / max(len(schedule.keys), 1)
        if schedule.start is not None and schedule.elapsed:
            position = first_known((schedule.done_at - schedule.start) / schedule.elapsed, 1.0)
        recency = np.ones(len(self.ledger.keys))
        recency[[self.ledger.column[key] for key in schedule.keys]] = np.clip(position, 0.05, 1)
        return recency

    def _regularity(self) -> Iterator[Column]:
        start, span = self.schedule.start, self.schedule.elapsed
        if start is None or not span:
            return
        files = self.files
        dated = (self.credit > 0) & ~np.isnan(files.time)
        # Being late does not make work more recent.
        time = np.fmin(files.time, self.duties.due[files.student, files.exercise])[dated]
        since, students = np.clip(time - start, 0, span), files.student[dated]
        weeks = int(span // 7) + 1
        active = np.bincount(
            np.unique(students * weeks + (since // 7).astype(np.intp)) // weeks, minlength=self.size
        )
        expected = np.maximum(
            weeks * np.minimum(ratio(self.duties.weight.sum(axis=1), self.duties.class_total, 1), 1), 1
        )
        yield "active_weeks", np.minimum(active / expected, 1), 0.4 / np.sqrt(expected + 2)
        last = np.zeros(self.size)
        np.maximum.at(last, students, since / span)
        yield "last_work", last, np.full(self.size, 0.5 / (weeks + 2))

    def _code(self) -> NDArray[np.float32] | None:
        """Each file's metrics, in typical deviations from its exercise's mean."""
        if not (self.files.parses == 1).any() or not self.norms.keys:
            return None
        table, exercise = self.files.live_metrics(), self.files.exercise
        means, deviations = (self.norms.table(name, self.ledger) for name in ("metrics", "metric_deviations"))
        for column, spread in enumerate(self.norms.metric_spread):
            limit = OUTLIER_DEVIATIONS * np.minimum(deviations[exercise, column], spread)
            table[:, column] = np.clip(table[:, column] - means[exercise, column], -limit, limit) / (
                spread or 1
            )
        return table[:, [LIVE_METRICS.index(name) for name in METRICS]]

    def _means(
        self, seen: dict[str, Floats], code: NDArray[np.float32] | None, rows: Any, suffix: str
    ) -> Iterator[Column]:
        columns = [(name, values, *_MEANS[name]) for name, values in seen.items()]
        if code is not None:
            columns += [
                (CODE + name, values, 1.0, 0.25) for name, values in zip(METRICS, code.T, strict=True)
            ]
        students = self.files.student[rows]
        # A few columns at a time keeps a large class's temporary arrays small.
        for start in range(0, len(columns), 12):
            names, values, spread, lent = zip(*columns[start : start + 12], strict=True)
            table = np.column_stack([each[rows] for each in values])
            means = aggregate(table, students, self.size, spread=spread, levels=(ONE_ERROR, 1.0))
            for column, name in enumerate(names):
                counts = group_sum(students, ~np.isnan(table[:, column]), self.size)
                centres = means.high[1, :, column].copy()
                centres[counts == 0] = np.nan
                errors = means.high[0, :, column] - centres
                yield name + suffix, centres * counts / (counts + lent[column]), errors


def portfolio_of(ledger: Ledger, cut: Cut) -> Portfolio:
    """A class measured against itself."""
    files = ledger.latest(cut)
    schedule = schedule_of(ledger, files, cut)
    return Portfolio(
        ledger, files, schedule, norms_of(ledger, files, Duties(ledger, schedule, files, cut)), cut
    )
