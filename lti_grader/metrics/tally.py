"""Metrics of a set of statements. radon counts decisions, operators and operands."""

import ast
from collections import Counter

from radon.metrics import halstead_visitor_report
from radon.visitors import ComplexityVisitor, HalsteadVisitor

from lti_grader.metrics.outline import FUNCTIONS, LOOPS, SCOPES, Statement

_OPERATIONS = frozenset({ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.AugAssign, ast.Compare})
_DECISIONS = frozenset({*LOOPS, ast.If, ast.IfExp, ast.Try, ast.Match, ast.BoolOp, ast.comprehension})


class _OneNode(ast.NodeVisitor):
    """Stops radon's visitors from descending: their recursion overflows on a long `elif` chain or sum."""

    def generic_visit(self, node: ast.AST) -> None:
        pass


class _Complexity(ComplexityVisitor, _OneNode):
    pass


class _Halstead(HalsteadVisitor, _OneNode):
    pass


def tally(counted: list[Statement], everything: list[Statement]) -> dict[str, float]:
    """Measure `counted`, a part of the outline `everything`, as if the rest were not there."""
    complexity, halstead = _Complexity(), _Halstead()
    names = set()
    for statement in counted:
        halstead.context = _function_name(statement)
        # radon looks neither into a function's defaults nor for decisions inside an `assert`.
        is_code = statement.kind not in FUNCTIONS
        can_decide = is_code and statement.kind is not ast.Assert
        if statement.kind is ast.Assert:
            complexity.visit(statement.node)
        elif statement.kind in SCOPES:
            names.add(statement.node.name)
        for node in statement.nodes:
            kind = type(node)
            if kind is ast.Name:
                if type(node.ctx) is ast.Store:
                    names.add(node.id)
            elif kind is ast.arg:
                names.add(node.arg)
            else:
                if kind in _OPERATIONS and is_code:
                    halstead.visit(node)
                if kind in _DECISIONS and can_decide:
                    complexity.generic_visit(node)
    kinds = Counter([type(node) for statement in counted for node in statement.nodes])
    report = halstead_visitor_report(halstead)
    return {
        "statements": len(counted),
        "syntax_nodes": kinds.total(),
        "mccabe": complexity.complexity,
        "blocks": sum(1 for statement in counted if statement.branches),
        "nesting_depth": _nesting_depth(set(counted), everything),
        "conditionals": kinds[ast.If] + kinds[ast.IfExp] + kinds[ast.match_case],
        "loops": kinds[ast.For] + kinds[ast.AsyncFor] + kinds[ast.While] + kinds[ast.comprehension],
        "functions": kinds[ast.FunctionDef] + kinds[ast.AsyncFunctionDef],
        "classes": kinds[ast.ClassDef],
        "calls": kinds[ast.Call],
        "assignments": kinds[ast.Assign] + kinds[ast.AugAssign] + kinds[ast.AnnAssign] + kinds[ast.NamedExpr],
        "literals": kinds[ast.Constant],
        "identifiers": len(names),
        "mean_identifier_length": sum(map(len, names)) / (len(names) or 1),
        "distinct_operators": report.h1,
        "distinct_operands": report.h2,
        "operators": report.N1,
        "operands": report.N2,
        "halstead_vocabulary": report.vocabulary,
        "halstead_length": report.length,
        "halstead_volume": report.volume,
        "halstead_difficulty": report.difficulty,
        "halstead_effort": report.effort,
    }


def _function_name(statement: Statement) -> str | None:
    scope = statement.scope
    while scope and scope.kind is ast.ClassDef:
        scope = scope.scope
    return scope.node.name if scope else None


def _nesting_depth(counted: set[Statement], everything: list[Statement]) -> int:
    depths = [0] * len(everything)
    for statement in everything:
        if parent := statement.parent:
            depths[statement.index] = depths[parent.index] + (
                parent in counted and not statement.continues_parent
            )
    return max((depths[statement.index] for statement in counted), default=0)
