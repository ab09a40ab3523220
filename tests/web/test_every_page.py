"""What holds for every page that links reach, whoever built it."""

import html
import re

import pytest
from sqlalchemy import update

from lti_grader.db.tables.attempts import BankComment
from lti_grader.db.tables.courses import Member, Role
from lti_grader.db.tables.similarity import SimilarPair
from lti_grader.jobs.runner import run_owed
from lti_grader.services import changes
from tests.support.browser import PHONE, accessibility_faults
from tests.support.classroom import Classroom
from tests.support.crawling import MARKUP, crawl, one_of_each, queries_run, refused_buttons
from tests.support.exams import ANSWER, ExamRoom
from tests.support.forms import post_and_confirm
from tests.support.release_pages import release_estimates
from tests.support.uploads import zip_of

pytestmark = pytest.mark.slow

MAIN_PAGES = {"home", "help", "reteach", "students", "trust", "release", "settings", "assignments", "people"}


@pytest.fixture
def visitors(term, teacher, visit):
    """The teacher and a student, after a release, an override, a follow-up and a request for review."""
    release_estimates(term.classroom, teacher)
    student, other = visit(term.weakest), term.students[1]
    teacher.post(f"{term.url}/students/{other.id}", data={"grade": "6", "reason": MARKUP})
    teacher.post(f"{term.url}/help/{other.id}", data={"step": "contacted", "note": MARKUP})
    student.post(f"{term.url}/progress/review", data={"note": MARKUP})
    attempt = term.attempts[1].id
    return {
        teacher: [f"{term.url}/", f"{term.url}/students/{term.weakest.id}/work/{attempt}"],
        student: [f"{term.url}/", f"{term.url}/attempts/{attempt}"],
    }


def test_markup_stays_text_and_nothing_needs_an_inline_script_or_style(visitors):
    pages = [page for client, starts in visitors.items() for page in crawl(client, *starts).values()]
    assert {page.endpoint.partition(".")[0] for page in pages} >= MAIN_PAGES
    for page in pages:
        assert "&lt;i id=planted&gt;" in page.text
        assert "<i id=planted" not in page.text, page.template
        assert not re.search(r"<style|<script(?![^>]*src=)|<\w[^<>]*\s(style|on\w+)=\"", page.text), (
            page.template
        )
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]


def test_no_page_or_export_of_a_students_names_a_classmate_or_a_staff_figure(term, visitors):
    student, starts = list(visitors.items())[1]
    pages = crawl(student, *starts, per_endpoint=5)
    exports = [
        student.get(url.partition("?")[0] + html.unescape(query))
        for url, page in pages.items()
        for query in re.findall(r'href="(\?[^"]*export=[^"]*)"', page.text)
    ]
    assert exports
    classmates = (rf"\b{one.key} " for one in term.students[1:])
    unfit = re.compile("|".join([*classmates, "forecast", "staff only", "risk", "likeness", "burst"]), re.I)
    assert [found for reply in (*pages.values(), *exports) for found in unfit.findall(reply.text)] == []


def test_every_form_that_posts_carries_a_csrf_token(visitors):
    for client, starts in visitors.items():
        for page in crawl(client, *starts, per_endpoint=1).values():
            for form in re.findall(r'<form[^>]*method="post".*?</form>', page.text, re.DOTALL):
                assert 'name="csrf_token"' in form, page.template


def test_every_page_opens_in_spanish(term, visitors):
    term.classroom.configure(language="es")
    for client, starts in visitors.items():
        for page in crawl(client, *starts, per_endpoint=1).values():
            assert '<html lang="es">' in page.text
            assert "Saltar al contenido" in page.text


@pytest.fixture
def busy_term(term, visitors, visit, site):
    """With an exam that waits for a make-up, missing work, a bank of comments and a similar pair."""
    exam, exercise = ExamRoom(term.classroom, visit), term.exercises[0]
    exam.start()
    exam.finish(code=ANSWER)
    post_and_confirm(exam.teacher, f"{exam.url}/students/{term.weakest.id}/terms", due_at="2099-01-01T09:00")
    exam.wait(200)
    term.classroom.add(BankComment(exercise_id=exercise.id, text="No docstring"))
    first, second = (one.id for one in term.attempts)
    term.classroom.add(SimilarPair(exercise_id=exercise.id, attempt_a_id=first, attempt_b_id=second, score=1))
    with site.database.write() as db:
        db.execute(
            update(Member).where(Member.id.in_([term.weakest.id, exam.member.id])).values(lms_groups=["A"])
        )
    return [
        f"{term.url}/",
        exam.url,
        f"{term.url}/attempts/{second}",
        f"{term.url}/students/{term.weakest.id}",
    ]


@pytest.mark.parametrize(
    ("rights", "is_limited"),
    [([right], False) for right in ("view_class", "mark", "release", "import", "export", "configure")]
    + [(["view_class"], True), (["mark", "release", "configure"], True)],
    ids=str,
)
def test_an_assistant_is_offered_no_link_or_button_that_they_may_not_follow(
    term, busy_term, visit, rights, is_limited
):
    term.classroom.configure(ta_rights=rights)
    assistant = visit(term.classroom.member(role=Role.ASSISTANT, limited_in_lms=is_limited, lms_groups=["A"]))
    pages = crawl(assistant, *busy_term, per_endpoint=2)
    assert {"invigilating.watch", "similarity.show"} <= {page.endpoint for page in pages.values()}
    assert refused_buttons(assistant, pages) == []


def test_no_page_runs_more_queries_for_a_larger_class(term, visitors, site):
    def counts():
        found = {}
        for client, url in urls:
            with queries_run(site) as statements:
                client.get(url)
            found[url, client] = len(statements)
        return found

    urls = [
        (client, url) for client, starts in visitors.items() for url in one_of_each(crawl(client, *starts))
    ]
    before = counts()
    for number in range(15):
        newcomer = term.classroom.member(section="A")
        term.classroom.hand_in(
            newcomer, term.exercises[number % 2], submitted_at=term.day(8), known_score=0.5
        )
    with site.database.write() as db:
        changes.class_changed(db, term.classroom.cohort)
    run_owed(site, changes.MEASURE, changes.ASSESS_STUDENTS, changes.ASSESS_CLASS, changes.TALLY)
    assert {key[0]: (before[key], count) for key, count in counts().items() if count > before[key]} == {}


def faults_on_a_phone(new_page, tool_url, client, urls):
    page = new_page(viewport=PHONE)
    cookie = client.get_cookie("lti-grader")
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": tool_url}])
    faults = {}
    for url in urls:
        page.goto(tool_url + url)
        page.evaluate("document.querySelectorAll('main details').forEach(part => part.open = true)")
        if found := accessibility_faults(page):
            faults[url] = found
    return faults


@pytest.mark.browser
def test_axe_finds_nothing_on_any_page_at_360_px(visitors, new_page, tool_url):
    for client, starts in visitors.items():
        assert faults_on_a_phone(new_page, tool_url, client, one_of_each(crawl(client, *starts))) == {}


@pytest.mark.browser
def test_axe_finds_nothing_in_an_empty_course(site, visit, new_page, tool_url):
    classroom = Classroom(site)
    teacher = visit(classroom.teacher)
    pages = crawl(teacher, f"{classroom.url}/", per_endpoint=1)
    urls = [url for url in one_of_each(pages) if re.search(r'class="(empty|steps)', pages[url].text)]
    assert len(urls) > 5
    assert faults_on_a_phone(new_page, tool_url, teacher, urls) == {}


@pytest.mark.browser
def test_pages_that_no_link_reaches_pass_axe_and_keep_markup_as_text(
    importer, classroom, app, visit, new_page, tool_url
):
    classroom.member(name=f"Ana {MARKUP}")
    sheet = f"Name,{MARKUP}\nAna,7\nNobody {MARKUP},5\n"
    replies = {
        "columns": importer.upload("marks", {f"{MARKUP}.csv": sheet}).page,
        "preview": importer.details({"exams-0-use": "y"}).page,
        "archives": importer.upload("archives", {"lab.zip": zip_of({f"{MARKUP}/a.py": "print(1)"})}).page,
        "observer": visit(classroom.member(role=Role.OBSERVER)).get(f"{classroom.url}/"),
        "missing": importer.client.get(f"{classroom.url}/students/999"),
        "expired": app.test_client().get(f"{classroom.url}/"),
        "refused": app.test_client().get("/lti/launch"),
    }
    page = new_page(viewport=PHONE)
    page.route(
        "**/reply/*",
        lambda route: route.fulfill(
            content_type="text/html", body=replies[route.request.url.split("/")[-1]].text
        ),
    )
    for name in replies:
        page.goto(f"{tool_url}/reply/{name}")
        assert (name, accessibility_faults(page), page.locator("#planted").count()) == (name, [], 0)
