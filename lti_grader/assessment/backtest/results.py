"""What a back-test found. Every error is out of fold and in marks. No student is named."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from lti_grader.assessment.options import Options
from lti_grader.assessment.results import Card, FuzzyRank, Point, Record
from lti_grader.messages import Message


class Accuracy(Record):
    label: Message
    rmse: float
    mae: float
    model_ratio: float | None
    """The model's RMSE over this forecast's. Below 1, the model is better."""
    model_ratio_interval: tuple[float, float] | None
    """90%, by resampling students."""
    balanced_accuracy: float | None
    auc: float | None
    """Of pass against fail. None when everyone passed or everyone failed."""


class Section(Record):
    name: str
    students: int
    rmse: float
    bias: float
    """Positive when the estimates are too high."""
    coverage: float | None


class Week(Record):
    week: int
    until: datetime
    students: int
    rmse: dict[str, float]
    coverage: float | None


class PaperMethod(Record):
    """One method in the paper's experiment, with each kind of feature selection."""

    label: Message
    fuzzy_by_count: tuple[float, ...]
    crisp_by_count: tuple[float, ...]
    """RMSE with each of the experiment's ``feature_counts``."""
    by_fold: tuple[float, ...]
    """RMSE with fuzzy selection, averaged over the counts."""
    selection_p: float
    """Wilcoxon's test of fuzzy against crisp selection."""
    nmic_p: float
    """Wilcoxon's test against the published NMIC."""

    @property
    def fuzzy(self) -> float:
        return sum(self.fuzzy_by_count) / len(self.fuzzy_by_count)

    @property
    def crisp(self) -> float:
        return sum(self.crisp_by_count) / len(self.crisp_by_count)


class FixedBaseline(Record):
    """A forecast that selects no features, on the experiment's folds."""

    label: Message
    rmse: float
    by_fold: tuple[float, ...]
    nmic_p: float


class Experiment(Record):
    features: int
    feature_counts: tuple[int, ...]
    learners: dict[str, PaperMethod]
    yardsticks: dict[str, FixedBaseline]
    friedman_p: float
    ranks: tuple[FuzzyRank, ...]


class Backtest(Record):
    """A back-test's results. Where nothing could be tested, ``verdict`` says why and ``scores`` is empty."""

    version: int = 1
    options: Options
    verdict: Message
    students: int
    """Those with both work and a mark, on whom everything is scored."""
    left_out: int
    abstained: int = 0
    """Students to whom the model gave no grade. They are scored as the class's average."""
    scores: dict[str, Accuracy] = Field(default_factory=dict)
    coverage: float | None = None
    interval_width: float | None = None
    sections: tuple[Section, ...] = ()
    weeks: tuple[Week, ...] = ()
    points: tuple[Point, ...] = ()
    card: Card | None = None
    """What the model learned from the whole class."""
    paper: Experiment | None = None


def in_plain_words(value: Any) -> Any:
    """A result as dicts and lists for JSON, with each message as its English sentence."""
    match value:
        case Message():
            return str(value)
        case Options():
            return value.model_dump(mode="json")
        case BaseModel() | dict():
            return {name: in_plain_words(field) for name, field in dict(value).items()}
        case tuple() | list():
            return [in_plain_words(each) for each in value]
        case datetime():
            return value.isoformat()
    return value
