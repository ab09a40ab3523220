"""Which of a student's files is the program."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from lti_grader.marking.criteria import is_plain_path

_CODING_LINE = re.compile(r"\A((?:[ \t]*(?:#.*)?\n)?[ \t]*#.*?coding[:=][ \t]*)[-\w.]+")


class Program(NamedTuple):
    """Source text by file name. ``main`` is the file that tests run or import."""

    files: Mapping[str, str]
    main: str

    @property
    def source(self) -> str:
        """All the code as one text, for the criteria that read it."""
        return "\n".join(text for name, text in self.files.items() if name.endswith(".py"))

    def encoded(self) -> dict[str, bytes]:
        """The files in UTF-8, whatever encoding their first lines declare."""
        return {name: _CODING_LINE.sub(r"\1utf-8", text).encode() for name, text in self.files.items()}


def arrange(files: Mapping[str, str], filename: str) -> Program:
    """Find the main file and give it the name that the tests import too, so no name costs a mark."""
    files = _outside_common_folder({name: text for name, text in files.items() if is_plain_path(name)})
    folders = {str(parent) for name in [*files, filename] for parent in PurePosixPath(name).parents}
    files = {name: text for name, text in files.items() if name not in folders}

    def is_imported(name: str) -> bool:
        statement = rf"^[ \t]*(?:from|import)\b.*\b{re.escape(PurePosixPath(name).stem)}\b"
        return any(re.search(statement, text, re.MULTILINE) for other, text in files.items() if other != name)

    def unlikeliness(name: str) -> tuple[bool, ...]:
        base = PurePosixPath(name).name.lower()
        named = (name != filename, base != filename.lower(), not base.endswith(".py"), base != "main.py")
        return (*named, is_imported(name), base.startswith("test"), "/" in name)

    main = min(files, key=unlikeliness, default=filename)
    keep_name = main != filename and is_imported(main)
    arranged = {name: text for name, text in files.items() if name != main or keep_name}
    return Program({**arranged, filename: files.get(main, "")}, filename)


def _outside_common_folder(files: dict[str, str]) -> dict[str, str]:
    while all("/" in name for name in files) and len({name.partition("/")[0] for name in files}) == 1:
        files = {name.partition("/")[2]: text for name, text in files.items()}
    return files
