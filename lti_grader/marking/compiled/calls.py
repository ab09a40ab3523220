"""Takes a test's call apart: statements, perhaps ending in an expression."""

import re
from functools import lru_cache

from lti_grader.languages import Language
from lti_grader.languages.lexicon import words
from lti_grader.languages.toolchain import ParsedCall
from lti_grader.marking.criteria import Case
from lti_grader.metrics.trees.program import read_program

_BLOCKS = words("{ catch do else finally for if switch synchronized try while")


def call_of(case: Case, language: Language) -> ParsedCall:
    """A closing semicolon says that there is no value, unless the test expects one."""
    return _call(case.code, case.returns not in (None, "None"), language)


@lru_cache(maxsize=1024)
def _call(code: str, has_value: bool, language: Language) -> ParsedCall:
    assert language.toolchain
    import_line = re.compile(f"^{language.toolchain.import_line}$", re.MULTILINE)
    code = code.replace("\r\n", "\n")
    imports, code = "\n".join(import_line.findall(code)), import_line.sub("", code)
    spans = _statements(code, language)
    if not spans:
        return ParsedCall(imports, "", "")
    start, end, is_closed = spans[-1]
    is_block = language.tokens(code[start:end])[0].text in _BLOCKS
    if is_block or (is_closed and not has_value):
        start = end = len(code)
    declares = {
        name for one in read_program(code[:start], language).statements for name in one.facts.declares
    }
    return ParsedCall(imports, code[:start], code[start:end], frozenset(declares))


def without_value(call: ParsedCall) -> ParsedCall:
    return call._replace(statements=f"{call.statements}{call.expression};", expression="")


def _statements(code: str, language: Language) -> list[tuple[int, int, bool]]:
    """Where each outermost one starts and ends, less its semicolon, and whether anything closes it."""
    spans, depth, first, start, end = [], 0, "", 0, 0
    for token in language.lexicon.pattern.finditer(code + "\n"):
        word = token[1]
        if word.isspace() or word.startswith(language.lexicon.comment_starts) or (word == ";" and not first):
            continue
        if not first:
            first, start = word, token.start(1)
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        if depth or word != ";":
            end = token.end()
        if not depth and (word == ";" or (word == "}" and first in _BLOCKS)):
            spans.append((start, end, True))
            first = ""
    return [*spans, (start, end, False)] if first else spans
