"""Finds the call by which a function comes back to itself."""

import ast
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from lti_grader.metrics.outline import FUNCTIONS, Statement

_SPECIAL_METHODS = {"len": "__len__", "str": "__str__", "repr": "__repr__"}
_BUILT_IN_METHODS = {name for kind in (list, dict, set, str, deque) for name in dir(kind)}
_MAKERS = {"list", "dict", "set", "str", "deque", "defaultdict", "open", "super"}
_CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.Tuple, ast.ListComp, ast.DictComp, ast.SetComp, ast.JoinedStr)


class _Function(NamedTuple):
    owner: str
    """The class, for a method."""
    name: str


class CallEdge(NamedTuple):
    caller: Hashable
    callee: Hashable
    line: int
    is_certain: bool


def recursive_call(statements: list[Statement], whole: list[Statement]) -> tuple[int, bool] | None:
    """The line of a recursive call among these statements, and whether it is certainly one."""
    definitions = _Definitions(whole)
    return recursion_among([call for statement in statements for call in definitions.calls_in(statement)])


def recursion_among(calls: list[CallEdge]) -> tuple[int, bool] | None:
    if line := _cycle([call for call in calls if call.is_certain]):
        return line, True
    return (line, False) if (line := _cycle(calls)) else None


class _Definitions:
    """The program's classes and methods, and what it assigns to each variable and attribute."""

    def __init__(self, statements: list[Statement]) -> None:
        self.classes = {one.node.name for one in statements if one.kind is ast.ClassDef}
        methods = {_function(one) for one in statements if one.kind in FUNCTIONS}
        self.methods = {method for method in methods if method.owner}
        self.namesakes = Counter(method.name for method in self.methods)
        self.types: dict[str, set[str]] = {}
        for statement in statements:
            match statement.node:
                case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, value) if value:
                    self.types.setdefault(_name(target), set()).update(self._type_of(value))
                case ast.Import(modules):
                    self.types |= {module.asname or module.name: {""} for module in modules}
        self.types.pop("", None)

    def calls_in(self, statement: Statement) -> Iterator[CallEdge]:
        match statement.node:
            case ast.Assign([ast.Name(name)], ast.Lambda()):
                caller = _Function("", name)
            case _ if statement.scope and statement.scope.kind in FUNCTIONS:
                caller = _function(statement.scope)
            case _:
                return
        for node in statement.nodes:
            if isinstance(node, ast.Call):
                for callee, is_certain in self._callees(node, caller):
                    yield CallEdge(caller, callee, statement.line, is_certain)

    def _callees(self, call: ast.Call, caller: _Function) -> Iterator[tuple[_Function, bool]]:
        called = [call.func, *(keyword.value for keyword in call.keywords if keyword.arg == "key")]
        match call:
            case ast.Call(ast.Name(name), [argument]) if name in _SPECIAL_METHODS:
                called.append(ast.Attribute(argument, _SPECIAL_METHODS[name]))
            case ast.Call(function, [first, _, *_]) if _name(function) in (
                "map",
                "filter",
                "reduce",
                "starmap",
            ):
                called.append(first)
        for one in called:
            match one:
                case ast.Name(name):
                    yield _Function("", name), True
                case ast.Attribute(ast.Name("self" | "cls"), name):
                    yield _Function(caller.owner, name), True
                case ast.Attribute(receiver, name) if self.namesakes[name]:
                    yield from self._methods(receiver, name)

    def _methods(self, receiver: ast.expr, name: str) -> Iterator[tuple[_Function, bool]]:
        """Those that ``receiver.name()`` can reach. Without a type, only a unique name is sure."""
        types = self._type_of(receiver) or self.types.get(_name(receiver), set())
        is_own_name = self.namesakes[name] == 1 and name not in _BUILT_IN_METHODS
        for method in self.methods:
            if method.name == name and (not types or method.owner in types):
                yield method, len(types) == 1 or is_own_name

    def _type_of(self, value: ast.expr) -> set[str]:
        """A class of the program, "" for any other type, or nothing where the expression does not tell."""
        match value:
            case ast.Name(name) | ast.Call(ast.Name(name)) if name in self.classes:
                return {name}
            case ast.Call(function) if (name := _name(function))[:1].isupper() or name in _MAKERS:
                return {""}
            case ast.Constant(str()):
                return {""}
        return {""} if isinstance(value, _CONTAINERS) else set()


def _function(definition: Statement) -> _Function:
    holder = definition.scope
    return _Function(holder.node.name if holder and holder.kind is ast.ClassDef else "", definition.node.name)


def _name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _cycle(calls: list[CallEdge]) -> int:
    """The line of a call that is part of a cycle, or 0."""
    graph: dict[Hashable, dict[Hashable, int]] = {}
    for call in calls:
        graph.setdefault(call.caller, {}).setdefault(call.callee, call.line)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        callee, caller = error.args[1][:2]
        return graph[caller][callee]
    return 0
