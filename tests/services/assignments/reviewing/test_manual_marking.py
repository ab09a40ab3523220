import pytest

from lti_grader.db.tables.assignments import Accommodation
from lti_grader.db.tables.attempts import File, Review
from lti_grader.db.tables.courses import Role
from lti_grader.db.tables.operations import AuditEntry
from lti_grader.marking.criteria import RubricItem, Weights
from tests.support.classroom import Classroom
from tests.support.forms import confirmed, form_in, post_and_confirm
from tests.support.marking import text_of
from tests.support.site import on_each_database

RUBRIC = [RubricItem(title="Names", points=2), RubricItem(title="Logic", points=8)]
BY_HAND = Weights(tests=0, manual=1)


def opened(client, url):
    """The version that a browser would send back."""
    return {"opened_on": form_in(client, url, "Save").fields["opened_on"]}


@on_each_database
def test_rubric_points_become_the_grade(classroom, lab, visit):
    ana, work, teacher = (
        classroom.member(),
        lab(weights=BY_HAND, manual_rubric=RUBRIC),
        visit(classroom.teacher),
    )
    url = work.hand_in(ana)

    teacher.post(url, data={"points_0": "1,5", "points_1": ""})
    assert work.grade(ana) is None
    assert "Begun" in teacher.get(work.url).text

    teacher.post(url, data={**opened(teacher, url), "points_0": "1,5", "points_1": "6"})
    assert work.grade(ana) == 7.5
    assert "1 of 1 marked" in teacher.get(work.url).text
    by_teacher = classroom.rows(AuditEntry, member_id=ana.id, actor_id=classroom.teacher.id)
    assert [entry.detail["after"] for entry in by_teacher] == [None, 0.75]


def test_emptying_a_mark_takes_the_grade_back(classroom, lab, visit):
    ana, work, teacher = classroom.member(), lab(weights=BY_HAND), visit(classroom.teacher)
    url = work.hand_in(ana)
    teacher.post(url, data={"points_0": "80"})
    assert work.grade(ana) == 8
    teacher.post(url, data={**opened(teacher, url), "points_0": ""})
    assert work.grade(ana) is None


def test_paging_through_keeps_marks_given_under_an_earlier_rubric(classroom, lab, visit):
    url = lab(weights=BY_HAND, manual_rubric=RUBRIC).hand_in(classroom.member())
    classroom.add(Review(attempt_id=classroom.rows(File)[0].attempt_id, score=0.5, points={"Names": 1}))
    teacher = visit(classroom.teacher)
    teacher.post(url, data={**opened(teacher, url), "points_0": "1", "points_1": "", "go": "next"})
    assert classroom.rows(Review)[0].score == 0.5


@pytest.mark.parametrize("typed", ["101", "-1", "nan", "inf", "seven"])
def test_a_bad_mark_saves_nothing_and_keeps_what_was_written(classroom, lab, visit, typed):
    url = lab().hand_in(classroom.member())
    (file,) = classroom.rows(File)
    reply = visit(classroom.teacher).post(url, data={"points_0": typed, f"line-{file.id}-2": "<b>Why?</b>"})
    assert reply.status_code == 400
    assert "Give a number from 0 to 100" in reply.text
    assert "&lt;b&gt;Why?&lt;/b&gt;</textarea>" in reply.text
    assert classroom.rows(Review) == []


def test_comments_on_lines_are_added_changed_and_removed(classroom, lab, visit):
    url, teacher = lab().hand_in(classroom.member()), visit(classroom.teacher)
    (file,) = classroom.rows(File)
    by_number = {"new_file": file.id, "new_line": 4, "new_comment": "Try for"}
    teacher.post(
        url, data={f"line-{file.id}-2": "Good\r\nname", f"line-{file.id}-99": "No such line", **by_number}
    )
    assert classroom.rows(Review)[0].line_comments == {"main.py": {"2": "Good\nname", "4": "Try for"}}

    teacher.post(url, data={**opened(teacher, url), f"line-{file.id}-2": " ", f"line-{file.id}-4": "Use for"})
    assert classroom.rows(Review)[0].line_comments == {"main.py": {"4": "Use for"}}
    assert "Say which line" in teacher.post(url, data={**by_number, "new_line": 99}).text


def test_two_markers_never_overwrite_each_other_unawares(classroom, lab, visit):
    url = lab().hand_in(classroom.member())
    teacher, assistant = visit(classroom.teacher), visit(classroom.member(role=Role.ASSISTANT))
    stale = opened(assistant, url)
    teacher.post(url, data={"points_0": "90"})

    assert assistant.post(url, data={**stale, "points_0": "", "go": "next"}).status_code == 302
    reply = assistant.post(url, data={**stale, "points_0": "40"})

    assert "Your mark, out of 100: changed to 90" in text_of(reply)
    assert classroom.rows(Review)[0].score == 0.9
    assistant.post(url, data={**opened(assistant, url), "points_0": "40"})
    assert classroom.rows(Review)[0].score == 0.4


def test_an_override_is_set_kept_and_removed(classroom, lab, visit):
    ana, work, teacher = classroom.member(), lab(weights=BY_HAND), visit(classroom.teacher)
    url = work.hand_in(ana)
    stale = form_in(teacher, url, "Save")
    preview = form_in(teacher, url, "Save").send(override="9", override_reason="Ill")
    assert "No mark 9 / 10" in text_of(preview)
    confirmed(teacher, preview)
    form_in(teacher, stale.send(points_0="20"), "Save").send()
    assert work.grade(ana) == 9
    confirmed(teacher, form_in(teacher, url, "Save").send(override=""))
    assert work.grade(ana) == 2


def test_an_excused_students_attempt_takes_comments_but_no_override(classroom, lab, visit):
    ana, work, teacher = classroom.member(), lab(weights=BY_HAND), visit(classroom.teacher)
    url = work.hand_in(ana)
    classroom.add(Accommodation(assignment_id=work.assignment.id, member_id=ana.id, excused=True))
    assert "End the excusal first" in post_and_confirm(teacher, url, override="9").text
    assert teacher.post(url, data={"comment": "Get well"}).status_code == 302


def test_a_colleagues_comments_on_lines_survive_a_mark_given_on_an_older_page(classroom, lab, visit):
    url, teacher = lab().hand_in(classroom.member()), visit(classroom.teacher)
    first, second = form_in(teacher, url, "Save"), form_in(teacher, url, "Save")
    first.send(new_line=2, new_comment="Why?")
    refused = second.send(points_0="70")
    assert "Comments on lines: changed." in text_of(refused)
    form_in(teacher, refused, "Save").send()
    [review] = classroom.rows(Review)
    assert (review.score, review.line_comments) == (0.7, {"main.py": {"2": "Why?"}})


def test_next_and_previous_walk_a_sections_best_attempts_by_name(classroom, lab, visit):
    work, teacher = lab(weights=BY_HAND), visit(classroom.teacher)
    cy, ana, bo = (classroom.member(name, section=s) for name, s in [("Cy", "A"), ("ana", "A"), ("Bo", "B")])
    urls = {member.name: work.hand_in(member) for member in (cy, ana, bo)}
    worse = work.hand_in(ana, tests=0.5)

    def go(url, way):
        return teacher.post(url, data={"go": way}).location

    assert go(urls["ana"], "next") == go(worse, "next") == urls["Bo"]
    assert go(urls["Bo"], "previous") == urls["ana"]
    assert go(urls["ana"] + "?section=A", "next") == urls["Cy"] + "?section=A"
    assert go(urls["Cy"], "next") == work.url
    assert classroom.rows(Review) == []


def test_only_this_courses_staff_reach_the_pages(site, classroom, lab, visit):
    ana, work = classroom.member(), lab()
    pages = [work.hand_in(ana), work.url, f"{work.url}/weights", f"{work.url}/regrade", work.zeros_url]
    other = Classroom(site)
    student, teacher, stranger = visit(ana), visit(classroom.teacher), visit(other.teacher)
    for url in pages:
        assert (teacher.get(url).status_code, student.get(url).status_code) == (200, 403)
        assert stranger.get(url.replace(classroom.url, other.url)).status_code == 404
    assistant = visit(classroom.member(role=Role.ASSISTANT))
    assert [assistant.get(url).status_code for url in pages] == [200, 200, 403, 403, 403]
