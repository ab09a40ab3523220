"""Metrics of the text as written. Lines are counted as `radon.raw` counts them, in linear time."""

from keyword import iskeyword

from lti_grader.metrics.lexing import Lexed


def text_metrics(lexed: Lexed) -> dict[str, float]:
    """Measure a text's lines.

    Indentation and trailing spaces have no length, so tabs and spaces measure the same.
    """
    lengths = [len(line.strip()) for line in lexed.lines]
    code_lengths: list[int] = []
    logical_lines = docstrings = tokens = keywords = 0
    for first, last, line_tokens in lexed.logical_lines:
        tokens += len(line_tokens)
        keywords += sum(map(iskeyword, line_tokens))
        logical_lines += _logical_lines(line_tokens)
        if len(line_tokens) == 1 and line_tokens[0][-1] in "'\"":
            docstrings += 1
        else:
            code_lengths += filter(None, lengths[first - 1 : last])
    lines, sloc = len(lengths), len(code_lengths)
    return {
        "sloc": sloc,
        "lines": lines,
        "logical_lines": logical_lines,
        "blank_lines": lengths.count(0),
        "comments": lexed.comments,
        "docstrings": docstrings,
        "code_ratio": sloc / (lines or 1),
        "comment_ratio": lexed.comments / (lines or 1),
        "characters": sum(lengths),
        "tokens": tokens,
        "keywords": keywords,
        "mean_line_length": sum(code_lengths) / (sloc or 1),
        "max_line_length": max(code_lengths, default=0),
    }


def commented_percent(lexed: Lexed, sloc: float) -> float:
    """Comments and long docstrings' lines per 100 lines of code, for the maintainability index."""
    docstring_lines = sum(
        bool(line.strip())
        for first, last, tokens in lexed.logical_lines
        if first < last and len(tokens) == 1 and tokens[0][-1] in "'\""
        for line in lexed.lines[first - 1 : last]
    )
    return 100 * (lexed.comments + docstring_lines) / sloc if sloc else 0


def _logical_lines(tokens: list[str]) -> int:
    """One for each part between semicolons, or two if code follows the part's last colon."""
    count = start = 0
    for _ in range(tokens.count(";") + 1):
        try:
            end = tokens.index(";", start)
        except ValueError:
            end = len(tokens)
        if part := tokens[start:end]:
            count += 2 if ":" in part and part[-1] != ":" else 1
        start = end + 1
    return count
