"""Playing a term over HTTP, through the same pages as its teacher and students."""

import queue
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from sqlalchemy import select

from lti_grader.db.base import now
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.demo.browser import Browser, HtmlForm, Page
from lti_grader.demo.script import Script
from lti_grader.demo.seeding import PAST_TERM, TermContents, add_activities
from lti_grader.demo.stage import RunningDemo
from lti_grader.errors import UserError
from lti_grader.formats.course_folder import CourseContents, write_course_folder
from lti_grader.services.forecasting import models
from lti_grader.services.gradebook import postings
from lti_grader.services.gradebook.delivery import status
from lti_grader.services.imports.incoming import Work

Step = Callable[[str], AbstractContextManager[Progress]]
"""Shows a step's name, and gives the callback for its progress."""

UPLOADS_AT_ONCE = 3


def play(stage: RunningDemo, script: Script, step: Step) -> dict[str, float | None]:
    """Each student's continuous assessment, as the LMS's gradebook holds it in the end."""
    term = TermContents(stage, script.this_term)
    marked_cohort_id = term.load([], with_marks=False)
    add_activities(stage, script.labs)
    with step("Launching") as progress:
        for done, student in enumerate(stage.students.values(), 1):
            stage.launch(student).close()
            progress(done, len(stage.students))
    with step("Uploading") as progress:
        if remaining := _upload(stage, term, progress):
            term.load(remaining, with_marks=False)
    if script.past_term:
        past = TermContents(stage, script.past_term, PAST_TERM)
        marked_cohort_id = past.load(past.work, with_marks=False)
    with step("Measuring") as progress:
        _wait_for_workers(stage, progress)

    with stage.launch(stage.teacher) as teacher:
        with step("Training") as progress:
            _import_marks(stage, teacher, script.past_term or script.this_term, marked_cohort_id)
            _wait_for_workers(stage, progress)
        with step("Releasing") as progress:
            _release(stage, teacher, progress)

    columns = stage.dashboard.course.columns.values()
    column = next((one for one in columns if one.resource_id == postings.column_key(None)), None)
    return {student: column.grade(user) if column else None for student, user in stage.students.items()}


def _upload(stage: RunningDemo, term: TermContents, progress: Progress) -> list[Work]:
    """Upload each attempt as the teacher, with its date and score. Returns what the form cannot take."""
    with stage.tool.site.database.read() as db:
        by_user = {m.user_id: m.id for m in db.scalars(select(Member).filter_by(cohort_id=stage.cohort_id))}
        keys = select(Assignment.key, Exercise.key, Assignment.id, Exercise.id).join(Exercise)
        rows = db.execute(keys.where(Assignment.cohort_id == stage.cohort_id))
        ids = {(assignment, exercise): found for assignment, exercise, *found in rows}
    browsers: queue.SimpleQueue[Browser] = queue.SimpleQueue()
    for _ in range(UPLOADS_AT_ONCE):
        browser = stage.launch(stage.teacher)
        browser.get(stage.url("/imports/new/marks"))
        browser.headers["X-CSRFToken"] = Page(browser.page).form("files").fields["csrf_token"]
        browsers.put(browser)

    def upload(work: Work) -> bool:
        if not (work.files and work.submitted_at and work.submitted_at <= now() and len(work.people) == 1):
            return False
        assignment_id, exercise_id = ids[work.assignment, work.exercise or ""]
        member_id = by_user[stage.students[term.student_of(work)].id]
        browser = browsers.get()
        try:
            reply = browser.post(
                stage.url(f"/assignments/{assignment_id}/students/{member_id}/upload"),
                data={
                    "csrf_token": browser.headers["X-CSRFToken"],
                    "exercise": exercise_id,
                    "submitted_at": work.submitted_at.isoformat(),
                    "known_score": None if work.score is None else work.score * 100,
                    "known_tries": work.tries,
                },
                files=[("files", (file.name, file.data)) for file in work.files],
                allow_redirects=False,
            )
        finally:
            browsers.put(browser)
        if reply.status_code != 400:
            reply.raise_for_status()
        return reply.is_redirect

    in_order = sorted(term.work, key=lambda work: work.submitted_at or now())
    remaining = []
    pool = ThreadPoolExecutor(UPLOADS_AT_ONCE)
    try:
        for done, (work, uploaded) in enumerate(zip(in_order, pool.map(upload, in_order), strict=True), 1):
            remaining += [] if uploaded else [work]
            progress(done, len(in_order))
    finally:
        pool.shutdown(cancel_futures=True)
    return remaining


def _import_marks(stage: RunningDemo, teacher: Browser, contents: CourseContents, cohort_id: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_course_folder(Path(folder), replace(contents, submissions=[]))
        sheet = Path(folder, "grades.csv").read_bytes()
    term = "this" if cohort_id == stage.cohort_id else cohort_id
    teacher.get(stage.url("/imports/new/marks"))
    teacher.submit("files", {"term": term}, files={"files": ("grades.csv", sheet)}).raise_for_status()
    teacher.submit("exams-0-use").raise_for_status()
    result = teacher.submit("/confirm").url
    stage.tool.wait_for(lambda: _form(teacher, result, "/undo") or _form(teacher, result, "/discard"))
    if "/undo" not in teacher.page.text:
        raise UserError("The exam marks could not be imported.")


def _wait_for_workers(stage: RunningDemo, progress: Progress) -> None:
    def idle() -> bool:
        with stage.tool.site.database.read() as db:
            job = models.pending_work(db, db.get_one(Course, stage.course_id))
        if job and (job.failed or job.failures > 1):
            raise UserError("The job %(job)s failed: %(cause)s", job=job.kind, cause=str(job.cause))
        if job and job.total:
            progress(job.done, job.total)
        return job is None

    stage.tool.wait_for(idle)


def _release(stage: RunningDemo, teacher: Browser, progress: Progress) -> None:
    url = stage.url("/release")
    create_column = _form(teacher, url, "/release/column")
    if create_column is None:
        # The model abstains, or nobody has enough work.
        return
    teacher.submit(create_column).raise_for_status()
    weight = stage.tool.wait_for(lambda: _form(teacher, url, "/release/weight"))
    teacher.submit(weight, {"confirmed": "y"}).raise_for_status()
    while publish := _form(teacher, url, "/release/publish"):
        teacher.submit(publish).raise_for_status()

    def delivered() -> bool:
        with stage.tool.site.database.read() as db:
            tally = status.tally(db, db.get_one(Cohort, stage.cohort_id))
        if tally.failed:
            raise UserError("Grades did not reach the gradebook: %(cause)s", cause=str(tally.cause))
        progress(tally.delivered, tally.delivered + tally.waiting)
        return not tally.waiting

    stage.tool.wait_for(delivered)


def _form(browser: Browser, url: str, action: str) -> HtmlForm | None:
    browser.get(url).raise_for_status()
    return next((form for form in Page(browser.page).forms if form.action.endswith(action)), None)
