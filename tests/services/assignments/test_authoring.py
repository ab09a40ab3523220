"""An instructor's side: dates, rules, references and tests."""

import zipfile
from datetime import UTC, datetime
from io import BytesIO

import pytest

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.marking.criteria import Limits
from lti_grader.services.assignments import authoring
from lti_grader.services.assignments.rules import criteria_of
from tests.support.marking import ADD_TWO, DOUBLE, DOUBLING, text_of, upload

RULES = {"title": "Loops", "maximum": 10, "counted": "best", "group_size": 1, "grace_minutes": 0}
RULES |= {"penalty_per_day": 0, "max_penalty": 100}
MARKING = {"tests": 1, "structure": 0, "rubric": 0, "manual": 0, "construct_percent": 50, **dict(Limits())}


def in_effect(lab):
    with lab.classroom.site.database.read() as db:
        return criteria_of(db.get_one(Exercise, lab.exercise.id))


def set_reference(lab, source):
    lab.as_teacher(f"{lab.exercise_url}/task", weight=1, **{"references-0-source": source})


def test_dates_are_typed_and_shown_in_the_courses_time_zone(classroom, visit):
    classroom.configure(time_zone="America/Manaus")
    teacher = visit(classroom.teacher)
    assert "No assignments yet" in teacher.get(f"{classroom.url}/assignments").text
    created = teacher.post(f"{classroom.url}/assignments/new", data={**RULES, "due_at": "2030-03-01T23:59"})
    [assignment] = classroom.rows(Assignment)
    assert assignment.due_at == datetime(2030, 3, 2, 3, 59, tzinfo=UTC)
    assert teacher.get(created.location).status_code == 200
    assert 'value="2030-03-01T23:59"' in teacher.get(f"{classroom.url}/assignments/{assignment.id}/edit").text


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"opens_at": "2030-02-01T00:00", "due_at": "2030-01-01T00:00"}, "must run in order"),
        ({"due_at": "soon"}, "is not a date"),
        ({"maximum": "nan"}, "Full marks"),
        (
            {
                "due_at": "2030-01-01T00:00",
                "sections-0-section": "A",
                "sections-0-opens_at": "2031-01-01T00:00",
            },
            "section A",
        ),
    ],
)
def test_rules_that_make_no_sense_are_refused(new_lab, fields, words):
    lab = new_lab(None)
    response = lab.teacher.post(f"{lab.url}/edit", data=RULES | fields)
    assert response.status_code == 400
    assert words in text_of(response).partition("Check these first")[2][:200]


def test_a_sections_own_date_changes_its_marks_alone(new_lab, classroom):
    lab, evening = new_lab(), classroom.member(section="Evening")
    for member in (lab.member, evening):
        classroom.hand_in(
            member, lab.exercise, known_score=1, submitted_at=datetime(2020, 1, 2, 9, tzinfo=UTC)
        )
    assert "Section Evening" in lab.teacher.get(f"{lab.url}/edit").text
    for due_at, points in (("2020-01-03T12:00", 10), ("2019-12-31T12:00", 6)):
        section = {"sections-0-section": "Evening", "sections-0-due_at": due_at}
        lab.as_teacher(
            f"{lab.url}/edit", **RULES | {"due_at": "2020-01-01T12:00", "penalty_per_day": 20} | section
        )
        assert (lab.owed(), lab.owed(evening)) == (8, points)
    table = lab.teacher.get(f"{lab.url}?export=submissions").text
    assert table.count("Handed in late") == 2


def test_an_extension_costs_nothing_once_the_deadline_moves_past_it(new_lab, classroom):
    lab = new_lab(due_at=datetime(2020, 1, 1, tzinfo=UTC))
    classroom.hand_in(lab.member, lab.exercise, known_score=1, submitted_at=datetime(2020, 1, 6, tzinfo=UTC))
    lab.as_teacher(f"{lab.student_url}/terms", due_at="2020-01-03T12:00")
    lab.as_teacher(f"{lab.url}/edit", **RULES | {"due_at": "2020-01-08T12:00", "penalty_per_day": 20})
    assert lab.owed() == 10
    assert "Extended to" not in lab.teacher.get(lab.url).text


@pytest.mark.parametrize("later", [{"closes_at": "2100-01-01T12:00"}, {}])
def test_a_closing_date_alone_serves_as_the_deadline_for_zeros(new_lab, later):
    lab = new_lab(closes_at=datetime(2020, 1, 1, tzinfo=UTC), due_at=None)
    assert "Preview zeros" in lab.teacher.get(lab.url).text
    lab.as_teacher(
        f"{lab.classroom.url}/marking/assignments/{lab.assignment.id}/zeros", members=lab.member.id
    )
    assert lab.owed() == 0
    lab.as_teacher(f"{lab.url}/edit", **RULES | later)
    assert lab.owed() is None


def test_exercises_are_added_and_deleted_but_never_with_work_in_them(new_lab, classroom):
    lab = new_lab(None)
    task_url = lab.as_teacher(f"{lab.url}/exercises").location
    lab.as_teacher(task_url, title="Stars", statement="Draw **stars**", starter="n = 3", weight=2)
    second = classroom.rows(Exercise, title="Stars")[0]
    assert "<strong>stars</strong>" in lab.student.get(f"{lab.url}?exercise={second.id}").text
    assert lab.student.get(task_url.replace("/task", "/files/main.py")).data == b"n = 3"
    lab.hand_in(DOUBLE)
    assert lab.teacher.post(f"{lab.exercise_url}/delete").status_code == 400
    assert lab.teacher.post(f"{lab.url}/delete").status_code == 400
    lab.as_teacher(task_url.replace("/task", "/delete"))
    assert len(classroom.rows(Exercise)) == 1


def test_an_exercise_moves_to_another_place(new_lab):
    lab = new_lab(None)
    lab.as_teacher(f"{lab.exercise_url}/task", title="Moons", weight=1)
    lab.as_teacher(lab.as_teacher(f"{lab.url}/exercises").location, title="Stars", weight=1, place=1)
    assert "Stars Moons" in text_of(lab.student.get(lab.url))


def test_outputs_uploaded_later_join_their_inputs_and_keep_a_test_hidden(new_lab):
    lab = new_lab(DOUBLING.model_copy(update={"references": []}))
    lab.as_teacher(
        f"{lab.exercise_url}/pairs", files=[upload("1", "secret name.out"), upload("", "notes.txt")]
    )
    assert in_effect(lab).cases[1] == DOUBLING.cases[1].model_copy(update={"stdout": "1"})
    assert "left out: notes.txt" in lab.teacher.get(f"{lab.exercise_url}/task").text


def test_tests_move_and_are_searched_and_exported(new_lab):
    lab = new_lab(DOUBLING.model_copy(update={"references": []}))
    lab.as_teacher(f"{lab.exercise_url}/case?name=two", name="two", weight=1, stdin="2", stdout="4", place=9)
    assert [case.name for case in in_effect(lab).cases] == ["secret name", "two"]
    rows = lab.teacher.get(f"{lab.exercise_url}/task?tests-q=4321&export=tests").text.splitlines()
    assert rows[1:] == ["secret name,Yes,4321,8642,3.0"]


def test_the_attempts_table_works_on_the_page_that_refused_a_form(new_lab):
    lab = new_lab(None)
    lab.hand_in(DOUBLE)
    for client, url in (
        (lab.student, f"{lab.exercise_url}/attempts"),
        (lab.teacher, f"{lab.student_url}/upload"),
    ):
        assert client.post(url).status_code == 400
        assert len(client.get(f"{url}?export=attempts").text.splitlines()) == 2


def test_a_zero_is_lifted_by_an_extension_that_gives_time_again(new_lab):
    lab = new_lab(due_at=datetime(2020, 1, 1, tzinfo=UTC))
    lab.as_teacher(
        f"{lab.classroom.url}/marking/assignments/{lab.assignment.id}/zeros", members=lab.member.id
    )
    assert lab.owed() == 0
    lab.as_teacher(f"{lab.student_url}/terms", due_at="2020-01-05T12:00")
    assert lab.owed() == 0
    lab.as_teacher(f"{lab.student_url}/terms", due_at="2100-01-01T12:00")
    assert lab.owed() is None


def test_held_results_stay_out_of_a_students_export(new_lab, classroom):
    lab = new_lab(marks_held_until=datetime(2100, 1, 1, tzinfo=UTC))
    classroom.hand_in(lab.member, lab.exercise, known_score=0.375)
    lab.work()
    assert "0.375" in lab.teacher.get(f"{lab.student_url}?export=attempts").text
    header, row = lab.student.get(f"{lab.url}?export=attempts").text.splitlines()
    assert "," not in header + row


def test_an_assignment_with_no_work_can_be_deleted(new_lab, classroom):
    lab = new_lab()
    lab.as_teacher(f"{lab.url}/delete")
    assert classroom.rows(Assignment) == []


def test_a_test_with_no_expected_answer_never_takes_effect(new_lab):
    lab = new_lab(None)
    lab.as_teacher(f"{lab.exercise_url}/case/io", name="empty", weight=1, stdin="1")
    assert in_effect(lab).cases == []
    assert "no expected answer: empty" in text_of(lab.teacher.get(f"{lab.exercise_url}/task"))


@pytest.mark.parametrize(
    ("path", "data", "words"),
    [
        ("case/call", {"name": "new", "weight": 1, "code": "f("}, "not valid Python"),
        ("case/io", {"name": "two", "weight": 1}, "already named two"),
        ("case/io", {"name": "new", "weight": 1, "writes": "../up"}, "plain file names"),
        ("marking", MARKING | {"manual_rubric": "Clear names"}, "End each line"),
        ("marking", MARKING | {"required": "loop", "forbidden": "loop"}, "both required and forbidden"),
        ("pairs", {}, "NAME.in and NAME.out"),
    ],
)
def test_a_slip_in_the_criteria_is_named(new_lab, path, data, words):
    lab = new_lab()
    response = lab.teacher.post(f"{lab.exercise_url}/{path}", data=data)
    assert response.status_code == 400
    assert words in text_of(response)


@pytest.mark.sandbox
@pytest.mark.usefixtures("sandbox")
class TestWithAReference:
    def test_it_must_pass_before_the_assignment_opens(self, new_lab):
        lab = new_lab(None)
        set_reference(lab, ADD_TWO)
        lab.as_teacher(f"{lab.exercise_url}/case/io", name="five", weight=1, stdin="5", stdout="10")
        assert "Where the reference fails" in lab.teacher.get(f"{lab.exercise_url}/task").text
        assert "Students cannot open this yet" in lab.teacher.get(lab.url).text
        assert lab.send(DOUBLE).status_code == 400
        set_reference(lab, DOUBLE)
        assert "Score 100%" in lab.hand_in(DOUBLE)

    def test_tests_that_an_empty_program_would_pass_never_take_effect(self, new_lab):
        lab = new_lab(None)
        set_reference(lab, "def double(n): return 2 * n")
        lab.as_teacher(f"{lab.exercise_url}/case/io", name="five", weight=1, stdin="5")
        assert in_effect(lab).cases == []
        assert "does nothing would pass" in lab.teacher.get(f"{lab.exercise_url}/task").text

    def test_it_fills_in_uploaded_cases_that_read_a_data_file(self, new_lab):
        lab, archive = new_lab(None), BytesIO()
        with zipfile.ZipFile(archive, "w") as bundle:
            for name, text in {
                "10.in": "10\r\n",
                "9.in": "9",
                "9.out": "27",
                "__MACOSX/._9.in": "\0",
            }.items():
                bundle.writestr(name, text)
        lab.as_teacher(f"{lab.exercise_url}/data", files=upload("3", "factor.txt"))
        set_reference(lab, "print(int(input('n? ')) * int(open('factor.txt').read()))")
        lab.as_teacher(f"{lab.exercise_url}/pairs", files=(BytesIO(archive.getvalue()), "cases.zip"))
        assert [(case.name, case.stdout) for case in in_effect(lab).cases] == [("9", "27"), ("10", "30\n")]

    def test_expectations_can_follow_a_changed_reference(self, new_lab):
        lab = new_lab()
        set_reference(lab, ADD_TWO)
        assert [one.source for one in in_effect(lab).references] == [DOUBLE]
        lab.as_teacher(f"{lab.exercise_url}/regenerate", name="secret name")
        assert in_effect(lab).cases[1].stdout == "4323\n"

    def test_a_case_is_renamed_in_place_and_deleted(self, new_lab):
        lab = new_lab()
        assert lab.teacher.get(f"{lab.exercise_url}/case?name=two").status_code == 200
        lab.as_teacher(f"{lab.exercise_url}/case?name=two", name="three", weight=1, stdin="3", stdout="")
        assert [case.stdout for case in in_effect(lab).cases] == ["6\n", "8642"]
        lab.as_teacher(f"{lab.exercise_url}/remove", name="secret name")
        assert [case.name for case in in_effect(lab).cases] == ["three"]

    def test_it_must_keep_the_rules_that_students_must(self, new_lab):
        lab = new_lab()
        lab.as_teacher(f"{lab.exercise_url}/marking", **MARKING, required="while_loop")
        assert "breaks your own rules" in lab.teacher.get(f"{lab.exercise_url}/marking").text
        lab.as_teacher(f"{lab.exercise_url}/marking", **MARKING, forbidden_calls="sum(), math.prod")
        assert in_effect(lab).forbidden == ["call:sum", "call:prod"]
        assert "Score 50%" in lab.hand_in("print(sum([int(input())] * 2))")

    def test_once_there_is_work_changes_wait_for_a_regrade(self, new_lab, site):
        lab = new_lab()
        lab.hand_in(ADD_TWO)
        lab.as_teacher(f"{lab.exercise_url}/remove", name="secret name")
        assert "not in effect yet" in lab.teacher.get(f"{lab.exercise_url}/task").text
        assert "Score 25%" in lab.hand_in(ADD_TWO + "# again")
        with site.database.write() as db:
            authoring.apply_draft(db, db.get_one(Exercise, lab.exercise.id), None)
        lab.work()
        assert lab.owed() == 100
