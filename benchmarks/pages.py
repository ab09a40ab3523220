"""How fast every page answers in a class of 2,000: ``python -m benchmarks.pages [--data DIR]``.

The class is the sample course's, or a course folder's, repeated until it is large enough. It is trained,
assessed, marked and released, and then each page that links reach is fetched in this process.
"""

import argparse
import math
import re
import statistics
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import select, update

from lti_grader.config import Settings
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Course, Member
from lti_grader.db.tables.gradebook import Delivery, Grade
from lti_grader.demo.sample import cohorts
from lti_grader.formats.course_folder import CourseContents, Student, read_course_folder
from lti_grader.jobs.runner import run_owed
from lti_grader.services import changes
from lti_grader.services.gradebook import postings
from lti_grader.services.imports import drafts
from lti_grader.services.site import Site, open_site
from lti_grader.web.app import create_app
from lti_grader.web.server import Server
from tests.support.classroom import Classroom
from tests.support.crawling import crawl, one_of_each, queries_run
from tests.support.release_pages import release_estimates
from tests.support.web import visit_as

TARGET_MS = 200
REQUESTS = 20


def read(folder: Path | None, target: str) -> CourseContents:
    if folder is None:
        return cohorts.last_year(datetime.now(UTC))
    found = read_course_folder(folder, "cp1252")
    work = list(found.submissions(lambda done, total: None))
    return CourseContents(found.roster, work, {target: found.marks(target)}, found.plan)


def repeated(contents: CourseContents, size: int) -> CourseContents:
    copies = range(math.ceil(size / len(contents.roster)))
    roster = [
        Student(f"{one.id}-{n}", one.section, f"Student {one.id} {n}")
        for n in copies
        for one in contents.roster
    ]
    kept = {student.id for student in roster[:size]}
    work = [one._replace(student=f"{one.student}-{n}") for n in copies for one in contents.submissions]
    marks = {
        exam: {f"{student}-{n}": mark for n in copies for student, mark in by_student.items()}
        for exam, by_student in contents.marks.items()
    }
    return replace(
        contents, roster=roster[:size], submissions=[one for one in work if one.student in kept], marks=marks
    )


def build(site: Site, contents: CourseContents) -> None:
    classroom = Classroom(site)
    drafts.import_course(site, classroom.cohort.id, contents)
    # The pages read the same rows whichever kind of model wrote them, and this kind trains fastest.
    classroom.configure(target=dict.fromkeys(contents.marks, 1), model_kind="index")
    run_owed(
        site, changes.MEASURE, changes.TRAIN, changes.ASSESS_CLASS, changes.ASSESS_STUDENTS, changes.TALLY
    )
    release_estimates(classroom, visit_as(create_app(site), classroom.teacher))
    with site.database.write() as db:
        cohort = db.get_one(Course, classroom.course.id).cohort
        db.execute(update(Member).values(user_id=Member.key))
        grades = [
            postings.OwedGrade(one, 50)
            for one in db.scalars(select(Member.id).where(Member.studies_in(cohort.id)))
        ]
        for assignment in db.scalars(select(Assignment)).all():
            column = postings.ensure_column(
                db, cohort, assignment, label=assignment.title, maximum=100, url=assignment.key
            )
            postings.owe_grades(db, column, grades)
        db.execute(update(Grade).values(state=Delivery.DELIVERED))


def measure(site: Site, only: str) -> None:
    app = Server(site, "127.0.0.1", 0, processes=1).load()
    with site.database.read() as db:
        people = db.scalars(select(Member).order_by(Member.id).limit(2)).all()
    print(f"{'page':<44}{'queries':>8}{'p95 ms':>8}{'CPU ms':>8}{'p95 / target':>14}")
    for person in people:
        client = visit_as(app, person)
        pages = crawl(client, "/courses/1/", per_endpoint=2)
        # Unfiltered lists are the slow ones, whatever the size of their first page.
        for url in sorted(one_of_each({url: page for url, page in pages.items() if "?" not in url})):
            path = url.removeprefix("/courses/1")
            if not re.search(only, path):
                continue
            with queries_run(site) as statements:
                client.get(url)
            wall, cpu = [], []
            for _ in range(REQUESTS):
                started, used = time.perf_counter(), time.process_time()
                client.get(url)
                wall.append(time.perf_counter() - started)
                cpu.append(time.process_time() - used)
            p95, p95_cpu = (
                1000 * statistics.quantiles(times, n=20, method="inclusive")[-1] for times in (wall, cpu)
            )
            name = f"{person.role} {path}"
            print(
                f"{name:<44}{len(statements):>8}{p95:>8.0f}{p95_cpu:>8.0f}{p95 / TARGET_MS:>14.2f}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=2000)
    parser.add_argument("--data", type=Path, help="a folder that holds the course folder codebench")
    parser.add_argument("--keep", type=Path, help="build the class here, or use the one built here before")
    parser.add_argument("--only", default="", help="time only the paths that match this pattern")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        is_built = options.keep and options.keep.exists()
        site = open_site(Settings(data=options.keep or Path(scratch), database_url=None))
        if not is_built:
            build(
                site,
                repeated(read(options.data and options.data / "codebench", "exam_mean"), options.students),
            )
        measure(site, options.only)


if __name__ == "__main__":
    main()
