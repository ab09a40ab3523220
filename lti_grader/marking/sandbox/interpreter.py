"""The interpreter that students' code runs on, and the few host paths that it needs."""

import marshal
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lti_grader.marking.sandbox.records import SandboxUnavailable

PACKAGES = "/packages"
# Only the jobs that need these see them.
_TOOLS = ["pytest", "IPython"]
_SYSTEM_LIBRARIES = ["/usr/lib", "/usr/lib64", "/lib", "/lib64"]
# Debian reaches BLAS through /etc/alternatives.
_SYSTEM_FILES = ["/etc/ld.so.cache", "/etc/alternatives", "/usr/share/zoneinfo"]


class Interpreter(NamedTuple):
    executable: str
    libraries: list[str]
    site_folders: list[str]
    packages: dict[str, dict[str, str]]
    """Each installed package's top-level paths, by name, with those of its dependencies."""
    modules: dict[str, bytes]

    def package_paths(self, packages: Sequence[str]) -> dict[str, str]:
        if missing := [package for package in packages if package not in self.packages]:
            raise _lacks(self.executable, missing)
        return {f"{PACKAGES}/{name}": path for one in packages for name, path in self.packages[one].items()}

    def mentions_any(self, packages: Sequence[str], texts: Iterable[bytes]) -> bool:
        """Whether any of the texts could import something from the packages."""
        names = {path.rpartition("/")[2].partition(".")[0].encode() for path in self.package_paths(packages)}
        return any(name in text for text in texts for name in names)

    def mounts(self, private: Iterable[Path], extra: Mapping[str, str]) -> list[str]:
        """Arguments for bwrap that show the interpreter and the ``extra`` paths, read-only."""
        arguments = []
        shown: list[Path] = []
        for path in map(Path, [*_SYSTEM_LIBRARIES, *self.libraries, *_SYSTEM_FILES, self.executable]):
            if path.is_symlink() and str(path.resolve()) in _SYSTEM_LIBRARIES:
                arguments += ["--symlink", str(path.resolve()), str(path)]
            elif path.exists() and not any(path.is_relative_to(folder) for folder in shown):
                arguments += ["--ro-bind", str(path), str(path)]
                shown.append(path)
        for target, source in extra.items():
            if set(shown).isdisjoint([Path(target), *Path(target).parents]):
                arguments += ["--ro-bind", source, target]
                shown.append(Path(target))
        hidden = [*map(Path, self.site_folders), *(path.resolve() for path in private)]
        for folder in _outermost(path for path in hidden if not set(shown).isdisjoint(path.parents)):
            arguments += ["--tmpfs", str(folder), "--remount-ro", str(folder)]
        # There is no /proc, but the loader reads this link to find a relocatable Python's library.
        return [*arguments, "--symlink", self.executable, "/proc/self/exe"]


def _outermost(paths: Iterable[Path]) -> list[Path]:
    folders = {path for path in paths if path.is_dir()}
    return sorted(folder for folder in folders if folders.isdisjoint(folder.parents))


def find_interpreter(python: Path, packages: Sequence[str]) -> Interpreter:
    command = [str(python), "-I", str(Path(__file__).with_name("survey.py")), *packages, *_TOOLS]
    try:
        facts = marshal.loads(subprocess.run(command, capture_output=True, check=True, timeout=120).stdout)
    except (OSError, EOFError, ValueError, subprocess.SubprocessError) as error:
        raise SandboxUnavailable(
            "The sandbox's interpreter, %(python)s, does not start. It must be Python 3.9 or later.",
            python=str(python),
        ) from error
    if missing := [package for package in packages if package not in facts["packages"]]:
        raise _lacks(str(python), missing)
    return Interpreter(**facts)


def _lacks(python: str, packages: Sequence[str]) -> SandboxUnavailable:
    return SandboxUnavailable(
        "The sandbox's interpreter, %(python)s, lacks these packages: %(packages)s.",
        python=python,
        packages=", ".join(packages),
    )
