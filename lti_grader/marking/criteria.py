"""What an instructor states about one exercise. It is stored as JSON, with a version."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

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


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64", defer_build=True
    )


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

    stdout: str | None = None
    saved: str | None = None
    """The expected output as the teacher gave it, where prompts were then taken out of ``stdout``."""
    exit_status: int = 0
    returns: str | None = None
    raises: str | None = None
    writes: dict[FileName, str] = {}
    tests: list[str] = []

    def as_given(self) -> "Case":
        return self.model_copy(update={"stdout": self.saved or self.stdout, "saved": None})

    def unanswered(self) -> "Case":
        """The same case with its expectations left for the reference to fill in."""
        given = {
            name: getattr(self, name)
            for name in ("name", "kind", "hidden", "weight", "stdin", "code", "files")
        }
        return Case(**given, writes=dict.fromkeys(self.writes, ""))


class Comparison(Record):
    """How much an answer may differ from the expected one."""

    check_prompts: bool = False
    ignore_case: bool = False
    ignore_spacing: bool = False
    check_decimals: bool = False
    tolerance: Annotated[float, Field(ge=0)] | None = None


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
    filename: FileName = "main.py"
    references: list[str] = []
    cases: Annotated[list[Case], Field(max_length=MAX_CASES)] = []
    data_files: dict[FileName, bytes] = {}
    comparison: Comparison = Field(default_factory=Comparison)
    limits: Limits = Field(default_factory=Limits)
    weights: Weights = Field(default_factory=Weights)
    required: list[str] = []
    forbidden: list[str] = []
    construct_penalty: Annotated[float, Field(ge=0, le=1)] = 0.5
    manual_rubric: list[RubricItem] = []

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
