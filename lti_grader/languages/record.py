"""All that the product knows of one programming language."""

from dataclasses import dataclass

from lti_grader.languages.lexicon import Lexicon, Token


@dataclass(frozen=True)
class Toolchain:
    """How a language's programs are built and run."""

    programs: tuple[str, ...]
    """Those that the system must have."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Language:
    key: str
    """What criteria and exercise folders call it."""
    name: str
    """What people call it."""
    suffixes: tuple[str, ...]
    """Of its source files, in lower case, the usual one first."""
    header_suffixes: tuple[str, ...] = ()
    """Of files that others include, and that are never the program."""
    filename: str
    """The main file, unless the exercise names another."""
    editor_mode: str
    """CodeMirror's language."""
    aliases: tuple[str, ...]
    """What may follow the backticks of a Markdown code block. The first names Pygments' lexer."""
    lexicon: Lexicon
    toolchain: Toolchain | None = None
    """None for Python, which the sandbox's own interpreter runs."""

    def tokens(self, source: str) -> list[Token]:
        """The tokens of any text, however broken, without comments."""
        return self.lexicon.tokens(source)

    def __repr__(self) -> str:
        return f"<Language {self.key}>"
