"""Constructs that an exercise can require or forbid.

A key is one of CONSTRUCTS, or ``call:NAME`` for a function or method of any name, such as ``call:sum``.
"""

import ast
from collections.abc import Collection, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from lti_grader.messages import Message, msg
from lti_grader.metrics.outline import FUNCTIONS, Statement
from lti_grader.metrics.program import called_names, read_program, without_starter
from lti_grader.metrics.reachability import fixed_outcome, reachable

CALL = "call:"
# Each function's name, after the class or function that holds it.
_Functions = Collection[tuple[Statement | None, str]]

CONSTRUCTS = {
    "conditional": msg("a conditional"),
    "loop": msg("a loop of any kind"),
    "while_loop": msg("a while loop"),
    "for_loop": msg("a for loop"),
    "nested_loop": msg("a loop inside a loop"),
    "break": msg("break or continue"),
    "function": msg("a function definition"),
    "return": msg("a return statement"),
    "recursion": msg("recursion"),
    "lambda": msg("a lambda"),
    "class": msg("a class"),
    "list": msg("a list"),
    "dictionary": msg("a dictionary"),
    "set": msg("a set"),
    "slice": msg("a slice"),
    "comprehension": msg("a comprehension"),
    "f_string": msg("an f-string"),
    "try": msg("try and except"),
    "with": msg("a with statement"),
    "file": msg("a file"),
    "import": msg("an import"),
    "global": msg("a global statement"),
    "sorting": msg("Python's own sorting"),
    "eval": msg("eval or exec"),
}

_BY_NODE: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((ast.If, ast.IfExp, ast.Match), ("conditional",)),
    ast.While: ("loop", "while_loop"),
    **dict.fromkeys((ast.For, ast.AsyncFor), ("loop", "for_loop")),
    ast.comprehension: ("loop", "comprehension"),
    **dict.fromkeys((ast.Break, ast.Continue), ("break",)),
    **dict.fromkeys(FUNCTIONS, ("function",)),
    ast.Return: ("return",),
    ast.Lambda: ("lambda",),
    ast.ClassDef: ("class",),
    **dict.fromkeys((ast.List, ast.ListComp), ("list",)),
    **dict.fromkeys((ast.Dict, ast.DictComp), ("dictionary",)),
    **dict.fromkeys((ast.Set, ast.SetComp), ("set",)),
    ast.Slice: ("slice",),
    ast.JoinedStr: ("f_string",),
    **dict.fromkeys((ast.Try, ast.TryStar), ("try",)),
    **dict.fromkeys((ast.With, ast.AsyncWith), ("with",)),
    **dict.fromkeys((ast.Import, ast.ImportFrom), ("import",)),
    **dict.fromkeys((ast.Global, ast.Nonlocal), ("global",)),
}
_BY_CALL = {
    **dict.fromkeys(("list", "append"), "list"),
    "dict": "dictionary",
    "set": "set",
    **dict.fromkeys(("open", "read_text", "write_text"), "file"),
    **dict.fromkeys(("sorted", "sort"), "sorting"),
    **dict.fromkeys(("eval", "exec"), "eval"),
    **dict.fromkeys(("__import__", "import_module"), "import"),
}


def construct_label(key: str) -> Message:
    return CONSTRUCTS.get(key) or msg("%(name)s()", name=key.removeprefix(CALL))


def broken_rules(
    source: str,
    required: Collection[str],
    forbidden: Collection[str],
    starter: str = "",
    tests: Iterable[str] = (),
    filename: str = "",
) -> list[Message]:
    """A sentence for each rule that the program breaks. `tests` is code that may call its functions.

    A required construct must do some work. A forbidden one must not be anywhere that could run, unless the
    starter code put it there. A student's own ``sort`` is not the one that is forbidden.
    """
    if not required and not forbidden:
        return []
    program = read_program(source, entry_points=called_names([starter, *tests]))
    working = constructs_used(program.live)
    own = {(one.scope, one.node.name) for one in program.statements if one.kind in FUNCTIONS}
    present = constructs_used(without_starter(reachable(program.statements), starter), own)
    missing = [
        msg(
            "This exercise asks you to use %(construct)s, and no working part of your program does.",
            construct=construct_label(key),
        )
        for key in required
        if key not in working
    ]
    return missing + [_forbidden(key, present[key], filename) for key in forbidden if key in present]


def _forbidden(key: str, line: int, filename: str) -> Message:
    found: dict[str, Any] = {"construct": construct_label(key), "line": line}
    if filename:
        return msg(
            "This exercise asks you not to use %(construct)s, and line %(line)s of %(file)s does.",
            file=filename,
            **found,
        )
    return msg("This exercise asks you not to use %(construct)s, and line %(line)s does.", **found)


def constructs_used(statements: list[Statement], own: _Functions = ()) -> dict[str, int]:
    """Each construct, with the first line that uses it. Calls of ``own`` functions are left out."""
    lines: dict[str, int] = {}
    calls: dict[str, dict[str, int]] = {}
    for statement in statements:
        line = statement.line
        for key in _keys(statement, own):
            lines.setdefault(key, line)
        if statement.scope and statement.scope.kind in FUNCTIONS:
            callees = calls.setdefault(statement.scope.node.name, {})
            callees.update(dict.fromkeys(filter(None, map(_own_callee, statement.nodes)), line))
    if line := _recursive_call(calls):
        lines["recursion"] = line
    return lines


def _keys(statement: Statement, own: _Functions) -> Iterator[str]:
    if statement.kind is ast.If and fixed_outcome(statement) is not None:
        return
    for node in statement.nodes:
        keys = _BY_NODE.get(type(node), ())
        yield from keys
        if "loop" in keys and statement.loop:
            yield "nested_loop"
        match node:
            case ast.Call(ast.Name(name)) if (None, name) in own:
                pass
            case ast.Call(ast.Attribute(ast.Name("self"), name)) if (
                statement.scope and (statement.scope.scope, name) in own
            ):
                pass
            case ast.Assign([ast.Name()], ast.Call(ast.Attribute(attr="split" | "splitlines" | "readlines"))):
                yield "list"
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
                yield CALL + name
                if name in _BY_CALL:
                    yield _BY_CALL[name]


def _own_callee(node: Any) -> str | None:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("self"), name)):
            return name
    return None


def _recursive_call(calls: dict[str, dict[str, int]]) -> int:
    """The line of a call by which a function comes back to itself, or 0."""
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        callee, caller = error.args[1][:2]
        return calls[caller][callee]
    return 0
