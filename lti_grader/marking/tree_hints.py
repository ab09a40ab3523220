"""Beginners' slips that compile without a word, in the languages that have a grammar."""

from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from lti_grader.languages import Language
from lti_grader.messages import Message, msg
from lti_grader.metrics.lexing import normalise
from lti_grader.metrics.trees.facts import LOOPS
from lti_grader.metrics.trees.parsing import parse, within_limits

_ORDERS = ("<", "<=", ">", ">=")
_EQUALITIES = ("==", "!=")
_ARITHMETIC = ("+", "-", "*", "/")
_DEEPEST = 20
_LONGEST_FILE = 50_000


def slips(source: str, language: Language) -> Iterator[tuple[int, Message]]:
    """Each with its line. A file that does not parse has none, since the compiler says why."""
    assert language.grammar
    if len(source) > _LONGEST_FILE:
        return
    root, _ = parse(within_limits(normalise(source), language.lexicon), language.grammar)
    if root.has_error:
        return
    nodes, pending = [], [root]
    while pending:
        nodes.append(pending.pop())
        pending += nodes[-1].named_children
    finder = _Finder(language, nodes)
    for node in nodes:
        if message := finder.slip_at(node):
            yield node.start_point[0] + 1, message


class _Finder:
    def __init__(self, language: Language, nodes: list[Node]) -> None:
        assert language.grammar
        self.grammar, self.parts = language.grammar, language.grammar.parts
        self.kinds: dict[str, set[str | None]] = defaultdict(set)
        for node in nodes:
            if self.parts.get(node.type) == "binding":
                self._note_kinds(node)

    def slip_at(self, node: Node) -> Message | None:
        role, part = self.grammar.statements.get(node.type), self.parts.get(node.type)
        if role == "if" or role in LOOPS:
            return self._in_head(node, is_loop=role != "if")
        if part == "operation":
            return self._in_comparison(node)
        if part in ("assignment", "initialiser"):
            target, value = node.named_children[0], node.named_children[-1]
            if self._kind(target) == "real" and self._divides_wholes(value):
                return msg(
                    "Dividing two integers drops the fraction, even if the result is kept as a decimal. "
                    "Make one of them a decimal first, as in 1.0 * a / b."
                )
        return None

    def _in_head(self, node: Node, *, is_loop: bool) -> Message | None:
        body = node.child_by_field_name("body" if is_loop else "consequence")
        is_empty = body and _text(body) == ";" and not node.child_by_field_name("alternative")
        # A loop may do all its work in its head, but then no block follows it.
        after = node.next_named_sibling if is_empty else None
        if is_empty and (not is_loop or (after and self.grammar.statements.get(after.type) == "block")):
            return msg(
                "The semicolon after the brackets ends this statement, so it controls nothing. Remove it."
            )
        condition = self._bare(node.child_by_field_name("condition"))
        if condition and self.parts.get(condition.type) == "assignment" and _sign(condition) == "=":
            value = condition.child_by_field_name("right")
            if value and self.parts.get(value.type) == "literal":
                return msg("A single = gives the variable this value. To compare, write ==.")
        return None

    def _in_comparison(self, node: Node) -> Message | None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if not (left and right):
            return None
        sign, remedy = _sign(node), self.grammar.string_comparison
        if sign in _ORDERS and _sign(left) in _ORDERS:
            return msg("Comparisons cannot be chained. Join two, as in a < b && b < c.")
        if sign == "||" and _sign(left) == "==" and self.parts.get(right.type) == "literal":
            return msg("Each side of || needs its own comparison, as in x == 1 || x == 2.")
        kinds = (self._kind(left), self._kind(right))
        has_literal = "string" in (self.parts.get(left.type), self.parts.get(right.type))
        if (
            sign in _EQUALITIES
            and remedy
            and "whole" not in kinds
            and (has_literal or set(kinds) == {"text"})
        ):
            return msg(
                "This asks whether two strings are in the same place. To compare their text, write %(code)s.",
                code=remedy,
            )
        return None

    def _note_kinds(self, binding: Node) -> None:
        written = binding.child_by_field_name("type")
        kind = self.grammar.types.get(_text(written).split()[-1]) if written else None
        declarators = binding.children_by_field_name("declarator") or binding.children_by_field_name("name")
        for node in declarators:
            is_plain = True
            while self.parts.get(node.type) != "name" and node.named_children:
                is_plain &= self.parts.get(node.type) == "initialiser"
                is_plain &= not node.child_by_field_name("dimensions")
                node = node.named_children[0]
            self.kinds[_text(node)].add(kind if is_plain else None)

    def _kind(self, node: Node | None, depth: int = 0) -> str | None:
        """Of a variable, only if all of that name in the file agree."""
        node = self._bare(node)
        if node is None or depth > _DEEPEST:
            return None
        part = self.parts.get(node.type)
        if part == "name":
            kinds = self.kinds[_text(node)]
            return next(iter(kinds)) if len(kinds) == 1 else None
        if part == "operation" and _sign(node) in _ARITHMETIC:
            return (
                "whole" if all(self._kind(one, depth + 1) == "whole" for one in node.named_children) else None
            )
        return "whole" if part == "literal" and _text(node).isdecimal() else None

    def _divides_wholes(self, node: Node | None, depth: int = 0) -> bool:
        node = self._bare(node)
        if node is None or depth > _DEEPEST or _sign(node) not in _ARITHMETIC:
            return False
        if _sign(node) == "/" and self._kind(node) == "whole":
            return True
        return any(self._divides_wholes(one, depth + 1) for one in node.named_children)

    def _bare(self, node: Node | None) -> Node | None:
        while node and self.parts.get(node.type) == "brackets" and node.named_children:
            node = node.named_children[-1]
        return node


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _sign(node: Node) -> str:
    operator = node.child_by_field_name("operator")
    return operator.type if operator else ""
