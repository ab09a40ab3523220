import pytest

from lti_grader.formats.matching import Basis, Match, match_people
from lti_grader.formats.people import ListedPerson

CLASS = {
    1: ListedPerson("Inés Peña García", "ines@example.edu", "007", lms_id="501"),
    2: ListedPerson("Sean O'Hara-Løkke", "sean@example.edu", "12", alias="soh"),
    3: ListedPerson("Bo Lund", "bo1@example.edu"),
    4: ListedPerson("Bo Lund", "bo2@example.edu"),
}


def match(*people):
    return list(match_people(dict(enumerate(people)), CLASS).values())


@pytest.mark.parametrize(
    ("person", "student", "basis"),
    [
        (ListedPerson(number="7"), 1, Basis.ID),
        (ListedPerson("peñagarcíainés", lms_id="501"), 1, Basis.ID),
        (ListedPerson(login="soh"), 2, Basis.ID),
        (ListedPerson("Bo Lund", "BO2@example.edu"), 4, Basis.EMAIL),
        (ListedPerson("PENA GARCIA, Ines"), 1, Basis.NAME),
        (ListedPerson("Sean OHara Lokke"), 2, Basis.NAME),
        (ListedPerson("oharalokkesean"), 2, Basis.NAME),
    ],
)
def test_matching_goes_by_id_then_email_then_name(person, student, basis):
    assert match(person) == [Match((student,), basis)]


@pytest.mark.parametrize(
    ("person", "candidates"),
    [
        pytest.param(ListedPerson("Lund, Bo"), {3, 4}, id="namesakes"),
        pytest.param(ListedPerson("Inés Peña"), {1}, id="a surname left out"),
        pytest.param(ListedPerson("Inés Peña García", number="12"), {1, 2}, id="another's id"),
        pytest.param(ListedPerson("Someone Else", number="12"), {2}, id="a row counter"),
        pytest.param(ListedPerson("Inés Peña García", "other@example.edu"), {1}, id="another address"),
    ],
)
def test_a_doubt_is_left_to_the_teacher(person, candidates):
    [found] = match(person)
    assert (found.students, found.ambiguous, set(found.candidates)) == ((), True, candidates)


def test_two_rows_are_never_one_student():
    by_id, by_name = match(ListedPerson(number="007"), ListedPerson("Inés Peña García"))
    assert (by_id.students, by_name.ambiguous) == ((1,), True)


def test_a_stranger_matches_nobody():
    assert match(ListedPerson("Ada Stone")) == [Match()]
