"""Runs a program on one test case. Nothing here looks at an expected answer."""

import ast
import re

from lti_grader.marking.compiled.programs import is_pause, run_compiled
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.program import Program
from lti_grader.marking.prompts import without_prompts
from lti_grader.marking.sandbox import PythonJob, RunResult, Sandbox
from lti_grader.marking.sandbox.inside.channel import SHOWN_END, SHOWN_START

_TESTS_ITSELF = re.compile(rb"^(?:import|from) +(?:pytest|unittest)\b", re.MULTILINE)
_FUNCTION = re.compile(r"^def (\w+)", re.MULTILINE)
_SHOWN = re.compile(f"{SHOWN_START}([^{SHOWN_START}{SHOWN_END}]*){SHOWN_END}")


def run_case(
    sandbox: Sandbox, program: Program, case: Case, criteria: Criteria, pictures: bool = False
) -> RunResult:
    job = PythonJob(
        files_for(program, case, criteria),
        program.main,
        criteria.limits,
        case.kind,
        case.stdin,
        case.code,
        list(case.writes),
        seed=criteria.seed_for(case),
        packages=criteria.packages,
        pictures=pictures,
        test_helpers=_test_helpers(case, criteria),
        redefined=[name for one in criteria.references for name in _FUNCTION.findall(one.text)],
    )
    run = run_job(sandbox, job, program, case, criteria)
    if case.kind == "io" and _stopped_at_a_pause(run, program):
        typed = case.stdin.removesuffix("\n") + "\n\n" if case.stdin else "\n"
        again = run_job(sandbox, job._replace(stdin=typed), program, case, criteria)
        # With no answer even then, the extra input() is the better thing to tell.
        if without_prompts(again.stdout).strip() or again.reported("file", 2) or again.attachments:
            run = again
    return _with_displayed_values(run)


def run_job(sandbox: Sandbox, job: PythonJob, program: Program, case: Case, criteria: Criteria) -> RunResult:
    if program.language.toolchain:
        return run_compiled(sandbox, job, program, case, criteria)
    return sandbox.run(job)


def _test_helpers(case: Case, criteria: Criteria) -> dict[str, bytes]:
    given = criteria.data_files | case.files if case.kind == "pytest" else {}
    return {
        module: content
        for name, content in given.items()
        if name.endswith(".py")
        and name != criteria.filename
        and (module := name.removesuffix(".py")) in case.code
        and (name.startswith("test") or _TESTS_ITSELF.search(content))
    }


def _with_displayed_values(run: RunResult) -> RunResult:
    """A notebook displays values as well as printing, and only the student knows which are the answer."""
    values = [value for value in _SHOWN.findall(run.stdout) if value]
    printed = _SHOWN.sub("", run.stdout)
    texts = [printed, _SHOWN.sub(r"\1", run.stdout), printed + "".join(values[-1:])]
    if not without_prompts(printed).strip():
        texts.reverse()
    likeliest, *others = dict.fromkeys(texts)
    return run._replace(stdout=likeliest, other_outputs=others)


def stopped_by_its_cell(run: RunResult) -> RunResult | None:
    """A notebook's failed run, with the first cell that failed as its cause, unless a call has its own."""
    has_own_error = any(line != "0" for *_, line in run.reported("error", 4))
    is_call = bool(run.reported("imported", 0))
    # A call's input is kept from the cells.
    cells = [one for one in run.reported("cell error", 4) if not (is_call and one[0].startswith("EOFError "))]
    if not cells or has_own_error or run.reported("value", 1):
        return None
    return run._replace(report=[*(one for one in run.report if one[0] != "imported"), ["error", *cells[0]]])


def files_for(program: Program, case: Case, criteria: Criteria) -> dict[str, bytes]:
    """The working folder: the teacher's data files, and the student's files that leave those alone."""
    # A module among the data files serves those who hand in none of that name.
    given = {
        name: data for name, data in criteria.data_files.items() if name not in program.files
    } | case.files
    # A file that the program should write must not arrive ready-made, nor a folder in a data file's place.
    taken = {*given, *case.writes}
    own = {
        name: content
        for name, content in program.encoded().items()
        if name == program.main or not any(_clash(name, other) for other in taken)
    }
    return {**given, **own}


def _clash(name: str, other: str) -> bool:
    return f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/")


def _stopped_at_a_pause(run: RunResult, program: Program) -> bool:
    """As in ``input("Press Enter to exit")``, which keeps a window open and uses nothing that is typed."""
    for classes, _, filename, line in run.reported("error", 4)[-1:]:
        if filename not in program.files:
            return False
        if program.language.toolchain:
            return is_pause(program.language, program.files[filename], int(line))
        return classes.startswith("EOFError ") and _is_pause(program.files[filename], line)
    return False


def _is_pause(source: str, line: str) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    for node in nodes:
        match node:
            case ast.Expr(ast.Call(ast.Name("input"))) if str(node.lineno) == line:
                return True
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("input"))) if str(node.lineno) == line:
                return not _is_read_after(name, node, nodes)
    return False


def _is_read_after(name: str, assignment: ast.Assign, nodes: list[ast.AST]) -> bool:
    # A loop comes back to its earlier lines.
    loops = [node for node in nodes if isinstance(node, ast.While | ast.For)]
    around = [loop.lineno for loop in loops if loop.lineno <= assignment.lineno <= (loop.end_lineno or 0)]
    start = min(around, default=assignment.lineno)
    return any(
        isinstance(node, ast.Name)
        and node.id == name
        and isinstance(node.ctx, ast.Load)
        and node.lineno >= start
        for node in nodes
    )
