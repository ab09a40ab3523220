import pytest
from hypothesis import given
from hypothesis import strategies as st

from lti_grader.marking.compare import diff, same_text, same_value
from lti_grader.marking.criteria import Comparison

DEFAULT = Comparison()


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ("a\nb\n", "a  \r\nb\t\r\n\r\n"),
        ("total: 0.3", "total: 0.30000000000000004"),
        ("0.30000000000000004 m", "0.3 m"),
        ("[1.1, 3.3]", "[1.1, 3.3000000000000003]"),
        ("2.0", "1.9999999999999998"),
        ("0.0", "5.551115123125783e-17"),
        ("0.00", "-0.00"),
        ("Total: 2.50.", "Total: 2.5."),
        ("60", "60.0"),
        ("6", "5.999999999999999"),
        ("0.333333", "0.3333333333333333"),
        ("año", "an\u0303o"),
    ],
)
def test_a_right_answer_passes(expected, actual):
    assert same_text(expected, actual, DEFAULT)


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ("3.14", "3.15"),
        ("3.14", "3.141592653589793"),
        ("60", "6.0"),
        ("6", "6.000001"),
        ("1.10.2020", "1.1.2020"),
        ("07:05", "7:5"),
        ("1234567890123456", "1234567890123457.0"),
        pytest.param("1", "9" * 1_000_005, id="a million digits"),
        ("5", "-5"),
        ("007", "7"),
        ("1 2", "12"),
        ("10000000000000000000001", "10000000000000000000002"),
        ("1234567890.12", "1234567890.13"),
        ("123456789012345.0", "123456789012346.0"),
        ("1e-10", "2e-10"),
        ("6.62607015e-34", "0.0"),
        ("0.0000000000001", "0.0"),
        ("1.0", "nan"),
        ("1.0", "1.00000000000000000e999"),
        ("  *", "*"),
        ("a\n\nb", "a\nb"),
        ("a", "\na"),
        ("yes", "Yes"),
        ("yes", "yes\nno"),
        ("yes", ""),
    ],
)
def test_a_wrong_answer_fails(expected, actual):
    assert not same_text(expected, actual, DEFAULT)


def test_the_instructor_can_loosen_the_comparison():
    loose = Comparison(ignore_case=True, ignore_spacing=True, tolerance=0.01)
    assert same_text("Area: 3.14\n6", "\narea:   3.1416\n\n6.0", loose)
    assert not same_text("Area: 3.14", "area: 3.16", loose)


def test_a_difference_of_exactly_the_tolerance_passes():
    assert same_text("1.00", "1.01", Comparison(tolerance=0.01))


@pytest.mark.parametrize(("expected", "actual"), [("2.50", "2.5"), ("6", "6.0"), ("6", "5.999999999999999")])
def test_the_instructor_can_make_decimals_count(expected, actual):
    assert not same_text(expected, actual, Comparison(check_decimals=True))


@given(st.integers(), st.integers().filter(bool))
def test_different_whole_numbers_never_match(number, gap):
    assert not same_text(str(number), str(number + gap), DEFAULT)
    assert not same_value(str(number), str(number + gap), DEFAULT)


@given(st.lists(st.floats(0.01, 1000), min_size=1, max_size=20))
def test_the_order_of_a_sum_does_not_matter(numbers):
    assert same_text(repr(sum(numbers)), repr(sum(reversed(numbers))), DEFAULT)


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        ("{'a': [0.3], 'b': 2}", "{'b': 2.0, 'a': [0.30000000000000004]}", True),
        ("{1, 2}", "{2, 1}", True),
        ("[nan, -inf]", "[nan,-inf]", True),
        ("True", "1", False),
        ("1000000000000000001", "1e18", False),
        ("[1]", "(1,)", False),
        ("1", "'1'", False),
        ("1.0", "inf", False),
        ("1", "<Anything 1>", False),
        ("[<P P(x=0.3)>]", "[<P P(x=0.30000000000000004)>]", True),
        ("[<P P(x=0.3)>]", "[<P P(x=0.4)>]", False),
        ("1.0", "9" * 400, False),
        ("[]", "[" * 5000, False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_values_are_compared_by_type_and_content(expected, actual, same):
    assert same_value(expected, actual, DEFAULT) is same


def test_a_diff_of_long_output_starts_near_the_first_difference():
    expected = [str(number) for number in range(10_000)]
    actual = [*expected[:5000], "oops", *expected[5001:]]
    lines = diff("\n".join(expected), "\n".join(actual), DEFAULT)
    assert len(lines) < 50
    assert [(line.kind, line.text) for line in lines if line.kind in ("expected", "actual")] == [
        ("expected", "5000"),
        ("actual", "oops"),
    ]
