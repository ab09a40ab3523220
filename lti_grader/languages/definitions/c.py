"""C."""

from lti_grader.languages.lexicon import Lexicon, words
from lti_grader.languages.record import Language, Toolchain

LANGUAGE = Language(
    key="c",
    name="C",
    suffixes=(".c",),
    header_suffixes=(".h",),
    filename="main.c",
    editor_mode="cpp",
    aliases=("c",),
    lexicon=Lexicon(
        keywords=words(
            "_Bool auto bool break case char const continue default do double else enum extern false float "
            "for goto if inline int long register restrict return short signed sizeof static struct switch "
            "true typedef union unsigned void volatile while"
        )
    ),
    toolchain=Toolchain(programs=("gcc",)),
)
