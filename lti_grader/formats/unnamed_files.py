"""The name, and so the programming language, of a file that a course folder gives no name."""

import re
from collections.abc import Callable, Mapping

from lti_grader.formats.course_plan import CoursePlan
from lti_grader.formats.submissions import Submission
from lti_grader.languages import PYTHON, language_named

SEARCHED_CHARACTERS = 20_000
# What a line begins with in each language, and not in those after it.
_SIGNS = {
    "python": r"def[ ]\w+\( | print\([^;\n]*+$ | from [ ][\w.]+[ ]import[ ]",
    "java": r"import[ ]java | System\.out\. | (?:public|private|protected)[ ]+\w",
    "cpp": r"\#[ ]*include[ ]*<(?:\w+>|bits/) | using[ ]namespace | template[ ]*< | class[ ]\w+\s*\{"
    r" | .*?\b(?:std::|cout[ ]*<<)",
    "c": r"""\#[ ]*include[ ]*[<"] | (?:\w++[ *]++){1,4}\w++[ ]*\([^(){}]*+\)\s*\{""",
}
_PATTERNS = {
    key: re.compile(rf"^[ \t]*+(?:{signs})", re.MULTILINE | re.VERBOSE) for key, signs in _SIGNS.items()
}


def file_namer(
    plan: CoursePlan, known: Mapping[tuple[str, str], str] | None = None
) -> Callable[[Submission], str]:
    """Name a line's file by its exercise's language, or the course's, or else by what its code looks like.

    ``known`` has languages by assignment and exercise that overrule the plan's.
    """
    stated = {
        (assignment.id, name): exercise.language
        for assignment in plan.assignments
        for exercise in assignment.exercises
        for name in ((exercise.id, None) if len(assignment.exercises) == 1 else (exercise.id,))
    }
    stated.update((known or {}).items())

    def name_of(line: Submission) -> str:
        if line.filename:
            return line.filename
        key = stated.get((line.assignment, line.exercise)) or plan.language or _likely(line.source or "")
        return language_named(key).filename

    return name_of


def _likely(source: str) -> str:
    start = source[:SEARCHED_CHARACTERS]
    if ";" not in start and "#include" not in start:
        return PYTHON.key
    return next((key for key, pattern in _PATTERNS.items() if pattern.search(start)), PYTHON.key)
