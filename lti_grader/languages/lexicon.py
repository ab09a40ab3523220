"""Splits any text into a language's tokens, in linear time and with no parser."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

Kind = Literal["keyword", "name", "number", "string", "operator"]

# An unclosed quote ends with its line.
QUOTED = r"""
      " [^"\\\n]* (?: \\. [^"\\\n]* )* "?
    | ' [^'\\\n]* (?: \\. [^'\\\n]* )* '?
"""
TRIPLE_QUOTED = r"""\"\"\" [^"\\]* (?: (?: \\. | "(?!"") ) [^"\\]* )* (?:\"\"\")?"""
_NAME = r"[^\W\d]\w*"
_NUMBER = r"0[xX]\w+ | (?: \d[\d_]* \.? | \.\d ) [\d_]* (?: [eE][-+]?\d+ )? \w*"
_C_OPERATORS = r"\.\.\. | -> | :: | \+\+ | -- | && | \|\| | (?: << | >>>? | [-+*/%&|^=<>!] ) =?"


class Token(NamedTuple):
    kind: Kind
    """Punctuation counts as an operator, and a character literal as a string."""
    text: str
    line: int


@dataclass(frozen=True, kw_only=True)
class Lexicon:
    """A language's tokens, as regular expressions.

    Patterns are verbose, their dot matches a line end, and they capture nothing. The defaults are C's.
    """

    keywords: frozenset[str]
    string: str = QUOTED
    operator: str = _C_OPERATORS
    line_comment: str = "//"
    block_comment: tuple[str, str] | None = ("/*", "*/")
    lines_end_statements: bool = False

    @cached_property
    def comment_starts(self) -> tuple[str, ...]:
        return (self.line_comment, *(self.block_comment or ())[:1])

    @cached_property
    def comment(self) -> str:
        """The pattern of a comment. An unclosed one ends with the file."""
        line = rf"{re.escape(self.line_comment)} [^\n]*"
        if not self.block_comment:
            return line
        start, end = map(re.escape, self.block_comment)
        return rf"{line} | {start} .*? (?: {end} | \Z )"

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Its `findall` gives the tokens, comments and line ends of a text that ends in a line end."""
        kinds = rf"[(),;\n] | {self.string} | {_NAME} | {_NUMBER} | {self.comment} | \\\n | {self.operator}"
        return re.compile(rf"[^\S\n]*+ ( {kinds} | \S )", re.VERBOSE | re.DOTALL)

    def tokens(self, source: str) -> list[Token]:
        text = source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        tokens = []
        kinds: dict[str, Kind] = {}
        line = 1
        make = tuple.__new__  # twice as fast as calling Token
        for word in self.pattern.findall(text + "\n"):
            if word in kinds:
                tokens.append(make(Token, (kinds[word], word, line)))
            elif word == "\n" or word == "\\\n":
                line += 1
            elif word.startswith(self.comment_starts):
                line += word.count("\n")
            elif "\n" in word:
                tokens.append(Token("string", word, line))
                line += word.count("\n")
            else:
                kinds[word] = self._kind(word)
                tokens.append(Token(kinds[word], word, line))
        return tokens

    def comments(self, source: str) -> list[str]:
        return list(filter(None, self._strings_and_comments.findall(source)))

    @cached_property
    def _strings_and_comments(self) -> re.Pattern[str]:
        starts = re.escape("".join(start[0] for start in self.comment_starts))
        pattern = rf"(?= [\"'`{starts}] ) (?: {self.string} | ( {self.comment} ) )"
        return re.compile(pattern, re.VERBOSE | re.DOTALL)

    def _kind(self, word: str) -> Kind:
        if word in self.keywords:
            return "keyword"
        if '"' in word or "'" in word or (word[0] == "`" and word != "`"):
            return "string"
        if word.removeprefix(".")[:1].isdecimal():
            return "number"
        return "name" if word[0].isalnum() or word[0] == "_" else "operator"


def words(text: str) -> frozenset[str]:
    """A set written as one string, for the tables of a language."""
    return frozenset(text.split())
