import pytest

from lti_grader.languages import PYTHON, language_named
from lti_grader.marking.constructs import check_rules, constructs_of
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.evaluation import evaluate
from lti_grader.marking.program import arrange
from lti_grader.marking.rubric import rubric_mark
from lti_grader.marking.structure import structure_mark

C, CPP, JAVA = map(language_named, ("c", "cpp", "java"))
USES = [
    (C, "conditional", "int main() { g(f() ? 1 : 2); }"),
    (C, "while_loop", "int main() { while (1) g(); }"),
    (C, "do_loop", "int main() { do g(); while (f()); }"),
    (C, "nested_loop", "int main() { while (f()) for (;;) g(); }"),
    (C, "switch", "int main() { switch (f()) { case 1: g(); } }"),
    (C, "function", "int two() { return 2; } int main() { g(two()); }"),
    (C, "recursion", "int a(int n) { return b(n); } int b(int n) { return a(n); } int main() { g(a(1)); }"),
    (C, "array", "int main() { int a[2]; g(a); }"),
    (C, "pointer", "int main() { int *p = f(); g(p); }"),
    (C, "struct", "typedef struct { int x; } P; int main() { P p; g(p); }"),
    (C, "goto", "int main() { again: g(); goto again; }"),
    (C, "global_variable", "int n; int main() { g(n); }"),
    (C, "dynamic_memory", "int main() { g(malloc(4)); }"),
    (C, "file", 'int main() { fopen("a", "r"); }'),
    (C, "call:strlen", 'int main() { g(strlen("a")); }'),
    (CPP, "sorting", "void sort() { std::sort(a, b); } int main() { sort(); }"),
    (CPP, "list", "int main() { std::vector<int> v; g(v); }"),
    (CPP, "inheritance", "class A : B { int f() { return 1; } }; int main() { A a; g(a.f()); }"),
    (CPP, "inheritance", "class A : public B {}; int main() { A a; g(a.f()); }"),
    (JAVA, "inheritance", "class Oops extends Exception {} class A { void main() { throw new Oops(); } }"),
    (CPP, "lambda", "int main() { g([](int a) { return a; }); }"),
    (CPP, "file", "int main() { ofstream out(name); out << 1; }"),
    (JAVA, "for_loop", "class A { void main() { for (int a : b) g(a); } }"),
    (JAVA, "catch", "class A { void main() { try { f(); } catch (E e) {} } }"),
    (JAVA, "dictionary", "class A { void main() { g(new HashMap<>()); } }"),
    (JAVA, "sorting", "class A { void sort() { Arrays.sort(a); } void main() { sort(); } }"),
    (JAVA, "recursion", "class A { int f(int n) { return this.f(n - 1); } void main() { g(f(1)); } }"),
    (JAVA, "global_variable", "class A { static int n; void main() { g(n); } }"),
]


def broken(source, language, required=(), forbidden=(), starter=""):
    return [str(one) for one in check_rules(source, required, forbidden, starter, language=language).broken]


@pytest.mark.parametrize(("language", "key", "source"), USES)
def test_a_construct_is_found_where_it_is_used_and_nowhere_else(language, key, source):
    plain = "class A { void main() { g(); } }" if language is JAVA else "int main() { g(); }"
    assert key in constructs_of(language) or key.startswith("call:")
    assert broken(source, language, required=[key]) == broken(plain, language, forbidden=[key]) == []
    assert "line 2 does" in broken("\n" + source, language, forbidden=[key])[0]
    assert broken(plain, language, required=[key])


def test_each_language_offers_only_its_own_constructs():
    assert "pointer" in constructs_of(C).keys() - constructs_of(JAVA).keys() - constructs_of(PYTHON).keys()
    assert "comprehension" not in constructs_of(C)


@pytest.mark.parametrize(
    ("language", "key", "source"),
    [
        (C, "call:abs", "int abs(int n) { return n; } int main() { g(abs(1)); }"),
        (CPP, "sorting", "void sort(int *a) { a[0] = 1; } int main() { sort(f()); }"),
        (CPP, "list", "int main() { int list[3]; g(list); }"),
        (
            C,
            "global_variable",
            "#define N 1\nconst int m = 2; int f(int); typedef int T; struct p { int x; };",
        ),
        (C, "while_loop", 'int main() { /* while (1) */ g("while (1)"); }'),
        (JAVA, "global_variable", "class A { int n; static final int M = 1; }"),
        (JAVA, "recursion", "class A { int f(int n) { return f(n, 0); } int f(int n, int m) { return n; } }"),
        (JAVA, "recursion", "class A { void add(int n) { items.add(n); } }"),
    ],
)
def test_what_only_looks_forbidden_costs_nothing(language, key, source):
    assert broken(source, language, forbidden=[key]) == []


def test_what_lies_beyond_the_limits_is_left_for_a_marker():
    source = "int main() {" + "g(a < b);" * 2001 + "while (f()) g(); }"
    found = check_rules(source, ["recursion"], ["loop"], language=C)
    assert (found.broken, len(found.unclear)) == ([], 2)


def test_a_required_construct_must_do_some_work():
    assert broken("int main() { for (int i = 0; i < 3; i++) {} g(); }", C, required=["for_loop"])


def test_what_the_starter_code_uses_is_not_forbidden():
    starter = "int main() { while (f()) g(); }"
    assert broken(starter, C, forbidden=["loop"], starter=starter) == []


REFERENCE = """int main() { int n, sum = 0; scanf("%d", &n);
    for (int i = 1; i <= n; i++) { if (i % 2 == 0) sum += i; }
    printf("%d", sum); }"""
RESTYLED = """int main() { int top; int all = 0; scanf("%d", &top); /* evens */
    for (int k = 1; top >= k; k += 1) if (k % 2 == 0) all = all + k;
    int spare = 9; while (spare > 0) spare--;
    printf("Sum: %d", all); return 0; }"""


@pytest.mark.parametrize("mark", [structure_mark, lambda *given: rubric_mark(*given).score])
def test_static_marks_follow_how_a_program_is_built(mark):
    assert mark(REFERENCE, [REFERENCE], "", C) == 1
    assert mark(RESTYLED, [REFERENCE], "", C) > 0.85
    assert mark('int main() { printf("30"); }', [REFERENCE], "", C) < 0.3
    assert mark("int main() { return 0; }", [REFERENCE], "", C) == 0


def test_the_main_file_is_the_one_with_main_and_spare_programs_are_left_out():
    files = {
        "lab/list.c": "int size(void) { return 1; }",
        "lab/list (1).c": "int size(void) { return 1; }",
        "lab/list.h": "int size(void);",
        "lab/test.c": "int main() {}",
        "lab/my work.c": "int main(void) { return size() }",
        "lab/plot.py": "print(1)",
    }
    program = arrange(files, "main.c", {"lab/data.txt": b"1"})
    assert list(program.in_use(Criteria())) == ["list.c", "my work.c"]
    assert (program.main, program.language, list(program.attachments)) == ("my work.c", C, ["data.txt"])


def test_a_class_with_a_main_of_its_own_stays_if_another_uses_it():
    files = {
        "Point.java": "class Point { public static void main(String[] a) {} }",
        "Shop.java": "class Shop { public static void main(String[] a) { new Point(); } }",
        "Old.java": "class Old { public static void main(String[] a) {} }",
    }
    assert list(arrange(files, "Shop.java").in_use(Criteria())) == ["Point.java", "Shop.java"]
    del files["Old.java"]
    assert arrange(files, "Main.java").main == "Shop.java"


@pytest.mark.parametrize(
    ("key", "main", "other"),
    [
        ("c", "int main() { g(%s); }", "int half(int n) { while (n > 3) n /= 2; return n; }"),
        (
            "java",
            "class Main { void main() { g(Other.%s); } }",
            "class Other { static int half(int n) { while (n > 3) n /= 2; return n; } }",
        ),
    ],
)
@pytest.mark.parametrize(("argument", "faults"), [("half(8)", 0), ("SIZE", 1)])
def test_a_construct_in_another_file_counts_only_if_the_program_uses_it(key, main, other, argument, faults):
    criteria = Criteria(language=key, required=["while_loop"])
    files = {criteria.filename: main % argument, f"Other.{key}": other}
    assert len(evaluate(None, files, criteria, "").broken_rules) == faults
