"""Splits a program into statements, whatever its layout, and leaves out those that do nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from lti_grader.languages import Language, Token, languages_of
from lti_grader.languages.lexicon import words

_OPENING, _CLOSING = frozenset("([{"), frozenset(")]}")
_PUNCTUATION = _OPENING | _CLOSING | {";", ":", "else"}
_HEADERS = frozenset({"if", "for", "while", "switch"})
_SAME_SHAPE = {">": "<", ">=": "<=", "for": "while", "elif": "if"}
_TYPES = words("bool boolean char double float int long short String var auto")
_ASSIGNMENTS = words("= += -= *= /= %= ++ --")
TEXT = itemgetter(1)


class Source(NamedTuple):
    """One file of a program."""

    text: str
    language: Language


def sources(files: Sequence[tuple[str, str]]) -> list[Source]:
    """One program's files, from their names and texts."""
    languages = languages_of([(None, name) for name, _ in files])
    return [Source(text, language) for (_, text), language in zip(files, languages, strict=True)]


def statements(source: Source) -> list[list[Token]]:
    """Each statement's tokens, without the braces and semicolons between statements."""
    tokens = source.language.tokens(source.text)
    split = _by_lines if source.language.lexicon.lines_end_statements else _by_semicolons
    found = [one for one in split(tokens) if one and not _is_idle(one)]
    # A variable is unread if it occurs only in statements that set it.
    targets = list(map(_variable_set_by, found))
    other_uses = Counter(map(TEXT, tokens))
    for name, statement in zip(targets, found, strict=True):
        if name:
            other_uses[name] -= list(map(TEXT, statement)).count(name)
    return [one for name, one in zip(targets, found, strict=True) if not name or other_uses[name]]


def _by_lines(tokens: list[Token]) -> Iterator[list[Token]]:
    start = depth = last_line = 0
    for at, (_, text, line) in enumerate(tokens):
        if line != last_line:
            last_line = line
            # A bracket that was never closed must not swallow the rest of the file.
            if not depth or text in ("def", "while", "elif", "return"):
                yield tokens[start:at]
                start, depth = at, 0
        if text in _PUNCTUATION:
            if text in _OPENING:
                depth += 1
            elif text in _CLOSING:
                depth -= depth > 0
            elif not depth and text != "else":
                yield tokens[start:at]
                start = at + 1
    yield tokens[start:]


def _by_semicolons(tokens: list[Token]) -> Iterator[list[Token]]:
    start = 0
    depth = 0
    for at, text in [(at, token[1]) for at, token in enumerate(tokens) if token[1] in _PUNCTUATION]:
        if text in "{};":
            yield tokens[start:at]
            start = at + 1
            depth = depth if text == ";" else 0
        elif text == "(":
            depth += 1
        elif text == ")" or text == "else":
            depth -= depth > 0
            # A header is a statement of its own, so that braces around its body change nothing.
            if not depth and (text == "else" or tokens[start][1] in _HEADERS or tokens[start][1] == "else"):
                yield tokens[start : at + 1]
                start = at + 1
    yield tokens[start:]


def _is_idle(statement: list[Token]) -> bool:
    """Whether it is a lone literal, as a docstring is, or `pass`."""
    return len(statement) == 1 and (statement[0].kind in ("string", "number") or statement[0].text == "pass")


def _variable_set_by(statement: list[Token]) -> str | None:
    """The variable that it declares or assigns, if it does nothing else."""
    has_type = len(statement) > 1 and statement[0][1] in _TYPES
    name, *rest = statement[1:] if has_type else statement
    sets = rest[0][1] in _ASSIGNMENTS if rest else has_type
    return name[1] if sets and name[0] == "name" and "(" not in map(TEXT, rest) else None


def shape(token: Token) -> str:
    """What is left of a token when names and texts are changed, and loops and comparisons turned round."""
    if token.kind == "name" or token.kind == "string":
        return token.kind
    return _SAME_SHAPE.get(token.text, token.text)
