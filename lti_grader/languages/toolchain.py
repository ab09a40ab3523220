"""How a compiled language's programs are built and run. `marking.compiled` carries it out, in the sandbox."""

import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lti_grader.messages import Message

OWN_FOLDER = ".lti"
"""Where a build keeps what is not the student's."""
CALL_FILE = "<call>"
"""The file of a place in a test's call. Its line is the call's number, from 1."""

Place = tuple[str, int]


class ParsedCall(NamedTuple):
    """A test's code, taken apart."""

    imports: str
    statements: str
    expression: str
    """What gives its value, if it has one."""
    declares: frozenset[str] = frozenset()
    """The names of its own variables."""

    @property
    def code(self) -> str:
        return f"{self.statements} {self.expression}"


class Names(NamedTuple):
    """What some code defines, outside its functions."""

    functions: frozenset[str] = frozenset()
    """Without methods."""
    classes: frozenset[str] = frozenset()
    others: frozenset[str] = frozenset()

    @property
    def all(self) -> frozenset[str]:
        return self.functions | self.classes | self.others


class Project(NamedTuple):
    """What to build. It need have no `main` function."""

    files: Mapping[str, str]
    main: str
    calls: Sequence[ParsedCall]
    standard: str
    flags: Sequence[str]
    defined: Names = Names()
    """By the files, if there are calls."""
    asked: Names = Names()
    """Those that the exercise asks for. In a call, any other name that the library has is the library's."""
    known: Mapping[str, Collection[str]] = {}
    """By file, the names that it defines or declares outside functions."""


class Recipe(NamedTuple):
    """One run of a compiler. A command starts with one of the toolchain's programs, or with a product."""

    files: Mapping[str, str]
    command: Sequence[str]
    products: Sequence[str]
    """Files, or folders with a slash at their end."""
    start: Sequence[str] = ()
    """The command that runs the program, in which `{memory_mb}` stands for its limit."""
    environment: Mapping[str, str] = {}
    """For that command."""
    origin: Callable[[str, int], Place] = lambda name, line: (name.removeprefix("./"), line)
    """The student's file and line, for those that the compiler or a crash names."""


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    programs: tuple[str, ...]
    """Those that the system must have, the compiler first."""
    package: str
    """Debian's, which has them."""
    recipe: Callable[[Project], Recipe]
    support: Callable[[], Recipe] | None = None
    """Builds the library that speaks `marking.compiled.protocol`. Every build and run has its products."""
    paths: Callable[[Path], list[Path]] = lambda home: [home]
    """What the programs need to see, given the folder that holds the compiler's `bin`."""
    environment: Callable[[Path], dict[str, str]] = lambda home: {}
    standards: tuple[str, ...] = ()
    """Those that a teacher may choose. The first is the default."""
    flag: str = "(?!)"
    """The pattern of each flag that a teacher may give."""
    example_flags: str = ""
    diagnostic: str = r"^(?P<file>[^:\n]+):(?P<line>\d+):(?:\d+:)? (?P<text>.*)"
    """The pattern of a compiler's message. One whose text starts with `warning` stops nothing."""
    import_line: str = "(?!)"
    """The pattern of a line in a call that belongs at the top of a file."""
    library_names: frozenset[str] = frozenset()
    """Those by which calls show and compare answers. Only a reference can say that one is asked for."""
    no_value: str = "(?!)"
    """The pattern of what the compiler says of a call that ends in an expression with no value."""
    pause: str = "(?!)"
    """The pattern of a line that only waits for Enter, and fails if the input has ended."""
    compiler_advice: Mapping[str, Message] = field(default_factory=dict)
    """By a pattern that is found in the compiler's message. The first that fits is given."""
    crash_advice: Mapping[str, Message] = field(default_factory=dict)
    """By the name of an error."""
    overhead: Mapping[str, float] = field(default_factory=dict)
    """What a virtual machine takes for itself, which is added to each of these limits."""

    def missing(self) -> list[str]:
        return [name for name in self.programs if not shutil.which(name)]
