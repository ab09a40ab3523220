"""The catalogue of measures: their families, their wording, and what is believed of them before any marks.

A feature is named ``measure``, or ``measure@concept`` when it is confined to one concept.
"""

from typing import NamedTuple

from lti_grader.assessment.options import Family
from lti_grader.messages import Message, msg
from lti_grader.metrics import DEFAULT_CONCEPTS, LIVE_METRICS, METRIC_LABELS

EXAM = "exam:"
CODE = "code:"


class Measure(NamedTuple):
    label: Message
    families: tuple[Family, ...]
    """The first is the one that it speaks for. Switching off any of them removes it."""
    prior: float = 0.0
    """Its weight in the progress index until marks say otherwise."""


_DONE = Family.COMPLETION
PROGRESS = {
    "handed_in": Measure(msg("Share of the work handed in"), (_DONE,)),
    "solved": Measure(msg("Share of the work solved"), (_DONE,)),
    "credit": Measure(msg("Credit earned on the work set"), (_DONE,), 0.5),
    "recent_credit": Measure(msg("Credit on recent work"), (_DONE,), 1.0),
    "hard_credit": Measure(msg("Credit on work that few classmates solved"), (_DONE,)),
    "score": Measure(msg("Average score"), (Family.SCORES,), 0.5),
    "score_rank": Measure(msg("Rank of scores in the class"), (Family.SCORES,)),
    "recent_rank": Measure(msg("Rank of recent scores in the class"), (Family.SCORES,), 0.25),
    "parses": Measure(msg("Share of files that are valid Python"), (Family.STATIC,), 0.5),
    "efficient_credit": Measure(msg("Credit earned in few attempts"), (Family.ATTEMPTS, _DONE), 1.0),
    "attempts": Measure(msg("Attempts for each exercise"), (Family.ATTEMPTS,), -0.5),
    "log_attempts": Measure(msg("Usual number of attempts"), (Family.ATTEMPTS,)),
    "first_try": Measure(msg("Share of exercises with a single attempt"), (Family.ATTEMPTS,)),
    "on_time": Measure(msg("Share of the work that was on time"), (Family.TIMELINESS,)),
    "days_early": Measure(msg("Days ahead of the deadline"), (Family.TIMELINESS,)),
    "head_start": Measure(msg("Habit of handing in early"), (Family.TIMELINESS,)),
    "days_taken": Measure(msg("Time taken once an exercise opens"), (Family.TIMELINESS,)),
    "prompt_credit": Measure(msg("Credit earned soon after exercises open"), (Family.TIMELINESS, _DONE), 1.0),
    "active_weeks": Measure(msg("Share of weeks with credited work"), (Family.REGULARITY,), 0.5),
    "last_work": Measure(msg("How recent the last credited work is"), (Family.REGULARITY,), 0.5),
    "independent_credit": Measure(msg("Credit on files unlike earlier ones"), (Family.LIKENESS, _DONE)),
    "own_credit": Measure(
        msg("Credit on files unlike earlier ones, outside bursts"),
        (Family.LIKENESS, Family.BURSTS, _DONE),
        2.0,
    ),
    "repeats": Measure(msg("Likeness to classmates' earlier files"), (Family.LIKENESS,), -0.75),
    "unhurried_credit": Measure(msg("Credit earned outside bursts"), (Family.BURSTS, _DONE)),
    "bursts": Measure(msg("Solutions handed in seconds apart"), (Family.BURSTS,), -0.25),
    "early_credit": Measure(msg("Credit earned ahead of most classmates"), (Family.ORDER, _DONE), 0.5),
}
BY_CONCEPT = ("credit", "handed_in", "score_rank", "log_attempts", "days_early", "independent_credit")
METRICS = tuple(name for name in LIVE_METRICS if name != "parses")


def measure_of(feature: str) -> Measure:
    if feature.startswith(EXAM):
        return Measure(msg("Mark in %(exam)s", exam=feature.removeprefix(EXAM)), (Family.EXAMS,))
    name = feature.partition("@")[0]
    if name.startswith(CODE):
        return Measure(METRIC_LABELS[name.removeprefix(CODE)], (Family.STATIC,))
    return PROGRESS[name]


def builds_on_credit(feature: str) -> bool:
    """Whether it is credit, discounted for something else."""
    return Family.COMPLETION in measure_of(feature).families[1:]


def concept_of(feature: str) -> str:
    return "" if feature.startswith(EXAM) else feature.partition("@")[2]


def concept_label(concept: str) -> Message:
    return DEFAULT_CONCEPTS.get(concept) or msg("%(concept)s", concept=concept.replace("_", " "))


def label_of(feature: str) -> Message:
    label = measure_of(feature).label
    if concept := concept_of(feature):
        return msg("%(measure)s, in %(concept)s", measure=label, concept=concept_label(concept))
    return label
