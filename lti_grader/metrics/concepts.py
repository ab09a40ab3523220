"""The default concepts, and which of them a program's constructs show."""

import ast
from collections.abc import Iterable

from lti_grader.messages import msg
from lti_grader.metrics.outline import Statement

# Stored as bits in this order.
DEFAULT_CONCEPTS = {
    "standard_io": msg("Standard input and output"),
    "conditionals": msg("Conditionals"),
    "while_loops": msg("While loops"),
    "for_loops": msg("For loops"),
    "functions": msg("Functions"),
    "file_io": msg("File input and output"),
    "lists": msg("Lists"),
}

_BY_NODE: dict[type, str] = {
    **dict.fromkeys((ast.If, ast.IfExp, ast.Match), "conditionals"),
    ast.While: "while_loops",
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.comprehension), "for_loops"),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda), "functions"),
    **dict.fromkeys((ast.List, ast.ListComp, ast.Subscript), "lists"),
}
_BY_NAME = {
    **dict.fromkeys(("print", "input", "raw_input", "stdin", "stdout"), "standard_io"),
    **dict.fromkeys(("open", "read_text", "write_text", "loadtxt", "read_csv"), "file_io"),
    **dict.fromkeys(("list", "sorted", "append", "extend", "split"), "lists"),
}


def concepts_used(statements: Iterable[Statement]) -> set[str]:
    found = set()
    for statement in statements:
        for node in statement.nodes:
            kind = type(node)
            if kind in _BY_NODE:
                found.add(_BY_NODE[kind])
            elif kind is ast.Attribute and node.attr in _BY_NAME:
                found.add(_BY_NAME[node.attr])
            elif kind is ast.Call and type(node.func) is ast.Name and node.func.id in _BY_NAME:
                found.add(_BY_NAME[node.func.id])
    return found
