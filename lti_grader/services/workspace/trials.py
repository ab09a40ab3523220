"""Run and Check. Neither spends an attempt or changes a mark.

A page stores a request and a worker stores its outcome. Each person has one request, and one job, so nobody
can take more than one place in the queue.
"""

import secrets
import time
from datetime import timedelta
from typing import Literal

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.locks import lock_students
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.workspace import TrialRequest
from lti_grader.errors import UserError
from lti_grader.formats.hand_ins import HandIn, read_project
from lti_grader.marking.criteria import Criteria, Record
from lti_grader.marking.evaluation import evaluate
from lti_grader.marking.program import arrange, which_ran
from lti_grader.marking.results import Evaluation, Problem
from lti_grader.marking.sandbox import SandboxBusy, SandboxUnavailable
from lti_grader.marking.trial import Trial, run_trial
from lti_grader.messages import Message, msg
from lti_grader.services.assignments import evaluating
from lti_grader.services.assignments.rules import criteria_of, language_of
from lti_grader.services.site import Site
from lti_grader.services.workspace import drafts, runs

TRY = "try_program"
FORGET = "forget_trial_requests"

MAX_INPUT_CHARACTERS = 20_000
CHECK_SECONDS = 60
GIVE_UP_AFTER = timedelta(seconds=CHECK_SECONDS * 2)
KEPT_FOR = timedelta(hours=1)

_UNAVAILABLE = msg("The server cannot run programs just now. You can still write your code and hand it in.")
_REPLACED = msg("This was stopped, because you started another run in another tab.")


class TrialInput(Record):
    """What to try. ``ended`` says that no input follows ``stdin``."""

    kind: Literal["run", "check"]
    files: dict[str, str]
    stdin: str = ""
    ended: bool = False
    carried_from: int | None = None
    """The attempt whose data files go with these."""


class TrialOutcome(Record):
    """A run's ``trial``, a check's ``evaluation``, or why there is neither."""

    trial: Trial | None = None
    evaluation: Evaluation | None = None
    refusal: Message | None = None
    note: Message | None = None
    """Says which file was the program, where another might have been."""

    @property
    def problems(self) -> list[Problem]:
        found = [self.trial.problem] if self.trial else []
        for case in self.evaluation.cases if self.evaluation else ():
            found += [case.problem, *(test.problem for test in case.tests)]
        return [problem for problem in found if problem]


class _Abandoned(Exception):
    pass


def for_check(criteria: Criteria, *, is_staff: bool) -> Criteria:
    """The criteria with the tests that this person may check: for a student, the visible ones."""
    cases = [case for case in criteria.cases if is_staff or not case.hidden]
    return criteria.model_copy(update={"cases": cases})


def request(
    db: Session,
    exercise: Exercise,
    member: Member,
    order: TrialInput,
    continues: int | None,
    *,
    is_staff: bool,
) -> int:
    """Ask for a trial in place of the person's last, and return its number.

    One that ``continues`` the last, with more input, draws the same random numbers and is the same run.
    """
    drafts.check_size(order.files)
    if len(order.stdin) > MAX_INPUT_CHARACTERS:
        raise UserError("A run takes up to %(limit)s characters of input.", limit=MAX_INPUT_CHARACTERS)
    lock_students(db, [member.id])
    row = db.get(TrialRequest, member.id) or TrialRequest(member_id=member.id)
    if continues is None:
        row.seed, row.run_id = secrets.randbits(31), None
    elif (row.number, row.exercise_id) != (continues, exercise.id):
        raise UserError("That run has ended. Press Run to start again.")
    row.number, row.exercise_id, row.is_staff = secrets.randbits(31), exercise.id, is_staff
    row.requested_at, row.order, row.outcome = now(), order.model_dump(), None
    db.add(row)
    outbox.owe(db, TRY, member.id)
    return row.number


def stop(db: Session, member: Member) -> None:
    lock_students(db, [member.id])
    db.execute(delete(TrialRequest).filter_by(member_id=member.id))


def outcome_of(db: Session, member_id: int, number: int) -> TrialOutcome | None:
    """A trial's outcome, or None while it is awaited."""
    query = select(TrialRequest.requested_at, TrialRequest.outcome)
    row = db.connection().execute(query.filter_by(member_id=member_id, number=number)).first()
    if row is None:
        return TrialOutcome(refusal=_REPLACED)
    if row.outcome is not None:
        return TrialOutcome.model_validate(row.outcome)
    return TrialOutcome(refusal=_UNAVAILABLE) if now() - row.requested_at > GIVE_UP_AFTER else None


def carry_out(site: Site, member_id: int, _: Progress) -> None:
    with site.database.read() as db:
        asked = db.get(TrialRequest, member_id)
        if asked is None or outcome_of(db, member_id, asked.number):
            return
        criteria, starter = criteria_of(asked.exercise), asked.exercise.starter_text
        order = TrialInput.model_validate(asked.order)
        sent = read_project(
            drafts.entries(db, asked.exercise, order.files, order.carried_from),
            language=language_of(asked.exercise),
        )
    try:
        outcome = _try(site, asked, order, sent, criteria, starter)
    except _Abandoned:
        return
    except (SandboxBusy, SandboxUnavailable) as error:
        # Someone is watching, so they are told at once and nothing is retried.
        cause = evaluating.try_later(error).cause
        outcome = TrialOutcome(refusal=cause if asked.is_staff else _UNAVAILABLE)
    except UserError as error:
        outcome = TrialOutcome(refusal=error.message)
    with site.database.write(shared=True) as db:
        lock_students(db, [member_id])
        if (row := db.get(TrialRequest, member_id)) is None or row.number != asked.number:
            return
        # Staff may have been trying a student's code, which must not outlive that student's erasure.
        row.outcome, row.order = outcome.model_dump(mode="json"), {}
        if not row.is_staff and not outcome.refusal:
            row.run_id = runs.record(db, row, order.files, outcome.problems)


def _try(
    site: Site, asked: TrialRequest, order: TrialInput, sent: HandIn, criteria: Criteria, starter: str
) -> TrialOutcome:
    sandbox, started = evaluating.sandbox_of(site), time.monotonic()
    files = {file.clean_name: file.text for file in sent.files}
    attachments = dict(sent.attachments)
    if not files:
        raise UserError("None of these files is a program. Name one %(name)s.", name=criteria.filename)
    program = arrange(files, criteria.filename, attachments)
    note = which_ran(program, files, criteria)
    if order.kind == "run":
        lines = order.stdin.split("\n")[:-1]
        trial = run_trial(sandbox, program, criteria, lines, asked.seed, order.ended)
        if (
            trial.problem
            and trial.problem.error == "NoMain"
            and {one.kind for one in criteria.cases} == {"call"}
        ):
            raise UserError("This exercise needs no main function. Press Check, or add one to use Run.")
        return TrialOutcome(trial=trial, note=note)

    def stop_if_unwanted(done: int, total: int) -> None:
        with site.database.read() as db:
            if outcome_of(db, asked.member_id, asked.number):
                raise _Abandoned
        if done < total and time.monotonic() - started > CHECK_SECONDS:
            raise UserError("The check was stopped after a minute. Use Run to see why the program is slow.")

    checked = for_check(criteria, is_staff=asked.is_staff)
    found = evaluate(sandbox, files, checked, starter, progress=stop_if_unwanted, attachments=attachments)
    return TrialOutcome(evaluation=Evaluation(cases=found.cases, broken_rules=found.broken_rules), note=note)


def forget_old(site: Site, _: int, __: Progress) -> None:
    with site.database.write_unlocked() as db:
        old = select(TrialRequest.member_id).where(TrialRequest.requested_at < now() - KEPT_FOR)
        db.execute(
            delete(TrialRequest).where(TrialRequest.member_id.in_(old.with_for_update(skip_locked=True)))
        )
