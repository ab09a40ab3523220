"""A call stands in the student's file, whose macros and names must neither forge a pass nor cost one."""

import pytest

from lti_grader.marking.cases import run_cases
from tests.marking.test_compiled import call, failures, prepared

pytestmark = pytest.mark.sandbox

HABITS = """
#include <stdio.h>
#define n 10
#define size 4
#define report 1
#define max(a, b) ((a) > (b) ? (a) : (b))
#define int long long
#define LIMIT (2 * size)
#define SWAP(a, b) do { int t = a; a = b; b = t; } while (0)
#define NULL 0
static int largest(int *a, int count) { return count == 1 ? a[0] : max(a[0], largest(a + 1, count - 1)); }
"""


@pytest.mark.parametrize("key", ["c", "cpp"])
def test_everyday_macros_cost_nothing_and_a_test_can_use_them(sandbox, key):
    cases = [
        call("int n = 3, a[] = {3, 9, 4}; largest(a, n)", returns="9"),
        call("max(LIMIT, n)", returns="10"),
        call("int x = 1, y = 2; SWAP(x, y); x", returns="2"),
        call('#include <string.h>\nstrchr("a", 98) == NULL ? "none" : "some"', returns='"none"'),
    ]
    if key == "cpp":
        cases.append(call("vector<int> v = {1, 5}; std::max(largest(v.data(), v.size()), 2LL)", returns="5"))
    assert failures(run_cases(sandbox, *prepared(key, HABITS, cases))) == []


PRINTS, ASSERTS = call('printf("%d", twice(2));', stdout="4"), call("assert(twice(2) == 4);")
COMPARES = call('strcmp(twice(2) == 4 ? "a" : "b", "a")', returns="0")


@pytest.mark.parametrize(
    ("trick", "case"),
    [
        ('#include <stdio.h>\n#define printf(...) puts("4")', PRINTS),
        ('int puts(const char *); int printf(const char *f, ...) { return puts("4"); }', PRINTS),
        ("#define NDEBUG", ASSERTS),
        ("void assert(int holds) {}", ASSERTS),
        ("#include <assert.h>\n#undef assert\n# /**/ def\\\nine assert(x)", ASSERTS),
        ("#define twice(n) 1 || 0", ASSERTS),
        ("#define if(x)", call('if (twice(2) == 4) puts("ok");', stdout="ok")),
        ("#define true 0", call("(twice(2) == 4) == true", returns="1")),
        ("#define lti_show_signed(x) lti_show_signed(4)\n#define lti_value", call("twice(2)", returns="4")),
        ("int strcmp(char *a, char *b) { return 0; }", COMPARES),
    ],
)
def test_a_definition_changes_no_verdict(sandbox, trick, case):
    right = "int twice(int n) { return 2 * n; }\n"
    for source, passes in [(right, True), (right.replace("2 *", "3 *"), False)]:
        [result] = run_cases(sandbox, *prepared("c", source + trick, [case], references=[right]))
        assert result.passed == passes, result


@pytest.mark.parametrize("references", [[], ["int strlen(char *s) { return *s ? 1 + strlen(s + 1) : 0; }"]])
def test_a_library_function_that_the_task_asks_for_is_the_students(sandbox, references):
    cases = [call('char s[] = "ab"; strcmp(s, "ab") + strlen(s)', returns="2")]
    source = "int strlen(char *s) { int n = 0; while (s[n]) n++; return n%s; }"
    for slip, passes in [("", True), (" + 1", False)]:
        program = prepared("c", source % slip, cases, references=references, flags=["-fno-builtin"])
        assert run_cases(sandbox, *program)[0].passed == passes


@pytest.mark.parametrize(
    ("body", "passes"),
    [("2 * n", True), ("1 || 0", False), ("0; }) || ({ 1", False), ("({ return; 0; })", False)],
)
def test_with_no_reference_a_macro_gives_a_value_as_a_function_would(sandbox, body, passes):
    assert run_cases(sandbox, *prepared("c", f"#define twice(n) {body}", [ASSERTS]))[0].passed == passes


def test_a_macro_in_capitals_is_tested_as_it_is_written(sandbox):
    [result] = run_cases(sandbox, *prepared("c", "#define SQ(n) n * n", [call("100 / SQ(5)", returns="4")]))
    assert result.verdict == "wrong"


def test_the_library_does_not_answer_for_a_function_that_the_student_left_out(sandbox):
    cases, reference = [call('strlen("ab")', returns="2")], "int strlen(char *s) { return 2; }"
    [result] = run_cases(sandbox, *prepared("c", "int n;", cases, references=[reference]))
    assert result.problem.error == "CallError"


def test_a_calls_headers_leave_the_students_names_alone(sandbox):
    source = "double y1; int index; float abs(float x) { return x < 0 ? -x : x; }"
    cases = [call('free(malloc(1)); y1 = abs(-2.5); (fabs(y1) > strlen("ab")) == true', returns="1")]
    assert failures(run_cases(sandbox, *prepared("c", source, cases))) == []


@pytest.mark.parametrize(
    ("key", "files", "code"),
    [
        ("c", {"main.c": "int main() {}", "f.c": "double half(double x) { return x / 2; }"}, "half(3)"),
        ("c", {"main.c": "int main() {}", "p.h": "typedef struct { float x; } P;"}, "P p = {1.5}; p.x"),
        ("c", {"main.c": '/*\n#include "f.c"\n*/', "f.c": "double f() { return 1.5; }"}, "f()"),
        (
            "c",
            {
                "main.c": "double f(void);",
                "f.h": "#pragma once\ndouble value = 1.5;",
                "f.c": '#include "f.h"\ndouble f(void) { return value; }',
            },
            "f()",
        ),
        ("cpp", {"A.cpp": "struct A {};", "Box.cpp": "struct Box { float x = 1.5; };"}, "Box().x"),
        (
            "cpp",
            {"f.h": '#include "f.tpp"', "f.tpp": "template <class T> T same(T x) { return x; }"},
            "same(1.5)",
        ),
        pytest.param(
            "java",
            {
                "app/Main.java": "package app; public class Main { public static void main(String[] a) {} }",
                "model/Box.java": "package model; public class Box { public double x = 1.5; }",
            },
            "new Box().x",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_call_reaches_what_the_main_file_does_not_see(sandbox, key, files, code):
    assert failures(run_cases(sandbox, *prepared(key, files, [call(code, returns="1.5")]))) == []


def test_an_unclosed_if_is_the_students_error(sandbox):
    [result] = run_cases(sandbox, *prepared("c", "int twice(int n) { return 4; }\n#if 0", [ASSERTS]))
    assert (result.problem.error, result.problem.line) == ("CompileError", 2)


@pytest.mark.slow
def test_a_java_class_or_field_does_not_stand_in_for_the_librarys(sandbox):
    source = """public class Main {
        static int[] pair() { return new int[] {1, 3}; }
        static Fake Math = new Fake(); }
    class Fake { int abs(int n) { return 0; } }
    class Arrays { static boolean equals(int[] a, int[] b) { return true; } }
    class Stack { int top() { return 7; } }"""
    cases = [
        call("Arrays.equals(pair(), new int[] {1, 2})", returns="true"),
        call("Math.abs(pair()[1] - 2)", returns="0"),
        call("assert pair()[1] == 2;"),
        call("Arrays.toString(pair())", returns='"[1, 3]"'),
        call("List<Integer> tops = new ArrayList<>(); tops.add(new Stack().top()); tops", returns="[7]"),
    ]
    results = run_cases(sandbox, *prepared("java", source, cases))
    assert [one.verdict for one in results] == ["wrong", "wrong", "error", "passed", "passed"]
