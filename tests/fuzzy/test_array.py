import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lti_grader.fuzzy import FuzzyArray, aggregate, pooled_spread, trapezoid, triangle


@pytest.fixture
def table():
    peaks = np.arange(12.0).reshape(4, 3)
    return FuzzyArray.from_triangles(peaks - 1, peaks, peaks + 2, columns=["a", "b", "c"])


def test_cuts_between_stored_levels_are_interpolated(table):
    assert np.array(table[1, 1].cut(0.25)).tolist() == [3.25, 5.5]


def test_a_triangles_mean_interval_is_its_half_height_cut(table):
    assert np.array(table[0, 0].mean_interval()).tolist() == [-0.5, 1.0]


@pytest.mark.parametrize(
    ("key", "columns"),
    [
        (np.s_[[2, 0]], ("a", "b", "c")),
        (np.s_[np.array([True, False, True, True]), ...], ("a", "b", "c")),
        (np.s_[:, [2, 0]], ("c", "a")),
        (np.s_[..., 1:], ("b", "c")),
        (np.ix_([0, 1], [1, 2]), ("b", "c")),
        (np.s_[:, 1], None),
        (np.s_[2], None),
    ],
)
def test_indexing_follows_numpy_and_keeps_names(table, key, columns):
    assert table[key].centres.tolist() == table.centres[key].tolist()
    assert table[key].columns == columns


def test_columns_can_be_picked_by_name(table):
    assert table[["c", "a"]].centres.tolist() == table.centres[:, [2, 0]].tolist()
    assert table[1:, "b"].centres.tolist() == [4, 7, 10]


def test_a_data_frames_names_are_kept_and_survive_pickling():
    frame = pd.DataFrame({"size": [1, 2], "age": [3, 4]})
    assert pickle.loads(pickle.dumps(FuzzyArray.from_intervals(frame, frame + 1))).columns == ("size", "age")


def test_censored_and_unknown_values_are_open_ended():
    values = FuzzyArray.from_censored([1, 2, 3, np.nan], at_least=[1, 0, 0, 0], at_most=[0, 1, 0, 0])
    assert np.array(values.cut(0.5)).tolist() == [[1, -np.inf, 3, -np.inf], [np.inf, 2, 3, np.inf]]
    np.testing.assert_equal(values.centres, [1, 2, 3, np.nan])
    assert np.array(values.bounded(0, 9).cut(1)).tolist() == [[1, 0, 3, 0], [9, 2, 3, 9]]


def test_tables_with_different_levels_join(table):
    joined = FuzzyArray.hstack([table, pd.DataFrame({"d": [5, 6, 7, 8]})])
    assert joined.columns == ("a", "b", "c", "d")
    assert np.array(joined[0].cut(0)).tolist() == [[-1, 0, 1, 5], [2, 3, 4, 5]]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: FuzzyArray.from_intervals([2], [1]), "above its upper"),
        (lambda: FuzzyArray.from_intervals([1], [1, 2]), "differ in shape"),
        (lambda: FuzzyArray.from_crisp([np.inf]), "infinite"),
        (lambda: FuzzyArray.from_crisp([[1, 2]], columns=["a"]), "column names"),
        (lambda: FuzzyArray([[1], [0]], [[2], [3]], [0.5, 1]), "must nest"),
        (lambda: FuzzyArray([[1]], [[2]], [0.5]), "end at 1"),
        (lambda: aggregate([1.0], ["ann"]), "whole numbers"),
        (lambda: aggregate([1.0], [3], n_groups=2), "does not fit"),
        (lambda: triangle(0, 2, 1, 3), "ascending"),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()


def test_memberships_may_have_shoulders_and_vertical_sides():
    assert trapezoid([-1e9, 1, 1.5, 2], -np.inf, -np.inf, 1, 2).tolist() == [1, 1, 0.5, 0]
    assert triangle([0, 1, 2], 1, 1, 1).tolist() == [0, 1, 0]


def test_a_large_groups_cut_is_the_t_interval_for_its_mean():
    values = np.random.default_rng(0).normal(size=400)
    cut = aggregate(values, np.zeros(400, dtype=int))[0, 0].cut(0.2)
    np.testing.assert_allclose(cut, stats.ttest_1samp(values, 0).confidence_interval(0.8), rtol=1e-3)


def test_cuts_of_small_groups_cover_their_true_means():
    rng = np.random.default_rng(0)
    truth, groups = rng.normal(0, 5, 2000), np.repeat(np.arange(2000), rng.integers(1, 5, 2000))
    low, high = aggregate(rng.normal(truth[groups]), groups)[:, 0].cut(0.2)
    assert 0.8 <= np.mean((low <= truth) & (truth <= high)) <= 0.9


def test_less_evidence_gives_a_wider_cut_and_none_gives_the_domain():
    merged = aggregate([4, 5, 6, 5, 5, np.nan], [0, 0, 0, 0, 1, 2], domain=(0, 10))
    low, high = merged[:, 0].cut(0.2)
    assert 0 < high[0] - low[0] < high[1] - low[1] < high[2] - low[2] == 10


def test_a_stored_spread_gives_one_group_the_value_it_had_among_all():
    rng = np.random.default_rng(1)
    values, groups = rng.random((50, 3)), rng.integers(8, size=50)
    alone = aggregate(values[groups == 0], groups[groups == 0], spread=pooled_spread(values, groups))
    np.testing.assert_allclose(alone.low[:, 0], aggregate(values, groups).low[:, 0])


def test_no_measurements_at_all_leave_every_value_unknown():
    assert np.isnan(aggregate(np.empty((0, 2)), [], n_groups=3).centres).sum() == 6
