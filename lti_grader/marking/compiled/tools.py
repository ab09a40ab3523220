"""Runs a toolchain's commands in the sandbox."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from lti_grader.languages import Language
from lti_grader.marking.criteria import Limits
from lti_grader.marking.sandbox import Command, RunResult, Sandbox, SandboxUnavailable


def execute(
    sandbox: Sandbox,
    language: Language,
    argv: Sequence[str],
    files: Mapping[str, bytes],
    limits: Limits,
    environment: Mapping[str, str],
    collect: Sequence[str],
    stdin: str = "",
) -> RunResult:
    """Raises SandboxUnavailable if the toolchain is missing, so that the work waits for it."""
    toolchain = language.toolchain
    assert toolchain
    programs = {name: Path(path) for name in toolchain.programs if (path := shutil.which(name))}
    if len(programs) < len(toolchain.programs):
        raise SandboxUnavailable(
            "%(language)s needs %(programs)s, which the server lacks. Install the package %(package)s.",
            language=language.name,
            programs=", ".join(toolchain.missing()),
            package=toolchain.package,
        )
    home = programs[toolchain.programs[0]].resolve().parents[1]
    # The compiler's own companions come first: the `java` on the PATH may be another JDK's.
    programs |= {name: own for name in programs if (own := home / "bin" / name).exists()}
    shown = [str(path) for path in [*toolchain.paths(home), *programs.values()] if path.exists()]
    search_path = ":".join(dict.fromkeys(str(path.parent) for path in programs.values()))
    room = {name: getattr(limits, name) + more for name, more in toolchain.overhead.items()}
    command = Command(
        [str(programs.get(argv[0], argv[0])), *argv[1:]],
        files,
        limits.model_copy(update=room),
        stdin,
        shown,
        {"PATH": search_path, **toolchain.environment(home), **environment},
        collect,
    )
    return sandbox.execute(command)
