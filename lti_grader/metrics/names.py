"""The metrics' names and labels, in stored order. Changing either list needs a new METRICS_VERSION."""

from lti_grader.messages import msg

_OF_THE_TEXT = {
    "sloc": msg("Lines of code"),
    "lines": msg("Lines in all"),
    "logical_lines": msg("Logical lines"),
    "blank_lines": msg("Blank lines"),
    "comments": msg("Comments"),
    "docstrings": msg("Docstrings"),
    "code_ratio": msg("Share of lines with code"),
    "comment_ratio": msg("Share of lines with a comment"),
    "characters": msg("Characters"),
    "tokens": msg("Tokens"),
    "keywords": msg("Keywords"),
    "mean_line_length": msg("Average line length"),
    "max_line_length": msg("Longest line"),
}

_OF_THE_PROGRAM = {
    "parses": msg("Valid syntax"),
    "statements": msg("Statements"),
    "syntax_nodes": msg("Size of the syntax tree"),
    "mccabe": msg("Paths through the code (McCabe)"),
    "blocks": msg("Blocks"),
    "nesting_depth": msg("Deepest nesting"),
    "conditionals": msg("Conditionals"),
    "loops": msg("Loops"),
    "functions": msg("Functions"),
    "classes": msg("Classes"),
    "calls": msg("Calls"),
    "assignments": msg("Assignments to variables"),
    "literals": msg("Literal values"),
    "identifiers": msg("Names defined"),
    "mean_identifier_length": msg("Average name length"),
    "distinct_operators": msg("Different operators"),
    "distinct_operands": msg("Different operands"),
    "operators": msg("Operators"),
    "operands": msg("Operands"),
    "halstead_vocabulary": msg("Vocabulary (Halstead)"),
    "halstead_length": msg("Length (Halstead)"),
    "halstead_volume": msg("Volume (Halstead)"),
    "halstead_difficulty": msg("Difficulty (Halstead)"),
    "halstead_effort": msg("Effort (Halstead)"),
    "maintainability": msg("Maintainability index"),
}

METRIC_LABELS = _OF_THE_TEXT | _OF_THE_PROGRAM
METRICS = tuple(METRIC_LABELS)
LIVE_METRICS = tuple(_OF_THE_PROGRAM)
