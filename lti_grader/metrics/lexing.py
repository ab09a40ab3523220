"""Tokens and logical lines of any text.

`tokenize` stops at a beginner's first bad indent or quote, and splits f-strings differently in each Python.
"""

import unicodedata
from typing import NamedTuple

from lti_grader.languages import PYTHON

OPENERS = {"(": ")", "[": "]", "{": "}"}
CLOSERS = frozenset(OPENERS.values())


class LogicalLine(NamedTuple):
    """The code on lines `first` to `last`, counted from 1, without its comments."""

    first: int
    last: int
    tokens: list[str]


class Lexed(NamedTuple):
    lines: list[str]
    logical_lines: list[LogicalLine]
    comments: int


def normalise(source: str) -> str:
    """Undo what editors and systems do differently when they save the same text."""
    text = source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if text and not text.endswith("\n"):
        text += "\n"
    return unicodedata.normalize("NFC", text)


def lex(text: str) -> Lexed:
    """Split normalised text. An unclosed quote ends with its line, and an unclosed bracket with the file."""
    lines = text.split("\n")[:-1]
    logical_lines = []
    tokens: list[str] = []
    first = number = 1
    depth = comments = 0
    for token in PYTHON.lexicon.pattern.findall(text):
        if token == "\n":
            if not depth:
                if tokens:
                    logical_lines.append(LogicalLine(first, number, tokens))
                    tokens = []
                first = number + 1
            number += 1
        elif token[0] == "#":
            comments += 1
        elif token == "\\\n":
            number += 1
        else:
            tokens.append(token)
            if token in OPENERS:
                depth += 1
            elif token in CLOSERS:
                depth = max(depth - 1, 0)
            elif "\n" in token:
                number += token.count("\n")
    if tokens:
        logical_lines.append(LogicalLine(first, len(lines), tokens))
    return Lexed(lines, logical_lines, comments)
