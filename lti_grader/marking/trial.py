"""Runs a program on the student's own input, asked for as the program needs it.

No process waits for a person. The run ends when the program wants a line that was not typed. It is then run
again from the start, with one more line and the same seed, on any machine.
"""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from lti_grader.marking.criteria import Case, Criteria, Record
from lti_grader.marking.explain import explain_error, explain_limit
from lti_grader.marking.program import Program
from lti_grader.marking.results import Problem
from lti_grader.marking.running import files_for, run_job
from lti_grader.marking.sandbox import Picture, PythonJob, RunResult, Sandbox
from lti_grader.marking.sandbox.inside.channel import TYPED_END, TYPED_START
from lti_grader.messages import msg

SHOWN_CHARACTERS = 50_000
_TYPED = re.compile(f"{TYPED_START}([^{TYPED_START}{TYPED_END}]*){TYPED_END}")
_UNSEEN = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\ufdd0-\ufdef]")


class TranscriptPart(Record):
    """Text that the program printed, or a line that was typed, with its line end."""

    kind: Literal["output", "input"]
    text: str


class Trial(Record):
    status: Literal["finished", "waiting", "error", "time", "memory", "output"]
    """``waiting`` means that the program wants another line."""
    transcript: list[TranscriptPart] = Field(default_factory=list)
    is_cut: bool = False
    """Whether the start of a long transcript was left out."""
    problem: Problem | None = None
    pictures: list[Picture] = Field(default_factory=list)


def run_trial(
    sandbox: Sandbox,
    program: Program,
    criteria: Criteria,
    lines: Sequence[str] = (),
    seed: int = 0,
    input_is_ended: bool = False,
) -> Trial:
    """Run the program on the lines typed so far. ``input_is_ended`` is the terminal's Ctrl-D."""
    example = next((case for case in criteria.cases if not case.hidden), Case(name=""))
    job = PythonJob(
        files_for(program, example, criteria),
        program.main,
        criteria.limits,
        kind="trial",
        stdin="".join(f"{line}\n" for line in lines),
        seed=seed,
        packages=criteria.packages,
        pictures=True,
        input_is_ended=input_is_ended,
    )
    run = run_job(sandbox, job, program, example, criteria)
    transcript, is_cut = _transcript(run.stdout)
    shown = {"transcript": transcript, "is_cut": is_cut, "pictures": run.pictures}
    return _ending(run, program, criteria).model_copy(update=shown)


def _ending(run: RunResult, program: Program, criteria: Criteria) -> Trial:
    if run.limit:
        return Trial(
            status="time" if run.limit == "idle" else run.limit,
            problem=explain_limit(run.limit, criteria.limits)[1],
        )
    if run.reported("waiting", 0):
        return Trial(status="waiting")
    if errors := run.reported("error", 4) or run.reported("cell error", 4):
        return Trial(status="error", problem=explain_error(errors[0], program))
    if run.exit_status:
        message = msg("Your program ended with exit status %(status)s.", status=run.exit_status)
        return Trial(status="error", problem=Problem(message=message))
    return Trial(status="finished")


def _transcript(stdout: str) -> tuple[list[TranscriptPart], bool]:
    parts = [
        TranscriptPart(kind="input" if at % 2 else "output", text=text)
        for at, piece in enumerate(_TYPED.split(stdout[-SHOWN_CHARACTERS:]))
        if (text := _UNSEEN.sub("", piece))
    ]
    return parts, len(stdout) > SHOWN_CHARACTERS
