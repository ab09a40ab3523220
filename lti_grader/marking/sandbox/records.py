"""What goes into the sandbox, and what comes out."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from lti_grader.errors import UserError
from lti_grader.marking.criteria import Limits
from lti_grader.marking.sandbox.pictures import Picture, Plot, pictures_in, plots_in

Limit = Literal["time", "idle", "memory", "output"]


class SandboxUnavailable(UserError):
    """No sandbox can start. The work must wait."""


class SandboxBusy(UserError):
    """The machine, and not the program, cut a run short. It must be tried again."""


class PythonJob(NamedTuple):
    """One run of a Python program. It never holds an expected answer, except within a pytest file."""

    files: Mapping[str, bytes]
    main: str
    limits: Limits
    kind: str = "io"
    stdin: str = ""
    code: str = ""
    collect: Sequence[str] = ()
    seed: int | None = None
    """Makes ``random`` and ``numpy.random`` repeat themselves."""
    packages: Sequence[str] | None = None
    """Those of the sandbox's packages that the program may import. None is all of them."""
    pictures: bool = False
    """Whether to draw the plots. Their data comes out in any case."""
    test_helpers: Mapping[str, bytes] = MappingProxyType({})
    """The teacher's modules, by name, that run with a pytest file and out of the student's reach."""
    redefined: Sequence[str] = ()
    """Built-in functions that the exercise asks for, which a pytest file may so take by ``import *``."""
    input_is_ended: bool = False
    """Whether a ``trial`` finds the end of the input after ``stdin``, instead of stopping to ask for more."""


class Command(NamedTuple):
    """One run of any other program. ``argv[0]`` is an absolute path, or one of ``files``."""

    argv: Sequence[str]
    files: Mapping[str, bytes]
    limits: Limits
    stdin: str = ""
    shown: Sequence[str] = ()
    """Host paths to show read-only, beside the system's libraries."""
    environment: Mapping[str, str] = MappingProxyType({})
    collect: Sequence[str] = ()
    """The files to bring out, as the run's ``attachments``. A path that ends in a slash is a whole folder."""


class RunResult(NamedTuple):
    """How a run ended. The program controls all but ``limit``."""

    exit_status: int
    limit: Limit | None
    stdout: str
    stderr: str
    report: list[list[str]]
    attachments: Mapping[str, bytes] = MappingProxyType({})
    other_outputs: Sequence[str] = ()
    """Other fair readings of what a notebook printed and displayed."""

    @property
    def plots(self) -> list[Plot]:
        return plots_in(self.attachments)

    @property
    def pictures(self) -> list[Picture]:
        return pictures_in(self.attachments)

    def reported(self, kind: str, size: int) -> list[list[str]]:
        """The fields of each well-formed record of this kind."""
        return [fields[1:] for fields in self.report if fields[0] == kind and len(fields) == size + 1]
