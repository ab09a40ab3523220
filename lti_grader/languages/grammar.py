"""The tables that say what the nodes of a tree-sitter grammar mean. Every metric is written against them.

Fields of nodes are read by tree-sitter's usual names: name, declarator, value, condition, alternative, body,
function, field, object, arguments, parameters, operator, left and right.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeVar

Role = Literal[
    "block",  # holds statements, and is not one itself
    "directive",  # holds statements that may be left out before compiling
    "simple",
    "declaration",
    "import",
    "function",
    "class",
    "if",
    "while",
    "do",
    "for",
    "for_each",
    "switch",
    "case",
    "try",
    "catch",
    "label",
    "break",
    "continue",
    "goto",
    "return",
    "throw",
]
Part = Literal[
    "comment",
    "name",
    "literal",
    "string",
    "macro",  # text that the grammar does not look into
    "brackets",
    "call",
    "member",  # `a.b`
    "element",  # `a[i]`, `*p` and `&x`
    "new",  # a value that no other variable holds yet
    "assignment",
    "update",  # `i++`
    "operation",
    "choice",  # `a ? b : c`
    "binding",  # defines the names in its `declarator` or `name` fields
    "initialiser",  # a declarator that may have a `value`
    "pointer",  # a declarator of one
    "reference",
    "signature",  # a declarator of a function
    "type",  # defines its `name` if it has a `body`
]
Meaning = TypeVar("Meaning", bound=str)


def table(meanings: Mapping[Meaning, str]) -> dict[str, Meaning]:
    """Each word with the meaning that it is listed under.

    >>> table({"string": "char_literal string_literal"})
    {'char_literal': 'string', 'string_literal': 'string'}
    """
    return {word: meaning for meaning, listed in meanings.items() for word in listed.split()}


@dataclass(frozen=True, eq=False, kw_only=True)
class Grammar:
    module: str
    """The Python package of the tree-sitter grammar."""
    statements: Mapping[str, Role]
    """By type of node."""
    parts: Mapping[str, Part]
    """By type of node. Types that are not listed are only looked into."""
    decisions: frozenset[str]
    """The keywords and operators that each add one to McCabe's count."""
    constructs: Mapping[str, str]
    """The construct that a type of node shows, beside those that follow from `statements`."""
    library: Mapping[str, str]
    """The construct that a name in the standard library shows, or ``standard_io``."""
    pure_calls: frozenset[str]
    """Library functions and methods that only give a value."""
    changing_calls: frozenset[str] = frozenset()
    """Library methods that only change their own object."""
    stream_operators: frozenset[str] = frozenset()
    implicit_calls: tuple[str, ...] = ()
    """How the names start of the functions that the language calls by itself."""
    types: Mapping[str, str] = field(default_factory=dict)
    """For hints: whether a type is ``whole``, ``real`` or ``text``, by its last word."""
    string_comparison: str = ""
    """For hints: what to write, where ``==`` does not compare the text of strings."""
    entry_point: str = "main"
    repairs: Mapping[str, str] = field(default_factory=dict)
    """Patterns of what compilers take and the grammar does not, with replacements on the same line."""
