"""A double click, or a browser that sends a form again."""

from concurrent.futures import ThreadPoolExecutor

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from tests.support.forms import form_in
from tests.support.marking import ADD_TWO, DOUBLE, text_of, upload
from tests.support.site import on_each_database


def test_a_form_sent_twice_acts_once_and_leads_to_the_same_page(classroom, visit):
    teacher = visit(classroom.teacher)
    form = form_in(teacher, f"{classroom.url}/assignments/new", "Save the assignment")
    first, second = form.send(title="Loops"), form.send(title="Loops")
    assert first.location == second.location
    assert len(classroom.rows(Assignment)) == 1
    assert "acted on only once" in text_of(teacher.get(second.location))


def test_a_form_that_was_refused_or_corrected_can_be_sent_again(classroom, visit):
    form = form_in(visit(classroom.teacher), f"{classroom.url}/assignments/new", "Save the assignment")
    assert [form.send(title=title).status_code for title in ("", "", "A", "B")] == [400, 400, 303, 303]
    assert len(classroom.rows(Assignment)) == 2


def test_the_same_button_on_a_fresh_page_acts_again(new_lab, classroom):
    lab = new_lab(None)
    for _ in range(2):
        form_in(lab.teacher, lab.url, "Add an exercise").send()
    assert len(classroom.rows(Exercise)) == 3


def test_an_upload_is_a_repeat_only_if_its_files_are_the_same(new_lab, classroom):
    lab = new_lab(None)
    form = form_in(lab.teacher, lab.student_url, "Upload")
    for source in (DOUBLE, DOUBLE, ADD_TWO):
        assert form.send(files=upload(source)).status_code == 303
    assert len(classroom.rows(Attempt)) == 2


@on_each_database
def test_copies_that_arrive_together_act_once(new_lab, classroom, visit):
    lab = new_lab(None)
    form = form_in(lab.teacher, lab.url, "Add an exercise")
    fields = {"form_token": form.fields["form_token"]}
    clients = [visit(classroom.teacher) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda client: client.post(form.action, data=fields), clients))
    assert len({reply.location for reply in replies}) == 1
    assert len(classroom.rows(Exercise)) == 2
