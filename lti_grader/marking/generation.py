"""Tests whose inputs the teacher's generator writes. Their answers always come from the reference."""

from lti_grader.errors import UserError
from lti_grader.marking.compare import printable
from lti_grader.marking.criteria import Case, Criteria, Limits
from lti_grader.marking.pairs import check_count, free_names
from lti_grader.marking.prompts import without_prompts
from lti_grader.marking.sandbox import PythonJob, Sandbox

_GENERATOR = "instructor_generator.py"
_LIMITS = Limits(cpu_seconds=5, output_kb=64)


def with_generated_cases(sandbox: Sandbox, criteria: Criteria) -> list[Case]:
    """The teacher's own cases, then one for each different thing that the generator prints."""
    cases = [case for case in criteria.cases if not case.generated]
    if not (generator := criteria.generator):
        return cases
    if not criteria.references:
        raise UserError("Generated tests take their answers from a reference solution. Add one first.")
    check_count(len(cases) + generator.tests)
    files = criteria.data_files | {_GENERATOR: generator.source.encode()}
    printed = [_input(sandbox, files, seed) for seed in range(1, generator.tests + 1)]
    names = free_names(cases)
    field = "code" if generator.kind == "call" else "stdin"
    shared = {"kind": generator.kind, "hidden": generator.hidden, "generated": True}
    return cases + [Case(name=next(names), **shared, **{field: text}) for text in dict.fromkeys(printed)]


def _input(sandbox: Sandbox, files: dict[str, bytes], seed: int) -> str:
    run = sandbox.run(PythonJob(files, _GENERATOR, _LIMITS, seed=seed))
    if run.limit:
        raise UserError("The generator must print at most 64 KB, within five seconds.")
    if errors := run.reported("error", 4):
        classes, text, _, line = errors[-1]
        cause = printable(f"{classes.partition(' ')[0]}: {text}", 300)
        raise UserError("The generator stopped at line %(line)s: %(cause)s", line=line, cause=cause)
    if not (printed := without_prompts(run.stdout)).strip():
        raise UserError("The generator printed nothing. It must print one test's input.")
    return printed
