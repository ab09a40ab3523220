"""Which of a student's files is the program."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from lti_grader.marking.criteria import is_plain_path

_CODING_LINE = re.compile(r"\A((?:[ \t]*(?:#.*)?\n)?[ \t]*#.*?coding[:=][ \t]*)[-\w.]+")
_IMPORT_LINE = re.compile(r"^[ \t]*(?:from|import)\b(.*)", re.MULTILINE)


class Program(NamedTuple):
    """Source text by file name. ``main`` is the file that tests run or import."""

    files: Mapping[str, str]
    main: str

    def encoded(self) -> dict[str, bytes]:
        """The files in UTF-8, whatever encoding their first lines declare."""
        return {name: _CODING_LINE.sub(r"\1utf-8", text).encode() for name, text in self.files.items()}


def arrange(files: Mapping[str, str], filename: str) -> Program:
    """Find the main file and give it the name that the tests import, so that no name costs a mark."""
    files = _outside_common_folder({name: text for name, text in files.items() if is_plain_path(name)})
    imports = {
        name: set(re.findall(r"\w+", " ".join(_IMPORT_LINE.findall(text)))) for name, text in files.items()
    }

    def is_imported(name: str) -> bool:
        stem = PurePosixPath(name).stem
        return any(stem in words for other, words in imports.items() if other != name)

    def unlikeliness(name: str) -> tuple[bool, ...]:
        base = PurePosixPath(name).name.lower()
        named = (name != filename, base != filename.lower(), not base.endswith(".py"), base != "main.py")
        return (
            *named,
            base.startswith(("test", "conftest", "__init__", "setup.")),
            is_imported(name),
            "/" in name,
        )

    main = min(files, key=unlikeliness, default=filename)
    source, folder = files.get(main, ""), main[: main.rfind("/") + 1]
    kept = {name: text for name, text in files.items() if name != main or is_imported(main)}
    # The main file moves to the top, so what it imports from beside itself must be there too.
    kept |= {name.removeprefix(folder): text for name, text in kept.items() if name.startswith(folder)}
    folders = {str(parent) for name in [*kept, filename] for parent in PurePosixPath(name).parents}
    kept = {
        name: text
        for name, text in kept.items()
        if name not in folders and not name.startswith(f"{filename}/")
    }
    return Program({**kept, filename: source}, filename)


def _outside_common_folder(files: dict[str, str]) -> dict[str, str]:
    while all("/" in name for name in files) and len({name.partition("/")[0] for name in files}) == 1:
        files = {name.partition("/")[2]: text for name, text in files.items()}
    return files
