"""While an assignment hides names, no page or download shows its work together with its author."""

import io
import re
from zipfile import ZipFile

import pytest

from lti_grader.db.tables.courses import Role
from lti_grader.db.tables.markers import MarkingPlan
from lti_grader.formats.hand_ins import AttachedFile
from lti_grader.marking.criteria import Case, Weights
from lti_grader.services.assignments.anonymity import FileAliases
from tests.services.cohorts.test_past_terms import start_new_term
from tests.support.copying import DISGUISED, HONEST, ORIGINAL
from tests.support.crawling import crawl
from tests.support.forms import form_in
from tests.support.marking import text_of
from tests.support.site import on_each_database
from tests.web.test_similar_work import compare

NAMES = re.compile("Zebedee|Zenobia", re.IGNORECASE)
CODE = re.compile("#[0-9A-F]{6}")


def hide(work, hidden="y"):
    url = f"{work.classroom.url}/marking/assignments/{work.assignment.id}/markers"
    assert form_in(work.teacher, url, "Save the markers").send(hides_names=hidden).status_code == 303


@pytest.fixture
def work(lab, classroom, visit):
    """Zenobia has copied Zebedee, and both named their files after themselves."""
    work = lab(weights=Weights(tests=0, manual=1), assignment={"policy": {"group_size": 2}})
    work.teacher, work.page = visit(classroom.teacher), f"{classroom.url}/assignments/{work.assignment.id}"
    work.students = [classroom.member(name=name) for name in ("Zebedee", "Zenobia")]
    for one, source in zip(work.students, (ORIGINAL, DISGUISED), strict=True):
        report = AttachedFile(f"{one.name}/Report by {one.name}.pdf", b"%PDF")
        work.attempt = work.hand_in(one, source, name=f"{one.name.lower()}_lab.py", attachments=[report])
    for source in HONEST:
        work.hand_in(classroom.member(), source)
    (work.pair,) = compare(classroom)
    hide(work)
    return work


@pytest.mark.slow
@pytest.mark.parametrize("role", [Role.ASSISTANT, Role.TEACHER])
def test_no_page_has_a_name_beside_the_work_or_a_link_to_it(classroom, work, visit, role):
    marker = visit(classroom.member(role=role))
    starts = [f"{classroom.url}/{area}" for area in ("assignments", "similarity", "marking")]
    starts += [f"{classroom.url}/students/{one.id}" for one in work.students]
    pages = crawl(marker, *starts, per_endpoint=6)
    assert {"similarity.show", "work.attempt", "assignments.student"} <= {p.endpoint for p in pages.values()}
    for url, page in pages.items():
        leads_to_work = re.search(rf"/attempts/\d|/work/\d|/pairs/\d|{work.page}/students/", url + page.text)
        assert not (NAMES.search(page.text) and (leads_to_work or CODE.search(text_of(page)))), url
    attempt_id = work.attempt.rpartition("/")[2]
    assert marker.get(f"{starts[-1]}/work/{attempt_id}").status_code == 404


@on_each_database
def test_downloads_and_previews_have_no_names(classroom, work):
    teacher, receipt = work.teacher, work.attempt.replace("/marking", "")
    for link in re.findall(r'href="([^"]*/(?:files|attachments)/\d+)"', teacher.get(receipt).text):
        assert re.search(r"file-\d\.(py|pdf)", teacher.get(link).headers["Content-Disposition"])
    with teacher.post(f"{work.page}/work") as reply:
        names = ZipFile(io.BytesIO(reply.data)).namelist()
    assert (len(names), NAMES.search(" ".join(names))) == (8, None)
    assert "Left out while names" in teacher.get(f"{classroom.url}/students/{work.students[0].id}").text
    for reply in (
        teacher.post(f"{classroom.url}/similarity/pairs/{work.pair.id}/export"),
        teacher.get(f"{work.page}?export=submissions"),
        teacher.post(f"{work.page}/students/{work.students[0].id}/override", data={"points": 3}),
    ):
        assert (reply.status_code, NAMES.search(reply.text)) == (200, None)
        assert CODE.search(reply.text)


@pytest.mark.sandbox
def test_an_error_in_the_tests_does_not_give_the_files_name_away(classroom, lab, visit, sandbox):
    work = lab(cases=[Case(name="one", stdout="1")])
    work.teacher = visit(classroom.teacher)
    url = work.hand_in(classroom.member(), "print(1 / 0)\n", tests=None, name="zebedee.py")
    hide(work)
    for page in map(work.teacher.get, (url, url.replace("/marking", ""))):
        assert ("ZeroDivisionError" in page.text, NAMES.search(page.text)) == (True, None)


def test_a_project_keeps_the_names_that_it_needs_to_run():
    paths = ["Ana Ruiz/main.py", "Ana Ruiz/shapes/__init__.py", "Ana Ruiz/ana.py", "Ana.Ruiz", "file-1.py"]
    aliases = FileAliases.hiding(paths, given=["main.py"], code="import shapes  # analysis")
    assert list(map(aliases.path, paths)) == [
        "folder-1/main.py",
        "folder-1/shapes/__init__.py",
        "folder-1/file-2.py",
        "file-3",
        "file-4.py",
    ]


def test_students_keep_their_own_file_names_and_staff_get_the_names_back(classroom, work, visit):
    assert "zenobia_lab.py" in visit(work.students[1]).get(work.attempt.replace("/marking", "")).text
    hide(work, None)
    assert "Zebedee and Zenobia" in text_of(work.teacher.get(f"{classroom.url}/similarity"))


def test_the_next_term_hides_names_and_the_one_that_ended_does_not(classroom, work):
    start_new_term(classroom, work.teacher, "Spring")
    assert [one.hides_names for one in classroom.rows(MarkingPlan)] == [True, True]
    assert "Zebedee" in work.teacher.get(work.page).text
