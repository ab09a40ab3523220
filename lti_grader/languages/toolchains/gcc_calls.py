"""Writes the headers that hold the tests' calls in C and C++.

Each ends a file of the student's, where even static functions are in reach, and so are their macros. Those
are all set aside, and each call gets back only the ones that it means to use.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from posixpath import basename
from typing import NamedTuple

from lti_grader.languages.lexicon import QUOTED, words
from lti_grader.languages.toolchain import ParsedCall, Project
from lti_grader.languages.toolchains.includes import in_sight_of, included_paths, without_comments

_DEFINE = re.compile(r"^[ \t]*(?:#|%:|\?\?=)[ \t]*define[ \t]+([A-Za-z_]\w*)(.*)", re.MULTILINE)
# The library's headers must go on as they began.
_FEATURE = re.compile(r"_\w+_SOURCE|_GLIBCXX_\w+")
_NAME = re.compile(r"(\.|->|::)?\s?\b(\w+)")
_STRING_OR_CALLED = re.compile(rf"{QUOTED} | (?:\.|->|::)\s*\w+ | (\w+)(?=\s*\()", re.VERBOSE)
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


def calls_headers(
    dialect: Dialect, project: Project, units: Sequence[str], headers: Sequence[str]
) -> dict[str, str]:
    """By the file that each ends. A call stands in the main file, unless another sees more of its names."""
    files, main = project.files, project.main
    sights = {unit: in_sight_of(unit, files) for unit in [main, *units]}
    added = _headers_to_add(project, headers, sights)
    sights[main].update(*(in_sight_of(name, files) for name in added))
    known = {unit: {name for one in sight for name in project.known[one]} for unit, sight in sights.items()}
    hosted: dict[str, dict[int, ParsedCall]] = {main: {}}
    for number, call in enumerate(project.calls, 1):
        named = {name for before, name in _NAME.findall(call.code) if not before} - call.declares
        counts = {unit: len(named & names) for unit, names in known.items()}
        hosted.setdefault(max(counts, key=counts.__getitem__), {})[number] = call
    texts = {}
    for host, calls in hosted.items():
        # The teacher's warnings are for the student's code.
        lines = ["#pragma GCC system_header", *(f'#include "{name}"' for name in added if host == main)]
        lines += _lines(dialect, project, calls, {basename(name) for name in sights[host]})
        texts[host] = "\n".join([*lines, *(_dispatcher(project) if host == main else ()), ""])
    return texts


def _headers_to_add(project: Project, headers: Sequence[str], sights: Mapping[str, set[str]]) -> list[str]:
    """Those with names that the calls use and the main file lacks, since a test need not include them."""
    named = {name for call in project.calls for name in re.findall(r"\w+", call.code)}
    lacking = named.difference(*(project.known[name] for name in sights[project.main]))
    included = {basename(path).lower() for text in project.files.values() for path in included_paths(text)}
    return [
        name
        for name in headers
        if '"' not in name
        and any(lacking.intersection(project.known[one]) for one in in_sight_of(name, project.files))
        # One with no guard can be included only once.
        and (_GUARDED.search(project.files[name]) or basename(name).lower() not in included)
    ]


def _dispatcher(project: Project) -> Iterator[str]:
    numbers = range(1, len(project.calls) + 1)
    yield '#line 1 "lti-calls"'
    yield from (f"void lti_call_{number}(void);" for number in numbers)
    yield f"{_AS_IN_C}void lti_call(int lti_number) {{"
    yield from (f"if (lti_number == {number}) lti_call_{number}();" for number in numbers)
    yield "}"


def _lines(
    dialect: Dialect, project: Project, calls: Mapping[int, ParsedCall], included: Collection[str]
) -> Iterator[str]:
    macros, defined = _macros(project), project.defined
    imports = [line for call in calls.values() for line in call.imports.splitlines()]
    yield from (line for line in imports if '"' in line and line.split('"')[1] not in included)
    for name in macros:
        yield f'#pragma push_macro("{name}")\n{_set_aside(dialect, name)}'
    named = {name for call in calls.values() for name in re.findall(r"\w+", call.code)}
    yield from (_set_aside(dialect, name) for name in ("true", "false") if name in named)
    borrowed = sorted(named.intersection(dialect.headers) - (project.asked.all & defined.all))
    # C's headers declare many names, such as `index` and `y1`, that a student is free to use without them.
    own = [] if dialect.namespace else sorted(filter(str.isidentifier, defined.all - {*macros, *borrowed}))
    yield from (
        f"#ifndef {name}\n#define {name} lti_their_{name}\n#define lti_hid_{name}\n#endif" for name in own
    )
    yield from (line for line in imports if '"' not in line)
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
    yield from (f"#ifdef lti_hid_{name}\n#undef {name}\n#endif" for name in own)
    yield f"{_AS_IN_C}void *lti_library(const char *);"
    if any(call.expression for call in calls.values()):
        yield '#include "values.h"'

    for number, call in calls.items():
        meant = _macros_meant(dialect, project, call, macros)
        yield f'#line 1 "lti-call-{number}"\nvoid lti_call_{number}(void) {{'
        yield from preamble
        yield from (f'#pragma pop_macro("{name}")\n#pragma push_macro("{name}")' for name in meant)
        # One that stands for a function is enclosed, or `1 || 0` would satisfy any comparison around it.
        enclosed = {name for name in meant if not name.isupper()} - project.asked.others - _TYPES
        for name in sorted(enclosed):
            yield f"#define lti_macro_{name}(...) __extension__ ({{ {name}(__VA_ARGS__); }})"
        statements, expression = (_renamed(code, enclosed) for code in (call.statements, call.expression))
        value = f"LTI_SHOW(({expression}\n));" if expression else ""
        yield f"{{ {statements}\n{value} }} }}"
        yield from (_set_aside(dialect, name) for name in meant)


def _renamed(code: str, macros: Collection[str]) -> str:
    return _STRING_OR_CALLED.sub(lambda found: "lti_macro_" * (found[1] in macros) + found[0], code)


def _set_aside(dialect: Dialect, name: str) -> str:
    constant = dialect.constants.get(name)
    return f"#undef {name}" + (f"\n#define {name} {constant}" if constant else "")


def _macros(project: Project) -> dict[str, str]:
    """What follows each name, in all of its definitions."""
    macros: dict[str, str] = {}
    for text in project.files.values():
        for name, rest in _DEFINE.findall(without_comments(text)):
            if not _FEATURE.fullmatch(name):
                macros[name] = f"{macros.get(name, '')} {rest}"
    return macros


def _can_escape(macro: str) -> bool:
    """Whether it closes a bracket that it did not open, or returns from the call."""
    depth = 0
    for word in re.findall(rf"{QUOTED} | \w+ | <% | %> | \S", macro, re.VERBOSE):
        depth += (word in ("(", "{", "<%")) - (word in (")", "}", "%>"))
        if depth < 0 or word == "return":
            return True
    return False


def _macros_meant(
    dialect: Dialect, project: Project, call: ParsedCall, macros: Mapping[str, str]
) -> list[str]:
    """Those that the call names and has no other meaning for, and those that they lead to."""
    asked = project.asked
    named = {name for before, name in _NAME.findall(call.code) if not before or name in asked.others}
    taken = {*call.declares, *dialect.keywords, *dialect.constants}
    taken |= named.intersection([*dialect.headers, *asked.functions]) - asked.others
    # After `#define int long long`, the student's functions take nothing else.
    taken -= {name for name in _TYPES if re.fullmatch(r"[\w\s]+", macros.get(name, ""))}
    taken |= {name for name in macros if _can_escape(macros[name])} - asked.others
    usable = {name for name in macros if name not in taken and not name.lower().startswith("lti_")}
    meant, pending = set(), named & usable
    while pending:
        meant |= pending
        pending = usable.intersection(re.findall(r"\w+", " ".join(macros[name] for name in pending))) - meant
    return sorted(meant)
