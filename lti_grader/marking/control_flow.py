"""A program's control-flow graph, and a summary of it that can be compared in linear time."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from lti_grader.metrics import outline
from lti_grader.metrics.trees import outline as trees
from lti_grader.metrics.trees.facts import LOOPS

Statement = outline.Statement | trees.Statement

_KINDS = {
    **dict.fromkeys(LOOPS, "loop"),
    **dict.fromkeys(("function", "class"), "definition"),
    **dict.fromkeys(("if", "switch", "try"), "branch"),
}
_STEPS_AHEAD = 2

Place = tuple[Statement | None, str]  # a statement, and which of its branches


class Node(NamedTuple):
    kind: str
    successors: list[Statement | None]


# None is the exit.
Graph = dict[Statement | None, Node]


def flow_graph(live: Sequence[Statement]) -> Graph:
    """A node for each branch, loop and definition, and one for each run of plain statements."""
    blocks = _blocks(live)
    first = {place: block[0] for place, block in blocks.items()}
    after: dict[Statement | None, Statement | None] = {None: None}
    graph: Graph = {None: Node("exit", [])}
    for (owner, branch), block in blocks.items():
        if owner and _KINDS.get(owner.role) == "definition":
            end = None
        else:
            end = owner if owner and owner.role in LOOPS and branch == "body" else after[owner]
        are_alternatives = branch in ("handlers", "cases")
        head = None
        for statement, following in zip(block, [*block[1:], end], strict=True):
            after[statement] = end if are_alternatives else following
            if statement.holds_others:
                targets = [first.get((statement, "body"), after[statement])]
                targets += blocks.get((statement, "handlers"), []) + blocks.get((statement, "cases"), [])
                if statement.role in _KINDS:
                    targets.append(first.get((statement, "orelse"), after[statement]))
                graph[statement], head = Node(_KINDS.get(statement.role, "run"), targets), None
            else:
                head = head or statement
                graph[head] = Node("run", [_jump_target(statement, after)])
    return graph


def neighbourhoods(graph: Graph) -> Counter[Hashable]:
    """Each node's kind, alone and with what lies one and two steps ahead (the Weisfeiler-Lehman labels)."""
    labels = {key: hash(node.kind) for key, node in graph.items()}
    found: Counter[Hashable] = Counter()
    for _ in range(_STEPS_AHEAD + 1):
        found.update(label for key, label in labels.items() if key)
        labels = {
            key: hash((labels[key], *sorted(labels[successor] for successor in node.successors)))
            for key, node in graph.items()
        }
    return found


def _blocks(live: Sequence[Statement]) -> dict[Place, list[Statement]]:
    """The live statements of each block, outer blocks first. What a dead or given header holds moves up."""
    blocks = defaultdict(list)
    kept = set(live)
    for statement in live:
        inner = statement
        while inner.parent and inner.parent not in kept:
            inner = inner.parent
        blocks[inner.parent, inner.branch].append(statement)
    return dict(blocks)


def _jump_target(statement: Statement, after: dict[Statement | None, Statement | None]) -> Statement | None:
    if statement.role == "break":
        return after.get(statement.breakable)
    if statement.role == "continue":
        return statement.loop if statement.loop in after else None
    return None if statement.role in ("return", "throw") else after[statement]
