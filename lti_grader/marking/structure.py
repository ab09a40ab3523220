"""How like a model solution a program is built, whatever its names, strings, comments and dead code."""

import ast
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from lti_grader.languages import PYTHON, Language
from lti_grader.marking.control_flow import flow_graph, neighbourhoods
from lti_grader.metrics.outline import SCOPES, Statement
from lti_grader.metrics.program import ParsedProgram, called_names, read_program
from lti_grader.metrics.trees import program as trees
from lti_grader.metrics.trees.outline import Statement as TreeStatement

Bag = Counter[Hashable]

# Different spellings of one idea. `a > b` is `b < a`, since the order of operands is not compared.
_SAME_AS = {
    "Gt": "Lt",
    "GtE": "LtE",
    "IfExp": "If",
    "For": "Loop",
    "While": "Loop",
    "comprehension": "Loop",
    "Tuple": "List",
    "AsyncFunctionDef": "FunctionDef",
}
# Whether a result passes through a variable, and how output is put together, are matters of taste.
_GLUE = frozenset(
    {
        ast.Name,
        ast.Assign,
        ast.AnnAssign,
        ast.Expr,
        ast.arguments,
        ast.JoinedStr,
        ast.FormattedValue,
        ast.alias,
    }
    | {ast.Import, ast.ImportFrom, ast.Attribute}
)
_OPERATORS = (ast.operator, ast.unaryop, ast.boolop, ast.cmpop)


class Shape(NamedTuple):
    tree: Bag
    flow: Bag


class Likeness(NamedTuple):
    """How alike two programs' syntax trees and control-flow graphs are, each from 0 to 1."""

    tree: float
    flow: float

    @property
    def score(self) -> float:
        """The two likenesses as one.

        The flow can only scale the tree's part: all programs without branches have the same graph.
        """
        return self.tree * (1 + self.flow) / 2


def structure_mark(
    source: str, references: Sequence[str], starter: str = "", language: Language = PYTHON
) -> float:
    """The likeness to the nearest of one or more model solutions, from 0 to 1."""
    return likeness(source, references, starter, language).score


def likeness(
    source: str, references: Sequence[str], starter: str = "", language: Language = PYTHON
) -> Likeness:
    wanted = called_names(references)
    own = _shape(source, starter, wanted, language)
    shapes = [_reference_shape(reference, starter, wanted, language) for reference in references]
    found = [Likeness(_overlap(own.tree, shape.tree), _overlap(own.flow, shape.flow)) for shape in shapes]
    return max(found, key=lambda pair: pair.score)


def _shape(source: str, starter: str, wanted: frozenset[str], language: Language) -> Shape:
    if language.grammar:
        live = trees.read_program(source, language, starter, wanted).live
        # Whether a variable is declared apart from its first value is a matter of taste.
        live = [one for one in live if one.role != "declaration" or one.facts.has_value]
        return Shape(_labelled_parts(live), neighbourhoods(flow_graph(live)))
    program = read_program(source, starter, wanted)
    return Shape(_tree_parts(program), neighbourhoods(flow_graph(program.live)))


_reference_shape = lru_cache(maxsize=256)(_shape)


def _overlap(first: Bag, second: Bag) -> float:
    """Dice's coefficient."""
    return 2 * (first & second).total() / (first.total() + second.total() or 1)


def _tree_parts(program: ParsedProgram) -> Bag:
    """The normalised tree, cut into its nodes and the edges between them."""
    own_names = {statement.node.name for statement in program.statements if statement.kind in SCOPES}
    parts: Bag = Counter()
    headers: dict[Statement | None, Hashable] = {}
    for statement in program.live:
        labels = {node: label for node in statement.nodes if (label := _label(node, own_names))}
        parts.update(labels.values() or ["statement"])
        headers[statement] = next(iter(labels.values()), None)
        if header := headers.get(statement.parent):
            parts[header, "holds", headers[statement]] += 1
        for node, label in labels.items():
            parts.update((label, labels[child]) for child in ast.iter_child_nodes(node) if child in labels)
    return parts


def _labelled_parts(live: list[TreeStatement]) -> Bag:
    """The same from the labels that a grammar's tables give, which are in the order of the tree."""
    parts: Bag = Counter()
    headers: dict[TreeStatement | None, Hashable] = {}
    for statement in live:
        labels = statement.facts.labels
        parts.update(labels or ["statement"])
        parts.update(pairwise(labels))
        headers[statement] = labels[0] if labels else None
        if header := headers.get(statement.parent):
            parts[header, "holds", headers[statement]] += 1
    return parts


def _label(node: Any, own_names: set[str]) -> Hashable:
    if type(node) in _GLUE or isinstance(node, _OPERATORS):
        return None
    match node:
        case ast.Constant(value):
            return None if isinstance(value, str | bytes) else ("literal", value)
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return "call", None if name in own_names else name
        case (
            ast.BinOp(op=op)
            | ast.AugAssign(op=op)
            | ast.UnaryOp(op)
            | ast.BoolOp(op)
            | ast.Compare(ops=[op, *_])
        ):
            node = op
    name = type(node).__name__
    return _SAME_AS.get(name, name)
