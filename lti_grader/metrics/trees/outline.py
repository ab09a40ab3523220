"""A syntax tree as a flat list of statements. Nothing recurses, so no depth of nesting overflows."""

from collections import defaultdict

from tree_sitter import Node

from lti_grader.languages.grammar import Grammar
from lti_grader.metrics.trees.constants import fixed_outcome
from lti_grader.metrics.trees.facts import LITERALS, LOOPS, Facts
from lti_grader.metrics.trees.reading import read_facts

_SIMPLE = frozenset({"simple", "declaration", "import", "break", "continue", "goto", "return", "throw"})
_BRANCHES = {"catch": "handlers", "case": "cases"}
# A class writes the same few thousand statements again and again, and reading one is most of the work.
_MOST_REMEMBERED = 30_000
_LONGEST_REMEMBERED = 200
_remembered: dict[Grammar, dict[tuple[str, bytes], tuple[Facts, ...]]] = defaultdict(dict)


class Statement:
    """One statement, `catch` clause, `case` or declared variable, without the statements inside it."""

    __slots__ = (
        "branch",
        "breakable",
        "facts",
        "function",
        "index",
        "last",
        "loop",
        "node",
        "outer_loop",
        "parent",
        "role",
    )

    def __init__(self, facts: Facts, node: Node, index: int, parent: "Statement | None", branch: str) -> None:
        self.facts = facts
        self.role = facts.role
        self.node = node
        self.index = self.last = index  # `last` is the index of the last statement inside this one
        self.parent = parent
        self.branch = branch  # body, orelse, handlers or cases
        self.function: Statement | None = None
        self.loop: Statement | None = None
        self.outer_loop: Statement | None = None
        self.breakable: Statement | None = None  # the loop or `switch` that a `break` here would leave
        if parent is None:
            return
        if parent.role == "function":
            self.function = parent
        elif parent.role in LOOPS:
            self.function, self.outer_loop = parent.function, parent.outer_loop or parent
            self.loop = self.breakable = parent
        else:
            self.function, self.outer_loop, self.loop = parent.function, parent.outer_loop, parent.loop
            self.breakable = parent if parent.role == "switch" else parent.breakable

    @property
    def line(self) -> int:
        return self.node.start_point[0] + 1

    @property
    def holds_others(self) -> bool:
        return self.role not in _SIMPLE and self.role != "broken"


def outline(root: Node, source: bytes, grammar: Grammar) -> list[Statement]:
    """Every statement in the order of the text."""
    roles, remembered = grammar.statements, _remembered[grammar]
    if len(remembered) > _MOST_REMEMBERED:
        remembered.clear()
    statements: list[Statement] = []
    is_broken = root.has_error
    # The nodes that are yet to be read of each open block, with the statement and the branch that hold them.
    blocks: list[tuple[list[Node], Statement | None, str]] = [([root], None, "body")]
    while blocks:
        pending, parent, branch = blocks[-1]
        if not pending:
            blocks.pop()
            if parent:
                parent.last = len(statements) - 1
            continue
        node = pending.pop()
        kind = node.type
        role = roles.get(kind)
        if role == "block" or (role is None and node is root and kind != "ERROR"):
            pending += node.named_children[::-1]
            continue
        if role is None and kind != "ERROR":
            continue
        inner: list[Node] = []
        if role in _SIMPLE:
            text = source[node.start_byte : node.end_byte]
        else:
            inner = [child for child in node.named_children if child.type in roles]
            if role in LOOPS:
                del inner[:-1]
            start, end = node.start_byte, node.end_byte
            first, last = (inner[0].start_byte, inner[-1].end_byte) if inner else (end, end)
            text = source[start:first] + source[last:end]
        if (is_broken and node.has_error) or len(text) > _LONGEST_REMEMBERED:
            found = _read(role or "broken", node, inner, grammar, source)
        elif (found := remembered.get((kind, text), ())) == ():
            found = remembered[kind, text] = _read(role or "broken", node, inner, grammar, source)
        for facts in found:
            statement = Statement(facts, node, len(statements), parent, _BRANCHES.get(facts.role, branch))
            statements.append(statement)
        if role is None:
            pending += inner[::-1]
        elif inner:
            if len(inner) > 1 and inner[-1] == node.child_by_field_name("alternative"):
                blocks.append(([inner.pop()], statement, "orelse"))
            blocks.append((inner[::-1], statement, "body"))
    return statements


def _read(role: str, node: Node, inner: list[Node], grammar: Grammar, source: bytes) -> tuple[Facts, ...]:
    own = node.children
    if inner:
        apart = {child.id for child in inner}
        own = [child for child in own if child.id not in apart and child.type != "else"]
    if role == "simple" and not node.named_child_count:
        return ()
    declarators = node.children_by_field_name("declarator") if role == "declaration" else []
    if len(declarators) > 1:
        # `int a, b;` is two statements, so that an unused variable cannot ride along with a used one.
        common = [child for child in own if child.end_byte <= declarators[0].start_byte]
        small = common if declarators[0].start_byte - node.start_byte <= _LONGEST_REMEMBERED else []
        first, *rest = declarators
        groups = [[*common, first], *([*small, one] for one in rest)]
        return tuple(read_facts(role, node, group, grammar, source, group[-1]) for group in groups)
    facts = read_facts(role, node, own, grammar, source)
    if role in ("function", "class"):
        facts.name, facts.declares = (facts.declares or ("",))[0], facts.declares[1:]
        facts.parameters = len(facts.declares)
    elif role in ("if", "directive", "while", "for", "do"):
        condition = node.child_by_field_name("condition")
        if condition is None:
            facts.outcome = role == "for" or None
        elif facts.counts[LITERALS]:
            facts.outcome = fixed_outcome(condition, grammar, source)
    elif role in ("break", "continue") and node.named_child_count:
        facts.role = "goto"
    facts.acts |= role in ("throw", "broken")
    return (facts,)
