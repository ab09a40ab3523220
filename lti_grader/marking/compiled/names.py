"""Whose names a test's call means, where both the student and the library have them."""

from collections.abc import Iterable, Sequence

from lti_grader.languages import Language
from lti_grader.languages.toolchain import Names
from lti_grader.marking.linking import symbols_of
from lti_grader.metrics.trees.program import read_program


def defined_in(sources: Iterable[str], language: Language) -> Names:
    functions, classes, others = set(), set(), set[str]()
    for statement in (one for source in sources for one in read_program(source, language).statements):
        facts = statement.facts
        if statement.function or facts.is_prototype:
            continue
        if statement.role == "class":
            classes.add(facts.name)
        elif statement.role != "function":
            others.update(facts.declares)
        elif not (statement.parent and statement.parent.role == "class") and f":: {facts.name}" not in (
            facts.spelling
        ):
            functions.add(facts.name)
    return Names(frozenset(functions), frozenset(classes), frozenset(others))


def left_out(sources: Sequence[str], references: Sequence[str], language: Language) -> set[str]:
    """The references' functions and classes that the sources surely do not define."""
    symbols = [symbols_of(source, language) for source in sources] if references else []
    if not symbols or any(one.is_broken for one in symbols):
        return set()
    asked = defined_in(references, language)
    present = defined_in(sources, language).all.union(one.name for each in symbols for one in each.defined)
    # The main class answers to its usual name.
    return set(asked.functions | asked.classes) - present - {language.filename.partition(".")[0]}


def asked_for(defined: Names, references: Sequence[str], given: Sequence[str], language: Language) -> Names:
    """What the teacher's code defines. With no reference, the task may be any function or class."""
    assert language.toolchain
    asked, library = defined_in([*references, *given], language), language.toolchain.library_names
    if references:
        return asked
    return asked._replace(
        functions=asked.functions | (defined.functions - library),
        classes=asked.classes | (defined.classes - library),
    )
