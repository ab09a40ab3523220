"""What one statement reads, writes and calls, and whether it acts on the world outside its variables."""

# ruff: noqa: SIM905

import ast
from typing import Any

from lti_grader.metrics.outline import SCOPES, TRIES, Statement

PURE_FUNCTIONS = frozenset(
    "abs all any bin bool chr dict divmod enumerate float format frozenset hex int isinstance len list max "
    "min oct ord pow range repr reversed round set sorted str sum tuple type zip".split()
)
_PURE_METHODS = frozenset(
    "capitalize copy count endswith find format index isalpha isdigit items join keys lower replace split "
    "startswith strip title upper values".split()
)
_MUTATING_METHODS = frozenset("add append clear extend insert pop remove reverse sort update".split())
_ALWAYS_ACT = frozenset({ast.Raise, ast.Assert, ast.Yield, ast.YieldFrom, ast.Await, ast.With, ast.AsyncWith})
_NEW_VALUES = (ast.Constant, ast.BinOp, ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)


class Effects:
    __slots__ = ("acts", "binds_new_value", "calls", "changes", "reads", "writes")

    def __init__(self, statement: Statement) -> None:
        # Lists, since four sets for each statement make a long file outgrow the processor's cache.
        self.reads: list[str] = []
        self.writes: set[str] = set()
        self.calls: list[str] = []  # plain names, whose meaning depends on the rest of the file
        self.changes: list[str] = []  # names whose list or dictionary it changes in place
        self.acts = False
        own_variables: set[ast.AST] = set()  # of comprehensions, which assign nothing outside
        for node in statement.nodes:
            kind = type(node)
            if kind is ast.Name:
                if type(node.ctx) is ast.Load:
                    self.reads.append(node.id)
                elif node not in own_variables:
                    self.writes.add(node.id)
            elif kind is ast.Call:
                self._note_call(node.func)
            elif kind is ast.Subscript or kind is ast.Attribute:
                if type(node.ctx) is not ast.Load:
                    self._note_change(node.value)
            elif kind is ast.comprehension:
                own_variables.update(ast.walk(node.target))
            elif kind in _ALWAYS_ACT:
                self.acts = True
        self._note_statement(statement)

    def _note_statement(self, statement: Statement) -> None:
        node, kind = statement.node, statement.kind
        self.binds_new_value = kind is ast.AugAssign  # and not one that other code may also hold
        if kind is ast.Assign:
            self.binds_new_value = isinstance(node.value, _NEW_VALUES) and len(self.writes) == 1
            if type(node.value) is ast.Name and self.writes == set(self.reads):
                self.writes = set()
        elif kind is ast.AugAssign:
            self.reads += self.writes
        elif kind in SCOPES:
            self.writes = {node.name}
            self.acts |= bool(node.decorator_list)
        elif kind is ast.Import or kind is ast.ImportFrom:
            self.writes = {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
        elif kind is ast.Delete or (kind is ast.AnnAssign and node.value is None):
            self.writes = set()
        parent = statement.parent
        if parent and parent.kind in TRIES and statement.branch == "body" and {*self.reads} - {*self.calls}:
            # `int(text)` alone in a `try` is there for the error that it may raise.
            self.acts |= any(type(part) in (ast.Call, ast.Subscript, ast.Div) for part in statement.nodes)

    def _note_call(self, function: Any) -> None:
        if type(function) is ast.Name:
            self.calls.append(function.id)
        elif type(function) is not ast.Attribute:
            self.acts = True
        elif function.attr in _MUTATING_METHODS:
            self._note_change(function.value)
        elif function.attr not in _PURE_METHODS and getattr(function.value, "id", None) != "math":
            self.acts = True

    def _note_change(self, target: Any) -> None:
        if type(target) is ast.Name:
            self.changes.append(target.id)
        else:
            self.acts = True
