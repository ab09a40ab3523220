"""Python's own parser, with its failures put in plain words."""

import ast
import re
import threading
import warnings

from lti_grader.messages import Message, msg

# The parser gives up on deep nesting with the last two, and on NUL or a lone surrogate with ValueError.
PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)

_FILENAME = "<submission>"
_PYTHON_2 = re.compile(r"Missing parentheses in call to|multiple exception types must be")
_LONGEST_REASON = 200

# Before 3.11.8, threads that build trees at once share a recursion counter and fail with SystemError.
_parser_lock = threading.Lock()
warnings.filterwarnings("ignore", module=_FILENAME)


def parse(text: str) -> ast.Module:
    with _parser_lock:
        return ast.parse(text, _FILENAME)


def describe(error: Exception, text: str) -> Message:
    """Say why `text` does not parse, and on which line."""
    if damage := re.search(r"[\0\ud800-\udfff]", text):
        line = text.count("\n", 0, damage.start()) + 1
        return msg("Line %(line)s holds a character that is not text. Save the file as UTF-8.", line=line)
    if not isinstance(error, SyntaxError):
        return msg("The program that starts on line %(line)s nests too deeply for Python to read.", line=1)
    line = min(error.lineno or 1, text.count("\n"))
    if isinstance(error, TabError):
        return msg("Line %(line)s mixes tabs and spaces in its indentation. Use one or the other.", line=line)
    reason = error.msg[:_LONGEST_REASON]
    if isinstance(error, IndentationError):
        return msg("Line %(line)s is not indented as Python expects: %(reason)s", line=line, reason=reason)
    if _PYTHON_2.match(reason):
        return msg("Line %(line)s is Python 2, and Python 3 is needed: %(reason)s", line=line, reason=reason)
    return msg("Python cannot read line %(line)s: %(reason)s", line=line, reason=reason)
