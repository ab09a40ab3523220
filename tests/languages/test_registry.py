import subprocess
import sys

import pytest

from lti_grader.errors import UserError
from lti_grader.languages import (
    all_languages,
    clean_name,
    language_named,
    language_of_file,
    language_of_files,
)


def test_python_comes_first_in_menus():
    assert [language.name for language in all_languages().values()] == ["Python", "C", "C++", "Java"]


def test_an_unknown_language_is_refused_with_the_choices():
    with pytest.raises(UserError, match="python, c, cpp, java"):
        language_named("cobol")


@pytest.mark.parametrize(
    ("name", "key", "clean"),
    [
        ("Main.PY.txt", "python", "Main.py"),
        ("lab.py.ipynb", "python", "lab.py"),
        ("EX1.C", "c", "EX1.c"),
        ("main.c.c", "c", "main.c"),
        ("main.c.cpp", "cpp", "main.cpp"),
        ("src/a.cc", "cpp", "src/a.cpp"),
        ("list.hpp", "cpp", "list.hpp"),
        ("Main.java (2).txt", "java", "Main.java"),
    ],
)
def test_a_file_is_known_by_its_suffix_however_it_was_saved(name, key, clean):
    assert (language_of_file(name).key, clean_name(name)) == (key, clean)


@pytest.mark.parametrize("name", ["Main.class", "notes.txt", "a.csv", "main.pyc", "Makefile"])
def test_other_files_have_no_language(name):
    assert (language_of_file(name), clean_name(name)) == (None, name)


def test_a_header_belongs_to_the_files_beside_it():
    assert language_of_files(["a.h", "b.h", "main.cpp"]).key == "cpp"
    assert language_of_files(["a.h", "main.c"]).key == "c"
    assert language_of_file("a.h", language_named("cpp")).key == "cpp"


def test_tokens_have_kinds_and_lines_and_leave_comments_out():
    source = '/* one\r\ntwo */ int n = .5; // "no\r\nputs("/* yes */"); n->a++'
    assert language_named("c").tokens(source) == [
        *[("keyword", "int", 2), ("name", "n", 2), ("operator", "=", 2), ("number", ".5", 2)],
        *[("operator", ";", 2), ("name", "puts", 3), ("operator", "(", 3), ("string", '"/* yes */"', 3)],
        *[("operator", ")", 3), ("operator", ";", 3), ("name", "n", 3), ("operator", "->", 3)],
        *[("name", "a", 3), ("operator", "++", 3)],
    ]


@pytest.mark.parametrize("key", ["python", "java"])
def test_lines_are_counted_through_long_strings(key):
    assert language_named(key).tokens('"""a\nb"""\n"""a\nb"""\nx')[-1] == ("name", "x", 5)


def test_the_registry_loads_no_parser():
    code = "import sys, lti_grader.languages as l; l.all_languages(); print('tree_sitter' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
