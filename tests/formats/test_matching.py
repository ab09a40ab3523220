import pytest

from lti_grader.formats.matching import Basis, Match, match_people
from lti_grader.formats.people import Person

CLASS = {
    1: Person("Inés Peña García", "ines@example.edu", "007", lms_id="501"),
    2: Person("Sean O'Hara-Løkke", "sean@example.edu", "12", alias="soh"),
    3: Person("Bo Lund", "bo1@example.edu"),
    4: Person("Bo Lund", "bo2@example.edu"),
}


def match(*people):
    return list(match_people(dict(enumerate(people)), CLASS).values())


@pytest.mark.parametrize(
    ("person", "student", "basis"),
    [
        (Person(number="7"), 1, Basis.ID),
        (Person("peñagarcíainés", lms_id="501"), 1, Basis.ID),
        (Person(login="soh"), 2, Basis.ID),
        (Person("Bo Lund", "BO2@example.edu"), 4, Basis.EMAIL),
        (Person("PENA GARCIA, Ines"), 1, Basis.NAME),
        (Person("Sean OHara Lokke"), 2, Basis.NAME),
        (Person("oharalokkesean"), 2, Basis.NAME),
    ],
)
def test_matching_goes_by_id_then_email_then_name(person, student, basis):
    assert match(person) == [Match((student,), basis)]


@pytest.mark.parametrize(
    ("person", "candidates"),
    [
        pytest.param(Person("Lund, Bo"), {3, 4}, id="namesakes"),
        pytest.param(Person("Inés Peña"), {1}, id="a surname left out"),
        pytest.param(Person("Inés Peña García", number="12"), {1, 2}, id="another's id"),
        pytest.param(Person("Someone Else", number="12"), {2}, id="a row counter"),
        pytest.param(Person("Inés Peña García", "other@example.edu"), {1}, id="another address"),
    ],
)
def test_a_doubt_is_left_to_the_teacher(person, candidates):
    [found] = match(person)
    assert (found.students, found.ambiguous, set(found.candidates)) == ((), True, candidates)


def test_two_rows_are_never_one_student():
    by_id, by_name = match(Person(number="007"), Person("Inés Peña García"))
    assert (by_id.students, by_name.ambiguous) == ((1,), True)


def test_a_stranger_matches_nobody():
    assert match(Person("Ada Stone")) == [Match()]
