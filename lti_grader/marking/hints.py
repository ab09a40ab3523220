"""A few linter hints that beginners can act on. They never change a mark."""

import ast
import builtins
from collections.abc import Iterator
from contextlib import suppress
from itertools import starmap
from typing import Any, NamedTuple

from pyflakes import messages as flakes
from pyflakes.checker import Checker

from lti_grader.languages import PYTHON, clean_name, language_of_file
from lti_grader.marking import tree_hints
from lti_grader.marking.unconverted import unconverted_input
from lti_grader.messages import Message, msg
from lti_grader.metrics.outline import Statement
from lti_grader.metrics.parsing import parse
from lti_grader.metrics.program import read_program
from lti_grader.metrics.reachability import reachable

MOST_HINTS = 8

# `name` is the first thing that pyflakes names.
_FROM_PYFLAKES = {
    flakes.UndefinedName: msg(
        "%(name)s has no value here. Check its spelling, and set it before you use it."
    ),
    flakes.UndefinedLocal: msg("%(name)s is used before this function sets it. Pass it in as a parameter."),
    flakes.ReturnOutsideFunction: msg("return only works inside a function. Check the indentation."),
    flakes.BreakOutsideLoop: msg("break only works inside a loop. Check the indentation."),
    flakes.ContinueOutsideLoop: msg("continue only works inside a loop. Check the indentation."),
    flakes.DuplicateArgument: msg("Two parameters are called %(name)s. Give each its own name."),
    flakes.IsLiteral: msg("Compare values with == or !=. The word is asks whether they are the same object."),
    flakes.IfTuple: msg("The comma makes this condition always true. Join conditions with and or or."),
    flakes.RedefinedWhileUnused: msg(
        "%(name)s is defined again here, so its first definition is never used."
    ),
    flakes.MultiValueRepeatedKeyLiteral: msg(
        "The key %(name)s appears twice, and only its last value is kept."
    ),
    flakes.UnusedVariable: msg("%(name)s gets a value that is never used."),
    flakes.UnusedImport: msg("%(name)s is imported but never used."),
}
_MINOR = {_FROM_PYFLAKES[kind].template for kind in (flakes.UnusedVariable, flakes.UnusedImport)}
# With the numbers of arguments that a string's method takes, which tell it from a plot's or a window's title.
_RETURN_A_COPY = dict.fromkeys(["upper", "lower", "title", "capitalize"], (0,)) | {
    "strip": (0, 1),
    "replace": (2, 3),
}


class Hint(NamedTuple):
    line: int
    message: Message


def hints(source: str, filename: str = PYTHON.filename) -> list[Hint]:
    """The most useful hints, in the order of their lines."""
    language = language_of_file(filename) or PYTHON
    if not language.grammar:
        found = _in_python(source)
    else:
        # A header does not say which language it is in.
        is_header = clean_name(filename).endswith(language.header_suffixes)
        found = [] if is_header else list(starmap(Hint, tree_hints.slips(source, language)))
    distinct: dict[str, Hint] = {}
    for hint in sorted(found, key=lambda hint: (hint.message.template in _MINOR, hint.line)):
        distinct.setdefault(str(hint.message), hint)
    return sorted(list(distinct.values())[:MOST_HINTS], key=lambda hint: hint.line)


def _in_python(source: str) -> list[Hint]:
    """A file that does not parse gets only the reason."""
    program = read_program(source)
    if program.problem:
        return [Hint(int(str(program.problem.values["line"])), program.problem)]
    return [
        *_from_pyflakes("\n".join(program.lexed.lines)),
        *_slips(program.statements, _ends_of_cells(source)),
        *starmap(Hint, unconverted_input(program.statements)),
    ]


def _ends_of_cells(source: str) -> set[int]:
    """The lines whose values a notebook displays."""
    lines = source.split("\n")
    return (
        {at for at, line in enumerate(lines) if line == "\f"} | {len(lines) - 1}
        if lines[0] == "\f"
        else set()
    )


def _from_pyflakes(text: str) -> Iterator[Hint]:
    given = ["get_ipython", "display"] if text.startswith("\f") or "get_ipython()" in text else []
    # pyflakes recurses, and overflows on a few hundred `elif`s.
    with suppress(RecursionError):
        for flake in Checker(parse(text + "\n"), builtins=given, withDoctest=False).messages:
            if template := _FROM_PYFLAKES.get(type(flake)):
                arguments = flake.message_args
                name = arguments[0] if isinstance(arguments, tuple) and arguments else arguments
                yield Hint(flake.lineno, template._replace(values={"name": str(name)[:80]}))


def _slips(statements: list[Statement], displayed: set[int]) -> Iterator[Hint]:
    """Mistakes that are valid Python, and too elementary for pyflakes to look for."""
    can_run = set(reachable(statements))
    imports = [one.node for one in statements if one.kind in (ast.Import, ast.ImportFrom)]
    imported = {alias.asname or alias.name for node in imports for alias in node.names}
    hidden_builtins = set()
    for statement in statements:
        line = statement.line
        if statement not in can_run:
            yield Hint(line, msg("This line can never run. Check the lines before it, and its indentation."))
        is_unused = statement.kind is ast.Expr and statement.node.end_lineno not in displayed
        if is_unused and (message := _wasted(statement.node.value, imported)):
            yield Hint(line, message)
        for node in statement.nodes:
            match node:
                case ast.BoolOp(ast.Or(), [ast.Compare(), *_, ast.Constant(value)]) if value and _tests(
                    statement
                ):
                    yield Hint(line, msg("Each side of or needs its own comparison, as in x == 1 or x == 2."))
                case ast.Call(ast.Name(name)) if (statement.scope, name) in hidden_builtins:
                    text = msg("%(name)s is now your variable, so it cannot be called. Rename it.", name=name)
                    yield Hint(line, text)
        match statement.node:
            case ast.Assign([ast.Name(name)], ast.Constant() | ast.List() | ast.BinOp()) if hasattr(
                builtins, name
            ):
                hidden_builtins.add((statement.scope, name))


def _tests(statement: Statement) -> bool:
    return statement.kind in (ast.If, ast.While)


def _wasted(expression: Any, imported: set[str]) -> Message | None:
    match expression:
        case ast.Compare(ops=[ast.Eq()]):
            return msg("== only compares. To give a variable a value, use a single =.")
        case ast.BinOp():
            return msg("This result is thrown away. Keep it in a variable, or print it.")
        case ast.Call(ast.Attribute(ast.Name(owner), name), arguments, []) if owner not in imported and len(
            arguments
        ) in _RETURN_A_COPY.get(name, ()):
            return msg("%(name)s() returns a new string and changes nothing. Keep its result.", name=name)
    return None
