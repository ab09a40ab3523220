"""Other systems' statements, as the Markdown that pages draw."""

import re
from typing import Any
from urllib.parse import unquote

from markdownify import MarkdownConverter

from lti_grader.errors import UserError
from lti_grader.exercises.convert.conversion import Conversion
from lti_grader.exercises.definitions import ExerciseDefinition
from lti_grader.exercises.reading import IMAGES
from lti_grader.messages import msg

_MOODLE_FILE = re.compile(r"@@PLUGINFILE@@/([^\s)\"?]+)(?:\?[^\s)\"]*)?")
_WEB_IMAGE = re.compile(r"!\[[^][]*]\((https?://[^\s)]+)")
_CODE_OR_MATHS = re.compile(
    r"```.*?```|`[^`\n]*`|\\\((?P<inline>.{1,2000}?)\\\)|(?<!\\)\\\[(?P<block>.{1,2000}?)\\]", re.DOTALL
)


class _Markdown(MarkdownConverter):
    """By itself the library writes ten to the sixth as 106, and leaves __init__ to be drawn in bold."""

    def convert_sup(self, el: Any, text: str, parent_tags: Any) -> str:
        return f"^{text}" if text.isalnum() else text and f"^({text})"

    def escape(self, text: str, parent_tags: Any) -> str:
        return re.sub(r"\b__(?=\w)", r"\\_\\_", text).replace("*", r"\*")


def with_dollar_maths(markdown: str) -> str:
    """LaTeX's brackets around a formula become dollars, which may have no space inside them."""

    def replaced(found: re.Match[str]) -> str:
        if not found.lastgroup:
            return found[0]
        sign = "$" if found.lastgroup == "inline" else "$$"
        return sign + found[found.lastgroup].strip().replace(r"\*", "*") + sign

    return _CODE_OR_MATHS.sub(replaced, markdown)


def set_statement(
    conversion: Conversion, exercise: ExerciseDefinition, text: str, *, is_markdown: bool
) -> None:
    """From Moodle's text, in which the exercise's images go by their names."""
    try:
        text = with_dollar_maths(text if is_markdown else _Markdown(heading_style="ATX").convert(text))
    except RecursionError as error:
        raise UserError("The statement is nested too deeply.") from error
    exercise.images = {name: data for name, data in exercise.images.items() if name.lower().endswith(IMAGES)}
    for name in map(unquote, _MOODLE_FILE.findall(text) + _WEB_IMAGE.findall(text)):
        if name not in exercise.images:
            conversion.note(msg("The statement's file %(name)s was not carried over.", name=name))
    exercise.statement = _MOODLE_FILE.sub(r"\1", text).strip() + "\n"
