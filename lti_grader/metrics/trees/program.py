"""A file read as far as it can be, and the part of it that is the student's own working code."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from lti_grader.languages import Language
from lti_grader.languages.grammar import Grammar
from lti_grader.messages import Message
from lti_grader.metrics.lexing import normalise
from lti_grader.metrics.trees.liveness import live_statements
from lti_grader.metrics.trees.outline import Statement, outline
from lti_grader.metrics.trees.parsing import describe, parse, within_limits

_CONCEPTS = {
    "standard_io": "standard_io",
    "conditional": "conditionals",
    "while_loop": "while_loops",
    "for_loop": "for_loops",
    "function": "functions",
    "file": "file_io",
    "array": "lists",
    "list": "lists",
}


class ParsedProgram(NamedTuple):
    grammar: Grammar
    text: str
    statements: list[Statement]
    live: list[Statement]  # without dead code and starter code
    problem: Message | None


def read_program(
    source: str, language: Language, starter: str = "", entry_points: Collection[str] = ()
) -> ParsedProgram:
    """Parse and outline a file.

    `entry_points` are names that tests use from outside, beside those that the starter leaves open.
    """
    grammar = language.grammar
    assert grammar
    text = normalise(source)
    readable = within_limits(text, language.lexicon)
    root, encoded = parse(readable, grammar)
    statements = outline(root, encoded, grammar)
    wanted = _read_starter(starter, language)[1].union(entry_points) if starter else entry_points
    live = without_starter(live_statements(statements, grammar, wanted), starter, language)
    return ParsedProgram(grammar, text, statements, live, describe(root, text, len(readable), language.name))


def has_entry_point(source: str, language: Language) -> bool:
    """Whether the file is a program, which defines `main`."""
    grammar = language.grammar
    assert grammar
    if grammar.entry_point not in source:
        return False
    # By its tokens, so that a file which does not parse is still found, and gets the compiler's message.
    kinds_and_texts = [token[:2] for token in language.tokens(source)]
    depth = 0
    for position, (_, text) in enumerate(kinds_and_texts[:-1]):
        depth += (text == "{") - (text == "}")
        if text == grammar.entry_point and kinds_and_texts[position + 1][1] == "(":
            kind, before = kinds_and_texts[position - 1]
            if depth <= 0 or (kind == "keyword" and before not in ("return", "else")):
                return True
    return False


@lru_cache(maxsize=256)
def _read_starter(starter: str, language: Language) -> tuple[Counter[str], frozenset[str]]:
    """The starter's statements, and the functions that it defines as placeholders."""
    statements = read_program(starter, language).statements
    written = {one.function for one in statements if not _is_placeholder(one)}
    stubs = {one.facts.name for one in statements if one.role == "function" and one not in written}
    return Counter(one.facts.spelling for one in statements), frozenset(stubs)


def _is_placeholder(statement: Statement) -> bool:
    return statement.role == "throw" or (statement.role == "return" and not statement.facts.reads)


def without_starter(statements: list[Statement], starter: str, language: Language) -> list[Statement]:
    """Drop the starter code: each of its statements takes away one that is spelled the same."""
    if not starter:
        return statements
    given = _read_starter(starter, language)[0].copy()
    own = []
    for statement in statements:
        if given[statement.facts.spelling]:
            given[statement.facts.spelling] -= 1
        else:
            own.append(statement)
    return own


def constructs_in(statements: Iterable[Statement], program: ParsedProgram) -> dict[str, Statement]:
    """Each construct that these statements show, with the first that does."""
    grammar = program.grammar
    library = grammar.library
    found: dict[str, Statement] = {}
    own = None
    for statement in statements:
        facts = statement.facts
        for key in facts.constructs:
            if key not in found:
                found[key] = statement
        for name in facts.library_names:
            if library[name] not in found:
                # A student's own `sort` or `list` is not the library's.
                own = own or {name for one in program.statements for name in one.facts.defines}
                if name not in own:
                    found[library[name]] = statement
        if facts.name and statement.role == "function" and facts.name != grammar.entry_point:
            found.setdefault("function", statement)
    return found


def concepts_used(program: ParsedProgram) -> set[str]:
    return {_CONCEPTS[key] for key in constructs_in(program.live, program) if key in _CONCEPTS}
