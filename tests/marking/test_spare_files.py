"""Only the files that a program needs are built, and only their constructs count."""

import pytest

from lti_grader.languages import language_named
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.evaluation import evaluate
from lti_grader.marking.program import arrange

LOOP = "{ while (1) { } }"
JAVA_MAIN = "class Main { public static void main(String[] a) { System.out.print(%s); } } // See Old."
# Each prints 3. The spare files have a loop, and would not build.
PROJECTS = {
    "c": {
        "main.c": '#include <stdio.h>\n#include "sum.h"\nint main() { int n = add(one, 2); printf("%d",n); }',
        "sum.h": "extern int one; int add(int, int); void never_written(void);",
        "a draft.c": f"int n; int add(int a, int b, int c) {LOOP} void never_written(void) {{ oops }}",
        "backup/sum.c": f"int add(int a, int b) {LOOP}",
        "old.h": f"#pragma once\nvoid old(void) {LOOP} oops",
        "sum.c": "int add(int a, int b) { return a + b; }",
        "values.c": "int one = 1;",
    },
    "cpp": {
        "main.cpp": '#include <cstdio>\n#include "all.h"\nint main() { printf("%d", add(1, 2)); }',
        "all.h": "int add(int a, int b);",
        "draft.cpp": f"int add(int x, int y) {LOOP} int",
        "functions.cpp": "int add(int a, int b) { return a + b; }",
    },
    "java": {
        "Main.java": JAVA_MAIN % "Sum.add(1, 2)",
        "Old.java": f"class Old {{ void f() {LOOP} int x = }}",
        "Sum (1).java": f"class Sum {{ static int add(int a, int b) {LOOP} }}",
        "Sum.java": "class Sum { static int add(int a, int b) { return a + b; } }",
    },
    "python": {
        "main.py": "from helper import add  # not old\nprint(add(1, 2))",
        "helper.py": "def add(a, b): return a + b",
        "backup/helper.py": "while True: pass",
        "backup/main.py": "while True: pass",
        "old.py": "while True: pass",
    },
}


@pytest.mark.sandbox
@pytest.mark.parametrize("key", ["c", "cpp", pytest.param("java", marks=pytest.mark.slow), "python"])
def test_a_draft_neither_fails_the_build_nor_breaks_a_rule(sandbox, key):
    if not language_named(key).is_installed:
        pytest.skip(f"No toolchain for {key} is installed.")
    code = {"java": "Sum.add(1, 1)", "python": "from main import add\nadd(1, 1)"}.get(key, "add(1, 1)")
    cases = [Case(name="run", stdout="3"), Case(name="call", kind="call", code=code, returns="2")]
    found = evaluate(sandbox, PROJECTS[key], Criteria(language=key, cases=cases, forbidden=["loop"]))
    assert ([one.problem for one in found.cases], found.broken_rules) == ([None, None], [])


@pytest.mark.parametrize(
    ("main", "other"),
    [
        ("struct A { A(); }; int main() { A a; }", "A::A() {}"),
        ("struct A { virtual ~A(); }; int main() { A a; }", "A::~A() {}"),
        ("struct A { operator int(); }; int main() { return A(); }", "A::operator int() { return 1; }"),
        ("struct A { static int n; }; int n; int main() { return A::n; }", "int A::n = 0;"),
        ("struct A {}; A operator+(A, A); int main() { A() + A(); }", "A operator+(A a, A b) { return a; }"),
        ("void f(int) {} void f(int *p); int main() { f(nullptr); }", "void f(int p[]) {}"),
        ("int f() { return 1; } struct A { int f(); }; int main() { A().f(); }", "int A::f() { return 2; }"),
        ("void f() {} namespace b { void f(); } int main() { b::f(); }", "namespace b { void f() {} }"),
        ("int f(int); int main() { int (*g)(int) = f; g(1); }", "int f(int n) { return n; }"),
        ("extern int (*f)(int); int main() { f(1); }", "int (*f)(int) = 0;"),
        ("int f(); int main() { f(); }", "#define MAKE(name) int name() { return 1; }\nMAKE(f)"),
        ("#define RUN f()\nint f(); int main() { RUN; }", "int f() { return 1; }"),
        ("int f(); int main() { f(); }", "int f( { return 1 }"),
        ('#include "Lib\\Other.cpp"\nint main() {}', "static int n;"),
    ],
)
def test_a_file_is_kept_however_the_program_needs_it(main, other):
    files = {"main.cpp": main, "other.cpp": other, "spare.cpp": "int spare() { return 0; }"}
    assert list(arrange(files, "main.cpp").in_use([])) == ["other.cpp", "main.cpp"]


def test_a_test_or_the_teachers_driver_leads_to_a_file_that_main_does_not():
    files = {"list.c": "int one() { return 1; }", "two.c": "int two() { return 2; }", "x.h": "#define X 1"}
    program, driver = arrange(files, "list.c"), {"driver.c": b"int two(); int main() { return two(); }"}
    assert list(program.in_use(["two() + X"])) == ["two.c", "x.h", "list.c"]
    assert list(program.in_use(["one()"])) == ["list.c"]
    assert list(program.in_use([], driver)) == ["two.c"]
    python = arrange({"main.py": "import given", "own.py": "n = 1"}, "main.py")
    assert list(python.in_use([], {"given.py": b"import own"})) == ["own.py", "main.py"]


def test_of_two_programs_under_other_names_the_broken_one_is_the_draft():
    assert arrange({"a.c": "int main() { oops", "b.c": "int main() { return 0; }"}, "main.c").main == "b.c"
