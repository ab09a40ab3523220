"""Finds text from ``input()`` that is used as if it were a number."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from lti_grader.messages import Message, msg
from lti_grader.metrics.outline import Statement

# Text can be joined and repeated, so `a + b` and `a * 2` are slips only where a number was asked for.
_ASKS_FOR_A_NUMBER = re.compile(
    r"^(?:n|num)\d*\b|\b(?:an?|first|second|another|un|primer|segundo|otro) "
    r"(?:number|integer|número|entero)\b"
    r"|^\w+ (?:number|número)\b|\b(?:age|edad|price|precio|radius|radio|how many|how much|cuánt[oa]s)\b",
    re.IGNORECASE,
)


def unconverted_input(statements: list[Statement]) -> Iterator[tuple[int, Message]]:
    typed = _typed_names(statements)
    for statement in statements:
        for node in statement.nodes:
            if name := _used_as_a_number(node, typed):
                message = msg(
                    "%(name)s is text, because input() always gives text. "
                    "To get a number, write int(input(...)) or float(input(...)).",
                    name=name,
                )
                yield statement.line, message


def _typed_names(statements: list[Statement]) -> dict[str, bool]:
    """The names that hold nothing but typed text, and whether each was meant for a number."""
    bindings: Counter[str] = Counter()
    typed = {}
    for statement in statements:
        for node in statement.nodes:
            match node:
                case ast.Name(name, ast.Store()) | ast.arg(name):
                    bindings[name] += 1
        match statement.node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("input"), arguments)):
                prompt = " ".join(str(one.value) for one in arguments if isinstance(one, ast.Constant))
                typed[name] = bool(_ASKS_FOR_A_NUMBER.search(f"{name} {prompt}"))
                bindings[name] -= 1
    return {name: is_number for name, is_number in typed.items() if not bindings[name]}


def _used_as_a_number(node: ast.AST, typed: dict[str, bool]) -> str | None:
    def text_in(operand: ast.expr) -> str | None:
        match operand:
            case ast.Name(name) if name in typed:
                return name
            case ast.Call(ast.Name("input")):
                return "input()"
            case ast.BinOp(repeated, ast.Mult(), ast.Constant(int())) | ast.BinOp(
                ast.Constant(int()), ast.Mult(), repeated
            ):
                return text_in(repeated)
        return None

    operator: ast.operator | None
    match node:
        case ast.Call(ast.Name("range" | "abs" | "round"), arguments):
            return next(filter(None, map(text_in, arguments)), None)
        case ast.BinOp(left, operator, right):
            pass
        case ast.Compare(left, [comparison], [right]) if not isinstance(comparison, ast.In | ast.NotIn):
            operator = None
        case _:
            return None
    for one, other in ((left, right), (right, left)):
        if not (name := text_in(one)):
            continue
        number = type(other.value) if isinstance(other, ast.Constant) else None
        match operator:
            case ast.Sub() | ast.Div() | ast.FloorDiv() | ast.Pow():
                return name
            case ast.Mult() if number is float or text_in(other) or (number and typed.get(name)):
                return name
            case ast.Add() if typed.get(name) and typed.get(text_in(other) or ""):
                return name
            case ast.Add() | ast.Mod() | None if number in (int, float):
                return name
    return None
