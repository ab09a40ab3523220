"""Checking an installation. Each finding says what is wrong and what to do."""

import shutil
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sqlalchemy import func, select

from lti_grader.config import Settings, unknown_variables
from lti_grader.db.tables.gradebook import Delivery
from lti_grader.db.tables.platforms import Platform
from lti_grader.errors import UserError
from lti_grader.jobs.queues import open_queue
from lti_grader.jobs.registry import Queue
from lti_grader.languages import all_languages
from lti_grader.marking.compiled.programs import toolchain_problem
from lti_grader.marking.sandbox import Sandbox
from lti_grader.services.operating import exposure, monitoring
from lti_grader.services.site import Site, open_existing

LOW_DISK_BYTES = 2**30
STALLED_SECONDS = 300


class Finding(NamedTuple):
    check: str
    state: Literal["ok", "warning", "failed"]
    detail: str


def examine(settings: Settings) -> Iterator[Finding]:
    dangers = exposure.dangers(settings, "localhost")
    yield Finding("settings", "failed" if dangers else "ok", " ".join(map(str, dangers)) or settings.url)
    if unknown := unknown_variables():
        yield Finding(
            "settings", "warning", f"No setting is called {' or '.join(unknown)}. Check the spelling."
        )
    sandbox = Sandbox.from_settings(settings)
    problem = sandbox.problem()
    yield Finding("sandbox", "failed" if problem else "ok", str(problem or "A program ran in it."))
    if not problem:
        yield from _toolchains(sandbox)
    try:
        site = open_existing(settings)
    except UserError as error:
        yield Finding(
            "database", "failed" if settings.database_url or settings.data.exists() else "warning", str(error)
        )
        return
    yield Finding("database", "ok", site.database.engine.url.render_as_string().partition("?")[0])
    yield from (check(site) for check in (_disk, _queue, _workers, _platforms, _deliveries))


def _toolchains(sandbox: Sandbox) -> Iterator[Finding]:
    """One that is missing is no failure, since a Python course needs none."""
    for language in all_languages().values():
        if not language.toolchain:
            continue
        if problem := toolchain_problem(sandbox, language):
            yield Finding(language.key, "failed" if language.is_installed else "warning", str(problem))
        else:
            yield Finding(language.key, "ok", f"A program in {language.name} was compiled and ran.")


def _disk(site: Site) -> Finding:
    free = shutil.disk_usage(site.settings.data).free
    detail = f"{free / 2**30:.1f} GB free in {site.settings.data}"
    return Finding("disk", "ok" if free >= LOW_DISK_BYTES else "warning", detail)


def _queue(site: Site) -> Finding:
    try:
        waiting = sum(open_queue(site, queue).pending_count() for queue in Queue)
    except Exception as error:  # Each driver has errors of its own.
        return Finding("queue", "failed", f"Check LTI_GRADER_QUEUE_URL. {str(error).splitlines()[0]}")
    return Finding("queue", "ok", f"{waiting} jobs queued")


def _workers(site: Site) -> Finding:
    with site.database.read() as db:
        backlogs = monitoring.backlogs(db)
    if stalled := [backlog.kind for backlog in backlogs if backlog.oldest_seconds > STALLED_SECONDS]:
        return Finding("workers", "failed", f"Jobs are overdue ({', '.join(stalled)}). Is a worker running?")
    if fatal := [backlog.kind for backlog in backlogs if backlog.fatal]:
        advice = "Check that they have enough memory, then run lti-grader retry-jobs."
        return Finding("workers", "warning", f"Workers died in jobs ({', '.join(fatal)}). {advice}")
    if failing := [backlog.kind for backlog in backlogs if backlog.failing]:
        return Finding(
            "workers", "warning", f"Jobs are failing ({', '.join(failing)}). See the workers' log."
        )
    return Finding("workers", "ok", "No job is overdue.")


def _platforms(site: Site) -> Finding:
    with site.database.read() as db:
        enabled = db.scalar(select(func.count()).where(Platform.enabled))
    if not enabled:
        return Finding("platforms", "warning", "None is registered. See lti-grader platform --help.")
    return Finding("platforms", "ok", f"{enabled} enabled. Test one with lti-grader platform diagnose.")


def _deliveries(site: Site) -> Finding:
    with site.database.read() as db:
        counts = monitoring.grades_by_state(db)
    detail = ", ".join(f"{count} {state}" for state, count in counts.items())
    if counts[Delivery.FAILED]:
        return Finding("grades", "warning", f"{detail}. Each course's Delivery page gives the causes.")
    return Finding("grades", "ok", detail)
