"""The ways of comparing output, checkers, seeds, generated tests and plots."""

import pytest

from lti_grader.errors import UserError
from lti_grader.marking.cases import run_cases, weighted_score
from lti_grader.marking.criteria import Answer, Case, Comparison, Criteria, Generator, Limits, Solution
from lti_grader.marking.matching import matches
from lti_grader.marking.program import arrange
from lti_grader.marking.reference import complete, passing_wrong_answers
from lti_grader.marking.results import CaseResult, Evaluation


@pytest.mark.parametrize(
    ("rules", "expected", "right", "wrong"),
    [
        ({"match": "exact"}, "a 1", ["a 1", "a 1\n", "a 1\r\n"], ["a 1 \n", "a 1.0", "a 1\n\n"]),
        ({"match": "exact", "at_end": True}, "= 1", ["x = 1\n"], ["= 1 x"]),
        ({"match": "tokens"}, "1 2\n3", ["1\n2   3\n"], ["12 3", "1 2 3 4"]),
        (
            {"match": "words", "at_end": True, "ignore_case": True},
            "is odd",
            ["7 IS: odd!"],
            ["odd", "is odd or"],
        ),
        ({"match": "numbers"}, "Area 12, side 3.5", ["12.0 and 3.50 cm"], ["3.5 12", "-12 3.5", "12 3.5 1"]),
        ({"match": "numbers"}, "Invalid", ["Invalid!"], ["", "Valid"]),
        ({"match": "any_order"}, "b 10\na\nb 9.0", ["a\nb 9\nb 10.0\n"], ["a\nb 9", "a\na\nb 9\nb 10"]),
        (
            {"match": "contains"},
            "4\neven",
            ["So 4.0 is even."],
            ["42 even", "4 uneven", "even 4", "4.5 even"],
        ),
        ({"match": "contains", "tolerance": 0.01}, "pi = 3.14", ["Well, pi=3.1416!"], ["pi = 3.2"]),
        ({"match": "pattern"}, "^Rolled [1-6]$\n", ["Hi\nRolled 3\n"], ["Rolled 7", "Rolled 33"]),
        ({"match": "pattern"}, "^(a+)+$", ["aaa"], ["a" * 100_000 + "b"]),
        ({"numbers_as_text": True}, "0.3", ["0.3 \n"], ["0.30000000000000004", "0.30"]),
        (
            {"relative_tolerance": 0.01, "exact_integers": True},
            "200 200.0",
            ["200 201"],
            ["201 200.0", "200 203"],
        ),
    ],
)
def test_each_way_of_comparing_passes_what_it_should(rules, expected, right, wrong):
    assert [one for one in right + wrong if matches(expected, one, Comparison(**rules))] == right


@pytest.mark.parametrize(
    ("scoring", "score"), [("weighted", 0.75), ("all_or_nothing", 0), ("deductions", 0.9)]
)
def test_tests_add_up_as_the_teacher_chose(scoring, score):
    results = [
        CaseResult(name="a", verdict="passed", score=1, weight=30),
        CaseResult(name="b", verdict="wrong", score=0, weight=10),
    ]
    assert weighted_score(results, scoring) == score
    assert weighted_score(results[:1], scoring) == 1


def completed(sandbox, reference, cases, **stated):
    criteria, failures = complete(sandbox, Criteria(references=[reference], cases=cases, **stated))
    assert failures == []
    return criteria


def results(sandbox, criteria, source):
    return run_cases(sandbox, arrange({"main.py": source}, "main.py"), criteria)


@pytest.mark.sandbox
class TestInTheSandbox:
    def test_a_case_has_its_own_comparison_and_other_right_answers(self, try_case):
        other = Answer(stdout="^n(o|ope)$", comparison=Comparison(match="pattern"))
        case = Case(
            name="a", stdout="7", comparison=Comparison(match="numbers"), alternatives=[other], hint="Add"
        )
        found = [try_case(f"print({text!r})", case) for text in ("It is 7", "nope", "8")]
        assert [(one.passed, one.hint) for one in found] == [(True, ""), (True, ""), (False, "Add")]

    def test_a_prompt_never_supplies_the_text_that_is_searched_for(self, try_case):
        case = Case(name="a", stdin="2", stdout="even", comparison=Comparison(match="contains"))
        assert not try_case("input('odd or even? '); print('odd')", case).passed

    def test_prompts_written_with_print_can_be_allowed_and_answers_between_them_still_count(self, sandbox):
        doubles = "print({!r})\nfor _ in range(2):\n    print({!r})\n    print(int(input()) * {})"
        rules = Comparison(printed_prompts=True)
        criteria = completed(
            sandbox, doubles.format("Hi", "Number:", 2), [Case(name="a", stdin="3\n4")], comparison=rules
        )
        assert criteria.cases[0].stdout == "6\n8\n"
        for source, passes in (
            (doubles.format("Welcome", "Next one please", 2), True),
            ("for _ in range(2): print(int(input()) * 2)", True),
            ("input(); print(0); print(int(input()) * 2)", False),
            (doubles.format("Hi", "Number:", 3), False),
        ):
            assert results(sandbox, criteria, source)[0].passed == passes, source

    def test_a_checker_judges_any_right_answer_apart_from_the_students_code(self, try_case):
        checker = (
            "import os\ndef check(given, expected, output):\n    assert not os.path.exists('main.py')\n"
            "    a, b = map(int, output.split())\n    assert a > 1, 'Too small'\n"
            "    return 0.5 if a > b else a * b == int(given)"
        )
        case = Case(name="a", stdin="12", stdout="2 6", comparison=Comparison(match="checker"))
        sources = [
            "print(3, 4)",
            "print(4, 3)",
            "print(1, 12)",
            "print(3, 5)",
            "import os; print(os.listdir())",
        ]
        found = [try_case(source, case, checker=checker) for source in sources]
        assert [one.score for one in found] == [1, 0.5, 0, 0, 0]
        assert "Too small" in str(found[2].problem.message)
        assert "checker" not in found[4].diff[0].text
        assert ("ValueError" in found[4].checker_fault, found[4].for_student().checker_fault) == (True, "")
        assert Evaluation(cases=found).passed == 1

    def test_a_checker_gets_a_calls_value(self, try_case):
        case = Case(
            name="a", kind="call", code="f()", returns="[1, 2]", comparison=Comparison(match="checker")
        )
        checker = "def check(given, expected, output): return sorted(output) == expected"
        assert try_case("def f(): return [2, 1]", case, checker=checker).passed

    def test_a_seed_lets_a_random_program_be_tested(self, sandbox):
        roll = "import random\nprint(random.randint(1, {}))"
        criteria = completed(sandbox, roll.format(10**9), [Case(name="a"), Case(name="b", seed=2)], seed=1)
        assert criteria.cases[0].stdout != criteria.cases[1].stdout
        assert all(one.passed for one in results(sandbox, criteria, "# Mine\n" + roll.format(10**9)))

    def test_generated_tests_are_the_same_each_time_and_catch_a_known_wrong_answer(self, sandbox):
        generator = Generator(source="import random\nprint(random.randint(10, 999))", tests=3)
        wrong = [Solution(name="adds", source="print(int(input()) + 2)")]
        stated = {"generator": generator, "wrong_answers": wrong}
        criteria = completed(sandbox, "print(int(input()) * 2)", [Case(name="two", stdin="2")], **stated)
        assert [int(case.stdout) for case in criteria.cases] == [
            2 * int(case.stdin) for case in criteria.cases
        ]
        assert [case.hidden for case in criteria.cases] == [False, True, True, True]
        assert complete(sandbox, criteria)[0] == criteria
        assert passing_wrong_answers(sandbox, criteria) == []
        fewer, _ = complete(sandbox, criteria.model_copy(update={"generator": None}))
        assert passing_wrong_answers(sandbox, fewer) == ["adds"]

    @pytest.mark.parametrize(
        ("stated", "words"),
        [
            ({"generator": Generator(source="1 / 0")}, "line 1: ZeroDivisionError"),
            ({"comparison": Comparison(match="checker")}, "must define check"),
            ({"comparison": Comparison(match="pattern")}, "a: The pattern cannot be used"),
        ],
    )
    def test_a_slip_of_the_teachers_is_named(self, sandbox, stated, words):
        with pytest.raises(UserError, match=words):
            completed(sandbox, "print(1)", [Case(name="a", stdout="(1")], **stated)

    @pytest.mark.slow
    def test_a_plot_is_compared_by_its_data_and_kept_as_a_picture(self, sandbox):
        start = "import matplotlib.pyplot as plt\n"
        criteria = completed(
            sandbox, start + "plt.plot([1, 2], [0.3, 4])", [Case(name="a")], limits=Limits(cpu_seconds=20)
        )
        [right] = results(
            sandbox, criteria, start + "plt.plot([2, 1], [4, 0.1 + 0.2], 'r'); plt.title('Mine')"
        )
        assert (right.passed, [one.title for one in right.pictures]) == (True, ["Mine"])
        assert CaseResult.model_validate(right.model_dump(mode="json")) == right
        [wrong] = results(sandbox, criteria, start + "plt.plot([1, 2], [0.3, 5])")
        assert "expected data" in str(wrong.problem.message)
