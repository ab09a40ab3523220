"""Runs a program on one test case. Nothing here looks at an expected answer."""

import ast

from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.program import Program
from lti_grader.marking.prompts import without_prompts
from lti_grader.marking.sandbox import Job, Run, Sandbox


def run_case(
    sandbox: Sandbox, program: Program, case: Case, criteria: Criteria, pictures: bool = False
) -> Run:
    job = Job(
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
    )
    run = sandbox.run(job)
    if case.kind == "io" and _stopped_at_a_pause(run, program):
        typed = case.stdin.removesuffix("\n") + "\n\n" if case.stdin else "\n"
        again = sandbox.run(job._replace(stdin=typed))
        # With no answer even then, the extra input() is the better thing to tell.
        if without_prompts(again.stdout).strip() or again.reported("file", 2) or again.attachments:
            return again
    return run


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


def _stopped_at_a_pause(run: Run, program: Program) -> bool:
    """As in ``input("Press Enter to exit")``, which keeps a window open and uses nothing that is typed."""
    return any(
        classes.startswith("EOFError ")
        and filename in program.files
        and _is_pause(program.files[filename], line)
        for classes, _, filename, line in run.reported("error", 4)[-1:]
    )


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
