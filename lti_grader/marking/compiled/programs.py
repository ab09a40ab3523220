"""Runs a compiled program, and tells of it as Python's runner does, so that one judge serves both."""

import re
from collections.abc import Mapping

from lti_grader.languages import Language
from lti_grader.languages.toolchain import OWN_FOLDER, ParsedCall
from lti_grader.marking.compiled.building import (
    Build,
    Sources,
    build,
    build_calls,
    build_main,
    validate_build,
)
from lti_grader.marking.compiled.calls import call_of
from lti_grader.marking.compiled.protocol import MARKS_KB, with_records
from lti_grader.marking.compiled.tools import execute
from lti_grader.marking.criteria import Case, Criteria, Limits
from lti_grader.marking.program import Program, arrange
from lti_grader.marking.prompts import with_printed_prompts_marked
from lti_grader.marking.sandbox import PythonJob, RunResult, Sandbox, SandboxBusy, SandboxUnavailable
from lti_grader.marking.sandbox.jail import as_lines
from lti_grader.messages import Message, msg


def run_compiled(
    sandbox: Sandbox, job: PythonJob, program: Program, case: Case, criteria: Criteria
) -> RunResult:
    """Carry out the job for this case, which for a trial only lends its files."""
    language, sources = program.language, _sources(program, case, criteria, job.kind)
    validate_build(criteria)
    environment = {} if job.seed is None else {"LTI_SEED": str(job.seed)}
    if job.kind == "call":
        calls = _calls_beside(case, program, criteria, hidden=case.hidden)
        built, number = build_calls(sandbox, sources, calls)[call_of(case, language)]
        environment["LTI_CALL"] = str(number)
    elif job.kind == "io" and sources == _sources(program, case, criteria, "call"):
        built = build_main(sandbox, sources, _calls_beside(case, program, criteria, hidden=False))
    else:
        built = build(sandbox, sources)
    if built.error:
        return RunResult(1, None, "", "", [["error", *built.error]])
    # A program that copies its input would print the line end that was added, and fail an exact comparison.
    if criteria.comparison_for(case).match != "exact":
        job = job._replace(stdin=as_lines(job.stdin))
    if job.kind == "trial":
        environment["LTI_TRIAL"] = "ended" if job.input_is_ended else "open"
    run = with_records(_start(sandbox, language, built, job, environment), built.recipe.origin, program.files)
    if job.kind == "trial":
        warnings = "".join(f"{one}\n" for one in built.diagnostics if one.file)
        return run._replace(stdout=warnings + run.stdout)
    written = [["file", name, content.decode(errors="replace")] for name, content in run.attachments.items()]
    stdout = with_printed_prompts_marked(run.stdout, "\n".join(text for _, text in sources.files))
    return run._replace(stdout=stdout, report=run.report + written, attachments={})


def _calls_beside(
    case: Case, program: Program, criteria: Criteria, *, hidden: bool
) -> tuple[ParsedCall, ...]:
    """A program can read itself, so no hidden call is built into one whose output a student sees."""
    given = program.given(case.files)
    alike = [one for one in [*criteria.cases, case] if one.kind == "call" and one.hidden == hidden]
    calls = (call_of(one, program.language) for one in alike if program.given(one.files) == given)
    return tuple(dict.fromkeys(calls))


def _start(
    sandbox: Sandbox, language: Language, built: Build, job: PythonJob, environment: Mapping[str, str]
) -> RunResult:
    argv = [word.replace("{memory_mb}", str(job.limits.memory_mb)) for word in built.recipe.start]
    files = {name: content for name, content in job.files.items() if name.partition("/")[0] != OWN_FOLDER}
    # One more process brings the written files out.
    room = {
        "output_kb": job.limits.output_kb + MARKS_KB,
        "processes": job.limits.processes + bool(job.collect),
    }
    return execute(
        sandbox,
        language,
        argv,
        {**files, **built.products},
        job.limits.model_copy(update=room),
        {**built.recipe.environment, **environment},
        job.collect,
        job.stdin,
    )


def _sources(program: Program, case: Case, criteria: Criteria, kind: str) -> Sources:
    data_files = criteria.data_files | case.files
    whole = program.joined(data_files, is_called=kind == "call")
    return Sources(
        program.language,
        tuple(whole.files.items()),
        whole.main,
        criteria.standard,
        tuple(criteria.flags),
        tuple(one.text for one in criteria.references),
        tuple(text for name, text in whole.files.items() if name not in program.files),
    )


def is_pause(language: Language, source: str, line: int) -> bool:
    """Whether this line only waits for Enter."""
    assert language.toolchain
    return any(
        re.fullmatch(language.toolchain.pause, one.strip()) for one in source.split("\n")[line - 1 : line]
    )


def toolchain_problem(sandbox: Sandbox, language: Language) -> Message | None:
    """Why the language's own example cannot be built and run here, or None if it can."""
    program = arrange({language.filename: language.example}, language.filename)
    job = PythonJob({}, program.main, Limits(), stdin="21")
    try:
        run = run_compiled(sandbox, job, program, Case(name=""), Criteria(language=language.key))
    except (SandboxUnavailable, SandboxBusy) as error:
        return error.message
    if "42" in run.stdout:
        return None
    cause = " ".join(text for _, text, *_ in run.reported("error", 4)) or run.stderr or run.stdout
    return msg(
        "The compiler for %(language)s does not work in the sandbox: %(cause)s",
        language=language.name,
        cause=run.limit or cause.strip()[:500],
    )
