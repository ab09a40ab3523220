"""Builds C and C++ with GCC."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from posixpath import basename, dirname, join, normpath

from lti_grader.languages.lexicon import words
from lti_grader.languages.toolchain import CALL_FILE, OWN_FOLDER, Place, Project, Recipe, Toolchain
from lti_grader.languages.toolchains import advice, support_files
from lti_grader.languages.toolchains.gcc_calls import Dialect, calls_headers
from lti_grader.languages.toolchains.includes import without_comments

_PROGRAM, _LIBRARY = f"{OWN_FOLDER}/program", f"{OWN_FOLDER}/runtime.o"
_WRAPPED = ("main", "fflush", "freopen", "srand", "_ZNSt13random_device9_M_getvalEv")
_OPTIONS = (
    *("-pipe", "-fdiagnostics-plain-output", "-fmax-errors=50"),
    # A crash's addresses then lead to its line. With DWARF 5, binutils 2.40 names the wrong file.
    *("-gdwarf-4", "-g1", "-fno-pie", "-no-pie"),
    # Kept from the linker, since the library has the handler, which notes the place and stops nothing.
    "-Wp,-fsanitize=bounds",
    # A variable that is never set must not earn another mark on a second run.
    "-ftrivial-auto-var-init=zero",
    *("-Dscanf_s=scanf", "-idirafter", OWN_FOLDER),
    "-Wl," + ",".join(f"--wrap={name}" for name in _WRAPPED),
)
# None of these names a file or a program, or hands options on to one.
_FLAG = (
    r"-W[a-z][a-z0-9+=-]*|-O[0-3sg]?|-[DU]\w+(?:=[\w.+-]*)?|-std=(?:c|gnu)(?:\+\+)?\d\w"
    r"|-(?:ansi|pedantic|pedantic-errors|g|w|lm|pthread|lpthread)"
    r"|-f(?:no-)?(?:builtin|common|elide-constructors|exceptions|permissive|rtti|(?:un)?signed-char"
    r"|stack-protector(?:-all|-strong)?|strict-aliasing|trapv|wrapv)"
)
_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)"([^"\n]+)"', re.MULTILINE)
# Visual Studio starts each file with one of these, which is seldom handed in.
_PRECOMPILED = dict.fromkeys(("stdafx.h", "pch.h"), "stdio.h")
_KEY_PAUSE = re.compile(r"(^|[;{}])([ \t]*)_?getche?[ \t]*\([ \t]*\)(?=[ \t]*;)", re.MULTILINE)
_WIDE_INPUT = re.compile(r"\b(?:wcin|f?wscanf|f?getw(?:c|s|char))\b")
_VOID_MAIN = re.compile(r"\bvoid\s+main\s*\(")
_C89 = re.compile(r"-ansi|-std=\w+(?:89|90)")


def gcc_toolchain(dialect: Dialect) -> Toolchain:
    return Toolchain(
        programs=(dialect.compiler, "as", "ld", "addr2line"),
        package=dialect.compiler,
        recipe=partial(_recipe, dialect),
        support=partial(_support, dialect),
        paths=lambda home: [Path("/usr/include"), *(home / name for name in ("include", "lib", "libexec"))],
        standards=dialect.standards,
        flag=_FLAG,
        example_flags="-Wall -Wextra -Werror",
        diagnostic=r"^(?:/\S+/ld: )?(?P<file>[^:\n]+):(?P<line>\d+):(?:\d+:)? "
        r"(?!note:|  )(?:(?:fatal )?error: )?(?P<text>.+)",
        import_line=r"[ \t]*#[ \t]*include\b.*",
        library_names=words("assert fabs printf putchar puts"),
        compiler_advice=advice.GCC_ERRORS,
        crash_advice=advice.GCC_CRASHES,
    )


def _support(dialect: Dialect) -> Recipe:
    command = [dialect.compiler, "-x", "c", "-pipe", "-c", f"{OWN_FOLDER}/runtime.c", "-o", _LIBRARY]
    return Recipe(support_files("runtime.c"), command, [_LIBRARY])


def _recipe(dialect: Dialect, project: Project) -> Recipe:
    files = {name: _portable(name, project.files) for name in project.files}
    code = "\n".join(map(without_comments, files.values()))
    included = {basename(found[2]) for found in _INCLUDE.finditer(code)}
    headers = [name for name in files if re.search(r"\.(?:h\w*|[ti]pp|inl)$", name)]
    units = [name for name in files if name not in headers and basename(name) not in included]
    options = [f"-std={project.standard}", *project.flags]
    whole, environment = "\n".join(files.values()), {}
    if _WIDE_INPUT.search(whole):
        environment["LTI_PLAIN_INPUT"] = "1"
    if _VOID_MAIN.search(whole) or (any(map(_C89.fullmatch, options)) and not _main_returns(whole)):
        environment["LTI_NO_STATUS"] = "1"
    if project.calls:
        for at, (host, header) in enumerate(calls_headers(dialect, project, units, headers).items()):
            files[f"{OWN_FOLDER}/calls{at}.h"] = header
            files[host] += f'\n\n#include "{OWN_FOLDER}/calls{at}.h"\n'
    folders = dict.fromkeys([".", *(f"./{dirname(name)}" for name in headers)])
    command = [
        *(dialect.compiler, *_OPTIONS, *options),
        *(word for folder in folders for word in ("-idirafter", folder)),
        *(f"./{name}" for name in dict.fromkeys([project.main, *units])),
        *(_LIBRARY, "-lm", "-o", _PROGRAM),
    ]
    files |= support_files("conio.h", "windows.h", "values.h")
    return Recipe(files, command, [_PROGRAM], [_PROGRAM], environment, _origin)


def _main_returns(source: str) -> bool:
    """In C89, a `main` that does not leaves its exit status to chance."""
    return bool(re.search(r"\bmain\s*\((?:(?!\n\}).)*\breturn\b[^;]*;\s*\n?\}", source, re.DOTALL))


def _portable(name: str, files: Mapping[str, str]) -> str:
    """The file's text, less what works only on Windows or in the student's own folders. No line moves."""
    by_base = _PRECOMPILED | {basename(other).lower(): other for other in files}

    def found(include: re.Match[str]) -> str:
        wanted = include[2].replace("\\", "/")
        if normpath(join(dirname(name), wanted)) not in files:
            wanted = by_base.get(basename(wanted).lower(), wanted)
        return f'{include[1]}"{wanted}"'

    text = _INCLUDE.sub(found, files[name]).replace("<Windows.h>", "<windows.h>")
    # A key that nothing uses only holds the window open, and must not take a test's input.
    return _KEY_PAUSE.sub(r"\1\2(void) 0", text) if "conio.h" in text else text


def _origin(name: str, line: int) -> Place:
    if call := re.search(r"(?:^|/)lti-call-(\d+)$", name):
        return CALL_FILE, int(call[1])
    return normpath(name), line
