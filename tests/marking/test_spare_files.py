"""Only the files that a program needs are built, and only their constructs count."""

import pytest

from lti_grader.languages import language_named, language_of_files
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
        ("struct A { friend A operator+(A, A); }; int main() { A() + A(); }", "A operator + (A a, A) {}"),
        ("int f(); int main() { f(); }", "int f() { return 1; }\n#ifdef TEST\nint main() {}\n#endif"),
        ("struct Plugin { Plugin(int); }; int main() {}", "static Plugin square(4);"),
    ],
)
def test_a_file_is_kept_however_the_program_needs_it(main, other):
    files = {"main.cpp": main, "other.cpp": other, "spare.cpp": "int spare() { return 0; }"}
    assert list(arrange(files, "main.cpp").in_use(Criteria())) == ["other.cpp", "main.cpp"]


def calling(code):
    return Criteria(cases=[Case(name="call", kind="call", code=code)])


@pytest.mark.parametrize(
    ("main", "draft"),
    [
        ('/*\n#include "old.h"\n*/ int main() {}', {"old.h": "int n;"}),
        ("#define N 3\nint main() {}", {"old.cpp": "int a[(N)];"}),
        ("int main() {}", {"old.h": "struct Old { int size; };"}),
        ("int f(int n = 1); int f(const int n) {} int main() { f(); }", {"old.cpp": "int f(int n) {}"}),
        ("class A { friend int f(); }; int f() {} int main() { f(); }", {"old.cpp": "int g() { f(); }"}),
        ("class Main { class Node {} Node first; }", {"Node.java": "class Node {}"}),
        ("import java.util.Stack; class Main { Stack s; }", {"Stack.java": "class Stack {}"}),
        ("from math import pi as old", {"old.py": "", "pi.py": "", "drafts/math.py": ""}),
        ('"""\nfrom the old version\n"""', {"old.py": "n = 1"}),
    ],
)
def test_a_draft_that_only_shares_a_name_is_left_out(main, draft):
    filename = language_of_files([*draft, "a.cpp" * ("old.h" in draft)]).filename
    assert list(arrange({filename: main, **draft}, filename).in_use(calling("v.size()"))) == [filename]


def test_an_imported_java_package_is_built_although_none_of_it_is_used():
    files = {"Main.java": "import model.*;" + JAVA_MAIN % 3, "model/Dog.java": "package model; class Dog {}"}
    assert len(arrange(files, "Main.java").in_use(Criteria())) == 2


@pytest.mark.parametrize(
    "main",
    [
        "from lib import (\n    helper,\n)",
        "exec(open('lib/helper.py').read())",
        "try: import lib.helper\nexcept ImportError: pass",
        "import importlib\nimportlib.import_module('lib.' + input())",
        "import sys; sys.path.insert(0, 'lib'); import helper",
        "from lib.helper import n\nprint 'Python 2'",
    ],
)
def test_a_python_module_counts_however_it_is_imported(main):
    files = {"main.py": main, "lib/helper.py": "from .base import n", "lib/base.py": "n = 1", "base.py": ""}
    assert set(arrange(files, "main.py").in_use(Criteria())) == set(files) - {"base.py"}


def test_a_star_imports_the_modules_that_a_package_lists():
    files = {"main.py": "from lib import *", "lib/__init__.py": "__all__ = ['a']", "lib/a.py": "n = 1"}
    assert set(arrange(files, "main.py").in_use(Criteria())) == set(files)


@pytest.mark.sandbox
def test_a_projects_only_folder_stays_where_it_is_imported(sandbox):
    files = {"lab/src/app.py": "from src.sums import n\nprint(n)", "lab/src/sums.py": "n = 3"}
    assert evaluate(sandbox, files, Criteria(cases=[Case(name="run", stdout="3")])).passed == 1


SORTS = {"Sorts.java": "class Sorts { void sort(int[] a) { a[0] = 1; } }"}
DECK = {"deck.py": "class Deck:\n    def sort(self): print(1)"}
HELPER = {"helper.py": "def sort(a): return a"}


@pytest.mark.parametrize(
    ("main", "other", "is_own"),
    [
        ("from helper import sort\nprint(sort([1]))", HELPER, True),
        ("from helper import *\nprint(sort([1]))", HELPER, True),
        ("import helper as h\nprint(h.sort([1]))", HELPER, True),
        ("from deck import Deck\na = Deck()\na.sort()", DECK, True),
        ("from deck import Deck\na = Deck()\na = [1]\na.sort()", DECK, False),
        ("import helper\na = [1]\na.sort()", HELPER, False),
        ("void sort(int *); int main() { sort(0); }", {"sorts.cpp": "void sort(int *a) { *a = 1; }"}, True),
        ("void sort(int *); int main() { std::sort(a, b); }", {"s.cpp": "void sort(int *a) {}"}, False),
        (JAVA_MAIN % "new Sorts().sort(a)", SORTS, True),
        (JAVA_MAIN % "1); Sorts mine = null; mine.sort(a", SORTS, True),
        (JAVA_MAIN % "new Sorts().sort(a) + Arrays.sort(a)", SORTS, False),
    ],
)
def test_a_students_own_sort_in_another_file_is_not_the_forbidden_one(main, other, is_own):
    language = language_of_files(other)
    criteria = Criteria(language=language.key, forbidden=["sorting"])
    found = evaluate(None, {language.filename: main, **other}, criteria, known_score=1)
    assert (not found.broken_rules) == is_own


def test_a_test_or_the_teachers_driver_leads_to_a_file_that_main_does_not():
    files = {"list.c": "int one() { return 1; }", "two.c": "int two() { return 2; }", "x.h": "#define X 1"}
    program, driver = arrange(files, "list.c"), {"driver.c": b"int two(); int main() { return two(); }"}
    assert list(program.in_use(calling("two() + X"))) == ["two.c", "x.h", "list.c"]
    assert list(program.in_use(calling("one()"))) == ["list.c"]
    assert list(program.in_use(Criteria(data_files=driver))) == ["two.c"]
    python = arrange({"main.py": "import given", "own.py": "n = 1"}, "main.py")
    assert list(python.in_use(Criteria(data_files={"given.py": b"import own"}))) == ["own.py", "main.py"]


def test_of_two_programs_under_other_names_the_broken_one_is_the_draft():
    assert arrange({"a.c": "int main() { oops", "b.c": "int main() { return 0; }"}, "main.c").main == "b.c"
