"""Which files make up a compiled program. The build and the static criteria both go by this.

As a linker does with a library, it starts from the main file and takes another only for something that is
still missing. So an old draft need not compile, and what it holds counts for nothing.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain, pairwise
from posixpath import basename, dirname, join, normpath
from typing import NamedTuple

from lti_grader.languages import Language
from lti_grader.metrics.trees.outline import Statement
from lti_grader.metrics.trees.program import has_entry_point, read_program

_INCLUDE = re.compile(r'^[ \t]*#.*?["<]([^"<>\n]+)[">]', re.MULTILINE)
_NOT_OF_A_TYPE = re.compile(r"std|::|void|\]|\d.*")


class Symbol(NamedTuple):
    name: str
    scope: str
    """Its class, namespace or package."""
    parameters: tuple[str, ...] = ()


class Symbols(NamedTuple):
    """What one file has for others, and what it needs of them."""

    defined: set[Symbol]
    declared: set[Symbol]
    """By a prototype or as `extern`."""
    known: set[str]
    """Every name that it defines or declares outside functions, even for itself alone."""
    used: set[str]
    called: set[str]
    is_broken: bool


def linked(files: Mapping[str, str], main: str, tests: Iterable[str], language: Language) -> dict[str, str]:
    """The main file, and those that it or the code of the tests leads to."""
    callers = [f"{test}\n;" for test in tests if test]
    if len(files) == 1 or not (callers or has_entry_point(files[main], language)):
        return dict(files)
    linker = _Linker(files, main, language)
    for caller in callers:
        linker.add_caller(caller)
    while name := linker.next_file():
        linker.take(name)
    return {name: text for name, text in files.items() if name in linker.taken}


class _Linker:
    def __init__(self, files: Mapping[str, str], main: str, language: Language) -> None:
        self.files, self.main, self.language = files, main, language
        self.symbols = {name: symbols_of(text, language) for name, text in files.items()}
        self.taken: set[str] = set()
        self.by_stem: dict[str, list[str]] = {}
        self.whole = Symbols(set(), set(), set(), set(), set(), False)
        self.tested: set[str] = set()
        self.take(main)

    def take(self, name: str) -> None:
        pending = [name]
        while pending:
            if (name := pending.pop()) not in self.taken:
                self.taken.add(name)
                self.by_stem.setdefault(_stem(name).lower(), []).append(name)
                self.whole.defined.update(self.symbols[name].defined)
                self.whole.known.update(self.symbols[name].known)
                self._add_needs(self.symbols[name])
                pending += self._included(self.files[name], dirname(name))

    def add_caller(self, code: str) -> None:
        symbols = symbols_of(code, self.language)
        self._add_needs(symbols)
        self.tested |= symbols.used - symbols.known
        for name in self._included(code, ""):
            self.take(name)

    def next_file(self) -> str | None:
        spare = [name for name in self.files if name not in self.taken]
        headers = [name for name in spare if self._is_header(name)]
        units = sorted(set(spare).difference(headers), key=self._unlikeliness)
        whole = self.whole
        if not self.language.header_suffixes:
            missing = whole.used - {one.name for one in whole.defined}
            return next((name for name in units if self._has_a_used_class(name, missing)), None)
        missing = {one.name for one in whole.declared - whole.defined}
        wanted = missing & whole.used | whole.called - whole.known
        unknown = self.tested - whole.known
        candidates = chain(
            # A test need not include the header that declares what it uses.
            (name for name in sorted(headers, key=self._unlikeliness) if self.symbols[name].known & unknown),
            (name for name in units if self._implements_a_header(name) and not self._clashes(name)),
            (name for name in units if wanted & {one.name for one in self._new_in(name)}),
            # The definition may be in a part that does not parse, or be a macro's work.
            (name for name in units if not self._clashes(name) and self._mentions(name, missing & wanted)),
        )
        return next(candidates, None)

    def _add_needs(self, symbols: Symbols) -> None:
        self.whole.declared.update(symbols.declared)
        self.whole.used.update(symbols.used)
        self.whole.called.update(symbols.called)

    def _included(self, text: str, folder: str) -> Iterable[str]:
        for path in _INCLUDE.findall(text.replace("\\", "/")) if self.language.header_suffixes else ():
            alike = [name for name in self.files if basename(name).lower() == basename(path).lower()]
            if (beside := normpath(join(folder, path))) in self.files:
                yield beside
            elif alike:
                yield min(alike, key=lambda name: (not name.endswith(path), self._unlikeliness(name)))

    def _unlikeliness(self, name: str) -> tuple[object, ...]:
        """Of two files that would do, the draft is the one with the higher value."""
        symbols, is_apart = self.symbols[name], dirname(name) != dirname(self.main)
        is_named = self._implements_a_header(name) or _stem(name) in self.whole.used
        return (self._clashes(name), not is_named, is_apart, symbols.is_broken, len(name), name)

    def _is_header(self, name: str) -> bool:
        return name.endswith(self.language.header_suffixes)

    def _implements_a_header(self, name: str) -> bool:
        namesakes = self.by_stem.get(_stem(name).lower())
        return namesakes is not None and all(map(self._is_header, namesakes))

    def _new_in(self, name: str) -> set[Symbol]:
        return self.symbols[name].defined - self.whole.defined

    def _clashes(self, name: str) -> bool:
        return not self.symbols[name].defined.isdisjoint(self.whole.defined)

    def _mentions(self, name: str, names: set[str]) -> bool:
        return bool(names) and not names.isdisjoint(re.findall(r"\w+", self.files[name]))

    def _has_a_used_class(self, name: str, missing: set[str]) -> bool:
        used, symbols = self.whole.used, self.symbols[name]
        return (symbols.is_broken and _stem(name) in missing) or any(
            # Two packages may each have a class of one name.
            one.name in missing or (one.name in used and one.scope and used.issuperset(one.scope.split()))
            for one in self._new_in(name)
        )


def _stem(name: str) -> str:
    return basename(name).rpartition(".")[0]


@lru_cache(maxsize=64)
def symbols_of(source: str, language: Language) -> Symbols:
    program = read_program(source, language)
    found = Symbols(set(), set(), set(), set(), set(), bool(program.problem))
    package = ""
    for statement in program.statements:
        facts = statement.facts
        words = facts.spelling.split()[1:]
        if words[:1] == ["package"]:
            package = " ".join(words[1:]).replace(" .", "")
        found.used.update(facts.reads, facts.members)
        found.called.update(name for name, _ in facts.calls)
        if words[:1] == ["#define"]:
            found.called.update(facts.reads)
        if not statement.function:
            found.known.update([facts.name] if facts.name else facts.declares[: facts.is_prototype or None])
        if language.header_suffixes:
            _note_linkage(statement, words, found)
        elif facts.name and not statement.parent:
            found.defined.add(Symbol(facts.name, package))
    if program.problem or not language.header_suffixes:
        tokens = language.tokens(source)
        found.used.update(token.text for token in tokens if token.kind == "name")
        # A class can be asked for by a string.
        found.used.update(re.findall(r"\w+", " ".join(re.findall(r'forName\s*\(\s*"([\w.]+)', source))))
        found.called.update(name.text for name, after in pairwise(tokens) if after.text == "(")
    return found


def _note_linkage(statement: Statement, words: list[str], found: Symbols) -> None:
    facts = statement.facts
    is_member = statement.parent is not None and statement.parent.role == "class"
    names = (facts.name, *facts.declares) if statement.role == "function" else facts.declares
    # A conversion, such as `operator int`, has no name of its own.
    name, *parameters = names if any(names[:1]) else ["operator"]
    is_prototype = facts.is_prototype or (name == "operator" and statement.role == "declaration")
    is_function = statement.role == "function" or is_prototype
    if not (is_function or facts.is_variable) or "typedef" in words or ("static" in words and not is_member):
        return
    at = words.index(name) if name in words else 0
    if words[at + 1 : at + 3] == ["::", name]:
        at += 2
    after = " ".join(words[at + 1 :]).partition(" : ")[0].replace("[", "*").split() if is_function else []
    types = tuple(word for word in after if word not in parameters and not _NOT_OF_A_TYPE.fullmatch(word))
    symbol = Symbol(name, words[at - 2] if at > 1 and words[at - 1] == "::" else _scope(statement), types)
    if is_prototype or (not is_function and ("static" in words or "extern" in words)):
        found.declared.add(symbol)
        # Constructors, virtual functions and operators are called without being named.
        if is_member or name.startswith("operator"):
            found.used.add(name)
    if statement.role == "function" or not (
        statement.function or is_member or is_prototype or ("extern" in words and not facts.has_value)
    ):
        found.defined.add(symbol)


def _scope(statement: Statement) -> str:
    node = statement.node.parent
    while node:
        if node.child_by_field_name("body") and (name := node.child_by_field_name("name")):
            return (name.text or b"").decode(errors="replace")
        node = node.parent
    return ""
