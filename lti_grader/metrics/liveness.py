"""Which statements bear on what a program does.

Statements that act (print, read, raise) are live. So is whatever a live statement needs: the block around
it, the assignments that it reads, the functions that it calls. The rest is padding.
"""

import ast
import builtins
import math
from collections import defaultdict, deque
from collections.abc import Collection

from lti_grader.metrics.concepts import concepts_used
from lti_grader.metrics.effects import PURE_FUNCTIONS, Effects
from lti_grader.metrics.outline import FUNCTIONS, SCOPES, Statement
from lti_grader.metrics.reachability import fixed_outcome, reachable

Variable = tuple[Statement | None, str]  # a scope and a name in it

_BUILTINS = frozenset(vars(builtins))


def live_statements(statements: list[Statement], entry_points: Collection[str] = ()) -> list[Statement]:
    """The live statements, in order. `entry_points` are top-level names that tests may use from outside."""
    return _Analysis(reachable(statements)).live(entry_points)


class _Analysis:
    def __init__(self, statements: list[Statement]) -> None:
        self.effects = {statement: Effects(statement) for statement in statements}
        self.bindings: dict[Variable, list[Statement]] = {}
        self.shared: dict[Variable, Statement] = {}  # with its `global` or `nonlocal` statement
        self._find_bindings()
        # A variable's writers in order, and the statements that are live whenever another one is.
        self.writers: dict[Variable, deque[Statement]] = defaultdict(deque)
        self.followers: dict[Statement | None, list[Statement]] = defaultdict(list)
        self.acting: set[Statement] = set()
        self._find_writers_and_actors()
        self.marked: set[Statement] = set()

    def live(self, entry_points: Collection[str]) -> list[Statement]:
        self._mark(list(self.followers[None]))
        defined = [
            name
            for (scope, name), binders in self.bindings.items()
            if not scope and binders[-1].kind in SCOPES
        ]
        # A file that neither reads nor prints is there for its functions, unless the wanted ones are known.
        if defined and not any(name in entry_points for name in defined) and not self._is_script():
            entry_points = [*entry_points, *defined]
        for name in entry_points:
            self._mark(self._take_writers((None, name), math.inf))
        return [
            statement for statement in self.effects if statement in self.marked and self._counts(statement)
        ]

    def _is_script(self) -> bool:
        return not concepts_used(self.marked).isdisjoint(("standard_io", "file_io"))

    def _counts(self, statement: Statement) -> bool:
        """A function with nothing in it does no work, and an `if` with a fixed outcome decides nothing."""
        if statement.kind in SCOPES:
            return not self.marked.isdisjoint(statement.branches.get("body", ()))
        return statement.kind is not ast.If or fixed_outcome(statement) is None

    def _find_bindings(self) -> None:
        for statement, effects in self.effects.items():
            scope = statement.scope
            if statement.kind is ast.Global or statement.kind is ast.Nonlocal:
                self.shared.update(((scope, name), statement) for name in statement.node.names if scope)
            elif statement.kind in FUNCTIONS:
                for node in statement.nodes:
                    if type(node) is ast.arg:
                        self.bindings[statement, node.arg] = [statement]
            for name in effects.writes:
                if (scope, name) not in self.shared:
                    self.bindings.setdefault((scope, name), []).append(statement)

    def _resolve(self, scope: Statement | None, name: str) -> Variable:
        while scope and (scope, name) not in self.bindings:
            scope = scope.scope
            while scope and scope.kind is ast.ClassDef:
                scope = scope.scope
        return scope, name

    def _find_writers_and_actors(self) -> None:
        callers: dict[Variable, list[Statement]] = defaultdict(list)
        own_containers = {
            variable
            for variable, binders in self.bindings.items()
            if all(self.effects[binder].binds_new_value for binder in binders)
        }
        functions = {
            variable
            for variable, binders in self.bindings.items()
            if all(binder.kind in FUNCTIONS and binder is not variable[0] for binder in binders)
        }
        actors = []
        latest_binding: dict[Variable, Statement] = {}
        overwritten = self._overwritten()
        for statement, effects in self.effects.items():
            scope, kind = statement.scope, statement.kind
            acts = effects.acts and not (kind is ast.Assert and fixed_outcome(statement))
            for name in effects.calls:
                variable = self._resolve(scope, name)
                if variable in functions:
                    callers[variable].append(statement)
                elif name not in PURE_FUNCTIONS or variable in self.bindings:
                    acts = True
            for name in effects.changes:
                if (scope, name) in own_containers:
                    # Another name may hold the same list by now, so the change follows the list's creation.
                    self.followers[latest_binding.get((scope, name), scope)].append(statement)
                    self.writers[scope, name].append(statement)
                else:
                    acts = True
            for name in effects.writes:
                if kind is not ast.AugAssign:
                    latest_binding[scope, name] = statement
                if declaration := self.shared.get((scope, name)):
                    self.followers[statement].append(declaration)
                    acts = True
                elif kind is not ast.For and statement not in overwritten:
                    self.writers[scope, name].append(statement)
            if acts:
                actors.append(statement)
            self._follow_structure(statement)
        self._spread_to_callers(actors, callers)

    def _follow_structure(self, statement: Statement) -> None:
        kind, scope = statement.kind, statement.scope
        if kind is ast.Break or kind is ast.Continue:
            if statement.loop:
                self.followers[statement.loop].append(statement)
        elif kind is ast.ExceptHandler or kind is ast.match_case:
            self.followers[statement.parent].append(statement)
        elif kind is ast.Return or (scope and scope.kind is ast.ClassDef and self.effects[statement].writes):
            self.followers[scope].append(statement)

    def _spread_to_callers(self, actors: list[Statement], callers: dict[Variable, list[Statement]]) -> None:
        """A statement that calls a function which acts, acts too."""
        while actors:
            statement = actors.pop()
            if statement not in self.acting:
                self.acting.add(statement)
                scope = statement.scope
                self.followers[scope].append(statement)
                if scope:
                    actors += callers.pop((scope.scope, scope.node.name), ())

    def _overwritten(self) -> set[Statement]:
        """Assignments that the same block replaces before anything can read them."""
        found = set()
        unread_by_scope: dict[Statement | None, dict[str, Statement]] = defaultdict(dict)
        for statement, effects in self.effects.items():
            unread = unread_by_scope[statement.scope]
            calls_own_code = any(
                self._resolve(statement.scope, name) in self.bindings for name in effects.calls
            )
            if calls_own_code or statement.kind in (ast.Break, ast.Continue, ast.Return, ast.Raise):
                unread.clear()
            for name in effects.reads:
                unread.pop(name, None)
            if statement.kind is ast.Assign and len(effects.writes) == 1:
                (name,) = effects.writes
                earlier = unread.get(name)
                if earlier and (earlier.parent, earlier.branch) == (statement.parent, statement.branch):
                    found.add(earlier)
                unread[name] = statement
        return found

    def _mark(self, pending: list[Statement]) -> None:
        while pending:
            statement = pending.pop()
            if statement in self.marked:
                continue
            self.marked.add(statement)
            if statement.parent:
                pending.append(statement.parent)
            pending += self.followers.get(statement, ())
            horizon = _horizon(statement)
            for name in self.effects[statement].reads:
                variable = self._resolve(statement.scope, name)
                if variable not in self.bindings and name not in _BUILTINS:
                    variable = (None, "*")  # it can only come from an `import *`
                pending += self._take_writers(
                    variable, horizon if variable[0] is statement.scope else math.inf
                )

    def _take_writers(self, variable: Variable, before: float) -> list[Statement]:
        writers = self.writers.get(variable)
        taken = []
        while writers and writers[0].index < before:
            taken.append(writers.popleft())
        return taken


def _horizon(reader: Statement) -> int:
    """Assignments from this index on cannot reach the reader: they come later, and outside its loops."""
    if reader.kind is not ast.While and not reader.loop:
        return reader.index
    while reader.loop:
        reader = reader.loop
    return reader.last + 1
