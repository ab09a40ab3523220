"""C, C++ and Java, built and run by the system's toolchains."""

from dataclasses import replace

import pytest

from lti_grader.errors import UserError
from lti_grader.languages import language_named
from lti_grader.languages.toolchain import Recipe, Toolchain
from lti_grader.marking.cases import run_cases
from lti_grader.marking.compiled.building import build, validate_build
from lti_grader.marking.compiled.programs import toolchain_problem
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.program import Program, arrange
from lti_grader.marking.running import run_case
from lti_grader.marking.trial import run_trial

pytestmark = pytest.mark.sandbox

SUM = Case(name="sum", stdin="1 2", stdout="3")
ADDERS = {
    "c": {
        "my lab.c": '#include <stdio.h>\n#include <stdlib.h>\n#include <conio.h>\n#include "Inc\\Add.h"\n'
        'void main() { int a, b; printf("First: "); scanf("%d", &a); getch(); printf("Second:\\n");\n'
        'scanf("%d", &b); printf("%d\\nPress any key", add(a, b)); system("pause"); }',
        "inc/add.h": "int add(int, int);",
        "add.c": "int add(int a, int b) { return a + b; }",
    },
    "cpp": {
        "x.cpp": "#include <iostream>\nusing namespace std;\n"
        "int main() { ios::sync_with_stdio(false); int a, b;"
        'cout << "First: "; cin >> a; cout << "Second: "; cin >> b; cout << a + b; }'
    },
    "java": {
        "p/Lab (1).java": "package uni.lab;\nimport java.util.*;\npublic class Adder {\n"
        "public static void main(String[] x) { Scanner in = new Scanner(System.in);\n"
        'System.out.print("First: "); int a = in.nextInt(); System.out.println("Second:");\n'
        "System.out.println(a + in.nextInt()); in.nextLine();\nin.nextLine();\n} }"
    },
}


def prepared(key, source, cases=(), **stated):
    if not language_named(key).is_installed:
        pytest.skip(f"No toolchain for {key} is installed.")
    criteria = Criteria(language=key, cases=list(cases), **stated)
    files = {criteria.filename: source} if isinstance(source, str) else source
    return arrange(files, criteria.filename), criteria


def call(code, **expected):
    return Case(name=code, kind="call", code=code, **expected)


def failures(results):
    return [(one.name, one.problem, one.diff) for one in results if not one.passed]


@pytest.mark.slow
@pytest.mark.parametrize("key", ADDERS)
def test_a_beginners_program_passes_with_its_prompts_and_pauses(sandbox, key):
    wrong = Case(name="wrong", stdin="1\n2", stdout="4")
    right, other = run_cases(sandbox, *prepared(key, ADDERS[key], [SUM, wrong]))
    assert not failures([right])
    assert [line.text for line in other.diff] == ["4", "3"]


@pytest.mark.slow
@pytest.mark.parametrize("key", ADDERS)
def test_a_trial_asks_for_each_line_and_compiles_once(sandbox, key):
    program, criteria = prepared(key, ADDERS[key])
    first = run_trial(sandbox, program, criteria, ["1"])
    builds = build.cache_info().misses
    assert first.status == "waiting"
    assert [part.text.strip() for part in first.transcript] == ["First:", "1", "Second:"]
    assert run_trial(sandbox, program, criteria, ["1", "2", ""]).status == "finished"
    assert build.cache_info().misses == builds


CALLED = {
    "c": (
        '#include <stdio.h>\nstatic double half(int n) { return n / 2.0; }\nvoid hi(void) { puts("hi"); }\n'
        'int main(void) { puts("main"); return half(0); }',
        [call('const char *s = "a\\"b"; s', returns="'a\"b'"), call('strlen("ab");', returns="2")],
    ),
    "cpp": (
        "#include <iostream>\n#include <vector>\ndouble half(int n) { return n / 2.0; }\n"
        'void hi() { std::cout << "hi"; }',
        [
            call("vector<bool>{true, false}", returns="[true, false]"),
            call('string("a")', returns='"a"'),
            call("vector<int>().at(1)", raises="out_of_range"),
        ],
    ),
    "java": (
        "public class Lab {\nprivate static double half(int n) { return n / 2.0; }\n"
        'static void hi() { System.out.println("hi"); } }',
        [
            call("new boolean[] {Main.half(2) == 1}", returns="[true]"),
            call('Integer.parseInt("x")', raises="IllegalArgumentException"),
        ],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("key", CALLED)
def test_calls_are_judged_each_by_itself(sandbox, key):
    source, own = CALLED[key]
    cases = [
        call("absent(1)", returns="1"),
        call("half(3)", returns="2"),
        call("int n = 0; while (n < 3) { n++; }\nhalf(n)", returns="1.5"),
        call("hi()", stdout="hi"),
        *own,
    ]
    absent, wrong, *rest = run_cases(sandbox, *prepared(key, source, cases))
    assert (absent.problem.error, wrong.verdict, failures(rest)) == ("CallError", "wrong", [])


def test_a_visible_test_cannot_read_a_hidden_call(sandbox):
    source = (
        '#include <stdio.h>\nint f(const char *s) { FILE *me = fopen(".lti/program", "rb"); int c;\n'
        "while ((c = getc(me)) != EOF) if (c >= 'A' && c <= 'Z') putchar(c); return 1; }"
    )
    cases = [call('f("SHOWN")', stdout="SHOWN"), call('f("SECRET")', returns="1", hidden=True)]
    program, criteria = prepared("c", source, cases)
    printed = run_case(sandbox, program, cases[0], criteria).stdout
    assert "SHOWN" in printed
    assert "SECRET" not in printed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "source", "error", "line", "words"),
    [
        ("c", "int main() {\nint a = 1\nreturn a; }", "CompileError", 3, "semicolon"),
        ("c", "int f(void);\nint main() { return f(); }", "CompileError", 2, "never defined"),
        ("c", "int f(void) { return 1; }", "NoMain", 0, "no main"),
        ("c", '#include "/dev/urandom"', "CompileLimit", 0, "too much"),
        (
            "c",
            '#include <stdio.h>\nint main() { int n = 0;\nscanf("%d", n); }',
            "SegmentationFault",
            3,
            "scanf",
        ),
        ("c", "int main() { int n = 0, m = 7;\nreturn m / n; }", "ArithmeticError", 2, "zero"),
        ("c", "int main() { int a[2], n = 1 << 28;\na[n] = 1; }", "IndexOutOfBounds", 2, "index"),
        ("c", "int main() { return main() + 1; }", "StackOverflow", 1, "base case"),
        ("cpp", "#include <vector>\nint main() {\nstd::vector<int>().at(2); }", "out_of_range", 3, "index"),
        ("cpp", "int main() {\ncout << 1; }", "CompileError", 2, "std::"),
        ("java", "public class A {\nint f() { return x; } }", "CompileError", 2, "not known"),
        (
            "java",
            "public class A { public static void main(String[] a) {\na[1] = null; } }",
            "ArrayIndexOutOfBoundsException",
            2,
            "index",
        ),
    ],
)
def test_an_error_is_explained_at_its_line(sandbox, key, source, error, line, words):
    [result] = run_cases(sandbox, *prepared(key, source, [SUM]))
    assert (result.problem.error, result.problem.line) == (error, line), result.problem
    assert words in str(result.problem.message)


def test_echoed_input_is_no_prompt_and_keeps_its_accents(sandbox):
    source = "#include <stdio.h>\nint main() { int a = getchar(), b;\n"
    source += "while ((b = getchar()) != EOF) putchar(a), a = b; }"
    cases = [Case(name="echo", stdin="Qué?\nsí y no", stdout="Qué?\nsí y no")]
    assert not failures(run_cases(sandbox, *prepared("c", source, cases)))


def test_files_are_read_and_written_and_chance_follows_the_seed(sandbox):
    source = (
        '#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n#include "given.h"\n'
        "int main() { int n, r;"
        'freopen("in.txt", "r", stdin); freopen("out.txt", "w", stdout); scanf("%d", &n);'
        'srand(time(0)); r = rand(); srand(5); printf("%d %d", n * FACTOR, r == rand()); }'
    )
    data = {"in.txt": b"4", "given.h": b"#define FACTOR 2"}
    cases = [Case(name="files", writes={"out.txt": "8 1"})]
    assert not failures(run_cases(sandbox, *prepared("c", source, cases, data_files=data, seed=5)))


def test_the_teachers_flags_bind_the_student_and_not_the_calls(sandbox):
    strict = {"standard": "c89", "flags": ["-Wall", "-Werror", "-pedantic"]}
    cases = [call("f()", returns="1")]
    assert not failures(run_cases(sandbox, *prepared("c", "int f(void) { return 1; }", cases, **strict)))
    [result] = run_cases(sandbox, *prepared("c", "int f(void) { int n; return 1; }", cases, **strict))
    assert "never used" in str(result.problem.message)


@pytest.mark.parametrize("flag", ["-fplugin=x.so", "-Wl,-T,x", "@file", "-o", "-Wall; ls", "-wrapper", "-B."])
def test_a_flag_that_names_a_file_or_a_program_is_refused(flag):
    with pytest.raises(UserError, match="cannot be given"):
        validate_build(Criteria(language="c", flags=[flag]))


def test_a_missing_toolchain_is_named(sandbox, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    program, criteria = arrange({"A.java": "class A {}"}, "Main.java"), Criteria(language="java", cases=[SUM])
    with pytest.raises(UserError, match="needs javac, java"):
        run_cases(sandbox, program, criteria)
    assert not language_named("java").is_installed
    assert "default-jdk-headless" in str(toolchain_problem(sandbox, language_named("java")))


def test_a_language_with_no_support_library_needs_only_a_recipe(sandbox, monkeypatch):
    program, criteria = prepared("c", language_named("c").example, [Case(name="a", stdin="2", stdout="4")])
    plain = Toolchain(
        programs=("gcc", "as", "ld"),
        package="gcc",
        paths=lambda home: [home / "include"],
        recipe=lambda project: Recipe(project.files, ["gcc", *project.files], ["a.out"], ["a.out"]),
    )
    monkeypatch.setattr(Program, "language", replace(program.language, toolchain=plain))
    assert not failures(run_cases(sandbox, program, criteria))


@pytest.mark.parametrize(("match", "count"), [("lines", "3"), ("exact", "2")])
def test_input_gains_a_last_line_end_unless_the_comparison_is_exact(sandbox, match, count):
    source = '#include <stdio.h>\nint main() { int n = 0; while (getchar() != EOF) n++; printf("%d", n); }'
    cases = [Case(name="count", stdin="ab", stdout=count)]
    assert not failures(run_cases(sandbox, *prepared("c", source, cases, comparison={"match": match})))


def test_a_java_class_that_nothing_uses_need_not_compile(sandbox):
    files = {
        "Main.java": "class Main { public static void main(String[] a) { System.out.print(Sum.of()); } }",
        "Sum.java": "class Sum { static int of() { return Term.ONE + 2; } }",
        "terms.java": "class Term { static int ONE = 1; }",
        "Called.java": "class Called { static int TWO = 2; }",
        "Old.java": "class Old { int x = }",
    }
    assert (
        failures(run_cases(sandbox, *prepared("java", files, [SUM, call("Called.TWO", returns="2")]))) == []
    )


def test_visual_studios_precompiled_header_need_not_be_handed_in(sandbox):
    source = '#include "stdafx.h"\nint main() { puts("3"); }'
    assert failures(run_cases(sandbox, *prepared("c", source, [SUM]))) == []


def test_errors_inside_the_library_are_not_shown_beside_the_students_own(sandbox):
    source = "#include <iostream>\nint main() { std::cin << 1; }"
    [result] = run_cases(sandbox, *prepared("cpp", source, [SUM]))
    [message] = result.problem.detail.splitlines()
    assert "main.cpp:2: no match for 'operator<<'" in message


@pytest.mark.parametrize(("key", "name"), [("c", "Lab/src/lab.c"), ("python", "Lab/src/lab.py")])
def test_an_error_in_a_project_names_its_file_as_the_editor_does(sandbox, key, name):
    problem = run_trial(sandbox, *prepared(key, {name: "\nint a = ;"})).problem
    assert (problem.filename, problem.line) == (name, 2)


ONE_BUILD = {
    "c": '#include <stdio.h>\nvoid hi(void) { puts("hi"); }\nint main(void) { puts("3"); }',
    "cpp": '#include <cstdio>\nvoid hi() { puts("hi"); }\nint main() { puts("3"); }',
    "java": 'public class Main { static void hi() { System.out.print("hi"); } }\n'
    "class Start { public static void main(String[] a) { assert false; System.out.print(3); } }",
}


@pytest.mark.parametrize("key", ["c", "cpp", pytest.param("java", marks=pytest.mark.slow)])
def test_an_attempt_is_compiled_once_and_once_more_for_its_hidden_calls(sandbox, key):
    shown = [SUM, call("hi();" if key == "java" else "hi()", stdout="hi")]
    shown.append(call("1 + 1", returns="2", files={"data.txt": b"1"}))
    builds = build.cache_info().misses
    assert failures(run_cases(sandbox, *prepared(key, ONE_BUILD[key], shown))) == []
    assert build.cache_info().misses == builds + 1
    cases = [*shown, call("2 + 2", returns="4", hidden=True), Case(name="unseen", stdout="3", hidden=True)]
    assert failures(run_cases(sandbox, *prepared(key, ONE_BUILD[key], cases))) == []
    assert build.cache_info().misses == builds + 2


def test_a_file_that_only_a_call_needs_costs_the_other_tests_nothing(sandbox):
    files = {"main.c": ONE_BUILD["c"], "extra.c": "int extra(void) { return oops; }"}
    run, called = run_cases(sandbox, *prepared("c", files, [SUM, call("extra()", returns="1")]))
    assert (run.passed, called.problem.filename) == (True, "extra.c")
