"""Writes the header that holds the tests' calls in C and C++.

It ends the main file, where even static functions are in reach, and so are the student's macros. Those are
all set aside, and each call gets back only the ones that it means to use.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lti_grader.languages.lexicon import QUOTED, words
from lti_grader.languages.toolchain import Call, Project

_STRING_OR_COMMENT = re.compile(rf"({QUOTED}) | //[^\n]* | /\*.*?(?:\*/|\Z)", re.VERBOSE | re.DOTALL)
_DEFINE = re.compile(r"^[ \t]*(?:#|%:|\?\?=)[ \t]*define[ \t]+([A-Za-z_]\w*)(.*)", re.MULTILINE)
# The library's headers must go on as they began.
_FEATURE = re.compile(r"_\w+_SOURCE|_GLIBCXX_\w+")
_NAME = re.compile(r"(\.|->|::)?\s?\b(\w+)")
_GUARDED = re.compile(r"^[ \t]*#[ \t]*(?:ifndef|pragma[ \t]+once)", re.MULTILINE)
_AS_IN_C = '#ifdef __cplusplus\nextern "C"\n#endif\n'
_TYPES = words("bool char double float int long short unsigned")


class Dialect(NamedTuple):
    compiler: str
    standards: tuple[str, ...]
    keywords: frozenset[str]
    headers: Mapping[str, str]
    """Those that a call need not include, by a name that they declare."""
    constants: Mapping[str, str]
    """The library's macros, for a call to use where a student has defined them again."""
    namespace: str = ""
    """That of the headers' names."""


def calls_header(dialect: Dialect, project: Project, headers: Mapping[str, str]) -> str:
    return "\n".join(_lines(dialect, project, headers)) + "\n"


def _lines(dialect: Dialect, project: Project, headers: Mapping[str, str]) -> Iterator[str]:
    macros, defined = _macros(project), project.defined
    imports = [line for call in project.calls for line in call.imports.splitlines()]
    # The teacher's warnings are for the student's code.
    yield "#pragma GCC system_header"
    yield from (
        f'#include "{name}"' for name in headers if _GUARDED.search(headers[name]) and '"' not in name
    )
    yield from (line for line in imports if '"' in line)
    for name in macros:
        yield f'#pragma push_macro("{name}")\n{_set_aside(dialect, name)}'
    yield from (line for line in imports if '"' not in line)

    named = {name for call in project.calls for name in re.findall(r"\w+", call.code)}
    borrowed = sorted(named.intersection(dialect.headers) - (project.asked.all & defined.all))
    # A header cannot follow a function of the student's that it would declare in another way.
    clashing = {dialect.headers.get(name) for name in defined.functions} - {"assert.h"}
    preamble = []
    for name in borrowed:
        header = dialect.headers[name]
        if "." not in header:
            preamble.append(f"using {dialect.namespace}::{name};")
        elif header in clashing:
            function = f"__typeof__(__builtin_{name}) *"
            preamble.append(f"#if __has_builtin(__builtin_{name})")
            preamble.append(f'{function}{name} = ({function}) lti_library("{name}");\n#endif')
            continue
        yield f"#include <{header}>"
    yield f"{_AS_IN_C}void *lti_library(const char *);"
    if any(call.expression for call in project.calls):
        yield '#include "values.h"'

    for number, call in enumerate(project.calls, 1):
        meant = _macros_meant(dialect, project, call, macros)
        yield f'#line 1 "lti-call-{number}"\nstatic void lti_call_{number}(void) {{'
        yield from preamble
        yield from (f'#pragma pop_macro("{name}")\n#pragma push_macro("{name}")' for name in meant)
        value = f"LTI_SHOW(({call.expression}\n));" if call.expression else ""
        yield f"{{ {call.statements}\n{value} }} }}"
        yield from (_set_aside(dialect, name) for name in meant)
    yield f'#line 1 "lti-calls"\n{_AS_IN_C}void lti_call(int lti_number) {{'
    yield from (f"if (lti_number == {n}) lti_call_{n}();" for n in range(1, len(project.calls) + 1))
    yield "}"


def _set_aside(dialect: Dialect, name: str) -> str:
    constant = dialect.constants.get(name)
    return f"#undef {name}" + (f"\n#define {name} {constant}" if constant else "")


def _macros(project: Project) -> dict[str, str]:
    """What follows each name, in all of its definitions."""
    macros: dict[str, str] = {}
    for text in project.files.values():
        code = _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", re.sub(r"\\[ \t\r]*\n", "", text))
        for name, rest in _DEFINE.findall(code):
            if not _FEATURE.fullmatch(name):
                macros[name] = f"{macros.get(name, '')} {rest}"
    return macros


def _macros_meant(dialect: Dialect, project: Project, call: Call, macros: Mapping[str, str]) -> list[str]:
    """Those that the call names and has no other meaning for, and those that they lead to."""
    asked = project.asked
    named = {name for before, name in _NAME.findall(call.code) if not before or name in asked.others}
    taken = {*call.declares, *dialect.keywords, *dialect.constants}
    taken |= named.intersection([*dialect.headers, *asked.functions]) - asked.others
    # After `#define int long long`, the student's functions take nothing else.
    taken -= {name for name in _TYPES if re.fullmatch(r"[\w\s]+", macros.get(name, ""))}
    usable = {name for name in macros if name not in taken and not name.lower().startswith("lti_")}
    meant, pending = set(), named & usable
    while pending:
        meant |= pending
        pending = usable.intersection(re.findall(r"\w+", " ".join(macros[name] for name in pending))) - meant
    return sorted(meant)
