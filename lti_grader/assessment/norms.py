"""How a class does on each exercise: what class-relative evidence is measured against."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from lti_grader.assessment import likeness
from lti_grader.assessment.arrays import (
    Bools,
    Floats,
    Ints,
    StoredFloats,
    first_known,
    group_mean,
    group_median,
    group_quantiles,
    ratio,
)
from lti_grader.assessment.ledger import Files, Key, Ledger
from lti_grader.assessment.options import Family
from lti_grader.assessment.results import Record
from lti_grader.assessment.schedule import Duties
from lti_grader.metrics import LIVE_METRICS

SCORE_QUANTILES = np.linspace(0, 1, 41)
OWN_TABLES = ("days_taken", "score", "usual_score", "score_quantiles", "size", "metrics", "metric_deviations")
# The odds that a file repeats grow with this power of the number of files.
REPEAT_GROWTH = 0.65
MOST_ATTEMPTS = 20
MOST_DAYS_EARLY, MOST_DAYS_LATE = 21, 14
_WIDTHS = {
    "score_quantiles": SCORE_QUANTILES.shape,
    "metrics": (len(LIVE_METRICS),),
    "metric_deviations": (len(LIVE_METRICS),),
}


class Norms(Record):
    """Each table has a row for each of ``keys``."""

    keys: tuple[Key, ...]
    tables: dict[str, StoredFloats]
    metric_spread: StoredFloats
    """Each metric's typical deviation within an exercise."""
    compared: tuple[int, ...] = ()
    repeated: tuple[int, ...] = ()
    """Hashes of the students whose files were compared, and of the files found to repeat."""
    compared_until: float = 0.0

    def table(self, name: str, ledger: Ledger) -> Floats:
        """With a row for each of the ledger's exercises."""
        return self.rows(name, ledger.keys)

    def rows(self, name: str, keys: Sequence[Key]) -> Floats:
        rows = {key: row for row, key in enumerate(self.keys)}
        # JSON does not keep the width of an empty table.
        stored = self.tables[name].reshape(len(self.keys), *_WIDTHS.get(name, ()))
        padded = np.concatenate([stored, np.full((1, *stored.shape[1:]), np.nan)])
        return padded[np.array([rows.get(key, -1) for key in keys], dtype=np.intp)]

    def shows(self, name: str) -> bool:
        return not np.isnan(self.tables[name]).all()

    def unscored(self, keys: Sequence[Key]) -> Bools:
        """The exercises that this class did without scores. If it never had any, that is every one."""
        done = (self.rows("credit", keys) > 0) | (not self.shows("usual_score"))
        return done & np.isnan(self.rows("usual_score", keys))

    def against(self, earlier: "Norms", *, large: bool) -> "Norms":
        """Prefer an earlier class's norms, so that a class which is weaker as a whole looks weaker.

        Marking, exercises and timetables drift from year to year, so there a large class keeps its own.
        """
        keys = tuple(dict.fromkeys((*self.keys, *earlier.keys)))
        # The few who were first to an exercise last year are no yardstick for a whole class.
        unripe = large & (earlier.rows("credit", keys) < self.rows("credit", keys) / 5)
        # Earliness is measured from the deadline, or else from the opening, and the two do not compare.
        redated = large & (np.isnan(self.rows("on_time", keys)) != np.isnan(earlier.rows("on_time", keys)))
        tables = {}
        for name in self.tables:
            own, theirs = self.rows(name, keys), earlier.rows(name, keys)
            keeps_own = large and name in OWN_TABLES
            borrowed = first_known(own, theirs) if keeps_own else first_known(theirs, own)
            borrowed[unripe] = own[unripe]
            if name in ("days_early", "head_start"):
                borrowed = np.where(redated, first_known(own, theirs), borrowed)
            tables[name] = borrowed
        if earlier.shows("usual_score") and not self.shows("usual_score"):
            # Otherwise every file for a new exercise would count as solved.
            for name in ("usual_score", "score_quantiles"):
                tables[name][np.isnan(earlier.rows("files", keys))] = np.nanmedian(
                    earlier.tables[name], axis=0
                )
        if large:
            tables |= self._repeats_expected(earlier, keys, tables["repeats"])
        spread = np.where(earlier.metric_spread > 0, earlier.metric_spread, self.metric_spread)
        return self.model_copy(update={"keys": keys, "tables": tables, "metric_spread": spread})

    def _repeats_expected(self, earlier: "Norms", keys: Sequence[Key], rate: Floats) -> dict[str, Floats]:
        """The more files there are to match, the more of them repeat, whoever wrote them."""
        growth = first_known(ratio(self.rows("files", keys), earlier.rows("files", keys)), 1.0)
        odds_ratio = np.clip(growth, 0.1, 10) ** REPEAT_GROWTH
        scarcity = first_known(1 - rate + rate * odds_ratio, 1.0)
        return {"repeats": (rate * odds_ratio / scarcity).round(4), "scarcity": scarcity.round(4)}

    def without_verdicts(self) -> "Norms":
        """Every file then counts as repeating at the class's usual rate."""
        return self.model_copy(update={"compared": (), "repeated": ()})

    def repeats(self, ledger: Ledger, files: Files, credit: Floats) -> Floats:
        """NaN for a file that has not been compared with the class's."""
        students, tokens = _tokens(ledger, files)
        known = np.isin(students, self.compared)[files.student] & (files.time <= self.compared_until)
        return np.where(known & likeness.comparable(files, credit), np.isin(tokens, self.repeated), np.nan)


def credit_of(files: Files, mean_score: Floats, usual_size: Floats) -> Floats:
    """The score. Without one, the class's usual score for a file that parses and is not a mere stub."""
    substance = first_known(np.minimum(ratio(2 * files.size, usual_size[files.exercise]), 1), 1.0)
    unscored = first_known(mean_score[files.exercise], 1.0) * first_known(files.parses, 1.0) * substance
    return np.where(files.draft, 0.0, first_known(files.score, unscored))


def observations(files: Files, duties: Duties) -> dict[str, Floats]:
    """What each file shows, to be compared with the class's mean for its exercise."""
    slot = files.student, files.exercise
    lead = np.where(duties.distant[slot], np.nan, duties.due[slot] - files.time)
    taken = np.maximum(files.time - duties.opens[slot], 0)
    # Without a deadline, what counts is how soon the work followed the exercise's opening.
    early = np.clip(first_known(lead, 7 - taken), -MOST_DAYS_LATE, MOST_DAYS_EARLY)
    return {
        "score": np.where(files.draft, 0.0, files.score),
        "parses": files.parses,
        "attempts": np.minimum(files.attempts, MOST_ATTEMPTS),
        "log_attempts": np.log(files.attempts),
        "first_try": np.where(np.isnan(files.attempts), np.nan, files.attempts == 1),
        "on_time": np.where(np.isnan(lead), np.nan, lead >= 0),
        "days_early": early,
        "head_start": np.arcsinh(2 * early),
        "days_taken": np.log1p(taken),
        "bursts": likeness.bursts(files),
    }


def norms_of(ledger: Ledger, files: Files, duties: Duties) -> Norms:
    size, exercise = len(ledger.keys), files.exercise
    tables = {
        name: group_mean(exercise, values, size) for name, values in observations(files, duties).items()
    }
    tables["usual_score"] = group_mean(exercise, files.score, size)
    tables["size"] = group_median(exercise, np.where(files.parses == 1, files.size, np.nan), size)
    credit = credit_of(files, tables["usual_score"], tables["size"])
    tables["credit"] = ratio(np.bincount(exercise, credit, size), len(np.unique(files.student)))
    tables["score_quantiles"] = group_quantiles(exercise, files.score, size, SCORE_QUANTILES)

    metrics = files.live_metrics().T
    means = np.array([group_mean(exercise, column, size) for column in metrics])
    squares = [(column - mean[exercise]) ** 2 for column, mean in zip(metrics, means, strict=True)]
    tables["metrics"] = means.T
    tables["metric_deviations"] = np.sqrt([group_mean(exercise, column, size) for column in squares]).T
    spread = np.sqrt([np.nansum(column) / max((files.parses == 1).sum(), 1) for column in squares])

    compared: Sequence[int] = ()
    repeated: Sequence[int] = ()
    tables["files"] = np.bincount(exercise, minlength=size).astype(float)
    tables["repeats"], tables["scarcity"] = np.full(size, np.nan), np.ones(size)
    if Family.LIKENESS not in ledger.without:
        found = likeness.repeats(files, credit)
        tables["repeats"] = group_mean(
            exercise, np.where(likeness.comparable(files, credit), found, np.nan), size
        )
        students, tokens = _tokens(ledger, files)
        compared, repeated = sorted(students.tolist()), sorted(tokens[found].tolist())

    done = np.unique(exercise)
    return Norms(
        keys=tuple(ledger.keys[column] for column in done),
        tables={name: table[done].round(4) for name, table in tables.items()},
        metric_spread=spread.round(4),
        compared=tuple(compared),
        repeated=tuple(repeated),
        compared_until=np.nanmax(files.time, initial=0.0),
    )


def _tokens(ledger: Ledger, files: Files) -> tuple[Ints, Ints]:
    students = np.array([crc32(student.id.encode()) for student in ledger.students], dtype=np.intp)
    exercises = np.array([crc32("\n".join(key).encode()) for key in ledger.keys], dtype=np.intp)
    return students, (students[files.student] << 16) ^ exercises[files.exercise] ^ (files.digest << 8)
