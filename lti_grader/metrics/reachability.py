"""Which statements can ever run."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from lti_grader.metrics.outline import Statement

_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_UNKNOWN: Any = object()
_DEEPEST_CONDITION = 20
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Not: operator.not_,
    ast.USub: operator.neg,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
}


def fixed_outcome(statement: Statement) -> bool | None:
    """Whether an `if` or a loop always or never enters its body; None when that depends on the run."""
    if statement.kind is ast.If or statement.kind is ast.While or statement.kind is ast.Assert:
        value = _value(statement.node.test)
        return None if value is _UNKNOWN else bool(value)
    if statement.kind is ast.For and not _value(statement.node.iter):
        return False
    return None


def reachable(statements: list[Statement]) -> list[Statement]:
    outcomes = [fixed_outcome(statement) for statement in statements]
    never_finish = _never_finish(statements, outcomes)
    reached: dict[Statement, None] = {}
    ended_branches = set()
    for statement in statements:
        parent, branch = statement.parent, statement.branch
        if (parent, branch) in ended_branches:
            continue
        if parent and (parent not in reached or outcomes[parent.index] is (branch != "body")):
            continue
        reached[statement] = None
        if statement in never_finish:
            ended_branches.add((parent, branch))
    return list(reached)


def _never_finish(statements: list[Statement], outcomes: list[bool | None]) -> set[Statement]:
    """The statements after which the next one in the block cannot run."""
    found = set()
    ended_branches = set()
    loops_left = set()
    for statement in reversed(statements):
        kind, outcome = statement.kind, outcomes[statement.index]
        if kind is ast.Break:
            loops_left.add(statement.loop)
        if kind is ast.If:
            ends = (outcome is False or (statement, "body") in ended_branches) and (
                outcome is True or (statement, "orelse") in ended_branches
            )
        elif kind is ast.While:
            ends = outcome is True and statement not in loops_left
        else:
            ends = kind in _JUMPS or (kind is ast.Expr and _is_exit(statement.node.value))
        if ends:
            found.add(statement)
            ended_branches.add((statement.parent, statement.branch))
    return found


def _is_exit(node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Name("exit" | "quit") | ast.Attribute(ast.Name("sys"), "exit")):
            return True
    return False


def _value(node: ast.expr, depth: int = 0) -> Any:
    """The value of a condition made of literals, or _UNKNOWN, which is true."""
    if depth > _DEEPEST_CONDITION:
        return _UNKNOWN
    match node:
        case ast.Name(name):
            return "__main__" if name == "__name__" else _UNKNOWN
        case ast.Constant(value):
            return value
        case ast.Compare(left, [op], [right]) | ast.BinOp(left, op, right):
            return _apply(op, [left, right], depth)
        case ast.UnaryOp(unary, operand):
            return _apply(unary, [operand], depth)
        case ast.BoolOp(joiner, operands):
            values = [_value(operand, depth + 1) for operand in operands]
            decisive = isinstance(joiner, ast.Or)
            if any(value is not _UNKNOWN and bool(value) is decisive for value in values):
                # Only its truth is known, not which operand supplies it.
                return decisive if depth == 0 else _UNKNOWN
            return _UNKNOWN if _UNKNOWN in values else values[-1]
        case ast.List([]) | ast.Tuple([]) | ast.Dict([]) | ast.Call(ast.Name("range"), [ast.Constant(0)]):
            return ()
    return _UNKNOWN


def _apply(op: ast.AST, operands: list[ast.expr], depth: int) -> Any:
    values = []
    for operand in operands:
        values.append(_value(operand, depth + 1))
        if values[-1] is _UNKNOWN:
            return _UNKNOWN
    try:
        return _OPERATORS[type(op)](*values)
    except (KeyError, TypeError, OverflowError):
        return _UNKNOWN
