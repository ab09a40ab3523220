import csv
import io
from datetime import timedelta
from html import unescape
from re import findall
from urllib.parse import parse_qs, urlsplit
from zipfile import ZipFile

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation
from lti_grader.db.tables.courses import Role
from lti_grader.db.tables.follow_ups import FollowUp, ReviewRequest
from lti_grader.marking.criteria import Case
from lti_grader.web import mailto
from tests.support.forms import confirmed, form_in
from tests.support.site import on_each_database


def exceptions(client, work):
    url = f"{work.classroom.url}/assignments/{work.assignment.id}/exceptions"
    return form_in(client, url, "Save the exceptions")


def in_days(days):
    return (now() + timedelta(days)).strftime("%Y-%m-%dT%H:%M")


def test_a_section_is_extended_after_a_preview_and_nobody_loses_time(classroom, lab, visit):
    ana, bo, cy = (classroom.member(section=name) for name in "AAB")
    late = {"due_at": now() - timedelta(hours=5), "policy": {"penalty_per_day": 10}}
    work, teacher = lab(assignment=late, cases=[Case(name="one", stdout="1")]), visit(classroom.teacher)
    for one in (ana, cy):
        work.hand_in(one)
    exceptions(teacher, work).send(students=bo.id, due_at=in_days(9))
    preview = exceptions(teacher, work).send(sections="A", due_at=in_days(2))
    assert ("This would change 1 mark" in preview.text, work.grade(ana)) == (True, 9)
    confirmed(teacher, preview)
    assert (work.grade(ana), work.grade(cy)) == (10, 9)
    assert classroom.rows(Accommodation, member_id=bo.id)[0].due_at > now() + timedelta(8)

    for action, grades in (("excuse", [None, None]), ("end_excusal", [10, 9]), ("end_extension", [9, 9])):
        confirmed(teacher, exceptions(teacher, work).send(action=action, students=[ana.id, cy.id]))
        assert [work.grade(ana), work.grade(cy)] == grades
    assert "Say until when" in exceptions(teacher, work).send(students=ana.id).text


def test_an_assistant_excuses_only_their_own_students(classroom, lab, visit):
    ana, bo = (classroom.member(section="All", lms_groups=[name]) for name in "AB")
    assistant = visit(classroom.member(role=Role.ASSISTANT, lms_groups=["A"], limited_in_lms=True))
    form = exceptions(assistant, lab())
    refused = form.send(action="excuse", students=bo.id)
    assert (refused.status_code, bo.name in refused.text) == (400, False)
    form.send(action="excuse", sections="All", form_token=None)
    assert [one.member_id for one in classroom.rows(Accommodation)] == [ana.id]


def test_the_download_has_every_attempt_and_keeps_namesakes_apart(classroom, lab, visit):
    work, namesakes = lab(), [classroom.member(name="Ana Ruiz") for _ in range(2)]
    for number, who in enumerate([0, 0, 1]):
        work.hand_in(namesakes[who], f"print({number})\n")
    page = f"{classroom.url}/assignments/{work.assignment.id}"
    with form_in(visit(classroom.teacher), page, "Download the work").send() as reply:
        archive = ZipFile(io.BytesIO(reply.data))
    rows = list(csv.DictReader(io.StringIO(archive.read("attempts.csv").decode("utf-8-sig"))))
    assert {row["folder"]: archive.read(f"{row['folder']}/main.py") for row in rows} == {
        "Ana Ruiz/1/attempt-1": b"print(0)\n",
        "Ana Ruiz/1/attempt-2": b"print(1)\n",
        "Ana Ruiz-2/1/attempt-1": b"print(2)\n",
    }
    assert visit(classroom.member(role=Role.ASSISTANT)).post(f"{page}/work").status_code == 403


def test_everyone_on_the_help_list_is_written_to_in_bcc_and_recorded_once(classroom, visit):
    reachable = [classroom.member(email=f"student{number}@example.com") for number in range(3)]
    classroom.member("Nomail")
    classroom.add(ReviewRequest(member_id=reachable[0].id, message="It keeps me on the list"))
    teacher = visit(classroom.teacher)
    page = teacher.get(f"{classroom.url}/help/write")
    assert "stay on the list: Nomail" in page.text
    form = form_in(teacher, page, "Record as contacted")
    for _ in range(2):
        reply = form.send(subject="Q&A?", students=[one.id for one in reachable[:2]])
        [link] = findall(r'href="(mailto:[^"]+)"', reply.text)
        fields = parse_qs(urlsplit(unescape(link)).query)
        assert (fields["subject"], fields["bcc"]) == (["Q&A?"], ["student0@example.com,student1@example.com"])
        assert sorted(one.member_id for one in classroom.rows(FollowUp)) == [one.id for one in reachable[:2]]


@on_each_database
def test_a_message_that_was_never_sent_is_taken_back_in_one_press(classroom, visit):
    ana, _bo = (classroom.member(name, email=f"{name}@example.com") for name in ("ana", "bo"))
    teacher, url = visit(classroom.teacher), f"{classroom.url}/help"
    sent = form_in(teacher, f"{url}/write", "Record as contacted").send()
    form_in(teacher, sent, "I sent nothing").send()
    assert (classroom.rows(FollowUp), "To contact (2)" in teacher.get(url).text) == ([], True)

    form_in(teacher, f"{url}/write", "Record as contacted").send()
    teacher.post(f"{url}/{ana.id}", data={"step": "contacted", "note": "Met her"})
    assert (
        "I sent nothing" not in visit(classroom.member(role=Role.TEACHER)).get(f"{url}?list=contacted").text
    )
    form_in(teacher, f"{url}?list=contacted", "I sent nothing").send()
    assert [one.note for one in classroom.rows(FollowUp)] == ["Met her"]


def test_no_mail_link_is_too_long_and_nobody_is_left_out():
    addresses = [f"first.last+{number}@students.example.com" for number in range(300)]
    for body in ("Hola,\n¿qué tal?", "ñ" * 4000):
        links = mailto.links(addresses, "Subject", body)
        assert max(len(link.url) for link in links) <= mailto.LONGEST_LINK
        sent = [parse_qs(urlsplit(link.url).query)["bcc"][0] for link in links]
        assert ",".join(sent).split(",") == addresses
