"""tree-sitter's parsers, with their failures put in plain words."""

import re
import threading
from functools import cache
from importlib import import_module

import tree_sitter
from tree_sitter import Node

from lti_grader.languages.grammar import Grammar
from lti_grader.messages import Message, msg

# A tree takes a few hundred bytes for each byte of dense code.
LONGEST_PARSED = 200_000

_parser_lock = threading.Lock()


@cache
def _parser(grammar: Grammar) -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(import_module(grammar.module).language()))


def parse(text: str, grammar: Grammar) -> tuple[Node, bytes]:
    """The tree of any text, as far as the limit, and the bytes that its offsets are into."""
    text = text[:LONGEST_PARSED]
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


def describe(root: Node, text: str, language: str) -> Message | None:
    """Say on which line `text` stops making sense, if it does."""
    if len(text) > LONGEST_PARSED:
        line = text.count("\n", 0, LONGEST_PARSED) + 1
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
