from dataclasses import replace

import numpy as np
import pytest

from lti_grader.assessment.assessing import assess
from lti_grader.assessment.model import Model, folds_of
from lti_grader.assessment.options import SUSPICION, Family, Kind
from lti_grader.assessment.records import Exercise, Interval, Student
from lti_grader.assessment.results import Flag, Status, Verdict
from lti_grader.assessment.training import train
from lti_grader.errors import UserError
from tests.support.generated_courses import NAMED_BY, exam, generate, main_cause, only, with_marks
from tests.support.models import error, gather, grades, last_year, quick, week


@pytest.mark.parametrize("cause", NAMED_BY)
def test_a_planted_cause_is_learned_and_named(cause):
    made = generate(cause)
    result = assess(train(made.course, quick()), made.course)
    assert error(result, made.marks) < 1.2 * made.noise
    assert NAMED_BY[cause](main_cause(each.estimate for each in result.students))
    assert 0.7 < result.card.coverage < 0.9


def test_every_grade_is_the_output_of_one_rule_base_with_the_index_as_an_input():
    course, model = last_year()
    stage, ids = model.stages[-1], [each.id for each in course.students]
    evidence, given = gather(course)[1], grades(assess(model, course))
    for row, fold in enumerate(folds_of(ids, len(stage.folds), 0)):
        index, rules = stage.folds[fold].predictor.index, stage.folds[fold].predictor.rules
        table = index.standardised(evidence.rows([row]))
        inputs = dict(zip(index.names, table[0], strict=True)) | {"index": index(table)[0]}
        output = rules.predict([[inputs[name] for name in rules.feature_names]])[0]
        assert given[ids[row]] == pytest.approx(10 * output, abs=0.01)
    assert str(model.card.rules[0].sentence) == "Marks rise as “Overall progress” goes from very low to low"


def test_a_rule_reads_in_the_direction_that_was_learned():
    card = train(generate("static metric", weeks=6).course, quick()).card
    nesting = [
        str(each.sentence) for each in card.rules if each.features == ("code:nesting_depth@while_loops",)
    ]
    falling = ("very high to high", "high to average", "average to low", "low to very low")
    assert nesting
    assert all(each.partition(" goes from ")[2] in falling for each in nesting)
    assert card.ranks[0].feature == "code:nesting_depth@while_loops"


def test_rules_draw_a_bend_that_the_index_cannot():
    made = generate(weeks=6, source=False)
    marks = {student: max(2 * mark - 10, 0) + 1 for student, mark in made.marks.items()}
    course = with_marks(made.course, "final", marks)
    index, full = (assess(train(course, quick(kind=kind)), course) for kind in (Kind.INDEX, Kind.FULL))
    assert error(full, marks) < 0.95 * error(index, marks)


def test_the_verdict_says_what_the_estimates_are_fit_for():
    made = generate("timeliness", size=80, weeks=6, source=False)
    noise = dict(zip(made.marks, np.random.default_rng(7).normal(size=80), strict=True))

    def verdict(signal, spread):
        marks = {each: 5 + signal * (mark - 5) + spread * noise[each] for each, mark in made.marks.items()}
        return train(with_marks(made.course, "final", marks), quick()).card.verdict

    assert verdict(1, 0) is Verdict.GRADING
    assert verdict(1, 1.3) is Verdict.FINDING_HELP
    assert verdict(0, 1.3) is Verdict.NOTHING_YET


def test_a_model_that_a_simple_guess_beats_is_not_fit_for_grading():
    card = last_year()[1].card
    model, *others = card.scores
    beaten = [
        model,
        *(
            each.model_copy(update={"rmse": 0.8 * model.rmse}) if each.key == "solved" else each
            for each in others
        ),
    ]
    assert card.model_copy(update={"scores": beaten}).verdict is Verdict.FINDING_HELP


def test_a_model_gives_the_same_grades_on_another_scale():
    course, model = last_year()
    moved = assess(model.graded_on((0, 100), 50), course)
    assert moved.model_id == model.id
    assert grades(moved) == pytest.approx(
        {s: 10 * g for s, g in grades(assess(model, course)).items()}, abs=0.01
    )


def test_reasons_add_up_to_a_grade_inside_its_interval():
    course, model = last_year()
    result = assess(model, course)
    for estimate in (each.estimate for each in result.students):
        assert sum(reason.amount for reason in estimate.reasons) == pytest.approx(estimate.grade, abs=1e-6)
        assert 0 <= estimate.low <= estimate.grade <= estimate.high <= 10
        assert abs(estimate.grade - 5) < 0.3 or (estimate.fail_chance > 0.5) == (estimate.grade < 5)
    passed = np.mean([mark.low >= 5 for mark in course.exam("final").marks.values()])
    assert result.pass_rate.low <= passed <= result.pass_rate.high


def test_the_card_scores_the_grades_that_students_get():
    course, model = last_year()
    marks = {student: mark.low for student, mark in course.exam("final").marks.items()}
    scores = {score.key: score.rmse for score in model.card.scores}
    assert scores["model"] == pytest.approx(error(assess(model, course), marks), abs=1e-3)
    assert scores["model"] < scores["mean"] / 2


def test_shuffled_marks_give_no_grades():
    made = generate(size=80, weeks=6)
    silent = 0
    for seed in range(10):
        marks = np.random.default_rng(seed).permutation(list(made.marks.values())).tolist()
        course = with_marks(made.course, "final", dict(zip(made.marks, marks, strict=True)))
        silent += not grades(assess(train(course, quick(kind=Kind.INDEX, seed=seed)), course))
    assert silent >= 9


def test_a_known_exam_is_evidence_and_an_absence_from_it_is_not_a_zero():
    made = generate(size=80, weeks=6)
    rng = np.random.default_rng(0)
    talent = {student: mark / 2 + rng.uniform(0, 5) for student, mark in made.marks.items()}
    course = with_marks(with_marks(made.course, "final", talent), "midterm", talent)
    model = train(course, quick(known=("midterm",)))
    assert error(assess(model, course), talent) < 0.3

    def estimate(marks):
        return assess(model, with_marks(course, "midterm", marks)).students[0].estimate

    absent, zero = estimate({s: m for s, m in talent.items() if s != "s000"}), estimate(talent | {"s000": 0})
    assert absent.grade > zero.grade + 2
    assert absent.high - absent.low > zero.high - zero.low


def test_marks_may_be_letters_on_any_scale():
    made = generate(size=50, weeks=6)
    bands = {
        student: Interval(100 + 20 * (mark // 2), 120 + 20 * (mark // 2))
        for student, mark in made.marks.items()
    }
    course = replace(made.course, exams=[replace(made.course.exam("final"), marks=bands, scale=(100, 220))])
    result = assess(train(course, quick(pass_mark=140)), course)
    assert error(result, {student: mark.centre for student, mark in bands.items()}) < 12
    assert result.students[0].estimate.pass_mark == 140


def test_a_mix_of_exams_is_weighted_on_the_first_one_s_scale():
    made = generate(size=40, weeks=6)
    course = replace(
        made.course,
        exams=[*made.course.exams, exam("project", dict.fromkeys(made.marks, 100), scale=(0, 100))],
    )
    result = assess(train(course, quick(target={"final": 3, "project": 1})), course)
    assert error(result, {student: 0.75 * mark + 2.5 for student, mark in made.marks.items()}) < 0.8


@pytest.mark.parametrize(
    "missing", [{"code": None}, {"score": None}, {"submitted_at": None}, {"attempts": None}], ids=str
)
def test_any_field_may_be_absent(missing):
    made = generate(size=60, weeks=6)
    exercises = [Exercise(each.assignment, each.name) for each in made.course.exercises]
    course = replace(
        made.course, work=[each._replace(**missing) for each in made.course.work], exercises=exercises
    )
    model = Model.from_json(train(course, quick(kind=Kind.INDEX, earlier_stages=True)).to_json())
    assert error(assess(model, course), made.marks) < 0.85 * np.std(list(made.marks.values()))


def test_a_family_that_is_switched_off_gives_no_reason():
    course = generate("timeliness", size=60, weeks=6).course
    result = assess(train(course, quick(without=SUSPICION | {Family.STATIC})), course)
    reasons = [reason for each in result.students for reason in each.estimate.reasons]
    assert {family for reason in reasons for family in reason.families}.isdisjoint(
        SUSPICION | {Family.STATIC}
    )
    assert not any(reason.staff_only for reason in reasons)


def test_the_papers_pipeline_learns_from_code_alone():
    made = generate("static metric", size=100, weeks=6)
    result = assess(train(made.course, quick(kind=Kind.PAPER)), made.course)
    assert error(result, made.marks) < 0.75 * np.std(list(made.marks.values()))
    assert not result.card.weights
    assert all(rank.feature.startswith("code:") for rank in result.card.ranks)


def degenerate_classes():
    course = generate(size=20, weeks=2).course
    ids = [each.id for each in course.students]
    return {
        "three students": (only(course, ids[:3]), "a mark, and there are 3"),
        "no students": (only(course, []), "at least 8"),
        "equal marks": (with_marks(course, "final", dict.fromkeys(ids, 7)), "same mark"),
        "nobody handed in": (replace(course, work=[]), "at least 8"),
        "nothing set": (replace(course, work=[], exercises=[], exams=[]), "at least 8"),
    }


@pytest.mark.parametrize("name", degenerate_classes())
def test_a_degenerate_class_gets_a_plain_explanation(name):
    course, words = degenerate_classes()[name]
    model = Model.from_json(train(course, quick(earlier_stages=True)).to_json())
    result = assess(model, course)
    assert model.card.status is Status.ABSTAINS
    assert words in str(model.card.summary)
    assert len(result.students) == len(course.students)
    assert all(each.estimate is None and each.why_none for each in result.students)
    assert all(words in str(each.why_none) for each in result.students if each.status)


def test_one_concept_is_enough():
    made = generate(size=40, weeks=6)
    course = replace(
        made.course, exercises=[replace(each, concepts=("loops",)) for each in made.course.exercises]
    )
    result = assess(train(course, quick()), course)
    assert len(grades(result)) == 40
    assert [level.concept for level in result.students[0].concepts] == ["loops"]


def test_no_work_means_no_grade():
    course, model = last_year()
    idle = assess(model, replace(course, students=[*course.students, Student("idle")])).students[-1]
    assert (idle.estimate, idle.flags) == (None, (Flag.NOTHING_HANDED_IN,))
    assert "nothing has been handed in" in str(idle.why_none)


def test_a_model_is_reproducible_whatever_the_order_of_its_inputs():
    course = generate(size=30, weeks=3).course
    backwards = replace(
        course, students=course.students[::-1], work=course.work[::-1], exercises=course.exercises[::-1]
    )
    assert train(course, quick()).id == train(backwards, quick()).id != train(course, quick(seed=1)).id


def test_a_stored_model_assesses_alike_and_names_no_student():
    course, model = last_year()
    stored = Model.from_json(model.to_json())
    assert assess(stored, course, week(5)) == assess(model, course, week(5))
    assert "s007" not in model.to_json()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("student,grade", "not a model"),
        ('{"format": "lti-grader model", "version": 99}', "later release"),
        ('{"format": "lti-grader model", "version": 1}', "damaged"),
        ('{"format": "lti-grader model", "version": 2}', "damaged"),
    ],
)
def test_a_bad_model_file_is_refused(text, words):
    with pytest.raises(UserError, match=words):
        Model.from_json(text)
