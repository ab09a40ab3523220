"""What one statement says by itself: what it counts, reads, writes and calls.

Nothing here depends on the rest of the file, so statements that are spelled alike share one record.
"""

from collections.abc import Hashable

COUNTS = (
    "syntax_nodes",
    "decisions",
    "conditionals",
    "loops",
    "functions",
    "classes",
    "calls",
    "assignments",
    "literals",
    "operators",
    "operands",
    "compound_operands",
)
NODES, DECISIONS, CONDITIONALS, LOOP_COUNT, FUNCTIONS, CLASSES = range(6)
CALLS, ASSIGNMENTS, LITERALS, OPERATORS, OPERANDS, COMPOUND_OPERANDS = range(6, 12)

CONSTRUCTS_BY_ROLE = {
    "if": ("conditional",),
    "switch": ("conditional", "switch"),
    "while": ("loop", "while_loop"),
    "do": ("loop", "while_loop", "do_loop"),
    "for": ("loop", "for_loop"),
    "for_each": ("loop", "for_loop"),
    "break": ("break",),
    "continue": ("break",),
    "return": ("return",),
}
LOOPS = frozenset({"while", "do", "for", "for_each"})


class Facts:
    __slots__ = (
        "acts",
        "aliases",
        "calls",
        "changes",
        "constructs",
        "counts",
        "declares",
        "defines",
        "exits",
        "is_fresh",
        "is_prototype",
        "is_variable",
        "labels",
        "library_names",
        "members",
        "methods",
        "name",
        "operands",
        "operators",
        "outcome",
        "parameters",
        "reads",
        "role",
        "sets",
        "shape",
        "shares",
        "spelling",
        "writes",
    )

    def __init__(self, role: str) -> None:
        self.role = role
        self.counts = [0] * len(COUNTS)
        self.name = ""  # of a function or class
        self.parameters = 0
        self.declares: tuple[str, ...] = ()
        self.defines: tuple[str, ...] = ()  # its name and all that it declares
        self.library_names: tuple[str, ...] = ()  # those it uses that are in the grammar's `library`
        self.shares: tuple[str, ...] = ()  # references and static variables, whose values outlive a call
        self.is_fresh = False  # whether what it declares starts with a value that no other name holds
        self.is_prototype = False
        self.is_variable = False  # whether it declares one, and not a function, a type or a macro
        self.reads: list[str] = []
        self.members: list[str] = []  # names that no local variable can hide
        self.writes: list[str] = []
        self.sets = ""  # the variable that it replaces before it reads anything of it
        self.changes: list[str] = []  # names whose elements or fields it changes
        self.calls: list[tuple[str, int]] = []  # each with its number of arguments
        self.methods: list[tuple[str, int]] = []  # called on another object
        self.acts = False
        self.aliases = False  # whether it may give a variable a second name
        self.exits = False
        self.outcome: bool | None = None  # of a condition that is made of literals
        self.operators: list[str] = []
        self.operands: list[str] = []
        self.constructs: tuple[str, ...] = ()
        self.labels: list[Hashable] = []  # its parts that bear on structure, outermost first
        self.spelling = ""  # the same however it was spaced
        self.shape = 0  # a hash that is also blind to strings and to the student's names

    @property
    def has_value(self) -> bool:
        return self.counts[ASSIGNMENTS] > 0
