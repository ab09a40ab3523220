"""The outcome of a condition that is made of literals."""

import operator
from collections.abc import Callable
from typing import Any

from tree_sitter import Node

from lti_grader.languages.grammar import Grammar

_DEEPEST = 20
_WORDS = {"true": 1.0, "false": 0.0}
_UNARY: dict[str, Callable[[Any], Any]] = {"!": operator.not_, "not": operator.not_, "-": operator.neg}
_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
# The value of an operand that settles the result.
_DECISIVE = {"&&": False, "and": False, "||": True, "or": True}


def fixed_outcome(condition: Node, grammar: Grammar, source: bytes) -> bool | None:
    """Whether a condition is always true or always false. None when that depends on the run."""
    value = _value(condition, grammar, source, 0)
    return None if value is None else bool(value)


def _value(node: Node, grammar: Grammar, source: bytes, depth: int) -> float | None:
    part = grammar.parts.get(node.type)
    if part == "literal":
        text = source[node.start_byte : node.end_byte].decode(errors="replace")
        return float(text) if text.replace(".", "", 1).isdecimal() else _WORDS.get(text)
    if depth > _DEEPEST or (part != "brackets" and part != "operation"):
        return None
    inner = [child for child in node.named_children if not child.is_extra]
    values = [_value(child, grammar, source, depth + 1) for child in inner]
    sign = node.child_by_field_name("operator")
    if sign is None:
        return values[0] if len(values) == 1 else None
    decisive = _DECISIVE.get(sign.type)
    if any(value is not None and bool(value) is decisive for value in values):
        return decisive
    if None in values:
        return None
    if decisive is not None:
        return not decisive
    apply: Any = (_UNARY if len(values) == 1 else _BINARY).get(sign.type)
    return apply(*values) if apply and len(values) in (1, 2) else None
