"""Metrics of a text, and of a set of its statements."""

import math
import re
from functools import cache

from lti_grader.languages.lexicon import Lexicon
from lti_grader.metrics.trees.facts import COUNTS
from lti_grader.metrics.trees.outline import Statement

_NO_COUNTS = [0] * len(COUNTS)
_FLAT = ("directive", "label", "case")


def tally(counted: list[Statement], everything: list[Statement]) -> dict[str, float]:
    """Measure `counted`, a part of the outline `everything`, as if the rest were not there."""
    facts = [statement.facts for statement in counted]
    sums = map(sum, zip(_NO_COUNTS, *[one.counts for one in facts], strict=True))
    metrics: dict[str, float] = dict(zip(COUNTS, sums, strict=True))
    names = {name for one in facts for name in one.defines}
    operators = len({sign for one in facts for sign in one.operators})
    # As in radon, each function has operands of its own, and no two compound operands are the same.
    operands = metrics["compound_operands"] + len(
        {(one.function, operand) for one in counted for operand in one.facts.operands}
    )
    length = metrics["operators"] + metrics["operands"]
    volume = length * math.log2(operators + operands) if length else 0
    difficulty = operators * metrics["operands"] / (2 * operands) if operands else 0
    metrics.update(
        statements=len(counted),
        mccabe=1 + metrics["decisions"],
        blocks=sum([statement.last > statement.index for statement in counted]),
        nesting_depth=_nesting_depth(set(counted), everything),
        identifiers=len(names),
        mean_identifier_length=sum(map(len, names)) / (len(names) or 1),
        distinct_operators=operators,
        distinct_operands=operands,
        halstead_vocabulary=operators + operands,
        halstead_length=length,
        halstead_volume=volume,
        halstead_difficulty=difficulty,
        halstead_effort=difficulty * volume,
    )
    return metrics


def _nesting_depth(counted: set[Statement], everything: list[Statement]) -> int:
    """`else if` and `catch` stand level with the statement that holds them."""
    depths = [0] * len(everything)
    deepest = 0
    for statement in everything:
        if parent := statement.parent:
            depth = depths[parent.index]
            is_level = statement.role == "catch" or (
                statement.branch == "orelse" and statement.role == "if" and statement.last == parent.last
            )
            if not is_level and parent in counted and parent.role not in _FLAT:
                depth += 1
            depths[statement.index] = depth
            if depth > deepest and statement in counted:
                deepest = depth
    return deepest


def fingerprint(statements: list[Statement]) -> set[int]:
    """A hash for each statement, blind to strings and to the names that the file chose."""
    latest: dict[int, int] = {}
    hashes = set()
    for statement in statements:
        shape = statement.facts.shape
        # A statement that is repeated gets the next hash each time.
        latest[shape] = value = (latest.get(shape, shape) + 1) & 0xFFFFFFFF
        hashes.add(value)
    return hashes


def text_metrics(text: str, lexicon: Lexicon) -> dict[str, float]:
    """Measure the lines of normalised text. Indentation and trailing spaces have no length."""
    lengths = list(map(len, map(str.strip, text.split("\n")[:-1])))
    comments: list[str] = []

    def blank(found: re.Match[str]) -> str:
        if not found[0].startswith(lexicon.comment_starts):
            return found[0]
        comments.append(found[0])
        return " " + "\n" * found[0].count("\n")

    if any(start in text for start in lexicon.comment_starts):
        text = _strings_and_comments(lexicon).sub(blank, text)
        code_lengths = [size for size, line in zip(lengths, text.split("\n"), strict=False) if line.strip()]
    else:
        code_lengths = list(filter(None, lengths))
    tokens = lexicon.pattern.findall(text)
    lines, sloc = len(lengths), len(code_lengths)
    commented = len(comments) + sum([comment.count("\n") for comment in comments])
    return {
        "sloc": sloc,
        "lines": lines,
        "blank_lines": lengths.count(0),
        "comments": len(comments),
        "docstrings": sum([comment.startswith(("/**", "///")) for comment in comments]),
        "code_ratio": sloc / (lines or 1),
        "comment_ratio": min(commented / (lines or 1), 1),
        "commented_percent": 100 * commented / sloc if sloc else 0,
        "characters": sum(lengths),
        "tokens": len(tokens) - tokens.count("\n") - tokens.count("\\\n"),
        "keywords": sum(map(lexicon.keywords.__contains__, tokens)),
        "mean_line_length": sum(code_lengths) / (sloc or 1),
        "max_line_length": max(code_lengths, default=0),
    }


@cache
def _strings_and_comments(lexicon: Lexicon) -> re.Pattern[str]:
    return re.compile(f"{lexicon.string} | {lexicon.comment}", re.VERBOSE | re.DOTALL)
