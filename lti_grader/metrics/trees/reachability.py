"""Which statements can ever run."""

from lti_grader.metrics.trees.facts import LOOPS
from lti_grader.metrics.trees.outline import Statement

_JUMPS = frozenset({"return", "throw", "break", "continue", "goto"})


def reachable(statements: list[Statement]) -> list[Statement]:
    never_finish = _never_finish(statements)
    reached = []
    ended = set()
    skip_to = 0
    for statement in statements:
        if statement.index < skip_to:
            continue
        parent = statement.parent
        if parent:
            place = (parent, statement.branch)
            if statement.role == "label":
                ended.discard(place)
            outcome = parent.facts.outcome
            is_never_entered = outcome is (statement.branch != "body") and parent.role != "do"
            if is_never_entered or place in ended:
                skip_to = statement.last + 1
                continue
            if statement in never_finish:
                ended.add(place)
        reached.append(statement)
    return reached


def _never_finish(statements: list[Statement]) -> set[Statement]:
    """The statements after which the next one in the block cannot run."""
    found = set()
    ended = set()
    left = set()
    has_goto = False
    for statement in reversed(statements):
        role, outcome = statement.role, statement.facts.outcome
        if role in _JUMPS or statement.facts.exits:
            has_goto |= role == "goto"
            if role == "break":
                left.add(statement.breakable)
        elif role == "if":
            if has_goto or not (
                (outcome is False or (statement, "body") in ended)
                and (outcome is True or (statement, "orelse") in ended)
            ):
                continue
        elif not outcome or role not in LOOPS or has_goto or statement in left:
            continue
        found.add(statement)
        ended.add((statement.parent, statement.branch))
    return found
