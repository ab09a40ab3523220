"""tree-sitter's parsers, with their failures put in plain words."""

import re
import threading
from functools import cache
from importlib import import_module
from itertools import islice

import tree_sitter
from tree_sitter import Node

from lti_grader.languages.grammar import Grammar
from lti_grader.languages.lexicon import Lexicon
from lti_grader.messages import Message, msg

LONGEST_PARSED = 500_000
# Each `<` may open a list of types, and the parser's memory grows with the square of those left open.
MOST_ANGLE_BRACKETS = 2000

_parser_lock = threading.Lock()


@cache
def _parser(grammar: Grammar) -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(import_module(grammar.module).language()))


def within_limits(text: str, lexicon: Lexicon) -> str:
    """As much of the start of a text as is safe to parse."""
    text = text[:LONGEST_PARSED]
    if text.count("<") > MOST_ANGLE_BRACKETS:
        brackets = (found for found in lexicon.pattern.finditer(text + "\n") if found[1] == "<")
        if excess := next(islice(brackets, MOST_ANGLE_BRACKETS, None), None):
            return text[: excess.start()]
    return text


def parse(text: str, grammar: Grammar) -> tuple[Node, bytes]:
    """The tree of any text that is `within_limits`, and the bytes that its offsets are into."""
    root, source = _parse(text, grammar)
    if root.has_error:
        repaired = text
        for pattern, replacement in grammar.repairs.items():
            repaired = re.sub(pattern, replacement, repaired)
        if repaired != text:
            return _parse(repaired, grammar)
    return root, source


def _parse(text: str, grammar: Grammar) -> tuple[Node, bytes]:
    source = text.encode(errors="replace")
    with _parser_lock:
        return _parser(grammar).parse(source).root_node, source


def describe(root: Node, text: str, parsed: int, language: str) -> Message | None:
    """Say on which line `text`, of which `parsed` characters were read, stops making sense, if it does."""
    if parsed < len(text):
        line = text.count("\n", 0, parsed) + 1
        return msg("This file is too long to measure beyond line %(line)s.", line=line)
    if not root.has_error:
        return None
    node = root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    line = min(node.start_point[0] + 1, text.count("\n"))
    if node.is_missing and not node.is_named:
        return msg("Line %(line)s seems to lack a “%(token)s”.", line=line, token=node.type)
    return msg("Line %(line)s cannot be read as %(language)s.", line=line, language=language)
