"""The interpreter that students' code runs on, and the few host paths that it needs."""

import marshal
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lti_grader.marking.sandbox.records import SandboxUnavailable

PACKAGES = "/packages"
_SYSTEM_LIBRARIES = ["/usr/lib", "/usr/lib64", "/lib", "/lib64"]
# Debian reaches BLAS through /etc/alternatives.
_SYSTEM_FILES = ["/etc/ld.so.cache", "/etc/alternatives", "/usr/share/zoneinfo"]


class Interpreter(NamedTuple):
    executable: str
    libraries: list[str]
    site_folders: list[str]
    packages: dict[str, str]
    pytest: dict[str, str]
    runner: bytes

    def mounts(self, private: Iterable[Path]) -> list[str]:
        """Arguments for bwrap that show the interpreter and the chosen packages, read-only."""
        arguments = []
        shown: list[Path] = []
        for path in map(Path, [*_SYSTEM_LIBRARIES, *self.libraries, *_SYSTEM_FILES, self.executable]):
            if path.is_symlink() and str(path.resolve()) in _SYSTEM_LIBRARIES:
                arguments += ["--symlink", str(path.resolve()), str(path)]
            elif path.exists() and not any(path.is_relative_to(folder) for folder in shown):
                arguments += ["--ro-bind", str(path), str(path)]
                shown.append(path)
        hidden = [*map(Path, self.site_folders), *(path.resolve() for path in private)]
        for folder in _outermost(path for path in hidden if not set(shown).isdisjoint(path.parents)):
            arguments += ["--tmpfs", str(folder), "--remount-ro", str(folder)]
        # There is no /proc, but the loader reads this link to find a relocatable Python's library.
        return [*arguments, "--symlink", self.executable, "/proc/self/exe", *package_mounts(self.packages)]


def package_mounts(paths: Mapping[str, str]) -> list[str]:
    return [word for name, path in paths.items() for word in ("--ro-bind", path, f"{PACKAGES}/{name}")]


def _outermost(paths: Iterable[Path]) -> list[Path]:
    folders = {path for path in paths if path.is_dir()}
    return sorted(folder for folder in folders if folders.isdisjoint(folder.parents))


def find_interpreter(python: Path, packages: Sequence[str]) -> Interpreter:
    command = [str(python), "-I", str(Path(__file__).with_name("survey.py")), *packages]
    try:
        facts = marshal.loads(subprocess.run(command, capture_output=True, check=True, timeout=120).stdout)
    except (OSError, EOFError, ValueError, subprocess.SubprocessError) as error:
        raise SandboxUnavailable(
            "The sandbox's interpreter, %(python)s, does not start. It must be Python 3.9 or later.",
            python=str(python),
        ) from error
    if missing := facts.pop("missing"):
        raise SandboxUnavailable(
            "The sandbox's interpreter, %(python)s, lacks these packages: %(packages)s.",
            python=str(python),
            packages=", ".join(missing),
        )
    return Interpreter(**facts)
