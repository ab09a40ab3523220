"""Which statements bear on what a program does.

Statements that act (print, read, throw, change what others can see) are live. So is whatever a live
statement needs: the block around it, the assignments that it reads, the functions that it calls.
"""

import sys
from collections import defaultdict
from collections.abc import Collection

from lti_grader.languages.grammar import Grammar
from lti_grader.metrics.trees.facts import LOOPS
from lti_grader.metrics.trees.outline import Statement
from lti_grader.metrics.trees.reachability import reachable

_DEFINITIONS = ("function", "class")
_JUMPS = ("break", "continue", "goto", "return", "throw")


class _Variable:
    """A local variable."""

    __slots__ = ("declaration", "is_fresh", "is_shared", "taken", "unread", "writers")

    def __init__(self, declaration: Statement, name: str) -> None:
        self.declaration = declaration
        self.is_fresh = declaration.facts.is_fresh
        self.is_shared = name in declaration.facts.shares
        self.writers: list[Statement] = []
        self.taken = 0  # how many of them are live so far
        self.unread: Statement | None = None  # the last writer, while nothing can have read its value


def live_statements(
    statements: list[Statement], grammar: Grammar, entry_points: Collection[str] = ()
) -> list[Statement]:
    """The live statements, in order. `entry_points` are names that tests may use from outside."""
    return _Analysis(reachable(statements), grammar).live(entry_points)


class _Analysis:
    def __init__(self, statements: list[Statement], grammar: Grammar) -> None:
        self.statements, self.grammar = statements, grammar
        self.functions = {one.facts.name for one in statements if one.role == "function"}
        # What defines each name outside functions, and what is live whenever another statement is.
        self.definitions: dict[str, list[Statement]] = defaultdict(list)
        self.followers: dict[Statement | None, list[Statement]] = defaultdict(list)
        self.variables: dict[Statement, list[_Variable]] = {}  # the local ones that each statement reads
        self.names: dict[Statement, list[str]] = {}  # and the other names that it uses
        self.has_goto = False
        self.last_escape = -1  # the latest jump or alias, by which a value may be read out of sight
        self.marked: set[Statement] = set()
        self._link()

    def live(self, entry_points: Collection[str]) -> list[Statement]:
        entry, definitions = self.grammar.entry_point, self.definitions
        self._mark([*self.followers[None], *definitions.pop(entry, ())])
        is_program = any(one.function and one.function.facts.name == entry for one in self.marked)
        # A file that does nothing by itself is there for its functions, unless the wanted ones are known.
        if not is_program and not any(name != entry and name in self.functions for name in entry_points):
            entry_points = [
                name for name, found in definitions.items() if any(one.role in _DEFINITIONS for one in found)
            ]
        for name in entry_points:
            self._mark(definitions.pop(name, []))
        return self._counted()

    def _counted(self) -> list[Statement]:
        """An empty definition does no work unless it inherits, and a fixed `if` decides nothing."""
        counted = []
        filled = set()
        for statement in reversed(self.statements):
            role, facts = statement.role, statement.facts
            if statement not in self.marked:
                continue
            if role in _DEFINITIONS and statement not in filled and "inheritance" not in facts.constructs:
                continue
            filled.add(statement.parent)
            if role != "directive" and role != "label":
                outcome = facts.outcome
                if outcome is None or (outcome and role != "if"):
                    counted.append(statement)
        return counted[::-1]

    def _link(self) -> None:
        grammar, functions, followers = self.grammar, self.functions, self.followers
        scopes: dict[Statement | None, dict[str, _Variable]] = defaultdict(dict)
        callers: dict[str, list[Statement]] = defaultdict(list)
        actors = []
        for statement in self.statements:
            facts, role = statement.facts, statement.role
            if role == "import" or (facts.is_prototype and not statement.function):
                continue
            local = scopes[statement if role == "function" else statement.function]
            if facts.name:
                self.definitions[facts.name].append(statement)
            for name in facts.declares:
                if statement.function or role == "function":
                    local[name] = _Variable(statement, name)
                else:
                    self.definitions[name].append(statement)
            variables = self.variables[statement] = []
            names = self.names[statement] = facts.members.copy()
            for name in facts.reads:
                if variable := local.get(name):
                    variables.append(variable)
                    if name != facts.sets:
                        variable.unread = None
                else:
                    names.append(name)
            acts = facts.acts
            for name in names:
                if name in functions:
                    callers[name].append(statement)
            for name in facts.library_names:
                acts = acts or grammar.library[name] == "file"
            for name, _ in facts.calls:
                acts = acts or (name not in functions and name not in grammar.pure_calls)
            for name, _ in facts.methods:
                acts = acts or not (name in grammar.pure_calls or name in grammar.changing_calls)
            for name in facts.changes:
                if (variable := local.get(name)) and variable.is_fresh and not variable.is_shared:
                    # Another name may hold the same array by now, so the change follows its declaration.
                    followers[variable.declaration].append(statement)
                else:
                    acts = True
            for name in facts.writes:
                acts |= self._write(statement, name, local.get(name))
            if acts and role not in _DEFINITIONS:
                actors.append(statement)
            if role in _JUMPS or facts.aliases:
                self.last_escape = statement.index
            if role != "simple" and role != "declaration":
                self._follow_structure(statement)
        self._spread_to_callers(actors, callers)

    def _write(self, statement: Statement, name: str, variable: _Variable | None) -> bool:
        """Note an assignment, and say whether it can be seen from outside its function."""
        if variable is None:
            self.names[statement].append(name)
            return True
        self.followers[statement].append(variable.declaration)
        variable.is_fresh = False
        earlier = variable.unread
        if (
            earlier
            and name == statement.facts.sets
            and self.last_escape < earlier.index < statement.index
            and (earlier.parent, earlier.branch) == (statement.parent, statement.branch)
        ):
            variable.writers.pop()
        if not variable.writers or variable.writers[-1] is not statement:
            variable.writers.append(statement)
            variable.unread = statement
        return variable.is_shared

    def _follow_structure(self, statement: Statement) -> None:
        role, function, facts = statement.role, statement.function, statement.facts
        if role == "break" or role == "continue":
            if left := statement.breakable if role == "break" else statement.loop:
                self.followers[left].append(statement)
        elif role == "case" or role == "catch":
            self.followers[statement.parent].append(statement)
        elif role == "function":
            if facts.name.startswith(self.grammar.implicit_calls):
                self.followers[statement.parent].append(statement)
        elif role == "goto" or role == "return":
            self.has_goto |= role == "goto"
            # A last `return 0;` is in every program, and does what leaving it out would.
            is_last = role == "return" and statement.parent is function and not (facts.reads or facts.members)
            if not (function and is_last and function.facts.name == self.grammar.entry_point):
                self.followers[function].append(statement)

    def _spread_to_callers(self, actors: list[Statement], callers: dict[str, list[Statement]]) -> None:
        """A statement that calls a function which acts, acts too."""
        while actors:
            statement = actors.pop()
            if statement.role not in _DEFINITIONS:
                self.followers[statement.function].append(statement)
            if statement.function:
                actors += callers.pop(statement.function.facts.name, ())

    def _mark(self, pending: list[Statement]) -> None:
        marked, followers, definitions = self.marked, self.followers, self.definitions
        while pending:
            statement = pending.pop()
            if statement in marked:
                continue
            marked.add(statement)
            if statement.parent:
                pending.append(statement.parent)
            if statement in followers:
                pending += followers[statement]
            for name in self.names.get(statement, ()):
                if name in definitions:
                    pending += definitions.pop(name)
            if variables := self.variables.get(statement):
                horizon = self._horizon(statement)
                for variable in variables:
                    pending.append(variable.declaration)
                    writers = variable.writers
                    while variable.taken < len(writers) and writers[variable.taken].index < horizon:
                        pending.append(writers[variable.taken])
                        variable.taken += 1

    def _horizon(self, reader: Statement) -> int:
        """Assignments from this index on cannot reach the reader: they come later, and outside its loops."""
        if self.has_goto or reader.facts.aliases:
            return sys.maxsize
        if reader.outer_loop:
            return reader.outer_loop.last + 1
        return reader.last + 1 if reader.role in LOOPS else reader.index
