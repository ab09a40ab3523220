"""Two writers at once: one is stopped before one of its SQL statements, and the other starts just then.

By default each writer but the commands and the model's meets one other. ``--race-rounds N`` races every pair
N times, stopping at new places.
"""

import random
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import combinations_with_replacement

import pytest
from sqlalchemy import event, func, select, text

from lti_grader.db.tables.courses import Member
from tests.races.commands import COMMANDS
from tests.races.scene import Scene
from tests.races.writers import WRITERS
from tests.support.marking import text_of
from tests.support.site import on_each_database

pytestmark = pytest.mark.slow

HEAD_START_SECONDS = 0.25
"""If the second writer has not finished by then, it is taken to be waiting for the first one's lock."""
NEED_A_MODEL = {
    "adas_estimate_is_overridden",
    "estimates_are_released",
    "estimates_are_withdrawn",
    "the_model_is_back_tested",
    "the_model_is_trained",
}
"""Slow to set up, so they are raced only on request, and against those who share rows with them."""
MEET_THE_MODEL = NEED_A_MODEL | {
    *("ada_uploads", "ada_is_assessed", "the_class_is_assessed", "grades_are_delivered"),
    *("ada_is_erased", "a_new_term_starts", "settings_change", "marks_are_imported"),
    *("the_old_term_expires", "the_lms_is_pulled", "a_copy_is_opened", "import_undo"),
}


class Gate:
    """Counts a database's statements, and holds up the one with a given number until it is opened."""

    def __init__(self, site, stop_at=None):
        self.engine, self.stop_at, self.count = site.database.engine, stop_at, 0
        self.reached, self.opened = threading.Event(), threading.Event()

    def __enter__(self):
        event.listen(self.engine, "before_cursor_execute", self._pass)
        return self

    def __exit__(self, *_):
        event.remove(self.engine, "before_cursor_execute", self._pass)

    def _pass(self, *_):
        self.count += 1
        if self.count == self.stop_at and not self.reached.is_set():
            self.reached.set()
            self.opened.wait()


@pytest.fixture(scope="session")
def statement_counts():
    return {}


@pytest.fixture
def race(site, tool_url, lms, visit, statement_counts, monkeypatch):
    # A command's statements then pass the same gate.
    monkeypatch.setattr("lti_grader.services.site.open_site", lambda settings: site)
    monkeypatch.setenv("LTI_GRADER_DATA", str(site.settings.data))

    def statements_of(name):
        """Alone, a writer must succeed, or its races would prove nothing."""
        key = site.database.is_sqlite, name
        if key not in statement_counts:
            scene = Scene(site, lms, visit)
            write = WRITERS[name](scene)
            with Gate(site) as gate:
                reply = write()
            assert reply is None or reply.status_code < 400, f"{name}: {text_of(reply)}"
            assert gate.count > 3, f"{name} had nothing to do"
            scene.check()
            statement_counts[key] = gate.count
        return statement_counts[key]

    def race(first, second, share, head_start=HEAD_START_SECONDS):
        """Start the second writer when the first is this share done. True if it finished meanwhile."""
        stop_at = 1 + int(share * statements_of(first))
        print(f"{first} stops at statement {stop_at}, and {second}")
        scene = Scene(site, lms, visit)
        writes = [WRITERS[name](scene) for name in (first, second)]
        with Gate(site, stop_at) as gate, ThreadPoolExecutor(2) as pool:
            stopped = pool.submit(writes[0])
            stopped.add_done_callback(lambda _: gate.reached.set())
            gate.reached.wait()
            overtaking = pool.submit(writes[1])
            overtook = bool(wait([overtaking], head_start).done)
            gate.opened.set()
        for reply in (stopped.result(), overtaking.result()):
            assert reply is None or reply.status_code < 500, text_of(reply)
        scene.check()
        return overtook

    return race


@on_each_database
@pytest.mark.parametrize(
    ("upload", "other"),
    [
        ("ada_uploads_to_the_untested", "the_untested_is_deleted"),
        ("ada_uploads_to_the_imported", "the_import_is_undone"),
        ("ada_uploads_to_the_untested", "first_criteria_apply"),
        ("ada_uploads", "ada_is_erased"),
    ],
)
def test_an_upload_is_kept_and_marked_or_else_refused(race, upload, other):
    for share in (0.6, 0.99):
        race(upload, other, share)


@on_each_database
@pytest.mark.parametrize(
    "job", ["files_are_measured", "the_class_is_assessed", "ada_is_assessed", "the_work_is_compared"]
)
def test_a_job_survives_the_erasure_of_a_student_whose_work_it_has_read(race, job):
    race(job, "ada_is_erased", 0.4)


@on_each_database
@pytest.mark.parametrize(
    ("command", "other"),
    [("import_course", "the_old_term_expires"), ("import_archives", "a_new_term_starts")],
)
def test_an_import_whose_term_ends_meanwhile_is_marked_or_else_refused(race, command, other):
    race(command, other, 0.08, head_start=30)


@pytest.mark.postgres
@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
@pytest.mark.parametrize("adas", ["ada_uploads", "ada_launches", "an_attempt_is_marked"])
def test_in_a_rush_one_students_writes_do_not_wait_for_anothers(race, adas):
    assert race("cy_uploads", adas, 0.8, head_start=30)


@on_each_database
def test_a_reader_sees_one_snapshot_and_a_writer_the_latest_rows(site, classroom):
    members = select(func.count(Member.id))
    with site.database.read() as db:
        before = db.scalar(members)
        classroom.member()
        assert db.scalar(members) == before
    with site.database.write(classroom.course.id) as db:
        assert db.scalar(members) == before + 1
        assert site.database.is_sqlite or db.scalar(text("SHOW transaction_isolation")) == "read committed"


def pytest_generate_tests(metafunc):
    if "pairs" not in metafunc.fixturenames:
        return
    names = list(WRITERS)
    if rounds := metafunc.config.getoption("--race-rounds"):
        every = list(combinations_with_replacement(names, 2)) * rounds
        every = [pair for pair in every if set(pair) <= MEET_THE_MODEL or not NEED_A_MODEL.intersection(pair)]
        batches = {name: [pair for pair in every if pair[0] == name] for name in names}
    else:
        names = [name for name in names if name not in NEED_A_MODEL | COMMANDS]
        random.Random(0).shuffle(names)
        batches = {"sample": list(zip(names[::2], names[1::2] + names[:1], strict=False))}
    metafunc.parametrize("pairs", batches.values(), ids=batches)


@on_each_database
def test_writers_that_meet_lose_nothing_and_leave_nothing_unmarked(race, pairs):
    chance = random.Random(pairs[0][0])
    for pair in pairs:
        race(*chance.sample(pair, 2), chance.random())
