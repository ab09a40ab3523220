"""Finds constructs in the languages that have a grammar."""

import re
from collections import defaultdict
from collections.abc import Collection

from lti_grader.languages import Language
from lti_grader.languages.grammar import Grammar
from lti_grader.marking.recursion import CallEdge, recursion_among
from lti_grader.marking.uses import CALL, Occurrence
from lti_grader.metrics.trees.facts import CONSTRUCTS_BY_ROLE, LOOPS
from lti_grader.metrics.trees.outline import Statement
from lti_grader.metrics.trees.parsing import within_limits
from lti_grader.metrics.trees.program import ParsedProgram, constructs_in, read_program, without_starter
from lti_grader.metrics.trees.reachability import reachable

_MOST_OVERLOADS = 20
_DECLARED = re.compile(r"(?<!:: )(?<!\. )\b(\w+)(?=(?: < [^>]*>)?(?: [*&])* (\w+))")


def detectable(grammar: Grammar) -> set[str]:
    by_role = {key for role in grammar.statements.values() for key in CONSTRUCTS_BY_ROLE.get(role, ())}
    by_table = {*grammar.constructs.values(), *grammar.library.values()}
    return by_role | by_table | {"function", "nested_loop", "recursion", "global_variable"}


def working_and_present(
    source: str,
    language: Language,
    starter: str,
    entry_points: Collection[str],
    asked: Collection[str],
    beside: list[Statement],
) -> tuple[dict[str, Occurrence], dict[str, Occurrence]]:
    """The constructs of the live code, and those that the student wrote anywhere that could run."""
    program = read_program(source, language, entry_points=entry_points)
    whole = program._replace(statements=program.statements + beside)
    own = {one.facts.name for one in whole.statements if one.role == "function"}
    written = without_starter(reachable(program.statements), starter, language)
    # What lies beyond the parser's limits may hold any construct that is `asked` about.
    is_whole = within_limits(program.text, language.lexicon) == program.text
    unseen = {} if is_whole else dict.fromkeys(asked, Occurrence(1, is_certain=False))
    return unseen | _uses(program.live, program, ()), unseen | _uses(written, whole, own)


def _uses(statements: list[Statement], program: ParsedProgram, own: Collection[str]) -> dict[str, Occurrence]:
    """Each construct at its first use. Calls of `own` functions are left out."""
    statements = [one for one in statements if one.role != "if" or one.facts.outcome is None]
    lines = {key: first.line for key, first in constructs_in(statements, program).items()}
    has_namesake = any(name in own for one in statements for name, _ in one.facts.methods)
    owners = _own_classes_and_objects(program.statements) if has_namesake else set()
    for statement in statements:
        facts = statement.facts
        called = [name for name, _ in facts.calls if name not in own]
        called += [
            name for name, _ in facts.methods if name not in own or not _is_on(owners, name, statement)
        ]
        for name in called:
            lines.setdefault(CALL + name, statement.line)
            if name in program.grammar.library:
                lines.setdefault(program.grammar.library[name], statement.line)
        if statement.role in LOOPS and statement.loop:
            lines.setdefault("nested_loop", statement.line)
        if _is_global_variable(statement):
            lines.setdefault("global_variable", statement.line)
    uses = {key: Occurrence(line) for key, line in lines.items()}
    if call := recursion_among(_calls(statements, program.statements)):
        uses["recursion"] = Occurrence(*call)
    return uses


def _own_classes_and_objects(whole: list[Statement]) -> set[str]:
    classes = {one.facts.name for one in whole if one.role == "class"}
    found = {"this", *classes}
    for one in whole:
        declared = _DECLARED.findall(one.facts.spelling) if one.facts.declares else ()
        found.update(name for kind, name in declared if kind in classes)
    return found


def _is_on(owners: Collection[str], method: str, statement: Statement) -> bool:
    """Whether the statement calls this method on those classes and objects only."""
    receivers = re.findall(rf"(\S+) (?:\.|->|::) {re.escape(method)}\b", statement.facts.spelling)
    return bool(receivers) and all(one in owners for one in receivers)


def _is_global_variable(statement: Statement) -> bool:
    """One outside every function and class, or a class's static one. A constant or a type is neither."""
    facts = statement.facts
    if statement.role != "declaration" or statement.function or not facts.is_variable:
        return False
    words = facts.spelling.split()
    is_field = statement.parent is not None and statement.parent.role == "class"
    return {"const", "constexpr", "final", "typedef"}.isdisjoint(words) and (
        "static" in words or not is_field
    )


def _calls(statements: list[Statement], whole: list[Statement]) -> list[CallEdge]:
    """A call is certain where its class, name and number of arguments leave one function."""
    by_name: dict[str, list[Statement]] = defaultdict(list)
    for function in whole:
        if function.role == "function":
            by_name[function.facts.name].append(function)
    calls = []
    for statement in statements:
        if not (caller := statement.function):
            continue
        for call in {*statement.facts.calls, *statement.facts.methods}:
            named = by_name.get(call[0], [])[:_MOST_OVERLOADS]
            is_direct = call in statement.facts.calls
            if is_direct:
                named = [one for one in named if one.parent is caller.parent] or named
            fitting = [one for one in named if one.facts.parameters == call[1]]
            # Default arguments let a lone function take fewer.
            callees = fitting or (named if is_direct and len(named) == 1 else [])
            is_certain = is_direct and len(callees) == 1
            calls += [CallEdge(caller, callee, statement.line, is_certain) for callee in callees]
    return calls
