"""Constructs that an exercise can require or forbid.

A key is one of CONSTRUCTS, or ``call:NAME`` for a function or method of any name, such as ``call:sum``.
"""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import PurePosixPath
from types import MappingProxyType
from typing import Any, NamedTuple

from lti_grader.languages import PYTHON, Language
from lti_grader.marking import tree_constructs
from lti_grader.marking.recursion import recursive_call
from lti_grader.marking.uses import CALL as CALL
from lti_grader.marking.uses import Occurrence
from lti_grader.messages import Message, msg
from lti_grader.metrics.outline import FUNCTIONS, Statement
from lti_grader.metrics.program import called_names, read_program, without_starter
from lti_grader.metrics.reachability import fixed_outcome, reachable
from lti_grader.metrics.trees.program import read_program as read_tree

# Each function's name, after the class or function that holds it.
_Functions = Collection[tuple[Statement | None, str]]
# Each file's statements, as its language's parser gives them.
_Outlines = Mapping[str, list[Any]]

_IN_PYTHON = {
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
    "sorting": msg("built-in sorting"),
    "eval": msg("eval or exec"),
}
CONSTRUCTS = _IN_PYTHON | {
    "do_loop": msg("a do-while loop"),
    "switch": msg("a switch"),
    "goto": msg("goto"),
    "array": msg("an array"),
    "pointer": msg("a pointer"),
    "struct": msg("a struct"),
    "dynamic_memory": msg("dynamic memory"),
    "inheritance": msg("inheritance"),
    "catch": msg("try and catch"),
    "global_variable": msg("a global or static variable"),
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
    **dict.fromkeys(("list", "append", "extend", "insert"), "list"),
    **dict.fromkeys(("dict", "defaultdict", "Counter", "OrderedDict", "ChainMap"), "dictionary"),
    **dict.fromkeys(("fromkeys", "items", "keys", "setdefault"), "dictionary"),
    **dict.fromkeys(("set", "frozenset", "union", "intersection", "issubset", "issuperset"), "set"),
    "slice": "slice",
    **dict.fromkeys(("open", "read_text", "write_text"), "file"),
    **dict.fromkeys(("sorted", "sort"), "sorting"),
    **dict.fromkeys(("eval", "exec"), "eval"),
    **dict.fromkeys(("__import__", "import_module"), "import"),
}
# Calls that often mean the construct, but that other types have too.
_PERHAPS_BY_CALL = {
    **dict.fromkeys(("get", "values", "update", "load", "loads", "DictReader"), "dictionary"),
    **dict.fromkeys(("add", "discard", "difference"), "set"),
    **dict.fromkeys(("product", "combinations", "permutations"), "nested_loop"),
}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Findings(NamedTuple):
    broken: list[Message]
    """A sentence for each rule that the program breaks."""
    unclear: list[Message]
    """A sentence for each rule about which the code does not tell."""


def constructs_of(language: Language) -> dict[str, Message]:
    """The constructs that an exercise in this language can require or forbid, with their labels."""
    keys = tree_constructs.detectable(language.grammar) if language.grammar else _IN_PYTHON
    return {key: label for key, label in CONSTRUCTS.items() if key in keys}


def construct_label(key: str) -> Message:
    return CONSTRUCTS.get(key) or msg("%(name)s()", name=key.removeprefix(CALL))


def outline_of(source: str, language: Language) -> list[Any]:
    return (read_tree(source, language) if language.grammar else read_program(source)).statements


def check_rules(
    source: str,
    required: Collection[str],
    forbidden: Collection[str],
    starter: str = "",
    tests: Iterable[str] = (),
    filename: str = "",
    language: Language = PYTHON,
    others: _Outlines = MappingProxyType({}),
) -> Findings:
    """Judge the program by an exercise's rules. `tests` is code that may call its functions.

    A required construct must do some work. A forbidden one must not be anywhere that could run, unless the
    starter code put it there. A student's own ``sort`` is not the one that is forbidden, whether it is in
    this file or in one of the program's `others`.
    """
    findings = Findings([], [])
    if not required and not forbidden:
        return findings
    wanted = called_names([starter, *tests])
    if language.grammar:
        asked = [*required, *forbidden]
        working, present = tree_constructs.working_and_present(
            source, language, starter, wanted, asked, list(chain(*others.values()))
        )
    else:
        working, present = _working_and_present(source, starter, wanted, others)
    for key in required:
        if key not in working:
            findings.broken.append(_missing(key))
        elif not working[key].is_certain:
            findings.unclear.append(
                msg("Does it use %(construct)s, as it must?", construct=construct_label(key))
            )
    for key in filter(present.__contains__, forbidden):
        if present[key].is_certain:
            findings.broken.append(_forbidden(key, present[key].line, filename))
        else:
            question = msg("Does it do without %(construct)s, as it must?", construct=construct_label(key))
            findings.unclear.append(question)
    return findings


def _working_and_present(
    source: str, starter: str, entry_points: Collection[str], others: _Outlines
) -> tuple[dict[str, Occurrence], dict[str, Occurrence]]:
    program = read_program(source, entry_points=entry_points)
    whole = program.statements
    own = {(one.scope, one.node.name) for one in whole if one.kind in FUNCTIONS}
    own |= {(None, name) for name in [*_from_own_modules(whole, others), *_own_methods(whole, others)]}
    written = without_starter(reachable(whole), starter)
    return constructs_used(program.live, whole), constructs_used(written, whole, own)


def _from_own_modules(whole: list[Statement], files: _Outlines) -> Iterator[str]:
    """The functions of these files, as the program calls them: ``sort`` or ``helper.sort``."""
    modules = {PurePosixPath(name.removesuffix("/__init__.py")).stem: files[name] for name in files}

    def functions(module: str | None) -> list[str]:
        statements = modules.get((module or "").rpartition(".")[2], [])
        return [one.node.name for one in statements if one.kind in FUNCTIONS and not one.scope]

    for node in (one.node for one in whole if modules and one.kind in (ast.Import, ast.ImportFrom)):
        defined = functions(getattr(node, "module", None))
        for alias in node.names:
            called = (alias.asname or alias.name).rpartition(".")[2]
            yield from (f"{called}.{name}" for name in functions(alias.name))
            yield from defined if alias.name == "*" else [called] * (alias.name in defined)


def _own_methods(whole: list[Statement], files: _Outlines) -> Iterator[str]:
    """As in ``deck.sort``, for the variables that are only ever given objects of the student's classes."""
    methods = defaultdict(set)
    for one in chain(whole, *files.values()):
        if one.kind in FUNCTIONS and one.scope and one.scope.kind is ast.ClassDef:
            methods[one.scope.node.name].add(one.node.name)
    kinds = defaultdict(list, {name: [name] for name in methods})
    for one in whole:
        match one.node:
            case ast.Assign([ast.Name(name) | ast.Attribute(attr=name)], value):
                maker = getattr(value, "func", None)
                kinds[name].append(getattr(maker, "id", None) or getattr(maker, "attr", ""))
    for name, classes in kinds.items():
        yield from (f"{name}.{method}" for method in set.intersection(*(methods[one] for one in classes)))


def _missing(key: str) -> Message:
    return msg(
        "This exercise asks you to use %(construct)s, and no working part of your program does.",
        construct=construct_label(key),
    )


def _forbidden(key: str, line: int, filename: str) -> Message:
    found: dict[str, Any] = {"construct": construct_label(key), "line": line}
    if filename:
        return msg(
            "This exercise asks you not to use %(construct)s, and line %(line)s of %(file)s does.",
            file=filename,
            **found,
        )
    return msg("This exercise asks you not to use %(construct)s, and line %(line)s does.", **found)


def constructs_used(
    statements: list[Statement], whole: list[Statement], own: _Functions = ()
) -> dict[str, Occurrence]:
    """Each construct in these statements of a program, at its first use. Calls of ``own`` are left out."""
    imports = [one.node for one in whole if one.kind is ast.ImportFrom]
    aliases = {alias.asname: alias.name for one in imports for alias in one.names if alias.asname}
    defined = {one.node.name for one in whole if one.kind in FUNCTIONS}
    certain: dict[str, Occurrence] = {}
    possible: dict[str, Occurrence] = {}
    for statement in statements:
        for key in _keys(statement, own, aliases):
            certain.setdefault(key, Occurrence(statement.line))
        for key in _possible_keys(statement, defined):
            possible.setdefault(key, Occurrence(statement.line, is_certain=False))
    if call := recursive_call(statements, whole):
        certain["recursion"] = Occurrence(*call)
    return possible | certain


def _keys(statement: Statement, own: _Functions, aliases: Mapping[str, str]) -> Iterator[str]:
    if statement.kind is ast.If and fixed_outcome(statement) is not None:
        return
    for node in statement.nodes:
        keys = _BY_NODE.get(type(node), ())
        yield from keys
        if ("loop" in keys and statement.loop) or _is_nested_comprehension(node):
            yield "nested_loop"
        match node:
            case ast.comprehension(ifs=[_, *_]):
                yield "conditional"
            case ast.Call(ast.Name(name)) if any((scope, name) in own for scope in _scopes(statement)):
                pass
            case ast.Call(ast.Attribute(ast.Name("self"), name)) if (
                statement.scope and (statement.scope.scope, name) in own
            ):
                pass
            case ast.Call(ast.Attribute(ast.Name(module) | ast.Attribute(attr=module), name)) if (
                None,
                f"{module}.{name}",
            ) in own:
                pass
            case ast.Assign([ast.Name()], ast.Call(ast.Attribute(attr="split" | "splitlines" | "readlines"))):
                yield "list"
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
                name = aliases.get(name, name)
                yield CALL + name
                if name in _BY_CALL:
                    yield _BY_CALL[name]


def _scopes(statement: Statement) -> Iterator[Statement | None]:
    """Where a bare name is looked up: the functions around a statement, then the file."""
    scope = statement.scope
    while scope:
        if scope.kind in FUNCTIONS:
            yield scope
        scope = scope.scope
    yield None


def _possible_keys(statement: Statement, defined: Collection[str]) -> Iterator[str]:
    for node in statement.nodes:
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if name not in defined:
                if name in _PERHAPS_BY_CALL:
                    yield _PERHAPS_BY_CALL[name]
            case ast.Subscript(slice=ast.Constant(str())):
                yield "dictionary"


def _is_nested_comprehension(node: ast.AST) -> bool:
    """One with two loops, or with another that it runs for each item."""
    if not isinstance(node, _COMPREHENSIONS):
        return False
    first, *others = node.generators
    repeated = [*first.ifs, *([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])]
    inner = (one for part in repeated for one in ast.walk(part))
    return bool(others) or any(isinstance(one, _COMPREHENSIONS) for one in inner)
