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
from lti_grader.languages.toolchains.includes import included_paths
from lti_grader.metrics.trees.outline import Statement
from lti_grader.metrics.trees.program import has_entry_point, read_program

_NOT_OF_A_TYPE = re.compile(r"std|::|void|const|override|\]|\d.*")
_DEFAULT = re.compile(r"= (?:\S+ [.:]+ )*(?:- )?\S+")
_JAVA_IMPORT = re.compile(r"import import (.+) \. (\S+)")


class Symbol(NamedTuple):
    name: str
    scope: str
    """Its class, namespace or package."""
    parameters: tuple[str, ...] = ()


class Symbols(NamedTuple):
    """What one file has for others, and what it needs of them."""

    defined: set[Symbol]
    declared: set[Symbol]
    """By a prototype, as `extern`, or as the `*` of an import."""
    known: set[str]
    """Every name that it defines or declares outside functions, even for itself alone."""
    classes: set[str]
    used: set[str]
    called: set[str]
    at_start: set[str]
    """What it uses to give its global variables their values."""
    is_broken: bool

    @classmethod
    def none(cls, is_broken: bool = False) -> "Symbols":
        return cls(set(), set(), set(), set(), set(), set(), set(), is_broken)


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
        self.whole = Symbols.none()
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
                self.whole.classes.update(self.symbols[name].classes)
                self._add_needs(self.symbols[name])
                pending += self._included(self.files[name], dirname(name))

    def add_caller(self, code: str) -> None:
        symbols = symbols_of(code, self.language)
        self._add_needs(symbols)
        texts = ["", *(token.text for token in self.language.tokens(code))]
        free = {name for before, name in pairwise(texts) if before not in (".", "->")}
        self.tested |= free & symbols.used - symbols.known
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
            (name for name in units if not self._clashes(name) and unknown & self.symbols[name].classes),
            # The definition may be in a part that does not parse, or be a macro's work.
            (name for name in units if not self._clashes(name) and self._mentions(name, missing & wanted)),
            (name for name in units if self._registers_itself(name)),
        )
        return next(candidates, None)

    def _add_needs(self, symbols: Symbols) -> None:
        self.whole.declared.update(symbols.declared)
        self.whole.used.update(symbols.used)
        self.whole.called.update(symbols.called)

    def _included(self, text: str, folder: str) -> Iterable[str]:
        for path in included_paths(text) if self.language.header_suffixes else ():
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

    def _registers_itself(self, name: str) -> bool:
        """As by `static Plugin plugin("square");`, which runs although nothing names it."""
        symbols = self.symbols[name]
        return bool(symbols.at_start & self.whole.classes) and not (symbols.is_broken or self._clashes(name))

    def _has_a_used_class(self, name: str, missing: set[str]) -> bool:
        used, symbols = self.whole.used, self.symbols[name]
        # A package that is imported must exist.
        packages = {one.scope for one in self.whole.declared} - {one.scope for one in self.whole.defined}
        return (symbols.is_broken and _stem(name) in missing) or any(
            # Two packages may each have a class of one name.
            one.name in missing
            or one.scope in packages
            or (one.name in used and one.scope and used.issuperset(one.scope.split()))
            for one in self._new_in(name)
        )


def _stem(name: str) -> str:
    return basename(name).rpartition(".")[0]


@lru_cache(maxsize=64)
def symbols_of(source: str, language: Language) -> Symbols:
    program = read_program(source, language)
    found = Symbols.none(bool(program.problem))
    package, hidden = "", set()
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
        if statement.role == "class" and not statement.parent:
            found.classes.add(facts.name)
        if language.header_suffixes:
            _note_linkage(statement, found)
        elif facts.name and not statement.parent:
            found.defined.add(Symbol(facts.name, package))
        elif statement.role == "class":
            hidden.add(facts.name)
        elif imported := _JAVA_IMPORT.fullmatch(facts.spelling):
            if imported[2] == "*":
                found.declared.add(Symbol("*", imported[1].replace(" .", "")))
            elif imported[1].startswith("java "):
                hidden.add(imported[2])
    if program.problem or not language.header_suffixes:
        tokens = language.tokens(source)
        found.used.update(token.text for token in tokens if token.kind == "name")
        # A class can be asked for by a string.
        found.used.update(re.findall(r"\w+", " ".join(re.findall(r'forName\s*\(\s*"([\w.]+)', source))))
        found.called.update(name.text for name, after in pairwise(tokens) if after.text == "(")
    # An inner class, or one of the library's that is imported by name, needs no file.
    found.used.difference_update(hidden)
    return found


def _note_linkage(statement: Statement, found: Symbols) -> None:
    facts = statement.facts
    is_member = statement.parent is not None and statement.parent.role == "class"
    names = (facts.name, *facts.declares) if statement.role == "function" else facts.declares
    # A conversion, such as `operator int`, has no name of its own.
    name, *parameters = names if any(names[:1]) else ["operator"]
    spelling, name = facts.spelling.replace(name, name.replace(" ", "")), name.replace(" ", "")
    words = spelling.split()[1:]
    if facts.is_variable and not statement.parent and b"(" in (statement.node.text or b""):
        found.at_start.update([] if "typedef" in words else words)
    is_prototype = facts.is_prototype or (name == "operator" and statement.role == "declaration")
    is_function = statement.role == "function" or is_prototype
    if not (is_function or facts.is_variable) or "typedef" in words or ("static" in words and not is_member):
        return
    at = words.index(name) if name in words else 0
    if words[at + 1 : at + 3] == ["::", name]:
        at += 2
    head = _DEFAULT.sub("", " ".join(words[at + 1 :]).partition(" : ")[0])
    after = head.replace("[", "*").split() if is_function else []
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
    if node and node.type == "friend_declaration":
        return ""
    while node:
        if node.child_by_field_name("body") and (name := node.child_by_field_name("name")):
            return (name.text or b"").decode(errors="replace")
        node = node.parent
    return ""
