"""What an instructor states about one exercise. It is stored as JSON, with a version."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from lti_grader.languages import all_languages

MAX_CASES = 200


def is_plain_path(name: str) -> bool:
    """Whether a file of this name stays inside the folder that it is written to."""
    parts = name.split("/")
    return "\0" not in name and len(name.encode()) <= 255 and not {"", ".", ".."}.intersection(parts)


def _plain_path(name: str) -> str:
    if not is_plain_path(name):
        raise ValueError(f"{name!r} is not a file name")
    return name


FileName = Annotated[str, AfterValidator(_plain_path)]
Weight = Annotated[float, Field(ge=0, le=1000)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Match = Literal["lines", "exact", "tokens", "words", "numbers", "any_order", "contains", "pattern", "checker"]
"""``lines`` forgives trailing space, and ``exact`` only a last line end. ``tokens`` are what white space
separates, and ``words`` are runs of letters and digits. A ``pattern`` is an RE2 pattern, found anywhere."""
Scoring = Literal["weighted", "all_or_nothing", "deductions"]
"""With ``deductions``, a failed case costs its weight as a percentage of full marks, down to zero."""


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64", defer_build=True
    )


class Comparison(Record):
    """How an output is compared with the expected one, and by how much it may differ."""

    match: Match = "lines"
    at_end: bool = False
    """Anything may be printed before the answer."""
    check_prompts: bool = False
    printed_prompts: bool = False
    """The line that a program prints just before it reads is a prompt too."""
    ignore_case: bool = False
    ignore_spacing: bool = False
    check_decimals: bool = False
    numbers_as_text: bool = False
    """Not even the computer's own rounding is forgiven."""
    tolerance: Annotated[float, Field(ge=0)] | None = None
    relative_tolerance: Annotated[float, Field(ge=0)] | None = None
    """A share of the expected number. Meeting either tolerance is enough."""
    exact_integers: bool = False
    """An expected integer must be printed as that integer, whatever the tolerances."""
    plots: Literal["data", "labels", "nothing"] = "data"
    """What a plot must share with the reference's. ``labels`` is its data and its texts."""


class Answer(Record):
    """An output that is accepted too. With no ``comparison``, it is compared as its case is."""

    stdout: str
    comparison: Comparison | None = None


class Case(Record):
    """One test. An expectation that is None is not checked.

    An ``io`` case runs the program. A ``call`` case imports it and runs ``code``, whose last line gives
    the value. A ``pytest`` case runs ``code`` as a test file, and earns the share of ``tests`` that pass.
    """

    name: str
    kind: Literal["io", "call", "pytest"] = "io"
    hidden: bool = False
    weight: Weight = 1
    stdin: str = ""
    code: str = ""
    files: dict[FileName, bytes] = {}
    seed: Seed | None = None
    """In place of the exercise's."""
    comparison: Comparison | None = None
    """In place of the exercise's, as a whole."""
    hint: str = ""
    """The teacher's words to a student who fails it."""
    generated: bool = False
    """The exercise's generator wrote its input."""

    stdout: str | None = None
    saved: str | None = None
    """The expected output as the teacher gave it, where prompts were then taken out of ``stdout``."""
    alternatives: list[Answer] = []
    exit_status: int = 0
    returns: str | None = None
    raises: str | None = None
    writes: dict[FileName, str] = {}
    plots: str | None = None
    """The data of the reference's plots, as JSON."""
    tests: list[str] = []

    def as_given(self) -> "Case":
        return self.model_copy(update={"stdout": self.saved or self.stdout, "saved": None})

    def unanswered(self) -> "Case":
        """The same case with its expectations left for the reference to fill in."""
        given = {name: value for name, value in self if name not in _EXPECTATIONS}
        return Case(**given, writes=dict.fromkeys(self.writes, ""))


_EXPECTATIONS = {"stdout", "saved", "exit_status", "returns", "raises", "writes", "plots", "tests"}


class Solution(Record):
    """A program of the teacher's, which students never see. A plain text stands for its ``source``."""

    source: str
    """The main file, which takes the exercise's ``filename``."""
    other_files: dict[FileName, str] = {}
    name: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        return {"source": given} if isinstance(given, str) else given

    def files(self, filename: str) -> dict[str, str]:
        return {**self.other_files, filename: self.source}

    @property
    def text(self) -> str:
        return "\n".join([*self.other_files.values(), self.source])


class Generator(Record):
    """A Python program that prints one test's input, or its call. It is run with the seeds 1 to ``tests``."""

    source: str
    tests: Annotated[int, Field(ge=1, le=MAX_CASES)] = 10
    kind: Literal["io", "call"] = "io"
    hidden: bool = True


class Limits(Record):
    """What one run may use, over all of its processes."""

    cpu_seconds: Annotated[float, Field(ge=0.1, le=30)] = 2
    memory_mb: Annotated[int, Field(ge=64, le=2048)] = 512
    processes: Annotated[int, Field(ge=1, le=64)] = 16
    disk_mb: Annotated[int, Field(ge=1, le=256)] = 32
    output_kb: Annotated[int, Field(ge=1, le=4096)] = 1024


class Weights(Record):
    """Each criterion's share of the mark, in any unit."""

    tests: Weight = 1
    structure: Weight = 0
    rubric: Weight = 0
    manual: Weight = 0


class RubricItem(Record):
    """A line of the rubric that staff fill in."""

    title: str
    points: Annotated[float, Field(gt=0)]


class Criteria(Record):
    version: Literal[1] = 1
    language: str = "python"
    filename: FileName = "main.py"
    standard: str = ""
    """The version of a compiled language. Empty is its usual one."""
    flags: list[str] = []
    """For the compiler."""
    references: list[Solution] = []
    wrong_answers: list[Solution] = []
    """Each must fail a test."""
    cases: Annotated[list[Case], Field(max_length=MAX_CASES)] = []
    data_files: dict[FileName, bytes] = {}
    comparison: Comparison = Field(default_factory=Comparison)
    checker: str = ""
    """Python that defines ``check(given, expected, output)``, for comparisons whose match is ``checker``."""
    generator: Generator | None = None
    scoring: Scoring = "weighted"
    seed: Seed | None = None
    """Where it is set, every run draws the same random numbers."""
    packages: list[str] | None = None
    """Those that programs may import, of the ones installed. None allows them all."""
    limits: Limits = Field(default_factory=Limits)
    weights: Weights = Field(default_factory=Weights)
    required: list[str] = []
    forbidden: list[str] = []
    construct_penalty: Annotated[float, Field(ge=0, le=1)] = 0.5
    manual_rubric: list[RubricItem] = []

    @model_validator(mode="before")
    @classmethod
    def _with_usual_filename(cls, given: object) -> object:
        if isinstance(given, dict) and (language := all_languages().get(str(given.get("language")))):
            return {"filename": language.filename, **given}
        return given

    def comparison_for(self, case: Case) -> Comparison:
        return case.comparison or self.comparison

    def seed_for(self, case: Case) -> int | None:
        return self.seed if case.seed is None else case.seed

    def shares(self) -> dict[str, float]:
        """The criteria that count, as shares that sum to 1. With none, there is no mark."""
        usable = {
            "tests": any(case.weight for case in self.cases),
            "structure": bool(self.references),
            "rubric": bool(self.references),
            "manual": True,
        }
        weights = {name: weight for name, weight in self.weights if weight and usable[name]}
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}
