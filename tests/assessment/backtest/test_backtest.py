import json
import re
from base64 import b64decode
from dataclasses import replace
from datetime import timedelta
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from lti_grader.assessment.backtest import paper, scoring
from lti_grader.assessment.backtest.report import render_report
from lti_grader.assessment.backtest.results import in_plain_words
from lti_grader.assessment.backtest.run import backtest
from lti_grader.assessment.backtest.sample import Estimates
from lti_grader.assessment.model import folds_of
from lti_grader.assessment.options import Kind, Options
from lti_grader.assessment.training import train
from lti_grader.errors import UserError
from tests.support.browser import accessibility_faults
from tests.support.generated_courses import START, generate, only, with_marks

pytestmark = pytest.mark.slow

OPTIONS = Options(target={"final": 1}, folds=3)
BRIEF = OPTIONS.model_copy(update={"earlier_stages": False, "kind": Kind.INDEX})
RULED = OPTIONS.model_copy(update={"earlier_stages": False})
AWKWARD = "<b>$x^$ & 中\x0b"


def with_experiment(course, options, progress=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paper, "FEATURE_COUNTS", (10, 20))
        return backtest(course, options, progress, paper=True)


@pytest.fixture(scope="module")
def generated():
    """Marks follow the nesting in one concept, and that concept and a section have awkward names."""
    generated = generate("static metric", size=70, weeks=6)
    course = generated.course
    exercises = [
        replace(e, concepts=(AWKWARD,)) if "while_loops" in e.concepts else e for e in course.exercises
    ]
    students = [replace(s, section=AWKWARD) if s.section == "A" else s for s in course.students]
    return replace(generated, course=replace(course, exercises=exercises, students=students))


@pytest.fixture(scope="module")
def steps():
    return []


@pytest.fixture(scope="module")
def result(generated, steps):
    return with_experiment(generated.course, OPTIONS, lambda done, total: steps.append(done / total))


def test_forecasts_that_can_see_the_cause_beat_those_that_cannot(result):
    errors = {key: score.rmse for key, score in result.scores.items()}
    seeing = [errors[key] for key in ("model", "forest", "static_forest", "paper")]
    assert max(seeing) < min(errors[key] for key in ("mean", "solved", "scores"))
    assert "beats every simple forecast" in str(result.verdict)
    assert result.scores["model"].auc > 0.8
    assert result.scores["mean"].auc == 0.5


def test_the_solved_count_is_scored_out_of_fold(generated, result):
    students, marks = list(generated.marks), np.array(list(generated.marks.values()))
    solved = [[sum(w.student == each and w.score == 1 for w in generated.course.work)] for each in students]
    line = cross_val_predict(LinearRegression(), solved, marks, cv=PredefinedSplit(folds_of(students, 3, 0)))
    assert result.scores["solved"].rmse == pytest.approx(np.sqrt(np.mean((line - marks) ** 2)))


def test_the_model_is_the_one_that_training_gives(generated, result):
    card = train(generated.course, OPTIONS.model_copy(update={"earlier_stages": False})).card
    assert result.scores["model"].rmse == pytest.approx(card.scores[0].rmse, abs=1e-3)
    assert result.coverage == pytest.approx(card.coverage)


def test_errors_fall_once_the_concept_that_matters_is_taught(result):
    first, last = result.weeks[0].rmse, result.weeks[-1].rmse
    assert first["model"] > 0.9 * first["mean"]
    assert last["model"] < 0.8 * last["mean"]


def test_sections_add_up_to_the_class(result):
    sizes, errors = np.array([(each.students, each.rmse) for each in result.sections]).T
    assert sizes.sum() == result.students == 70
    assert np.sqrt(np.average(errors**2, weights=sizes)) == pytest.approx(result.scores["model"].rmse)


def test_progress_only_moves_forward_and_ends_full(result, steps):
    assert steps == sorted(steps)
    assert steps[-1] == 1


def test_the_papers_experiment_finds_the_concept_that_matters(result):
    assert result.paper.ranks[0].feature.endswith(AWKWARD)
    assert result.paper.learners["forest"].fuzzy < result.paper.yardsticks["solved"].rmse
    assert 0 < result.paper.friedman_p < 1


@pytest.mark.parametrize("ratio", [0.995, 1.005])
def test_a_steady_difference_of_a_hair_wins_nothing(ratio):
    marks, errors = np.random.default_rng(0).normal(size=(2, 40))
    grades = marks + ratio * errors / 3
    forecasts = {"model": grades, "mean": 0 * marks, "solved": marks + errors / 3}
    verdict = scoring.verdict(scoring.accuracies(forecasts, marks, 0, 0), Estimates(grades, grades, grades))
    assert "about as good" in str(verdict)


def test_marks_that_follow_nothing_fool_no_forecast():
    result = with_experiment(generate("nothing", size=60, weeks=6).course, BRIEF)
    errors = [score.rmse for score in result.scores.values()]
    errors += [learner.fuzzy for learner in result.paper.learners.values()]
    assert min(errors) > 0.93 * result.scores["mean"].rmse
    assert "Do not rely" in str(result.verdict)
    assert "got no grade" in render_report(result, "Noise")


def test_a_model_that_abstains_ranks_students_no_worse_than_guessing():
    made = generate(size=24, weeks=2, source=False)
    marks = {student: 3 + 4 * (row % 2) for row, student in enumerate(made.marks)}
    result = backtest(with_marks(made.course, "final", marks), BRIEF)
    assert result.abstained == result.students
    assert result.scores["model"].auc == 0.5


def test_work_after_the_cut_and_exams_still_to_come_change_nothing():
    course, cut = generate(size=40, weeks=6, source=False).course, START + timedelta(weeks=2)
    options = BRIEF.model_copy(update={"until": cut, "known": ("midterm",)})
    earlier = replace(course, work=[each for each in course.work if each.submitted_at <= cut])
    scores = backtest(course, options).scores
    assert scores == backtest(earlier, options).scores
    assert "last_exam" not in scores


def test_a_course_without_source_is_tested_on_what_it_has():
    course = generate(size=40, weeks=6, source=False).course
    result = backtest(course, BRIEF.model_copy(update={"known": ("midterm",)}))
    assert set(result.scores) == {"model", "mean", "solved", "scores", "last_exam", "released", "forest"}
    with pytest.raises(UserError, match="source code"):
        backtest(course, BRIEF, paper=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda course: only(course, ["s000", "s001", "s002"]), "there are 3"),
        (lambda course: replace(course, work=[]), "there are 0"),
        (lambda course: with_marks(course, "final", {}), "there are 0"),
        (lambda course: with_marks(course, "final", {s.id: 7 for s in course.students}), "same mark"),
    ],
)
def test_a_class_that_cannot_be_tested_is_told_why(generated, change, cause):
    result = backtest(change(generated.course), OPTIONS)
    assert not result.scores
    assert cause in render_report(result, "Small")


def test_json_is_in_plain_words_and_names_no_student(result):
    text = json.dumps(in_plain_words(result), allow_nan=False)
    assert json.loads(text)["scores"]["model"]["label"] == "This model"
    assert not re.search(r"\bs\d{3}\b", text)


def test_the_report_of_a_model_with_rules_draws_all_their_labels():
    result = backtest(generate(size=60, weeks=4, source=False).course, RULED)
    assert result.card.rules
    page = render_report(result, "Rules")
    assert any(b"very high" in b64decode(data) for data in re.findall(r'base64,([^"]+)"', page))


def test_users_text_stays_text_in_the_page_and_its_plots(result):
    page = render_report(result, "<script>alert(1)</script>")
    assert "<script>" not in page
    assert "<b>" not in page
    plots = [ElementTree.fromstring(b64decode(data)) for data in re.findall(r'base64,([^"]+)"', page)]
    assert any("<b>$x^$ & 中" in text for plot in plots for text in plot.itertext())


@pytest.mark.browser
def test_the_report_is_one_accessible_file_that_fits_a_phone(result, new_page, tmp_path):
    file = tmp_path / "report.html"
    file.write_text(render_report(result, "Programming 1"), encoding="utf-8")
    page, requested = new_page(viewport={"width": 360, "height": 800}), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(file.as_uri())
    assert requested == [file.as_uri()]
    drawn = page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
    assert len(drawn) >= 7
    assert all(drawn)
    assert accessibility_faults(page) == []
