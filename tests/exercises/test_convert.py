"""Other systems' exercises keep their own rules, and what cannot be kept is said."""

import io
import tarfile
from xml.sax.saxutils import escape

import pytest
from click.testing import CliRunner

from lti_grader.cli import cli
from lti_grader.errors import UserError
from lti_grader.exercises.convert import convert
from lti_grader.exercises.trees import tree_of_upload
from lti_grader.marking.evaluation import evaluate
from lti_grader.marking.soundness import check_criteria
from tests.support.uploads import zip_of


def case(code="", expected="", stdin="", display="SHOW", mark=1):
    texts = {"testcode": code, "expected": expected, "stdin": stdin, "display": display}
    inner = "".join(f"<{name}><text>{escape(text)}</text></{name}>" for name, text in texts.items())
    return f'<testcase testtype="0" useasexample="0" mark="{mark}">{inner}</testcase>'


def question(*tests, kind="python3", text="", **fields):
    inner = "".join(f"<{name}>{escape(value)}</{name}>" for name, value in fields.items())
    return (
        f'<question type="coderunner"><name><text>Squares</text></name>'
        f"<coderunnertype>{kind}</coderunnertype>"
        f"<questiontext>{text}</questiontext>{inner}<testcases>{''.join(tests)}</testcases></question>"
    )


def converted(name, data):
    return convert(tree_of_upload(name, data.encode() if isinstance(data, str) else data), name)


def quiz(*questions):
    return converted("bank.xml", f"<quiz>{''.join(questions)}</quiz>")


def score(sandbox, conversion, source=None):
    criteria, check = check_criteria(sandbox, conversion.exercise.criteria, "")
    assert check.passed, check
    return evaluate(sandbox, {criteria.filename: source or criteria.references[0].source}, criteria).parts[
        "tests"
    ]


def notes(conversion):
    return " ".join(map(str, conversion.notes))


SQUARE = "def sqr(n): return n * n"
SQUARES = (case("print(sqr(2))", "4"), case("print(sqr(3))", "9", display="HIDE", mark=3))


@pytest.mark.sandbox
@pytest.mark.parametrize(("all_or_nothing", "partly"), [("0", 0.25), ("1", 0)])
def test_coderunner_keeps_its_weights_hidden_tests_and_exact_numbers(sandbox, all_or_nothing, partly):
    [one] = quiz(question(*SQUARES, answer=SQUARE, allornothing=all_or_nothing, penaltyregime="10, 20"))
    assert [test.hidden for test in one.exercise.criteria.cases] == [False, True]
    assert score(sandbox, one) == 1
    assert score(sandbox, one, "def sqr(n): return n + n") == partly
    assert score(sandbox, one, "def sqr(n): return n ** 2.0") == 0
    assert "no penalty" in notes(one)


@pytest.mark.sandbox
@pytest.mark.parametrize(
    "asked",
    [
        question(
            case(stdin="3", expected="N? 3\n9"), kind="python3_w_input", answer="print(int(input('N? '))**2)"
        ),
        question(
            case("sqr(2)", "4"), answer=SQUARE, template="{{ STUDENT_ANSWER }}\nprint({{ TEST.testcode }})"
        ),
        question(case("print(sqr(12))", "^1.4$"), answer=SQUARE, grader="RegexGrader"),
        question(case("print('A  b')", "a b"), answer=SQUARE, grader="NearEqualityGrader"),
        question(
            case("print(add(1))", "{{ 1 + n }}"),
            answer="def add(x): return x + {{n}}",
            twigall="1",
            templateparams='{"n": {{ 2 + random(9) }} }',
        ),
    ],
    ids=["echoed input", "a simple template", "pattern", "near equality", "randomised"],
)
def test_a_coderunner_questions_own_answer_earns_full_marks(sandbox, asked):
    assert score(sandbox, *quiz(asked)) == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"kind": "sql"}, "sql, has no equal"),
        ({"grader": "TemplateGrader"}, "own template"),
        ({"template": 'code = """{{ STUDENT_ANSWER | e("py") }}"""'}, "template of its own"),
        ({"twigall": "1", "templateparams": "{% for i in range(9) %}{% endfor %}"}, "Twig"),
        ({"twigall": "1", "templateparams": "{{ 'a'.center(999999999) }}"}, "Twig"),
        ({"twigall": "1", "templateparams": "{{ '{:999999999}'.format(1) }}"}, "Twig"),
    ],
)
def test_a_question_with_no_equal_is_listed_and_the_others_convert(fields, cause):
    left, kept = quiz(question(*SQUARES, **fields), question(*SQUARES))
    assert (left.exercise, kept.exercise.key) == (None, "squares-2")
    assert cause in notes(left)


def test_a_statement_becomes_markdown_with_its_images_and_maths():
    html = escape(r'<p>Write <code>a_b</code> for \(x^2\).</p><img src="@@PLUGINFILE@@/a.png" alt="A">')
    [one] = quiz(question(*SQUARES, text=f'<text>{html}</text><file name="a.png">AAE=</file>'))
    assert one.exercise.statement == "Write `a_b` for $x^2$.\n\n![A](a.png)\n"
    assert one.exercise.images == {"a.png": b"\0\1"}


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        (r"Print \( a*b \), then \[ x_1 \]", "Print $a*b$, then $$x_1$$"),
        (r"Match <code>\(a\)</code>", r"Match `\(a\)`"),
        ("Up to 10<sup>6</sup> or 2<sup>n-1</sup>", "Up to 10^6 or 2^(n-1)"),
        ("Write __init__ and is_odd", r"Write \_\_init__ and is_odd"),
    ],
)
def test_a_statement_keeps_its_meaning(html, markdown):
    [one] = quiz(question(*SQUARES, text=f"<text>{escape(html)}</text>"))
    assert one.exercise.statement == markdown + "\n"


def test_a_statement_in_markdown_stays_as_it_is():
    text = "Is **a** < b?\n\n    print(a)\n"
    asked = question(*SQUARES, text=f"<text>{escape(text)}</text>")
    [one] = quiz(asked.replace("<questiontext>", '<questiontext format="markdown">'))
    assert one.exercise.statement == text


def test_what_a_statement_cannot_show_here_is_listed():
    html = escape('<a href="@@PLUGINFILE@@/a.pdf">Notes</a> <img src="https://example.com/b.png">')
    [one] = quiz(question(*SQUARES, text=f'<text>{html}</text><file name="a.pdf">AAE=</file>'))
    assert one.exercise.images == {}
    assert all(f"{name} was not carried over" in notes(one) for name in ("a.pdf", "b.png"))


def test_a_backup_says_how_to_bring_its_coderunner_questions():
    [one] = converted("a.mbz", zip_of({"questions.xml": "<question><qtype>coderunner</qtype></question>"}))
    assert "Moodle XML" in notes(one)


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("output", "right", "wrong"),
    [
        ("Sum is: 3", "Welcome. SUM is 3!", "Sum is 3 today"),
        ("3 2.5", "a=3, b=2.50001", "3.0 2.5"),
        ("* 3", "1 then 3", "3 then 1"),
        ('"a  b"', "a  b", "a b"),
        ('*"b c"', "a b c", "b c d"),
        ("/^a.b/i", "A\nB", "x a b"),
        ("yes\noutput = sí", "Sí", "no"),
    ],
)
def test_vpl_compares_by_how_the_output_is_spelled(sandbox, output, right, wrong):
    [one] = converted("vpl_evaluate.cases", f"Case = One\r\nInput = 1\r\nOutput = {output}\r\n")
    assert [score(sandbox, one, f"print({text!r})") for text in (right, wrong)] == [1, 0]


def backup(**activities):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for number, (name, inner) in enumerate(activities.items(), 1):
            data = f'<activity><vpl id="{number}"><name>{name}</name>{inner}</vpl></activity>'.encode()
            member = tarfile.TarInfo(f"activities/vpl_{number}/vpl.xml")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def vpl_file(kind, name, content):
    return f"<{kind}><name>{kind}s/{name}</name><content>{content}</content><encoding>0</encoding></{kind}>"


@pytest.mark.sandbox
def test_a_vpl_backup_keeps_reductions_starter_code_and_what_an_activity_is_based_on(sandbox):
    first = vpl_file("execution_file", "vpl_evaluate.cases", "case=a\ngrade reduction=2\ninput=1\noutput=1")
    second = vpl_file("execution_file", "vpl_evaluate.cases", "case=b\nfail message=Try 2\ninput=2\noutput=2")
    own = "<basedon>1</basedon><grade>10</grade>" + vpl_file("required_file", "echo.py", "# Echo")
    script = vpl_file("execution_file", "vpl_evaluate.sh", "./grade")
    _, echo, scripted = converted("course.mbz", backup(Base=first, Echo=own + second, Own=first + script))
    assert (echo.exercise.starter, echo.exercise.criteria.filename) == ({"echo.py": "# Echo"}, "echo.py")
    assert [(test.hidden, test.hint) for test in echo.exercise.criteria.cases] == [
        (False, ""),
        (True, "Try 2"),
    ]
    assert [score(sandbox, echo, f"print({number})") for number in (1, 2, 3)] == pytest.approx(
        [0.5, 0.8, 0.3]
    )
    assert "own script" in notes(scripted)


PACKAGE = {
    "half/problem.yaml": "name: Halves\nvalidator_flags: float_tolerance 1e-2\n",
    "half/problem_statement/problem.en.tex": "\\problemname{Halves}\n\\section*{Input}\nAn \\emph{odd} $n$.",
    "half/data/sample/1.in": "1\n",
    "half/data/sample/1.ans": "Half 0.5\n",
    "half/data/secret/1.in": "3\n",
    "half/data/secret/1.ans": "Half 1.5\n",
    "half/submissions/accepted/half.py": "print('HALF\\n', int(input()) / 2 + 0.001)",
    "half/submissions/wrong_answer/fixed.py": "print('Half 0.5')",
}


@pytest.mark.sandbox
def test_a_kattis_package_keeps_its_tolerance_secret_tests_and_verdicts(sandbox):
    [one] = converted("half.zip", zip_of(PACKAGE))
    criteria = one.exercise.criteria
    assert ([test.hidden for test in criteria.cases], one.exercise.statement) == (
        [False, True],
        "## Input\nAn *odd* $n$.\n",
    )
    assert (score(sandbox, one), score(sandbox, one, criteria.wrong_answers[0].source)) == (1, 0)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.xml", f"<quiz>{question(*SQUARES)}<question", "damaged"),
        ("a.xml", '<!DOCTYPE quiz [<!ENTITY a "b">]><quiz>&a;</quiz>', "not plain XML"),
        ("a.mbz", backup(Base="x" * 9000)[:60], "damaged"),
        ("a.zip", zip_of(PACKAGE | {"half/problem.yaml": "name: [a"}), "not valid YAML"),
        ("a.cases", "case=a\nouptut=1", "Line 2"),
        ("a.txt", "hello", "holds no CodeRunner"),
    ],
    ids=range(6),
)
def test_a_damaged_file_is_refused_whole(name, data, cause):
    with pytest.raises(UserError, match=cause):
        converted(name, data)


def test_the_command_writes_a_folder_for_each_and_overwrites_none(tmp_path):
    (bank := tmp_path / "bank.xml").write_text(f"<quiz>{question(*SQUARES) * 2}</quiz>")
    command = ["exercise", "convert", str(bank), "--out", str(tmp_path / "out")]
    assert "no solution" in CliRunner().invoke(cli, command).stdout
    assert sorted(path.parent.name for path in tmp_path.glob("out/*/exercise.toml")) == [
        "squares",
        "squares-2",
    ]
    assert "there already" in CliRunner().invoke(cli, command).stderr
