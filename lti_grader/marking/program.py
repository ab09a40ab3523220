"""Which of a student's files is the program."""

import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from posixpath import basename, dirname
from typing import NamedTuple

from lti_grader.languages import PYTHON, Language, is_source_name, language_named, language_of_file
from lti_grader.marking.criteria import Criteria, is_plain_path
from lti_grader.marking.importing import imported_by
from lti_grader.marking.linking import linked, symbols_of
from lti_grader.messages import Message, msg
from lti_grader.metrics.trees.program import has_entry_point

_CODING_LINE = re.compile(r"\A((?:[ \t]*(?:#.*)?\n)?[ \t]*#.*?coding[:=][ \t]*)[-\w.]+")
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*if.*?(?:^[ \t]*#[ \t]*endif|\Z)", re.MULTILINE | re.DOTALL)


class Program(NamedTuple):
    """Source text by file name. ``main`` is the file that tests run or import."""

    files: Mapping[str, str]
    main: str
    handed_in_as: str
    attachments: Mapping[str, bytes] = {}
    """The student's own data files, by their paths from the main file."""
    root: str = ""
    """The folder that held all the files, which their names here leave out."""

    @property
    def language(self) -> Language:
        return language_of_file(self.main) or PYTHON

    def own_name(self, name: str) -> str:
        """What the student called this file."""
        return self.root + (self.handed_in_as if name == self.main else name)

    def in_use(self, criteria: Criteria) -> dict[str, str]:
        """What the main file, the tests and the teacher's files lead to, then the main file.

        Spare files count for nothing.
        """
        tests = [case.code for case in criteria.cases if case.code]
        data_files = criteria.data_files | {
            name: content for case in criteria.cases for name, content in case.files.items()
        }
        if not self.language.grammar:
            return self._imported([*tests, *self.given(data_files).values()])
        started, called = self.joined(data_files), self.joined(data_files, is_called=True)
        used = linked(called.files, called.main, tests, self.language) if tests else {}
        if not tests or started.main != called.main:
            used |= linked(started.files, started.main, (), self.language)
        return {name: self.files[name] for name in sorted(self.files, key=self.main.__eq__) if name in used}

    def _imported(self, callers: list[str]) -> dict[str, str]:
        found = [self.main]
        pending = [("", code) for code in [self.files[self.main], *callers]]
        while pending:
            folder, source = pending.pop()
            for name in imported_by(source, folder, self.files):
                if name not in found:
                    found.append(name)
                    pending.append((dirname(name), self.files[name]))
        # A file that moved to the top is also where it was.
        names = {self.files[name]: name for name in reversed(found)}
        once = [name for name in reversed(found) if names[self.files[name]] == name]
        return {self.own_name(name): self.files[name] for name in once}

    def given(self, data_files: Mapping[str, bytes]) -> dict[str, str]:
        """The source files among the teacher's data that the student has none of."""
        own_names = set(map(basename, self.files))
        return {
            name: content.decode("utf-8-sig", errors="replace")
            for name, content in data_files.items()
            if is_source_name(name, self.language) and basename(name) not in own_names
        }

    def joined(self, data_files: Mapping[str, bytes], *, is_called: bool = False) -> "Program":
        """With the teacher's compiled files. One with a `main` drives a program that has none."""
        main, files = self.main, dict(self.files)
        for name, text in self.given(data_files).items():
            if has_entry_point(text, self.language):
                if is_called or has_entry_point(files[main], self.language):
                    continue
                main = name
            files[name] = text
        return self._replace(files=files, main=main)

    def encoded(self) -> dict[str, bytes]:
        """The files in UTF-8, whatever encoding their first lines declare."""
        code = {name: _CODING_LINE.sub(r"\1utf-8", text).encode() for name, text in self.files.items()}
        return {**self.attachments, **code}


def arrange(
    files: Mapping[str, str], filename: str, attachments: Mapping[str, bytes] | None = None
) -> Program:
    """Find the main file and give it the name that the tests import, so that no name costs a mark.

    The suffix of `filename` says the language. Compiled files keep their own names, which others include.
    """
    root, files = _outside_common_folder({name: text for name, text in files.items() if is_plain_path(name)})
    language = language_of_file(filename) or PYTHON
    if language.grammar:
        main, kept = _compiled_together(files, filename, language)
        return Program(kept, main, main, _beside(root + main, attachments or {}, kept), root)
    imported = {
        module
        for name, text in files.items()
        for module in (imported_by(text, dirname(name), files) if len(files) > 1 else ())
        if module != name
    }

    def unlikeliness(name: str) -> tuple[bool, ...]:
        base = PurePosixPath(name).name.lower()
        named = (name != filename, base != filename.lower(), not base.endswith(".py"), base != "main.py")
        return (
            *named,
            base.startswith(("test", "conftest", "__init__", "setup.")),
            name in imported,
            "/" in name,
        )

    main = min(files, key=unlikeliness, default=filename)
    source, folder = files.get(main, ""), main[: main.rfind("/") + 1]
    kept = {name: text for name, text in files.items() if name != main or main in imported}
    # The main file moves to the top, so what it imports from beside itself must be there too.
    kept |= {name.removeprefix(folder): text for name, text in kept.items() if name.startswith(folder)}
    folders = {str(parent) for name in [*kept, filename] for parent in PurePosixPath(name).parents}
    kept = {
        name: text
        for name, text in kept.items()
        if name not in folders and not name.startswith(f"{filename}/")
    }
    kept[filename] = source
    return Program(kept, filename, main, _beside(root + main, attachments or {}, kept), root)


def unused_sources(files: Mapping[str, str], criteria: Criteria) -> list[str]:
    """The files of code that neither the main file nor the tests use."""
    language = language_named(criteria.language)
    sources = {name: text for name, text in files.items() if is_source_name(name, language)}
    used = arrange(sources, criteria.filename).in_use(criteria).values()
    return [name for name, text in sources.items() if text.strip() and text not in used]


def which_ran(program: Program, files: Mapping[str, str], criteria: Criteria) -> Message | None:
    """Says which file is the program, where another might have been."""
    if len(files) < 2 or not (unused := unused_sources(files, criteria)):
        return None
    return msg(
        "The program is %(main)s, which does not use %(others)s.",
        main=program.own_name(program.main),
        others=", ".join(unused),
    )


def _compiled_together(
    files: dict[str, str], filename: str, language: Language
) -> tuple[str, dict[str, str]]:
    """The main file, and all that could go with it, which other programs cannot in most languages."""
    files = {name: text for name, text in files.items() if is_source_name(name, language)}
    units = [name for name in files if not name.endswith(language.header_suffixes)]
    programs = {name for name in units if has_entry_point(files[name], language)}
    words = {name: set(re.findall(r"\w+", text)) for name, text in files.items() if language.has_many_mains}
    # A class may have a `main` to try it out, and still be used by another.
    stems = {name: PurePosixPath(name).stem for name in programs}
    used = {name for name in programs for other in words if other != name and stems[name] in words[other]}

    def unlikeliness(name: str) -> tuple[bool, ...]:
        base = PurePosixPath(name).name.lower()
        named = (name != filename, base != filename.lower(), base != language.filename.lower())
        is_broken = len(programs or units) > 1 and symbols_of(files[name], language).is_broken
        return (name not in programs, *named, "test" in name.lower(), name in used, "/" in name, is_broken)

    main = min(units, key=unlikeliness, default=filename)
    kept = {main: files.get(main, "")}
    # A `main` under `#ifdef TEST` leaves its file a part of another program.
    rivals = {name for name in programs if has_entry_point(_CONDITIONAL.sub("", files[name]), language)}
    kept |= {name: text for name, text in files.items() if language.has_many_mains or name not in rivals}
    folders = {folder for name in kept for folder in _folders(name)}
    return main, {name: text for name, text in kept.items() if name == main or name not in folders}


def _beside(main: str, attachments: Mapping[str, bytes], code: Iterable[str]) -> dict[str, bytes]:
    """Each file by its path from the deepest folder that it shares with the main file. The nearest wins."""
    placed: dict[str, bytes] = {}
    files = set(code)
    folders = {parent for name in files for parent in _folders(name)}
    starts = [*(f"{folder}/" for folder in _folders(main)), ""]
    shared = {name: next(filter(name.startswith, starts)) for name in attachments if is_plain_path(name)}
    for name in sorted(shared, key=lambda name: -len(shared[name])):
        path = name.removeprefix(shared[name])
        if path not in files and path not in folders and files.isdisjoint(_folders(path)):
            placed[path] = attachments[name]
            files.add(path)
            folders.update(_folders(path))
    return placed


def _folders(path: str) -> list[str]:
    return [str(parent) for parent in PurePosixPath(path).parents[:-1]]


def _is_imported_package(folder: str, files: Mapping[str, str]) -> bool:
    """As after ``from src.shapes import area``, which needs `src` to stay."""
    if not all(name.endswith(".py") for name in files) or any(
        f"/{folder}/" in name or name.endswith(f"/{folder}.py") for name in files
    ):
        return False
    line = re.compile(rf"^[ \t]*(?:from|import)[ \t]+{re.escape(folder)}\b", re.MULTILINE)
    return folder not in sys.stdlib_module_names and any(map(line.search, files.values()))


def _outside_common_folder(files: dict[str, str]) -> tuple[str, dict[str, str]]:
    root = ""
    while all("/" in name for name in files) and len({name.partition("/")[0] for name in files}) == 1:
        folder = next(iter(files)).partition("/")[0]
        if _is_imported_package(folder, files):
            break
        root += f"{folder}/"
        files = {name.partition("/")[2]: text for name, text in files.items()}
    return root, files
