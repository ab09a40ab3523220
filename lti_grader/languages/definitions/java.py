"""Java."""

from lti_grader.languages.lexicon import QUOTED, TRIPLE_QUOTED, Lexicon, words
from lti_grader.languages.record import Language, Toolchain

LANGUAGE = Language(
    key="java",
    name="Java",
    suffixes=(".java",),
    filename="Main.java",
    editor_mode="java",
    aliases=("java",),
    lexicon=Lexicon(
        keywords=words(
            "abstract assert boolean break byte case catch char class continue default do double else enum "
            "extends false final finally float for if implements import instanceof int interface long native "
            "new null package private protected public return short static strictfp super switch "
            "synchronized this throw throws transient true try void volatile while"
        ),
        string=f"{TRIPLE_QUOTED} | {QUOTED}",
    ),
    toolchain=Toolchain(programs=("javac", "java")),
)
