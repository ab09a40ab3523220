"""A syntax tree as a flat list of statements. Nothing recurses, so no depth of nesting overflows."""

import ast
import builtins
from collections import Counter
from functools import cache
from typing import Any
from zlib import crc32

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
SCOPES = (*FUNCTIONS, ast.ClassDef)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
TRIES = (ast.Try, ast.TryStar)
BRANCHES = ("body", "handlers", "cases", "orelse", "finalbody")

_ROLES: dict[type, str] = {
    **dict.fromkeys(FUNCTIONS, "function"),
    **dict.fromkeys(TRIES, "try"),
    **dict.fromkeys((ast.For, ast.AsyncFor), "for_each"),
    ast.While: "while",
    ast.ClassDef: "class",
    ast.If: "if",
    ast.Match: "switch",
    ast.Break: "break",
    ast.Continue: "continue",
    ast.Return: "return",
    ast.Raise: "throw",
}
_PLAIN_FIELDS = ("ctx", "id", "attr", "name", "kind", "type_comment", "conversion")


class Statement:
    """One statement, `except` clause or `case`, without the statements inside it."""

    __slots__ = (
        "branch",
        "branches",
        "index",
        "kind",
        "last",
        "loop",
        "node",
        "nodes",
        "parent",
        "scope",
    )

    def __init__(self, node: Any, index: int, parent: "Statement | None", branch: str) -> None:
        self.node = node
        self.kind: type = type(node)
        self.nodes = _own_nodes(node)
        self.index = index
        self.last = index  # the index of the last statement inside this one
        self.parent = parent
        self.branch = branch  # the parent's field that holds it
        self.branches: dict[str, list[Statement]] = {}
        self.scope: Statement | None = None
        self.loop: Statement | None = None  # the one that a `break` here would leave
        if parent is None:
            return
        parent.branches.setdefault(branch, []).append(self)
        if parent.kind in SCOPES:
            self.scope = parent
        else:
            self.scope = parent.scope
            self.loop = parent if parent.kind in LOOPS and branch == "body" else parent.loop

    @property
    def line(self) -> int:
        return (self.node.pattern if self.kind is ast.match_case else self.node).lineno

    @property
    def role(self) -> str:
        """What it is, in the words of a language's grammar."""
        return _ROLES.get(self.kind, "simple")

    @property
    def holds_others(self) -> bool:
        return bool(self.branches)

    @property
    def breakable(self) -> "Statement | None":
        return self.loop

    @property
    def continues_parent(self) -> bool:
        """Whether it is an `elif` or `except`, which stands level with the statement that holds it."""
        if self.kind is ast.If and self.parent and self.parent.kind is ast.If and self.branch == "orelse":
            return self.node.col_offset == self.parent.node.col_offset
        return self.kind is ast.ExceptHandler

    def spelling(self) -> str:
        """Text that is the same for the same statement, however it was spaced, quoted or bracketed."""
        words = []
        for node in self.nodes:
            kind = type(node)
            if kind is ast.Name:
                words.append(node.id)
            elif kind is ast.Constant:
                words.append(_spell_constant(node.value))
            elif kind in _NAME_FIELDS:
                words.append(f"{kind.__name__}:{getattr(node, _NAME_FIELDS[kind])}")
            else:
                words.append(kind.__name__)
        return " ".join(words)


def fingerprint(statements: list[Statement], everything: list[Statement]) -> set[int]:
    """A hash for each statement, blind to strings and to the names that the file chose."""
    chosen = {name for statement in everything for node in statement.nodes if (name := _defined_by(node))}
    seen: Counter[str] = Counter()
    hashes = set()
    for statement in statements:
        shape = _shape(statement, chosen)
        seen[shape] += 1
        hashes.add(crc32(f"{shape} {seen[shape]}".encode()))
    return hashes


def _defined_by(node: Any) -> str | None:
    kind = type(node)
    if kind is ast.Name:
        return node.id if type(node.ctx) is ast.Store else None
    if kind is ast.Attribute:
        return node.attr if type(node.ctx) is ast.Store else None
    return node.arg if kind is ast.arg else node.name if kind in SCOPES else None


def _shape(statement: Statement, chosen: set[str]) -> str:
    """Each name that is not Python's own becomes its place among the statement's names."""
    words = []
    places: dict[str, int] = {}
    for node in statement.nodes:
        kind = type(node)
        if kind is ast.Constant:
            words.append("''" if isinstance(node.value, str | bytes) else _spell_constant(node.value))
        elif kind is ast.Name or kind in _NAME_FIELDS:
            name = node.id if kind is ast.Name else getattr(node, _NAME_FIELDS[kind])
            own = name in chosen or (kind is ast.Name and name not in _BUILT_IN)
            words.append(f"{kind.__name__}:{places.setdefault(name, len(places)) if own else name}")
        else:
            words.append(kind.__name__)
    return " ".join(words)


_BUILT_IN = frozenset(name for name in vars(builtins) if name != "_")
_NAME_FIELDS: dict[type, str] = {
    ast.Attribute: "attr",
    **dict.fromkeys((ast.arg, ast.keyword), "arg"),
    **dict.fromkeys((*SCOPES, ast.alias), "name"),
}


def outline(tree: ast.Module) -> list[Statement]:
    """Every statement in the order of the text."""
    statements: list[Statement] = []
    pending: list[tuple[Any, Statement | None, str]] = [(node, None, "body") for node in reversed(tree.body)]
    while pending:
        node, parent, branch = pending.pop()
        statement = Statement(node, len(statements), parent, branch)
        statements.append(statement)
        for field in _branches_backwards(statement.kind):
            pending += [(child, statement, field) for child in reversed(getattr(node, field))]
    for statement in reversed(statements):
        if statement.parent and statement.parent.last < statement.last:
            statement.parent.last = statement.last
    return statements


def _own_nodes(statement: Any) -> list[Any]:
    """The statement's node and its expressions' nodes, breadth first."""
    nodes: list[Any] = [statement]
    for node in nodes:
        for field in _child_fields(node.__class__):
            value = getattr(node, field, None)
            if type(value) is list:
                nodes += [item for item in value if isinstance(item, ast.AST)]
            elif isinstance(value, ast.AST):
                nodes.append(value)
    return nodes


@cache
def _branches_backwards(kind: Any) -> tuple[str, ...]:
    if issubclass(kind, ast.expr):
        return ()
    return tuple(field for field in reversed(BRANCHES) if field in kind._fields)


@cache
def _child_fields(kind: Any) -> tuple[str, ...]:
    if kind is ast.Constant:
        return ()
    return tuple(field for field in kind._fields if field not in _PLAIN_FIELDS + _branches_backwards(kind))


def _spell_constant(value: object) -> str:
    # Python refuses to write very long integers in decimal.
    return hex(value) if type(value) is int else repr(value)
