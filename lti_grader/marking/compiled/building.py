"""Compiles a program in the sandbox, once for all the tests that can share the result."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from lti_grader.errors import UserError
from lti_grader.languages import Language, language_named
from lti_grader.languages.toolchain import CALL_FILE, OWN_FOLDER, ParsedCall, Project, Recipe
from lti_grader.marking.compiled.calls import without_value
from lti_grader.marking.compiled.names import asked_for, defined_in, left_out
from lti_grader.marking.compiled.tools import execute
from lti_grader.marking.criteria import Criteria, Limits
from lti_grader.marking.linking import linked, symbols_of
from lti_grader.marking.sandbox import RunResult, Sandbox, SandboxUnavailable
from lti_grader.marking.sandbox.inside.channel import WORK

COMPILE_ERROR, CALL_ERROR, COMPILE_LIMIT = "CompileError", "CallError", "CompileLimit"
LIMITS = Limits(cpu_seconds=20, memory_mb=1024, processes=16, disk_mb=32, output_kb=2048)
_SHOWN_MESSAGES = 5
_EXHAUSTED = re.compile(r"out of memory|memory exhausted|No space left|OutOfMemoryError|out of resources")


class Sources(NamedTuple):
    """All that a build depends on, apart from its calls."""

    language: Language
    files: tuple[tuple[str, str], ...]
    main: str
    standard: str
    flags: tuple[str, ...]
    references: tuple[str, ...]
    given: tuple[str, ...]
    """The texts of the teacher's own among the files."""


class Diagnostic(NamedTuple):
    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.text}" if self.file not in ("", CALL_FILE) else self.text


class Build(NamedTuple):
    recipe: Recipe
    products: Mapping[str, bytes]
    error: list[str] | None
    """Why there is no program, as the fields of a run's error."""
    diagnostics: list[Diagnostic]
    """The errors of a build that failed, or the warnings of one that did not."""


def validate_build(criteria: Criteria) -> None:
    """Refuse a standard, a flag or a kind of test that the exercise's language does not have."""
    language = language_named(criteria.language)
    toolchain = language.toolchain
    if not toolchain:
        if criteria.standard or criteria.flags:
            raise UserError(
                "%(language)s is not compiled, so it takes no standard or flags.", language=language.name
            )
        return
    if criteria.standard not in ("", *toolchain.standards):
        raise UserError(
            "%(name)s is not a standard of %(language)s. Choose one of: %(standards)s.",
            name=criteria.standard[:40],
            language=language.name,
            standards=", ".join(toolchain.standards),
        )
    for flag in criteria.flags:
        if not re.fullmatch(toolchain.flag, flag, re.ASCII):
            raise UserError(
                "The compiler cannot be given %(flag)s here. Use flags such as %(examples)s.",
                flag=flag[:80],
                examples=toolchain.example_flags,
            )
    if any(case.kind == "pytest" for case in criteria.cases):
        raise UserError("A pytest file cannot test a program in %(language)s.", language=language.name)


@lru_cache(maxsize=32)
def build(sandbox: Sandbox, sources: Sources, calls: tuple[ParsedCall, ...] = ()) -> Build:
    """Kept, so that each test, and each line that is typed in a trial, finds the program ready."""
    language = sources.language
    tests = [f"{call.imports}\n{call.code}" for call in calls]
    files = linked(dict(sources.files), sources.main, tests, language)
    toolchain = language.toolchain
    assert toolchain
    standard = sources.standard or next(iter(toolchain.standards), "")
    project = Project(files, sources.main, calls, standard, sources.flags)
    if calls:
        defined = defined_in(files.values(), language)
        asked = asked_for(defined, sources.references, sources.given, language)
        known = {name: symbols_of(text, language).known for name, text in files.items()}
        project = project._replace(defined=defined, asked=asked, known=known)
    recipe = toolchain.recipe(project)
    library = _support(sandbox, language)
    run = _compile(sandbox, language, recipe, library)
    said = (run.stderr + run.stdout).replace(WORK, "").replace("‘", "'").replace("’", "'")
    found = []
    for one in re.finditer(toolchain.diagnostic, said, re.MULTILINE):
        name, line = recipe.origin(one["file"], int(one["line"][:8]))
        text = one["text"] + (one.groupdict().get("more") or "")
        found.append(Diagnostic(name if name in files or name == CALL_FILE else "", line, text))
    if not (run.limit or run.exit_status):
        return Build(recipe, {**library, **run.attachments}, None, found[:_SHOWN_MESSAGES])
    errors = [one for one in found if not one.text.startswith("warning")] or found
    if run.limit or (not errors and _EXHAUSTED.search(said)):
        return Build(recipe, {}, [COMPILE_LIMIT, "", "", "0"], [])
    return Build(recipe, {}, _error(COMPILE_ERROR, errors, said), errors)


def _error(name: str, errors: list[Diagnostic], said: str = "") -> list[str]:
    # One slip in using a template is followed by many errors inside the library.
    errors = [one for one in errors if one.file] or errors
    text = "\n".join(list(dict.fromkeys(map(str, errors)))[:_SHOWN_MESSAGES]) or said.strip()[:2000]
    place = next((one for one in errors if one.file not in ("", CALL_FILE)), Diagnostic("", 0, ""))
    return [name, text.replace(f"{OWN_FOLDER}/", ""), place.file, str(place.line)]


@lru_cache(maxsize=16)
def build_calls(
    sandbox: Sandbox, sources: Sources, calls: tuple[ParsedCall, ...]
) -> dict[ParsedCall, tuple[Build, int]]:
    """Each call's build, and its number there. One that does not compile costs the others nothing."""
    assert sources.language.toolchain
    no_value = re.compile(sources.language.toolchain.no_value)
    settled: dict[ParsedCall, tuple[Build, int]] = {}
    pending = {call: call for call in calls}
    missing = left_out([text for _, text in sources.files], sources.references, sources.language)
    while pending:
        built = build(sandbox, sources, tuple(pending.values()))
        blamed: dict[int, list[Diagnostic]] = {}
        for one in built.diagnostics if built.error else ():
            if one.file == CALL_FILE and 0 < one.line <= len(pending):
                blamed.setdefault(one.line, []).append(one)
        # A brace that the student left open is found only in the calls that follow it.
        if blamed and (alone := build(sandbox, sources)).error:
            built, blamed = alone, {}
        if not blamed:
            return settled | {
                call: (_unless_it_uses(missing, call, built, sources.language), number)
                for number, call in enumerate(pending, 1)
            }
        for number, call in enumerate(list(pending), 1):
            errors = blamed.get(number, [])
            if pending[call].expression and any(no_value.search(one.text) for one in errors):
                pending[call] = without_value(call)
            elif errors:
                settled[call] = built._replace(error=_error(CALL_ERROR, errors[:1])), number
                del pending[call]
    return settled


def _unless_it_uses(missing: set[str], call: ParsedCall, built: Build, language: Language) -> Build:
    """A call of the library's `swap` compiles, but is no test of one that the student never wrote."""
    texts = ["", *(token.text for token in language.tokens(call.code))] if missing else []
    for before, name in pairwise(texts):
        if name in missing - call.declares and before not in (".", "->", "::") and not built.error:
            return built._replace(error=[CALL_ERROR, f"'{name}' is not defined", "", "0"])
    return built


def build_main(sandbox: Sandbox, sources: Sources, calls: tuple[ParsedCall, ...]) -> Build:
    """The program for input and output tests: the one that has these calls too, if any of them compiles."""
    working = (built for built, _ in build_calls(sandbox, sources, calls).values() if not built.error)
    return next(working, None) or build(sandbox, sources)


@lru_cache(maxsize=16)
def _support(sandbox: Sandbox, language: Language) -> Mapping[str, bytes]:
    assert language.toolchain
    if not language.toolchain.support:
        return {}
    run = _compile(sandbox, language, language.toolchain.support(), {})
    if run.limit or run.exit_status:
        raise SandboxUnavailable(
            "The compiler for %(language)s does not work in the sandbox: %(cause)s",
            language=language.name,
            cause=run.limit or (run.stderr + run.stdout).strip()[:500],
        )
    return run.attachments


def _compile(sandbox: Sandbox, language: Language, recipe: Recipe, library: Mapping[str, bytes]) -> RunResult:
    files = {name: text.encode(errors="replace") for name, text in recipe.files.items()}
    return execute(sandbox, language, recipe.command, {**files, **library}, LIMITS, {}, recipe.products)
