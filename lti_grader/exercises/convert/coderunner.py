"""CodeRunner's questions, from a Moodle XML export of a question bank."""

import base64
import binascii
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element

from lti_grader.errors import UserError
from lti_grader.exercises.convert.conversion import (
    Conversion,
    ForeignExercise,
    NotConvertible,
    number,
    parse_xml,
    require_tests,
    within,
)
from lti_grader.exercises.convert.statements import set_statement
from lti_grader.exercises.convert.twig import variant_of
from lti_grader.exercises.definitions import ExerciseDefinition
from lti_grader.exercises.trees import Tree
from lti_grader.formats.text import clean_path, normalise
from lti_grader.languages import language_named
from lti_grader.marking.criteria import Case, Comparison, Criteria, Limits, Solution
from lti_grader.messages import msg

_CODE, _EXTRA = "{{TEST.testcode}}", "{{TEST.extra}}"


class _Kind(NamedTuple):
    """What one of CodeRunner's own templates does."""

    language: str
    test: str = ""
    """The code of a test. With none, tests run the program."""
    before: str = ""
    """What the template puts before the answer."""
    after: str = ""
    echoes_input: bool = False


def _includes(*headers: str) -> str:
    return "".join(f"#include <{header}>\n" for header in headers)


_C_START = _includes("stdio.h", "stdlib.h", "ctype.h", "string.h", "stdbool.h", "math.h") + "\n"
_CPP_START = (
    _includes("iostream", "fstream", "string", "cmath", "vector", "algorithm") + "using namespace std;\n\n"
)
KINDS = {
    "python3": _Kind("python", _CODE),
    "python3_w_input": _Kind("python", _CODE, echoes_input=True),
    "c_program": _Kind("c"),
    "c_function": _Kind("c", f"{_CODE};", _C_START),
    "cpp_program": _Kind("cpp"),
    "cpp_function": _Kind("cpp", f"{_EXTRA};\n{_CODE};", _CPP_START),
    "java_program": _Kind("java"),
    "java_class": _Kind("java", f"{_CODE};"),
    # The test calls the method from inside its class.
    "java_method": _Kind("java", f"new Main() {{{{\n{_CODE};\n}}}};", "public class Main {\n", "\n}\n"),
}
_STRICT = Comparison(check_prompts=True, numbers_as_text=True)
GRADERS = {
    "EqualityGrader": _STRICT,
    "NearEqualityGrader": _STRICT.model_copy(update={"ignore_case": True, "ignore_spacing": True}),
    "RegexGrader": Comparison(match="pattern", check_prompts=True),
}
_CPU_SECONDS = 5

_ECHO = re.compile(
    r"__saved_input__ = input\s+def input\(prompt=(?:''|\"\")\):\s+(\w+) = __saved_input__\(prompt\)\s+"
    r"print\(\1\)\s+return \1"
)
_BOILERPLATE = re.compile(
    r"^(?:__student_answer__|SEPARATOR) = .*|\{% ?for TEST in TESTCASES ?%}|\{% ?endfor ?%}"
    r"|\{% ?if not loop\.last ?%}\s*print\(SEPARATOR\)\s*\{% ?endif ?%}",
    re.MULTILINE,
)


def sources(tree: Tree, name: str) -> Iterator[ForeignExercise]:
    for path, data in tree.items():
        if path.lower().endswith(".xml") and b"<quiz" in data[:2000]:
            for question in parse_xml(path, data).iter("question"):
                # A prototype defines a kind of question, and is none itself.
                if question.get("type") != "category" and not number(question.findtext("prototypetype")):
                    yield ForeignExercise(
                        _text(question, "name/text").strip() or name, partial(_build, question)
                    )
        elif path.endswith("questions.xml") and b"<qtype>coderunner</qtype>" in data:
            yield ForeignExercise("CodeRunner", _refuse_backup)


def _refuse_backup(_conversion: Conversion, _exercise: ExerciseDefinition) -> None:
    raise NotConvertible(
        "The questions in a backup cannot be read. Export the question bank in Moodle XML format instead."
    )


def _build(question: Element, conversion: Conversion, exercise: ExerciseDefinition) -> None:
    kind = _kind(question)
    comparison = GRADERS.get(_text(question, "grader").strip() or "EqualityGrader")
    if comparison is None:
        raise NotConvertible("It is graded by its own template.")
    if kind.echoes_input:
        comparison = comparison.model_copy(update={"check_prompts": False})
        conversion.note(msg("The wording of its prompts is not checked."))
    fill: Callable[[str], str] = str
    if number(_text(question, "twigall")):
        fill = variant_of(_text(question, "templateparams"))
        conversion.title = exercise.title = re.sub(r"\{\{.*?}}", "…", exercise.title)
        conversion.note(msg("It is randomised. Here every student gets the same variant."))

    tests = question.findall("testcases/testcase")
    require_tests(len(tests))
    cases = [_case(place, test, kind, comparison, fill) for place, test in enumerate(tests, 1)]
    answer, preload = (fill(_text(question, name)) for name in ("answer", "answerpreload"))
    filename = _filename(kind, f"{answer}\n{preload}")
    seconds = number(_text(question, "cputimelimitsecs")) or _CPU_SECONDS
    memory = number(_text(question, "memlimitmb")) or Limits().memory_mb
    exercise.criteria = Criteria(
        language=kind.language,
        filename=filename,
        references=[Solution(source=kind.before + answer + (kind.after or "\n"))] if answer.strip() else [],
        cases=cases,
        comparison=comparison,
        scoring="all_or_nothing" if number(_text(question, "allornothing"), 1) else "weighted",
        data_files=_files(question.findall("testcases/file")),
        limits=Limits(
            cpu_seconds=within(seconds, 0.1, 30, conversion),
            memory_mb=int(within(memory, 64, 2048, conversion)),
        ),
    )
    exercise.weight = min(number(_text(question, "defaultgrade"), 1), 1000)
    if starter := kind.before + preload + kind.after:
        exercise.starter = {filename: starter}
    exercise.images = _files(question.findall("questiontext/file"))
    is_markdown = question.find("questiontext[@format='markdown']") is not None
    set_statement(conversion, exercise, fill(_text(question, "questiontext/text")), is_markdown=is_markdown)
    _note_differences(question, tests, kind, conversion, exercise.criteria)


def _kind(question: Element) -> _Kind:
    if question.get("type") != "coderunner":
        raise NotConvertible(
            "It is a %(kind)s question, not a CodeRunner one.", kind=question.get("type", "")
        )
    name, template = _text(question, "coderunnertype").strip(), _text(question, "template")
    if name not in KINDS:
        raise NotConvertible("Its question type, %(kind)s, has no equal here.", kind=name)
    if not template.strip():
        return KINDS[name]
    # A Python template can be followed if all it does is run the answer, and then each test.
    plain = re.sub(r"\{\{ *([\w.]+) *}}", r"{{\1}}", _BOILERPLATE.sub("", template))
    before, answer, after = plain.partition("{{STUDENT_ANSWER}}")
    rest = after.replace(_CODE, "").replace(_EXTRA, "")
    if (
        KINDS[name].language != "python"
        or not answer
        or _ECHO.sub("", before).strip()
        or re.search(r"\{[{%]", rest)
    ):
        raise NotConvertible("It has a template of its own, which cannot be run here.")
    return _Kind("python", after.strip(), echoes_input=bool(_ECHO.search(before)))


def _case(place: int, test: Element, kind: _Kind, rules: Comparison, fill: Callable[[str], str]) -> Case:
    own, extra, stdin, expected = (
        fill(_text(test, f"{name}/text")) for name in ("testcode", "extra", "stdin", "expected")
    )
    code = re.sub(
        f"{re.escape(_CODE)}|{re.escape(_EXTRA)}", lambda at: own if at[0] == _CODE else extra, kind.test
    )
    if "__student_answer__" in code:
        raise NotConvertible("Its tests read the text of the student's answer.")
    is_call = bool(code.strip(" \n;"))
    return Case(
        name=f"Test {place}",
        kind="call" if is_call else "io",
        code=code.lstrip(";\n") if is_call else "",
        stdin=stdin,
        stdout=f"(?ms){expected.rstrip()}" if rules.match == "pattern" else expected,
        hidden=_text(test, "display/text").strip() not in ("SHOW", "")
        and not number(test.get("useasexample")),
        # A test of type 1 is for the precheck alone.
        weight=0 if test.get("testtype") == "1" else min(number(test.get("mark"), 1), 1000),
    )


def _filename(kind: _Kind, code: str) -> str:
    public = re.search(r"\bpublic\s+class\s+(\w+)", kind.before + code) if kind.language == "java" else None
    return f"{public[1]}.java" if public else language_named(kind.language).filename


def _note_differences(
    question: Element, tests: list[Element], kind: _Kind, conversion: Conversion, criteria: Criteria
) -> None:
    shown = {_text(test, "display/text").strip() for test in tests}
    differences = [
        (
            kind.before,
            msg("What CodeRunner puts around an answer is in the starter code, for students to keep."),
        ),
        (
            kind.language == "python" and any(case.kind == "call" for case in criteria.cases),
            msg("Its tests import the answer, so what that prints by itself is not compared."),
        ),
        (re.search("[1-9]", _text(question, "penaltyregime")), msg("Further attempts bear no penalty.")),
        (
            shown & {"HIDE_IF_FAIL", "HIDE_IF_SUCCEED"},
            msg("Tests that were sometimes hidden are always hidden."),
        ),
        (
            any(number(test.get("hiderestiffail")) for test in tests),
            msg("A failed test does not hide the tests that follow it."),
        ),
        (_text(question, "generalfeedback/text").strip(), msg("Its general feedback was left out.")),
        (
            _text(question, "sandboxparams").strip(),
            msg("Its sandbox parameters, such as flags, were left out."),
        ),
    ]
    for applies, message in differences:
        if applies:
            conversion.note(message)


def _text(element: Element, path: str) -> str:
    return normalise(element.findtext(path) or "")


def _files(elements: list[Element]) -> dict[str, bytes]:
    try:
        return {clean_path(one.get("name", "")): base64.b64decode(one.text or "") for one in elements}
    except (binascii.Error, ValueError) as error:
        raise UserError("One of its files is damaged.") from error
