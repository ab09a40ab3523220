"""A file read as far as it can be, and the part of it that is the student's own working code."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from lti_grader.messages import Message
from lti_grader.metrics.lexing import Lexed, lex, normalise
from lti_grader.metrics.liveness import live_statements
from lti_grader.metrics.outline import SCOPES, Statement, outline
from lti_grader.metrics.parsing import PARSE_ERRORS, describe, parse
from lti_grader.metrics.recovery import recover, refuse_long_chains


class ParsedProgram(NamedTuple):
    lexed: Lexed
    statements: list[Statement]
    live: list[Statement]  # without dead code and starter code
    problem: Message | None


def read_program(source: str, starter: str = "", entry_points: Collection[str] = ()) -> ParsedProgram:
    """Parse and outline a file.

    `entry_points` are names that tests use from outside, beside those that the starter leaves open.
    """
    lexed, statements, problem = _read(source)
    stubs = _read_starter(starter)[1]
    live = live_statements(statements, stubs.union(entry_points))
    return ParsedProgram(lexed, statements, without_starter(live, starter), problem)


def called_names(sources: Iterable[str]) -> frozenset[str]:
    """What tests or model solutions call or define, and a student's file may therefore be asked for."""
    return frozenset(name for source in sources for name in re.findall(r"\b(\w+) *\(", source))


def _read(source: str) -> tuple[Lexed, list[Statement], Message | None]:
    text = normalise(source)
    lexed = lex(text)
    try:
        refuse_long_chains(lexed)
        tree, problem = parse(text), None
    except PARSE_ERRORS as error:
        tree, problem = recover(lexed, error), describe(error, text)
    return lexed, outline(tree), problem


@lru_cache(maxsize=256)
def _read_starter(starter: str) -> tuple[Counter[str], frozenset[str]]:
    """The starter's statements, and the top-level names that it defines as placeholders."""
    statements = _read(starter)[1]
    stubs = set()
    for statement in statements:
        if statement.parent:
            continue
        if statement.kind in SCOPES and all(
            map(_is_placeholder, statements[statement.index : statement.last + 1])
        ):
            stubs.add(statement.node.name)
        elif statement.kind is ast.Assign and isinstance(statement.node.value, ast.Constant):
            stubs.update(target.id for target in statement.node.targets if isinstance(target, ast.Name))
    return Counter(statement.spelling() for statement in statements), frozenset(stubs)


def _is_placeholder(statement: Statement) -> bool:
    if statement.kind in (ast.Expr, ast.Return):
        return isinstance(statement.node.value, ast.Constant | None)
    return statement.kind in (*SCOPES, ast.Pass, ast.Raise)


def without_starter(statements: list[Statement], starter: str) -> list[Statement]:
    """Drop the starter code: each of its statements takes away one that is spelled the same."""
    if not starter:
        return statements
    given = _read_starter(starter)[0].copy()
    own = []
    for statement in statements:
        spelling = statement.spelling()
        if given[spelling]:
            given[spelling] -= 1
        else:
            own.append(statement)
    return own
