"""What each release stored still opens whole. Each folder here was written by the release that names it."""

import csv
import gzip
import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from sqlalchemy import func, select

from lti_grader.assessment.arrays import moment_of
from lti_grader.assessment.assessing import assess
from lti_grader.assessment.folder import load_course
from lti_grader.assessment.model import VERSION, Model
from lti_grader.cli import cli
from lti_grader.config import Settings
from lti_grader.db.base import now
from lti_grader.db.tables import Base
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Course, Member, Role
from lti_grader.db.tables.estimates import METHOD_VERSION, Purpose, StoredAssessment
from lti_grader.db.tables.gradebook import Grade
from lti_grader.formats.course_folder import read_course_folder
from lti_grader.jobs.runner import run_owed
from lti_grader.services import changes
from lti_grader.services.assignments import marks
from lti_grader.services.forecasting import models, refreshing
from lti_grader.services.site import open_site
from lti_grader.web.app import create_app
from tests.support.connection import words
from tests.support.site import on_each_database
from tests.support.web import visit_as

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


def unpacked(path, folder):
    (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return str(folder / path.stem)


def grades(site):
    with site.database.read() as db:
        query = (
            select(Member.key, StoredAssessment.grade)
            .join(Member)
            .where(StoredAssessment.purpose == Purpose.RELEASABLE)
        )
        return dict(db.execute(query).all())


def test_its_students_still_read_their_own_work(release, expected, tmp_path):
    settings = Settings(data=tmp_path / "data", secret=expected["secret"])
    backup = unpacked(release / "database.sqlite.gz", tmp_path)
    assert CliRunner().invoke(cli, ["restore", backup], env=settings.environment()).exit_code == 0
    site = open_site(settings)
    with site.database.read() as db:
        attempt = db.scalars(select(Attempt).order_by(Attempt.id.desc())).first()
        assignment, client = attempt.exercise.assignment, visit_as(create_app(site), attempt.members[0])
        course = f"/courses/{assignment.cohort.course_id}"
    assert assignment.opens_untested
    assert assignment.title in words(client.get(f"{course}/assignments"))
    assert (
        f"/attempts/{attempt.id}"
        in client.get(f"{course}/assignments/{assignment.id}?exercise={attempt.exercise_id}").text
    )
    site.database.engine.dispose()


@pytest.mark.slow
@on_each_database
def test_its_database_keeps_every_row_and_gives_the_same_grades(release, expected, database_url, tmp_path):
    settings = Settings(data=tmp_path / "data", database_url=database_url, secret=expected["secret"])
    backup = unpacked(release / "database.sqlite.gz", tmp_path)
    assert CliRunner().invoke(cli, ["restore", backup], env=settings.environment()).exit_code == 0
    site = open_site(settings)
    with site.database.write() as db:
        for name, rows in expected["rows"].items():
            # The first became statements, which the test of undoing relies on. An upgrade adds to the second.
            if name in ("import_changes", "outbox"):
                continue
            assert len(db.execute(select(Base.metadata.tables[name])).all()) == rows, name
        course, teacher = db.scalar(select(Course)), db.scalar(select(Member).filter_by(role=Role.TEACHER))
        student_id = db.scalar(
            select(func.max(StoredAssessment.member_id)).where(StoredAssessment.grade.is_not(None))
        )
        changes.class_changed(db, course.cohort)
    client = visit_as(create_app(site), teacher)
    for page in ("", "trust", "release", "delivery", "assignments", "attempts/1", f"students/{student_id}"):
        assert client.get(f"/courses/{course.id}/{page}", follow_redirects=True).status_code == 200, page
    run_owed(site, changes.ASSESS_CLASS)
    assert grades(site) == pytest.approx(expected["grades"], abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("posted", "idle_days", "owed"),
    [(4, 1, (5, "waiting")), (5, 1, (5, "delivered")), (4, 61, (4, "delivered"))],
)
def test_upgrading_posts_the_marks_that_differ_unless_the_course_is_over(
    release, expected, tmp_path, posted, idle_days, owed
):
    settings = Settings(data=tmp_path / "data", secret=expected["secret"])
    backup = unpacked(release / "database.sqlite.gz", tmp_path)
    with closing(sqlite3.connect(backup)) as old, old:
        old.execute("UPDATE members SET launched_at = ?", [f"{now() - timedelta(idle_days):%F %T.%f}"])
        old.execute("UPDATE grades SET score = ? WHERE column_id = 1", [posted])
    assert CliRunner().invoke(cli, ["restore", backup], env=settings.environment()).exit_code == 0
    site = open_site(settings)
    run_owed(site, marks.REFRESH)
    with site.database.read() as db:
        assert db.execute(select(Grade.score, Grade.state).filter_by(column_id=1)).all() == [owed]
    site.database.engine.dispose()


def test_its_model_gives_its_course_folder_the_same_grades(release, expected, tmp_path):
    model = unpacked(release / "model.json.gz", tmp_path)
    rows = csv.DictReader(
        CliRunner().invoke(cli, ["predict", model, str(release / "course")]).stdout.splitlines()
    )
    predicted = {row["student"]: float(row["grade"]) if row["grade"] else None for row in rows}
    assert predicted == pytest.approx(expected["predicted"], abs=0.01)


def test_every_stage_of_its_model_is_carried_over_and_still_tells_students_apart(release, expected):
    """Earlier stages hold weights on features that have merged, so their grades move: see the changelog."""
    model = Model.from_json(gzip.decompress((release / "model.json.gz").read_bytes()))
    model = Model.from_json(model.to_json())
    course = load_course(read_course_folder(release / "course"))
    assert model.version == VERSION
    for stage in model.stages[1:]:
        students = assess(model, course, moment_of(stage.end - 5)).students
        given = {each.student: each.estimate.grade for each in students if each.estimate}
        pairs = [(grade, expected["predicted"][student]) for student, grade in given.items()]
        assert len(pairs) > len(students) / 2
        assert np.corrcoef(pairs, rowvar=False)[0, 1] > 0.5
        assert np.subtract(*np.mean(pairs, axis=0)) == pytest.approx(0, abs=0.7)


@pytest.mark.slow
def test_its_snapshots_read_the_same_after_the_upgrade_has_retrained(release, expected, tmp_path):
    settings = Settings(data=tmp_path / "data", database_url=None, secret=expected["secret"])
    backup = unpacked(release / "database.sqlite.gz", tmp_path)
    assert CliRunner().invoke(cli, ["restore", backup], env=settings.environment()).exit_code == 0
    site = open_site(settings)
    for _ in range(2):
        refreshing.refresh(site, 0, None)
        run_owed(site, changes.MEASURE, changes.TRAIN, changes.ASSESS_CLASS)
    with site.database.read() as db:
        student = db.scalar(select(Member).filter_by(key="sample25"))
        assert models.in_use(db, student.cohort.course).method_version == METHOD_VERSION
        assert (models.outdated(db), len(models.history(db, student.cohort.course))) == ([], 2)
    page = words(visit_as(create_app(site), student).get("/courses/1/progress"))
    assert "6.47 (5.7 to 7.3)" in page
    assert "up to 20 Apr 2025, not your exam mark. Marks go up to 10, and 5 is a pass." in page
    assert "Scores are higher than is usual in the class +1.6" in page
