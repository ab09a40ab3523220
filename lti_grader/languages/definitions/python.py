"""Python."""

from keyword import kwlist

from lti_grader.languages.lexicon import QUOTED, TRIPLE_QUOTED, Lexicon
from lti_grader.languages.record import Language

_LONG_STRING = TRIPLE_QUOTED + r"| ''' [^'\\]* (?: (?: \\. | '(?!'') ) [^'\\]* )* (?:''')?"

_EXAMPLE = """\
print(int(input()) * 2)
"""

LANGUAGE = Language(
    key="python",
    name="Python",
    suffixes=(".py", ".pyw", ".py3", ".ipynb"),
    filename="main.py",
    example=_EXAMPLE,
    editor_mode="python",
    aliases=("python", "py", "python3"),
    lexicon=Lexicon(
        keywords=frozenset(kwlist),
        string=rf"[rRbBuUfFtT]{{0,2}}+ (?: {_LONG_STRING} | {QUOTED} )",
        operator=r"\.\.\. | -> | <> | (?: \*\* | // | << | >> | [-+*/%@&|^=<>!:] ) =?",
        line_comment="#",
        block_comment=None,
        lines_end_statements=True,
    ),
)
