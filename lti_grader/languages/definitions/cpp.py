"""C++, as what it adds to C."""

from lti_grader.languages.definitions.c import LANGUAGE as C
from lti_grader.languages.lexicon import QUOTED, Lexicon, words
from lti_grader.languages.record import Language, Toolchain

LANGUAGE = Language(
    key="cpp",
    name="C++",
    suffixes=(".cpp", ".cc", ".cxx", ".c++"),
    header_suffixes=(".h", ".hpp", ".hh", ".hxx"),
    filename="main.cpp",
    editor_mode="cpp",
    aliases=("cpp", "c++"),
    lexicon=Lexicon(
        keywords=C.lexicon.keywords
        | words(
            "and catch class const_cast constexpr decltype delete dynamic_cast explicit friend mutable "
            "namespace new noexcept not nullptr operator or private protected public reinterpret_cast "
            "static_assert static_cast template this throw try typeid typename using virtual xor"
        ),
        string=rf"""R"\( .*? (?: \)" | \Z ) | {QUOTED}""",
    ),
    toolchain=Toolchain(programs=("g++",)),
)
