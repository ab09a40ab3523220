"""Reads the facts of one statement from its nodes."""

import re
from zlib import crc32

from tree_sitter import Node

from lti_grader.languages.grammar import Grammar
from lti_grader.metrics.trees.facts import (
    ASSIGNMENTS,
    CALLS,
    CLASSES,
    COMPOUND_OPERANDS,
    CONDITIONALS,
    CONSTRUCTS_BY_ROLE,
    DECISIONS,
    FUNCTIONS,
    LITERALS,
    LOOP_COUNT,
    LOOPS,
    NODES,
    OPERANDS,
    OPERATORS,
    Facts,
)

_COUNTS_BY_ROLE = {"if": CONDITIONALS, "case": CONDITIONALS, **dict.fromkeys(LOOPS, LOOP_COUNT)}
_LEAVES = frozenset({"name", "literal", "string"})
_FRESH_VALUES = frozenset({"new", "literal", "string"})
_UNSPELLED = frozenset("(){},;")
_EXITS = frozenset({"exit", "abort"})
# Different spellings of one idea. `a > b` is `b < a`, since the order of operands is not compared.
_SAME_AS = {">": "<", ">=": "<=", "++": "+", "--": "-", "and": "&&", "or": "||", "not": "!"}
_LABELS_BY_ROLE = {**dict.fromkeys(LOOPS, "loop"), "simple": None, "declaration": None}


def read_facts(
    role: str, owner: Node, nodes: list[Node], grammar: Grammar, source: bytes, declarator: Node | None = None
) -> Facts:
    """The facts of statement `owner`, from its own `nodes`. Of several declarators, one is read at a time."""
    return _Reader(role, grammar, source, declarator).read(owner, nodes)


class _Reader:
    def __init__(self, role: str, grammar: Grammar, source: bytes, declarator: Node | None) -> None:
        self.facts = Facts(role)
        self.declarator = declarator
        self.grammar, self.parts, self.source = grammar, grammar.parts, source
        # Names that are no plain reads, by their offsets: True for a member, False for a target.
        self.unread: dict[int, bool] = {}

    def read(self, owner: Node, nodes: list[Node]) -> Facts:
        facts, grammar, parts, source = self.facts, self.grammar, self.parts, self.source
        counts, library, unread = facts.counts, grammar.library, self.unread
        words, shape = [facts.role], [facts.role]
        places: dict[str, str] = {}
        if label := _LABELS_BY_ROLE.get(facts.role, facts.role):
            facts.labels.append(label)
        self._note(owner, owner.type, parts.get(owner.type), nodes)
        pending = nodes[::-1]
        while pending:
            node = pending.pop()
            kind = node.type
            if kind in _UNSPELLED:
                continue
            part = parts.get(kind)
            if part == "name":
                start = node.start_byte
                word = source[start : node.end_byte].decode(errors="replace")
                if start not in unread:
                    facts.reads.append(word)
                elif unread[start]:
                    facts.members.append(word)
                counts[NODES] += 1
                words.append(word)
                if word in library:
                    facts.library_names += (word,)
                is_known = word in library or word in grammar.pure_calls
                shape.append(word if is_known else places.setdefault(word, str(len(places))))
            elif part == "literal" or part == "string":
                word = self._text(node)
                counts[NODES] += 1
                counts[LITERALS] += 1
                words.append(word)
                shape.append(word if part == "literal" else '""')
                if part == "literal":
                    facts.labels.append(("literal", word))
            elif children := node.children:
                if part != "comment":
                    self._note(node, kind, part, children)
                    pending += children[::-1]
            elif part == "macro":
                words.append(self._text(node).strip())
                facts.reads += re.findall(r"\w+", words[-1])
            elif part != "comment":
                word = self._text(node) if node.is_named else kind
                counts[DECISIONS] += word in grammar.decisions and word != "&&"
                words.append(word)
                shape.append(word)
        facts.spelling = " ".join(words)
        facts.shape = crc32(" ".join(shape).encode())
        facts.defines = facts.declares
        if "static" in words:
            facts.shares = facts.declares
        facts.aliases = "&" in words and bool(facts.declares or facts.writes)
        return facts

    def _note(self, node: Node, kind: str, part: str | None, children: list[Node]) -> None:
        facts, grammar = self.facts, self.grammar
        if part != "brackets":
            facts.counts[NODES] += 1
        if kind in grammar.constructs:
            facts.constructs += (grammar.constructs[kind],)
        # Statements are met here too when a lambda holds them.
        if (role := grammar.statements.get(kind)) and role != "simple":
            facts.constructs += CONSTRUCTS_BY_ROLE.get(role, ())
            if role in _COUNTS_BY_ROLE:
                facts.counts[_COUNTS_BY_ROLE[role]] += 1
            elif role == "function" and node.child_by_field_name("body"):
                facts.counts[FUNCTIONS] += 1
        if note := _NOTES.get(part):
            note(self, node, children)

    def _text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")

    def _operation(self, node: Node, children: list[Node]) -> None:
        facts, counts = self.facts, self.facts.counts
        sign = ""
        for child in children:
            if not child.is_named:
                sign = child.type
            elif (part := self.parts.get(child.type)) != "comment":
                counts[OPERANDS] += 1
                if part in _LEAVES:
                    facts.operands.append(self._text(child))
                else:
                    counts[COMPOUND_OPERANDS] += 1
        counts[OPERATORS] += 1
        # Only here is `&&` an operator: it also declares a reference.
        counts[DECISIONS] += sign == "&&"
        facts.operators.append(sign)
        if sign in self.grammar.stream_operators:
            facts.acts |= self.parts.get(children[0].type) not in ("literal", "brackets")
        else:
            is_augmented = self.parts[node.type] == "assignment"
            facts.labels.append(sign[:-1] if is_augmented else _SAME_AS.get(sign, sign))

    def _assignment(self, node: Node, children: list[Node]) -> None:
        target, facts = children[0], self.facts
        facts.counts[ASSIGNMENTS] += 1
        if not any(child.type == "=" for child in children):
            self._operation(node, children)
        elif self.parts.get(target.type) == "name":
            self.unread[target.start_byte] = False
            is_first = not (facts.reads or facts.members or facts.writes or facts.counts[DECISIONS] > 1)
            if is_first and self._text(target) not in re.findall(r"\w+", self._text(children[-1])[:1000]):
                facts.sets = self._text(target)
        self._write(target)

    def _update(self, node: Node, children: list[Node]) -> None:
        self.facts.counts[ASSIGNMENTS] += 1
        self._operation(node, children)
        self.facts.labels.append(("literal", "1"))
        self._write(children[0] if children[0].is_named else children[-1])

    def _write(self, target: Node) -> None:
        if self.parts.get(target.type) == "name":
            self.facts.writes.append(self._text(target))
        else:
            self._change(target)

    def _change(self, target: Node) -> None:
        if root := self._root(target):
            self.facts.changes.append(root)
        else:
            self.facts.acts = True

    def _root(self, node: Node | None) -> str:
        """The variable that `a.b[i]` is a part of."""
        for _ in range(8):
            part = self.parts.get(node.type) if node else None
            if node and part == "name":
                return self._text(node)
            if not node or part in ("literal", "call", "operation") or not node.named_child_count:
                break
            node = node.named_child(0)
        return ""

    def _choice(self, node: Node, children: list[Node]) -> None:
        self.facts.counts[DECISIONS] += 1
        self.facts.counts[CONDITIONALS] += 1
        self.facts.constructs += ("conditional",)
        self.facts.labels.append("if")

    def _member(self, node: Node, children: list[Node]) -> None:
        self.unread[children[-1].start_byte] = True

    def _element(self, node: Node, children: list[Node]) -> None:
        self.facts.labels.append("element")

    def _call(self, node: Node, children: list[Node]) -> None:
        facts, grammar = self.facts, self.grammar
        facts.counts[CALLS] += 1
        callee = node.child_by_field_name("function") or node
        holder = children[0] if callee is node and node.child_by_field_name("object") else None
        if self.parts.get(callee.type) == "member":
            holder, callee = callee.children[0], callee.children[-1]
        holder = holder or callee.child_by_field_name("scope")
        while self.parts.get(callee.type) != "name" and (inner := callee.child_by_field_name("name")):
            callee = inner
        if self.parts.get(callee.type) != "name":
            facts.acts |= callee.type != "primitive_type"
            return
        name = self._text(callee)
        self.unread[callee.start_byte] = True
        arguments = node.child_by_field_name("arguments")
        call = (name, sum(not one.is_extra for one in arguments.named_children) if arguments else 0)
        is_own = holder is None or holder.type == "this"
        (facts.calls if is_own else facts.methods).append(call)
        if holder and name in grammar.changing_calls:
            self._change(holder)
        facts.exits |= name in _EXITS and facts.role == "simple" and not facts.labels
        is_known = name in grammar.library or name in grammar.pure_calls
        facts.labels.append(("call", name if is_known else None))

    def _initialiser(self, node: Node, children: list[Node]) -> None:
        if value := node.child_by_field_name("value"):
            self.facts.counts[ASSIGNMENTS] += 1
            self.facts.is_fresh &= self.parts.get(value.type) in _FRESH_VALUES

    def _type(self, node: Node, children: list[Node]) -> None:
        if node.child_by_field_name("body"):
            self.facts.counts[CLASSES] += 1
            if name := node.child_by_field_name("name"):
                self._declare(name)

    def _binding(self, node: Node, children: list[Node]) -> None:
        is_own = self.facts.is_fresh = self.facts.role == "declaration" and self.facts.counts[NODES] == 1
        chosen, self.declarator = [self.declarator] if self.declarator else [], None
        for one in chosen or node.children_by_field_name("declarator") or node.children_by_field_name("name"):
            self._declare(one)
        self.facts.is_variable |= (
            is_own and not self.facts.is_prototype and bool(node.child_by_field_name("declarator"))
        )

    def _declare(self, node: Node) -> None:
        facts, is_reference = self.facts, False
        while (part := self.parts.get(node.type)) != "name":
            is_reference |= part == "reference"
            facts.is_fresh &= part not in ("pointer", "reference", "signature")
            facts.is_prototype |= part == "signature" and facts.role == "declaration" and not facts.declares
            inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
            if not inner and not node.named_child_count:
                return
            node = inner or node.named_children[-1]
        name = self._text(node)
        self.unread[node.start_byte] = False
        facts.declares += (name,)
        if is_reference:
            facts.shares += (name,)


_NOTES = {
    None: None,
    "operation": _Reader._operation,
    "assignment": _Reader._assignment,
    "update": _Reader._update,
    "choice": _Reader._choice,
    "member": _Reader._member,
    "element": _Reader._element,
    "call": _Reader._call,
    "initialiser": _Reader._initialiser,
    "type": _Reader._type,
    "binding": _Reader._binding,
}
