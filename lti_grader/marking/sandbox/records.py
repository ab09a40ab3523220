"""What goes into the sandbox, and what comes out."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from lti_grader.errors import UserError
from lti_grader.marking.criteria import Limits

Limit = Literal["time", "idle", "memory", "output"]


class SandboxUnavailable(UserError):
    """No sandbox can start. The work must wait."""


class SandboxBusy(UserError):
    """The machine, and not the program, cut a run short. It must be tried again."""


class Job(NamedTuple):
    """One run. It never holds an expected answer, except within a pytest file."""

    files: Mapping[str, bytes]
    main: str
    limits: Limits
    kind: str = "io"
    stdin: str = ""
    code: str = ""
    collect: Sequence[str] = ()


class Run(NamedTuple):
    """How a run ended. The program controls ``stdout``, ``stderr`` and ``report``."""

    exit_status: int
    limit: Limit | None
    stdout: str
    stderr: str
    report: list[list[str]]

    def reported(self, kind: str, size: int) -> list[list[str]]:
        """The fields of each well-formed record of this kind."""
        return [fields[1:] for fields in self.report if fields[0] == kind and len(fields) == size + 1]
