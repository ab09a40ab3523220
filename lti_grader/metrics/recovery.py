"""A syntax tree for text that does not parse: each line is read alone, then nested by its indentation."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from keyword import iskeyword
from typing import Any

from lti_grader.metrics.lexing import CLOSERS, OPENERS, Lexed, lex
from lti_grader.metrics.outline import BRANCHES
from lti_grader.metrics.parsing import PARSE_ERRORS, parse

LONGEST_CHAIN = 3000
"""Of `elif`s, in Python 3.11."""

_UNREADABLE = "__unreadable__"

# What stands in for a header that cannot be read. `elif` and `case` are read as `if`.
_HEADERS = {
    "if": "if {}:",
    "while": "while {}:",
    "for": "for _ in {}:",
    "with": "with {}:",
    "def": "def {name}():",
    "class": "class {name}:",
    "except": "except:",
}
_BLOCK_WORDS = frozenset({*_HEADERS, "elif", "else", "try", "finally"})
_PYTHON_2_TOKENS = {"<>": "!=", "raw_input": "input", "xrange": "range"}
_UNCLOSED_STRING = re.compile(r"""\w*(['"])(?!.*\1$)""", re.DOTALL)
_PYTHON_2_NUMBER = re.compile(r"0*(\d+)[lL]?")


def refuse_long_chains(lexed: Lexed) -> None:
    """Raise what the parser would, without the wasted parse."""
    lengths: dict[int, int] = {}
    for first, _, tokens in lexed.logical_lines if len(lexed.logical_lines) > LONGEST_CHAIN else ():
        if tokens[0] in ("if", "elif"):
            column = lexed.lines[first - 1].find(tokens[0])
            lengths[column] = lengths.get(column, 0) + 1 if tokens[0] == "elif" else 0
            if lengths[column] > LONGEST_CHAIN:
                raise RecursionError


def recover(lexed: Lexed, error: Exception) -> ast.Module:
    if isinstance(error, RecursionError | MemoryError):
        with suppress(*PARSE_ERRORS):
            return _parse_long_chains(lexed)
    return _read_line_by_line(lexed)


def _parse_long_chains(lexed: Lexed) -> ast.Module:
    """Each `elif` nests one deeper for Python's parser, so parse them as `if` and chain them afterwards."""
    chained = {line.first for line in lexed.logical_lines if line.tokens[0] == "elif"}
    lines = enumerate(lexed.lines, 1)
    module = parse("\n".join(line.replace("elif", "if  ", 1) if n in chained else line for n, line in lines))
    blocks: list[list[Any]] = [module.body]
    for block in blocks:
        nodes, previous = block.copy(), None
        block.clear()
        for node in nodes:
            blocks += filter(None, [getattr(node, branch, None) for branch in BRANCHES])
            is_elif = isinstance(node, ast.If) and node.lineno in chained
            (previous.orelse if is_elif and isinstance(previous, ast.If) else block).append(node)
            previous = node
    return module


def _read_line_by_line(lexed: Lexed) -> ast.Module:
    module = ast.Module([], [])
    # Each open block with its header's indentation and the statement that an `else` would continue.
    open_blocks: list[tuple[int, list[ast.stmt], Any]] = [(-1, module.body, None)]
    for number, tokens in _lines(lexed):
        line = lexed.lines[number - 1].expandtabs()
        indent = len(line) - len(line.lstrip())
        previous = None
        while open_blocks[-1][0] >= indent:
            previous = open_blocks.pop()[2]
        block = open_blocks[-1][1]
        word, header, rest = _split_header(tokens)
        if word:
            block, statement = _open_block(word, header, number, block, previous)
            open_blocks.append((indent, block, statement))
        if rest:
            block += _placed(_read_simple(rest), number)
    return module


def _lines(lexed: Lexed) -> Iterator[tuple[int, list[str]]]:
    """Logical lines, except that an unclosed bracket does not swallow the lines after it."""
    for first, last, tokens in lexed.logical_lines:
        if first == last or not _missing_closers(tokens):
            yield first, tokens
            continue
        for number in range(first, last + 1):
            for line in lex(lexed.lines[number - 1] + "\n").logical_lines:
                yield number, line.tokens


def _missing_closers(tokens: list[str]) -> list[str]:
    missing = []
    for token in tokens:
        if token in OPENERS:
            missing.append(OPENERS[token])
        elif token in CLOSERS and missing:
            missing.pop()
    return missing[::-1]


def _split_header(tokens: list[str]) -> tuple[str, list[str], list[str]]:
    """Return the word that opens a block (or ""), the tokens up to its colon, and those after."""
    tokens = [_mended(token) for token in tokens]
    if tokens[0] == "async" and len(tokens) > 1:
        tokens = tokens[1:]
    word = tokens[0]
    if word in ("match", "case") and tokens[-1] == ":":
        return ("with" if word == "match" else "if"), tokens[1:-1], []
    if word not in _BLOCK_WORDS:
        return "", [], tokens
    depth = 0
    for position, token in enumerate(tokens):
        depth += (token in OPENERS) - (token in CLOSERS)
        if token == ":" and (depth <= 0 or position == len(tokens) - 1):
            return word, tokens[1:position], tokens[position + 1 :]
    return word, tokens[1:], []


def _mended(token: str) -> str:
    if _UNCLOSED_STRING.match(token):
        return '""'
    if number := _PYTHON_2_NUMBER.fullmatch(token[:40]):
        return number[1]
    return _PYTHON_2_TOKENS.get(token, token)


def _open_block(
    word: str, header: list[str], number: int, block: list[ast.stmt], previous: Any
) -> tuple[list[ast.stmt], Any]:
    """Attach a header where it belongs. Return the block that it opens and the statement to continue."""
    if word == "else":
        return getattr(previous, "orelse", block), previous
    if word == "finally":
        return getattr(previous, "finalbody", block), previous
    if word == "try":
        statement = ast.Try([], [], [], [])
        block += _placed([statement], number)
        return statement.body, statement
    node = _read_header("if" if word == "elif" else word, header)
    _placed([node], number)
    if word == "except":
        if not isinstance(previous, ast.Try):
            return block, None
        previous.handlers.append(node)
        return node.body, previous
    if word == "elif" and isinstance(previous, ast.If):
        node.col_offset = previous.col_offset
        block = previous.orelse
    block.append(node)
    return node.body, node


def _read_header(word: str, tokens: list[str]) -> Any:
    compared = ["==" if token == "=" else token for token in tokens]
    name = next(filter(_is_name, tokens), "_")
    for text in (
        f"{word} {_joined(tokens)}:",
        f"{word} {_joined(compared)}:",
        _HEADERS[word].format(_stand_in(tokens), name=name),
    ):
        if statements := _try_parse(f"try: pass\n{text} pass" if word == "except" else f"{text} pass"):
            node = statements[0].handlers[0] if word == "except" else statements[0]
            node.body = []
            return node
    raise AssertionError("A stand-in always parses")


def _read_simple(tokens: list[str]) -> list[Any]:
    word, rest = tokens[0], tokens[1:]
    if word in ("print", "exec") and rest[:1] != ["("]:
        tokens = [word, "(", *(rest[2:] if rest[:1] == [">>"] else rest), ")"]
    start = ""
    if word == "return":
        start = "return "
    elif _is_name(word) and rest[:1] == ["="]:
        start = f"{word} = "
    return _try_parse(_joined(tokens)) or parse(start + _stand_in(rest if start else tokens)).body


def _stand_in(tokens: list[str]) -> str:
    """A call that keeps what the metrics need of unreadable code: the names that it uses."""
    return f"{_UNREADABLE}({', '.join(filter(_is_name, tokens))})"


def _is_name(token: str) -> bool:
    return token.isidentifier() and not iskeyword(token)


def _joined(tokens: list[str]) -> str:
    return " ".join(tokens + _missing_closers(tokens))


def _try_parse(text: str) -> list[Any]:
    try:
        return parse(text).body
    except PARSE_ERRORS:
        return []


def _placed(statements: list[Any], number: int) -> list[Any]:
    for statement in statements:
        # An `elif` is known by sharing its column with the `if`, so no other statements may share one.
        statement.lineno = statement.col_offset = number
    return statements
