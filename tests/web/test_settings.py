import json

import pytest
from flask import g

from lti_grader.assessment.features import label_of
from lti_grader.db.course_settings import CourseSettings
from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.courses import Course, Role
from lti_grader.db.tables.operations import AuditEntry, Job
from lti_grader.services import changes
from lti_grader.web.forms.settings import MIX
from lti_grader.web.i18n import translate
from tests.support.connection import words
from tests.support.forms import form_in
from tests.support.releasing import catch_up


@pytest.fixture
def save(classroom, visit):
    def change(changed=None, locale=None):
        teacher, url = visit(classroom.teacher, locale=locale), f"{classroom.url}/settings"
        response = form_in(teacher, url, "").send(**changed or {})
        response.settings = classroom.rows(Course)[0].settings
        return response

    return change


@pytest.mark.parametrize("locale", ["en", "es"])
def test_saving_the_form_untouched_changes_nothing(classroom, save, locale):
    classroom.exam("final", {})
    response = save(locale=locale)
    assert response.status_code == 302
    assert response.settings == CourseSettings()
    assert classroom.rows(AuditEntry) == []


def test_settings_from_an_import_survive_an_untouched_form(classroom, save):
    own = {"target": {"a": 0.3, "b": 0.7}, "pass_share": 0.55, "reassess_hours": 6, "time_zone": "US/Eastern"}
    classroom.configure(**own)
    assert save().settings == CourseSettings(**own)


def test_each_setting_is_stored(classroom, save):
    classroom.exam("final", {})
    form = {
        "target": "final",
        "scale_maximum": "100",
        "pass_percent": "60",
        "families": ["completion", "scores"],
        "release": "automatic",
        "reassess_hours": "24.0",
        "students_see_reasons": [],
        "ta_rights": ["view_class"],
        "time_zone": "Europe/Madrid",
        "language": "es",
    }
    settings = save(form).settings
    assert "static" in settings.families_off
    assert settings == CourseSettings(
        target={"final": 1},
        scale_maximum=100,
        pass_share=0.6,
        families_off=settings.families_off,
        automatic_release=True,
        reassess_hours=24,
        students_see_reasons=False,
        ta_rights=["view_class"],
        time_zone="Europe/Madrid",
        language="es",
    )


def test_the_target_can_be_a_weighted_mix(classroom, save):
    for key in "midterm", "quiz", "final":
        classroom.exam(key, {})
    assert "at least one exam" in words(save({"target": MIX}))
    mixed = save({"target": MIX, "weights-0-weight": "1", "weights-2-weight": "3"})
    assert mixed.settings.target == {"midterm": 1, "final": 3}


def test_a_renamed_concept_keeps_its_key_and_so_its_exercises(save):
    form = {"concepts-1-title": "Branching", "concepts-1-place": "0", "concepts-5-title": ""}
    concepts = save(form | {"new_concepts": "Nested lists\r\n\r\nnested  LISTS"}).settings.concepts
    assert next(iter(concepts.items())) == ("conditionals", "Branching")
    assert list(concepts)[-2:] == ["lists", "nested_lists"]
    assert "file_io" not in concepts


def test_imported_tags_can_be_renamed_or_removed(classroom, save):
    classroom.assignment(exercises=[{"concepts": ["vectors", "misc", "lists"]}])
    assert save().settings.concepts == {}
    assert (
        save({"concepts-7-title": "Arrays", "concepts-8-title": ""}).settings.concepts["vectors"] == "Arrays"
    )
    assert "misc" not in save({"concepts-0-title": "Input"}).settings.concepts
    save({"concepts-7-title": ""})
    assert list(save({"new_concepts": "arrays\nMisc"}).settings.concepts)[-2:] == ["vectors", "misc"]
    assert classroom.rows(Exercise)[0].concepts == ["vectors", "misc", "lists"]


def test_emptying_a_concept_and_adding_it_back_moves_no_figure(classroom, save, visit):
    tagged = classroom.assignment(exercises=[{"concepts": ["standard_io"]}, {"concepts": ["conditionals"]}])
    student = classroom.member()
    for exercise, score in zip(tagged.exercises, (1, 0), strict=True):
        classroom.hand_in(student, exercise, "if input():\n    print(1)\n", known_score=score)

    def levels():
        catch_up(classroom)
        return words(visit(student).get(f"{classroom.url}/progress")).partition("By concept")[2]

    first, _, second = levels().partition("Conditionals")
    save({"concepts-1-title": ""})
    assert levels() == first.rstrip()
    save({"new_concepts": "Conditionals"})
    assert levels() == f"{first}Conditionals{second}"


def test_only_the_models_own_settings_retrain_it(classroom):
    classroom.configure(concepts={"lists": "Arrays"}, students_see_reasons=False)
    assert classroom.rows(Job, kind=changes.TRAIN) == []
    classroom.configure(families_off=["static"])
    assert classroom.rows(Job, kind=changes.TRAIN)


@pytest.mark.parametrize(
    "bad",
    [
        {"pass_percent": "nan"},
        {"pass_percent": ""},
        {"scale_maximum": "inf"},
        {"time_zone": "Mars/Base"},
        {"families": []},
        {"ta_rights": ["mark"]},
        {"new_concepts": "x" * 81},
        {"concepts-0-place": "first"},
    ],
)
def test_a_bad_value_saves_nothing_and_says_so(save, bad):
    response = save(bad | {"language": "es"})
    assert response.status_code == 400
    assert "Nothing was saved" in words(response)
    assert response.settings == CourseSettings()


def test_an_assistant_cannot_gain_rights_or_release_through_the_settings(classroom, visit):
    rights = ["view_class", "configure"]
    classroom.configure(ta_rights=rights)
    assistant, url = visit(classroom.member(role=Role.ASSISTANT)), f"{classroom.url}/settings"
    wanted = {"ta_rights": [*rights, "release"], "release": "automatic", "release_all_evidence": "y"}
    form_in(assistant, url, "Save").send(**wanted, language="es")
    assert classroom.rows(Course)[0].settings == CourseSettings(ta_rights=rights, language="es")


def test_a_models_stored_sentences_follow_a_renamed_concept(classroom, app):
    classroom.configure(concepts={"lists": "Arrays", "own_tag": "Recursion", "functions": "Functions"})
    with app.test_request_context():
        g.course = classroom.rows(Course)[0]
        for key, name in g.course.settings.concepts.items():
            stored = json.loads(json.dumps(["%(reason)s.", {"reason": label_of(f"solved@{key}")}]))
            assert translate(stored).endswith(f"in {name}.")
