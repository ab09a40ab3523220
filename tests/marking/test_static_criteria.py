import random

import pytest

from lti_grader.languages import PYTHON
from lti_grader.marking.constructs import check_rules, constructs_of
from lti_grader.marking.control_flow import flow_graph
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.evaluation import evaluate
from lti_grader.marking.hints import hints
from lti_grader.marking.rubric import judge, rubric_mark
from lti_grader.marking.structure import structure_mark
from lti_grader.metrics import measure
from lti_grader.metrics.program import read_program
from tests.support.programs import LONG_PROGRAMS, PADDING, PROGRAMS, SUM_OF_EVENS, WORD_COUNTS, mutate

RESPELLED = """\
n = int(input())  # my own way
s = 0
i = 1
while n >= i:
    if 0 == i % 2:
        s = s + i
    i = i + 1
print("Sum", s)
"""
NEARLY_RIGHT = SUM_OF_EVENS.replace("== 0", "== 1")
HALF_DONE = "limit = int(input())\nprint(limit)\n"


def rubric_score(*arguments):
    return rubric_mark(*arguments).score


both_criteria = pytest.mark.parametrize("mark", [structure_mark, rubric_score])


@both_criteria
@pytest.mark.parametrize("source", PROGRAMS)
def test_any_of_the_model_solutions_gets_full_marks(mark, source):
    assert mark(source, PROGRAMS) == 1


@both_criteria
def test_names_strings_and_spellings_of_one_idea_do_not_matter(mark):
    assert mark(RESPELLED, [SUM_OF_EVENS]) == 1


@both_criteria
def test_padding_earns_nothing_even_when_it_is_the_model_solution(mark):
    hidden = "if False:\n" + "".join(f"    {line}\n" for line in SUM_OF_EVENS.splitlines())
    assert mark(HALF_DONE + "\n".join([*PADDING, hidden]), [SUM_OF_EVENS]) == mark(HALF_DONE, [SUM_OF_EVENS])


@both_criteria
def test_an_empty_file_and_untouched_starter_code_get_zero(mark):
    assert mark("# later\n", [SUM_OF_EVENS]) == 0
    assert mark(HALF_DONE, [SUM_OF_EVENS], HALF_DONE) == 0


@both_criteria
def test_a_function_that_only_tests_call_is_still_marked(mark):
    reference = "def double(x):\n    return 2 * x\n"
    assert mark(reference + "print('done')\n", [reference]) > 0.5


def test_structure_gives_part_marks_by_how_near_a_program_is():
    near, half, other = (structure_mark(s, [SUM_OF_EVENS]) for s in (NEARLY_RIGHT, HALF_DONE, WORD_COUNTS))
    assert 1 > near > 0.85
    assert 0.3 > half > other
    assert structure_mark(SUM_OF_EVENS.replace("limit:\n", "limit\n"), [SUM_OF_EVENS]) == 1


def test_structure_sees_a_block_in_the_wrong_place():
    flat = SUM_OF_EVENS.replace("    if number", "if number").replace("        total", "    total")
    flat = flat.replace("    number += 1\n", "").replace("limit:\n", "limit:\n    number += 1\n")
    assert 0.8 < structure_mark(flat, [SUM_OF_EVENS]) < 0.95


def test_the_flow_graph_follows_branches_loops_and_jumps():
    source = "x = input()\nprint(x)\nwhile x:\n    if input():\n        break\n    print(x)\nprint('end')\n"
    graph = flow_graph(read_program(source).live)
    edges = {key.line: [to and to.line for to in node.successors] for key, node in graph.items() if key}
    assert edges == {1: [3], 3: [4, 7], 4: [5, 6], 5: [7], 6: [3], 7: [None]}


def test_the_rubric_says_what_is_low_and_what_is_high():
    short, long = rubric_mark(HALF_DONE, [SUM_OF_EVENS]), rubric_mark(SUM_OF_EVENS * 4, [SUM_OF_EVENS])
    assert {item.metric: item.level for item in short.judgements}["loops"] == "low"
    assert "shorter" in str(short.advice[0])
    assert "longer" in str(long.advice[0])
    assert short.score < long.score < 1
    assert all(sum(item.memberships.values()) == pytest.approx(1) for item in short.judgements)
    assert judge(measure(HALF_DONE).live, [measure(SUM_OF_EVENS).live]).score == short.score


EXAMPLES = {
    "conditional": "print(1 if input() else 2)",
    "loop": "print([c for c in input()])",
    "while_loop": "while input(): pass",
    "for_loop": "for c in input(): print(c)",
    "nested_loop": "for a in input():\n  for b in a: print(b)",
    "break": "while input(): break",
    "function": "def f(): return 1",
    "return": "def f(): return 1",
    "recursion": "def odd(n): return n and even(n - 1)\ndef even(n): return not n or odd(n - 1)",
    "lambda": "print(lambda: 1)",
    "class": "class A: size = 1",
    "list": "print([1])",
    "dictionary": "print(dict(a=1))",
    "set": "print({1})",
    "slice": "print(input()[::-1])",
    "comprehension": "print({c for c in input()})",
    "f_string": "print(f'{1}')",
    "try": "try: input()\nexcept EOFError: pass",
    "with": "with open('a'): pass",
    "file": "print(open('a').read())",
    "import": "import math\nprint(math.pi)",
    "global": "def f():\n  global n\n  n = 1",
    "sorting": "def f(a): a.sort()",
    "eval": "eval(input())",
    "call:sum": "print(sum(range(3)))",
}


def broken_rules(*arguments, **options):
    return check_rules(*arguments, **options).broken


@pytest.mark.parametrize("key", [*constructs_of(PYTHON), "call:sum"])
def test_each_construct_can_be_required_and_forbidden(key):
    assert broken_rules(EXAMPLES[key], [key], []) == []
    assert broken_rules("print(1)", [], [key]) == []
    assert len(broken_rules("print(1)", [key], [])) == len(broken_rules(EXAMPLES[key], [], [key])) == 1


def method(body, start="None", name="size"):
    return (
        f"class Node:\n def __init__(self, given):\n  self.next = {start}\n"
        f" def {name}(self):\n  return {body}\nprint(Node(1).{name}())"
    )


@pytest.mark.parametrize(
    ("key", "source", "answer"),
    [
        ("recursion", method("1 + self.next.size()"), "yes"),
        ("recursion", method("sum(child.size() for child in self.next)", "[]"), "yes"),
        ("recursion", method("self.next.pop()", "Node(given)", "pop"), "yes"),
        ("recursion", method("self.next.pop()", "[]", "pop"), "no"),
        ("recursion", method("len(self.next)", "[]", "__len__"), "no"),
        ("recursion", method("super().size()"), "no"),
        ("recursion", method("size(self.next)") + "\ndef size(x): return 1", "no"),
        ("recursion", method("self.next.pop()", "given", "pop"), "unclear"),
        ("recursion", "import math\n" + method("math.sqrt(2)", name="sqrt"), "no"),
        ("recursion", "def f(x): return sum(map(f, x))\nprint(f([]))", "yes"),
        ("recursion", "def f(x):\n f = 1\n return max(f, x)\nprint(f(1))", "no"),
        ("recursion", "f = lambda n: n and f(n - 1)\nprint(f(3))", "yes"),
        ("dictionary", "from collections import defaultdict as dd\nprint(dd(int))", "yes"),
        ("dictionary", "import collections\nprint(collections.Counter(input()))", "yes"),
        ("dictionary", "import json\nprint(json.loads(input())['a'])", "unclear"),
        ("nested_loop", "print([[a * b for a in range(3)] for b in range(3)])", "yes"),
        ("nested_loop", "print([a * b for a in range(3) for b in range(3)])", "yes"),
        ("nested_loop", "print([a for a in [b for b in range(3)]])", "no"),
        ("conditional", "print([a for a in range(3) if a])", "yes"),
    ],
)
def test_a_construct_is_known_in_its_other_forms_or_put_to_the_teacher(key, source, answer):
    required, forbidden = check_rules(source, [key], []), check_rules(source, [], [key])
    assert (bool(required.broken), bool(forbidden.broken)) == (answer == "no", answer == "yes")
    assert bool(required.unclear) == bool(forbidden.unclear) == (answer == "unclear")


def test_dead_code_does_not_meet_a_requirement():
    source = "print(1)\nwhile False:\n    print(2)\ndef spare():\n    while input():\n        pass\n"
    assert "asks you to use a while loop" in str(broken_rules(source, ["while_loop"], [])[0])
    assert broken_rules(source, ["while_loop"], [], tests=["spare()"]) == []


def test_a_forbidden_construct_is_named_with_its_line_unless_it_was_given():
    (rule,) = broken_rules(SUM_OF_EVENS, [], ["while_loop", "for_loop"])
    assert str(rule) == "This exercise asks you not to use a while loop, and line 4 does."
    assert broken_rules(SUM_OF_EVENS, [], ["while_loop"], starter="while number <= limit:\n    pass") == []
    assert broken_rules("if __name__ == '__main__':\n    print('while')", [], ["conditional", "loop"]) == []


@pytest.mark.parametrize(
    ("source", "broken"),
    [
        ("def sort(a): return a\nprint(sort([1]))", 0),
        ("def max(a): return a[1:] and max(a[1:])", 0),
        ("class Pile:\n def sort(self): pass\n def show(self): self.sort()", 0),
        ("def top(a):\n def sort(b): return b\n return sort(a)", 0),
        ("def sort(a): a.sort()", 1),
        ("class Pile:\n def max(self): return max(self.items)", 1),
    ],
)
def test_a_students_own_function_is_not_the_forbidden_one_of_that_name(source, broken):
    assert len(broken_rules(source, [], ["sorting", "call:max"])) == broken


def test_a_line_that_is_split_and_kept_whole_is_a_list():
    assert broken_rules("words = input().split()\nprint(words[0])", ["list"], []) == []
    assert broken_rules("a, b = input().split()\nprint(a, b)", [], ["list"]) == []


def test_a_call_of_a_students_own_function_can_be_required():
    assert broken_rules("def area(): return 1\nprint(area())", ["call:area"], []) == []


@pytest.mark.parametrize(
    ("source", "line", "words"),
    [
        ("total = 1\nprint(totl)\nprint(totl)", 2, "totl has no value"),
        ("import os\nprint(1)", 1, "os is imported"),
        ("def f():\n    x = 1", 2, "x gets a value"),
        ("print(1)\nreturn", 2, "inside a function"),
        ("def f():\n    return 1\n    print(2)\n    print(3)", 3, "never run"),
        ("x = input()\nif x == 'a' or 'b':\n    print(x)", 2, "own comparison"),
        ("x = 1\nx == 2", 2, "single ="),
        ("x = input()\nx.upper()", 2, "upper() returns"),
        ("sum = 0\nprint(sum([1]))", 2, "sum is now your variable"),
        ("age = input()\nprint(age + 1)", 2, "int(input(...))"),
        ("x = input()\nif x > 17:\n    print(1)", 2, "x is text"),
        ("x = input('Number? ')\nprint(x * 2)", 2, "x is text"),
        ("a = input('A number: ')\nb = input('Another number: ')\nprint(a + b)", 3, "a is text"),
        ("c = input()\nprint(c * 9 / 5 + 32)", 2, "c is text"),
        ("c = input('A number: ')\nprint(9 * c / 5)", 2, "c is text"),
        ("print(*range(input()))", 1, "input() is text"),
        ("x = 1\nprint x", 2, "Python 2"),
    ],
)
def test_a_beginners_slip_gets_one_hint_on_its_line(source, line, words):
    (hint,) = hints(source)
    assert hint.line == line
    assert words in str(hint.message)


@pytest.mark.parametrize(
    "source", [*PROGRAMS, "from math import *\nprint(sqrt(2))", LONG_PROGRAMS["an elif chain"](600)], ids=len
)
def test_sound_programs_get_no_hints(source):
    assert hints(source) == []


@pytest.mark.parametrize(
    "source",
    [
        "import matplotlib.pyplot as plt\nplt.title('Sales')",
        "import os, turtle\nscreen = turtle.Screen()\nscreen.title('Star')\nos.replace('a', 'b')",
        "n = input()\nn = int(n)\nprint(n + 1)",
        "word = input('Word? ')\nend = input()\nprint(word * 2, word + end, word == 'a')",
        "\f\nn = 1\nn * 2\n\f\ndisplay(n)\nn == 1\n",
    ],
)
def test_what_only_looks_like_a_slip_gets_no_hint(source):
    assert hints(source) == []


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_no_damage_to_a_program_breaks_a_criterion():
    generator = random.Random(1)
    for _ in range(400):
        source = mutate(generator.choice(PROGRAMS), generator)
        assert 0 <= structure_mark(source, PROGRAMS) <= 1
        assert 0 <= rubric_score(source, PROGRAMS) <= 1
        assert all(map(str, broken_rules(source, constructs_of(PYTHON), constructs_of(PYTHON))))
        assert all(hint.line >= 1 and str(hint.message) for hint in hints(source))


def test_rules_read_the_files_that_the_program_imports_and_no_spare_ones():
    criteria = Criteria(required=["while_loop"], forbidden=["sorting"])
    spare = "while input():\n    print(sorted(input()))"
    (unused,) = evaluate(None, {"main.py": "print(1)", "old.py": spare}, criteria).broken_rules
    assert "asks you to use a while loop" in str(unused)
    (used,) = evaluate(None, {"main.py": "import old", "old.py": spare}, criteria).broken_rules
    assert "line 2 of old.py" in str(used)
