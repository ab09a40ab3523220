"""What an instructor chooses about a model."""

from collections.abc import Iterable
from enum import StrEnum

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, PositiveFloat, field_serializer

from lti_grader.errors import UserError
from lti_grader.messages import Message, msg


class Family(StrEnum):
    """A kind of evidence that can be switched off."""

    COMPLETION = "completion"
    SCORES = "scores"
    ATTEMPTS = "attempts"
    TIMELINESS = "timeliness"
    REGULARITY = "regularity"
    HISTORY = "history"
    STATIC = "static"
    EXAMS = "exams"
    LIKENESS = "likeness"
    BURSTS = "bursts"
    ORDER = "order"


SUSPICION = frozenset({Family.LIKENESS, Family.BURSTS, Family.ORDER})
"""Kept from released grades unless the instructor opts in."""

FAMILY_LABELS: dict[Family, Message] = {
    Family.COMPLETION: msg("Work handed in and solved"),
    Family.SCORES: msg("Scores on the work handed in"),
    Family.ATTEMPTS: msg("Attempts needed"),
    Family.TIMELINESS: msg("Handing in early or late"),
    Family.REGULARITY: msg("Working week after week"),
    Family.HISTORY: msg("How answers were reached: first scores, steps and mended errors"),
    Family.STATIC: msg("Measurements of the code"),
    Family.EXAMS: msg("Exams already held"),
    Family.LIKENESS: msg("Likeness to classmates' earlier files"),
    Family.BURSTS: msg("Solutions handed in seconds apart"),
    Family.ORDER: msg("Order of handing in within the class"),
}


def families_named(names: Iterable[str]) -> frozenset[Family]:
    groups = {family.value: frozenset({family}) for family in Family} | {"suspicion": SUSPICION}
    chosen: frozenset[Family] = frozenset()
    for name in names:
        if name.lower() not in groups:
            raise UserError(
                "“%(name)s” is not a family of evidence. Choose from: %(names)s.",
                name=name,
                names=", ".join(groups),
            )
        chosen |= groups[name.lower()]
    return chosen


class Kind(StrEnum):
    FULL = "full"
    INDEX = "index"
    PAPER = "paper"


KIND_LABELS: dict[Kind, Message] = {
    Kind.FULL: msg("Fuzzy rules on the progress index and other evidence (recommended)"),
    Kind.INDEX: msg("Progress index alone"),
    Kind.PAPER: msg("Fuzzy rules on code measurements alone, as in Otero et al. (2014)"),
}


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    target: dict[str, PositiveFloat] = Field(min_length=1)
    """The exams to estimate, with their weights. A mix is on the scale of the first."""
    until: AwareDatetime | None = None
    known: tuple[str, ...] = ()
    """Exams already held, whose marks are evidence."""
    without: frozenset[Family] = frozenset()
    kind: Kind = Kind.FULL
    released: bool = False
    """Whether students get these grades. Leaving out all of SUSPICION says so too."""
    pass_mark: float | None = None
    """On the target's scale. Its middle by default."""
    seed: int = 0
    folds: int = Field(default=10, ge=2)
    earlier_stages: bool = True
    """Also learn from the work as it stood earlier in the term, to serve a class in mid-term."""

    @field_serializer("without")
    def _in_order(self, families: frozenset[Family]) -> list[Family]:
        return sorted(families)

    @property
    def for_release(self) -> bool:
        """Whether the model is for released grades.

        A model for release reads only evidence that more work cannot lower.
        """
        return self.released or self.without >= SUSPICION

    @property
    def target_name(self) -> str:
        return " + ".join(self.target)


def check_exams(target: Iterable[str], known: Iterable[str]) -> None:
    if both := set(known) & set(target):
        raise UserError("%(exam)s cannot be both the exam to estimate and one already known.", exam=min(both))
