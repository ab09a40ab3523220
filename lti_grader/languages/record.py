"""All that the product knows of one programming language."""

from dataclasses import dataclass

from lti_grader.languages.grammar import Grammar
from lti_grader.languages.lexicon import Lexicon, Token
from lti_grader.languages.toolchain import Toolchain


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
    example: str
    """A whole program that reads an integer and prints its double."""
    editor_mode: str
    """The nearest of the editor's highlighters: ``cpp``, ``java`` or ``python``."""
    aliases: tuple[str, ...]
    """What may follow the backticks of a Markdown code block. The first names Pygments' lexer."""
    lexicon: Lexicon
    grammar: Grammar | None = None
    """None for Python, which its own parser reads."""
    has_many_mains: bool = False
    """Whether files that each define `main` can be built into one program."""
    generated_folders: frozenset[str] = frozenset()
    """Where build tools write source files of their own, in lower case."""
    build_output: frozenset[str] = frozenset()
    """The folders and suffixes of all else that IDEs and compilers write, in lower case."""
    toolchain: Toolchain | None = None
    """None for Python, which the sandbox's own interpreter runs."""

    @property
    def is_installed(self) -> bool:
        return not (self.toolchain and self.toolchain.missing())

    def tokens(self, source: str) -> list[Token]:
        """The tokens of any text, however broken, without comments."""
        return self.lexicon.tokens(source)

    def is_build_output(self, path: str) -> bool:
        *folders, name = path.lower().split("/")
        return not self.build_output.isdisjoint([*folders, name[name.rfind(".") :]])

    def __repr__(self) -> str:
        return f"<Language {self.key}>"
