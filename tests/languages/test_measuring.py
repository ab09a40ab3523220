import lizard
import pytest

from lti_grader.languages import all_languages, language_named
from lti_grader.metrics import measure, measure_many
from lti_grader.metrics.trees.parsing import LONGEST_PARSED, MOST_ANGLE_BRACKETS

C, CPP, JAVA = map(language_named, ("c", "cpp", "java"))
SUM = """
    int total = 0, i;
    int values[3];
    for (i = 0; i < 3; i++) {
        values[i] = next();
        if (values[i] > 0 && values[i] < 9) total += values[i];
        else if (values[i] < 0) break;
    }
    INSIDE
    show(twice(total));
    AFTER
"""
FRAMES = {
    C: "#include <stdio.h>\nBESIDE\nint twice(int n) { return n * 2; }\nint main(void) {BODY}\n",
    CPP: "using namespace std;\nBESIDE\nint twice(int n) { return n * 2; }\nint main() {BODY}\n",
    JAVA: "class Main {\nBESIDE\nint twice(int n) { return n * 2; }\nvoid main(String[] a) {BODY}}\n",
}
each_language = pytest.mark.parametrize("language", FRAMES, ids=repr)


def program(language, inside="", after="", beside=""):
    body = SUM.replace("int values[3]", "int[] values = new int[3]") if language is JAVA else SUM
    body = body.replace("INSIDE", inside).replace("AFTER", after)
    return FRAMES[language].replace("BODY", body).replace("BESIDE", beside)


def working(source, language, starter=""):
    file = measure(source, starter, language)
    return file.live, file.concepts, file.fingerprint


@pytest.mark.parametrize("language", all_languages().values(), ids=repr)
def test_each_example_is_a_working_program(language):
    file = measure(language.example, language=language)
    assert (file.parses, file.has_work, file.concepts[0]) == (True, True, "standard_io")


@each_language
def test_a_program_measures_alike_in_each_language(language):
    file = measure(program(language), language=language)
    expected = {"mccabe": 5, "functions": 2, "loops": 1, "conditionals": 2, "calls": 3, "operators": 8}
    assert {name: file.metrics[name] for name in expected} == expected
    assert {name: file.live[name] for name in expected} == expected
    assert file.metrics["nesting_depth"] == 3 + (language is JAVA)
    assert file.concepts == ("conditionals", "for_loops", "functions", "lists")


@each_language
def test_complexity_and_functions_agree_with_lizard(language):
    more = "switch (i) { case 1: case 2: f(); break; default: g(); } do { i = i ? 1 : 2; } while (i || f());"
    source = program(language, inside=more)
    functions = lizard.analyze_file.analyze_source_code(language.filename, source).function_list
    metrics = measure(source, language=language).metrics
    assert metrics["mccabe"] == 1 + sum(function.cyclomatic_complexity - 1 for function in functions)
    assert metrics["functions"] == len(functions)


def test_a_reference_and_a_wildcard_decide_nothing():
    assert measure("void f(int&& a) { g(a); }", language=CPP).metrics["mccabe"] == 1
    assert measure("class A { void f(List<?> a) { g(a); } }", language=JAVA).metrics["mccabe"] == 1


def test_lines_and_comments_are_counted_outside_strings():
    source = '/** Two\n lines */\nint main() { // why\n\n  puts("// /* text");\n}'
    metrics = measure(source, language=C).metrics
    counted = [metrics[name] for name in ("lines", "sloc", "blank_lines", "comments", "docstrings", "tokens")]
    assert counted == [6, 3, 1, 2, 1, 11]


@each_language
@pytest.mark.parametrize(
    "padding",
    [
        {"inside": "/* a long story */ // and more"},
        {"inside": ";;; {} { ; }"},
        {"inside": "int spare = 1; spare = spare * 2 + total; spare++;"},
        {"inside": "int spare = abs(total) > 2 ? 1 : 0;"},
        {"inside": "for (int k = 0; k < 9; k++) { if (k > 2) continue; }"},
        {"inside": "int k = 0; while (k < 9) { k++; }"},
        {"inside": "if (1 > 2) { show(1); } while (false) { show(2); }"},
        {"inside": "if (false && total > 1) show(1);"},
        {"inside": "if (total > 1) {} else {}"},
        {"inside": "switch (total) { case 1: break; }"},
        {"after": "total = 5;"},
        {"after": "return; show(1); while (total > 1) show(2);"},
        {"beside": "int spare(int n) { if (n > 1) show(n); return spare(n - 1); }"},
        {"beside": "int spare = 3;"},
    ],
    ids=str,
)
def test_padding_buys_nothing(language, padding):
    assert working(program(language, **padding), language) == working(program(language), language)


@pytest.mark.parametrize(
    ("language", "plain", "padded"),
    [
        (C, "int a; a = f(); g(a);", "int a, b = 1 + 2, c[9]; a = f(); g(a);"),
        (C, "int a; a = 2; g(a);", "int a; a = 0; a = 1; a = 2; g(a);"),
        (
            C,
            "int i; for (i = 0; i < 2; i++) g(i);",
            "int i; for (i = 0; i < 9; i++); for (i = 0; i < 2; i++) g(i);",
        ),
        (C, "g(1);", "int a[2]; a[0] = 1; g(1);"),
        (C, "g(1);", "g(1);\n#if 0\nif (f()) g(2);\n#endif\n"),
        (C, "g(1);", "if (1) { g(1); } else g(2);"),
        (C, "exit(1);", "exit(1); g(2);"),
        (CPP, "cout << 1;", "vector<int> v; v.push_back(1); int n = v.size(); cout << 1;"),
    ],
)
def test_padding_among_working_statements_buys_nothing(language, plain, padded):
    plain, padded = (working(f"int main() {{ {body} }}", language) for body in (plain, padded))
    assert padded == plain


@pytest.mark.parametrize(
    ("language", "source"),
    [
        (C, "int main() { int x; int *p = &x; x = 1; *p += 2; g(*p); }"),
        (C, "void set(int *p) { *p = 1; } int main() { int x; set(&x); g(x); }"),
        (C, "int n; void up() { n++; } int main() { up(); g(n); }"),
        (C, "int f() { static int n; int old = n; n = old + 1; return old; } int main() { g(f()); }"),
        (C, "int less(int a) { return a; } int main() { qsort(less); }"),
        (C, "#define N 3\nstruct p { int x; }; int main() { struct p a; a.x = N; g(a); }"),
        (C, "int main() { int a = 0, b = 0; while (f()) { g(b); b = a; a = f(); } }"),
        (C, "int main() { int a; a = 1; if (f()) g(a); a = 2; g(a); }"),
        (C, "int main() { int a; a = f(); a = a + 1; g(a); }"),
        (CPP, "void set(int &n) { n = 1; } int main() { int x; set(x); std::cout << x; }"),
        (CPP, "struct A { int n; A() { n = 1; } ~A() { cout << n; } }; int main() { A a; }"),
        (JAVA, "class A { int n; String toString() { return s(n); } void main() { p(new A()); } }"),
        (JAVA, "class A { void main() { List<A> a = new ArrayList<>(); a.add(1); p(a); } }"),
        (JAVA, "class A { void main() { try { f(); } catch (E e) { g(); } finally { h(); } } }"),
        (JAVA, "class A { int area(int side) { int a = side * side; return a; } }"),
    ],
)
def test_all_that_bears_on_the_result_is_live(language, source):
    file = measure(source, language=language)
    assert file.parses
    assert file.live["statements"] == file.metrics["statements"]


@pytest.mark.parametrize(
    ("language", "source"),
    [
        (C, ""),
        (C, "#include <stdio.h>\nint main(void) { int a; return 0; }"),
        (JAVA, "import java.util.*; public class Main { public static void main(String[] a) {} }"),
    ],
)
def test_an_empty_frame_is_no_work(language, source):
    assert not measure(source, language=language).has_work


@each_language
def test_starter_code_is_not_the_students_work(language):
    starter = program(language)
    assert not measure(starter.replace(" = ", "="), starter, language).has_work
    assert measure(program(language, after="show(1);"), starter, language).live["statements"] == 1


def test_a_stub_says_which_function_is_wanted():
    starter, answer = "int area(int a) { return 0; }", "int area(int a) { return a * a; }"
    assert working(answer + "int spare() { return 1; }", C, starter) == working(answer, C, starter)


@each_language
def test_the_fingerprint_sees_through_names_and_layout(language):
    source = program(language)
    renamed = (
        source.replace("total", "sum").replace("twice", "doubled").replace(" + ", "+").replace(";", ";\n")
    )
    assert measure(renamed, language=language).fingerprint == measure(source, language=language).fingerprint


@pytest.mark.parametrize("language", [C, CPP], ids=repr)
def test_spaces_at_the_ends_of_lines_change_nothing(language):
    spaced = language.example.replace("\n", "  \n")
    assert measure(spaced, language=language) == measure(language.example, language=language)


def test_a_main_without_a_type_is_read_as_compilers_read_it():
    file = measure('main()\n{\n  puts("a");\n}', language=C)
    assert (file.parses, file.metrics["functions"]) == (True, 1)


@each_language
def test_a_broken_file_is_measured_as_far_as_it_goes(language):
    file = measure(program(language).replace("next();", "next()"), language=language)
    assert str(file.problem) == "Line 8 seems to lack a “;”."
    assert (file.metrics["mccabe"], file.live["loops"], file.live["parses"]) == (5, 1, 0)


@each_language
def test_any_cut_of_a_file_gets_a_record(language):
    source = program(language, inside='/* é */ try { f("\\ud800\0"); } catch (E e) {}')
    for cut in range(0, len(source), 3):
        for text in (source[:cut], source[cut:], source[:cut] + source[cut + 4 :]):
            assert measure(text, language=language).metrics["mccabe"] >= 1


@each_language
def test_deep_nesting_does_not_overflow(language):
    deep = "if (f()) {" * 2000 + "g(" + "(" * 2000 + "1" + ")" * 2000 + ");" + "}" * 2000
    assert measure(program(language, inside=deep), language=language).live["nesting_depth"] > 2000


def test_a_huge_file_is_measured_up_to_the_limit_and_says_so():
    file = measure("int main() { f(); }\n" + "// filler\n" * (LONGEST_PARSED // 9), language=C)
    assert file.has_work
    assert "too long to measure" in str(file.problem)


@each_language
def test_brackets_that_never_close_do_not_use_up_the_memory(language):
    source = program(language)
    file = measure(source + "a<" * (MOST_ANGLE_BRACKETS + 1), language=language)
    assert "too long to measure" in str(file.problem)
    assert file.metrics["functions"] == 2
    assert measure(source + "// " + "a<" * (MOST_ANGLE_BRACKETS + 1), language=language).parses


def test_a_batch_may_mix_languages():
    languages = list(all_languages().values())
    files = measure_many([one.example for one in languages], languages=languages)
    assert all(file.parses for file in files)
