"""Finds a language by its key, or by the names of files."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from lti_grader.errors import UserError
from lti_grader.languages import definitions
from lti_grader.languages.definitions.python import LANGUAGE as PYTHON
from lti_grader.languages.record import Language

_LONGEST_ENDING = 64


@cache
def all_languages() -> dict[str, Language]:
    """Each module of `definitions` by its language's key: Python, then the rest by name."""
    modules = (module.name for module in iter_modules(definitions.__path__))
    found = [import_module(f"{definitions.__name__}.{name}").LANGUAGE for name in modules]
    return {one.key: one for one in sorted(found, key=lambda one: (one is not PYTHON, one.name))}


def language_named(key: str) -> Language:
    if key not in all_languages():
        raise UserError(
            "%(name)s is not a language that is known here. Choose one of: %(keys)s.",
            name=key[:40],
            keys=", ".join(all_languages()),
        )
    return all_languages()[key]


def language_of_file(name: str, likely: Language | None = None) -> Language | None:
    """A file's language, or None if it is not code.

    `likely` settles a suffix that languages share, such as .h.

    >>> language_of_file("Main.JAVA (2).txt").name
    'Java'
    """
    found = _ending(name)
    if not found:
        return None
    owners = _owners()[found[1].lower()]
    return likely if likely in owners else owners[0]


def is_source_name(name: str, language: Language | None = None) -> bool:
    """Whether it is code in this language, or with none, in any."""
    found = language_of_file(name, language)
    return found is not None and language in (None, found)


def language_of_files(names: Iterable[str]) -> Language | None:
    """The language that the most of these files could be in."""
    endings = filter(None, map(_ending, names))
    votes = Counter(owner for found in endings for owner in _owners()[found[1].lower()])
    return max(votes, key=votes.__getitem__, default=None)


def languages_of(files: Sequence[tuple[Hashable, str]]) -> list[Language]:
    """The language of each file, given as its project and its name. A name that says none means Python."""
    projects = defaultdict(list)
    for project, name in files:
        projects[project].append(name)
    likely = cache(lambda project: language_of_files(projects[project]))
    languages = []
    for project, name in files:
        owners = _owners()[found[1].lower()] if (found := _ending(name)) else [PYTHON]
        languages.append(next((one for one in owners[1:] if one is likely(project)), owners[0]))
    return languages


def editor_modes() -> dict[str, str]:
    """By suffix."""
    return {suffix: owners[0].editor_mode for suffix, owners in _owners().items()}


def clean_name(name: str) -> str:
    """The name to run a file under, without what browsers and editors add. Other files keep theirs.

    >>> clean_name("Main.PY.txt"), clean_name("lab.ipynb"), clean_name("list.h (1)")
    ('Main.py', 'lab.py', 'list.h')
    """
    found = _ending(name)
    if not found:
        return name
    suffix = found[1].lower()
    language = _owners()[suffix][0]
    return name[: found.start()] + (suffix if suffix in language.header_suffixes else language.suffixes[0])


def _ending(name: str) -> re.Match[str] | None:
    return _endings().search(name, max(len(name) - _LONGEST_ENDING, 0))


@cache
def _owners() -> dict[str, list[Language]]:
    owners: dict[str, list[Language]] = {}
    for language in all_languages().values():
        for suffix in (*language.suffixes, *language.header_suffixes):
            owners.setdefault(suffix, []).append(language)
    return owners


@cache
def _endings() -> re.Pattern[str]:
    """Editors repeat a suffix or add .txt, and browsers number a second download."""
    suffixes = "|".join(map(re.escape, _owners()))
    return re.compile(rf"({suffixes})+(?: ?\(\d+\))?(?:\.txt|\.json)?$", re.IGNORECASE)
