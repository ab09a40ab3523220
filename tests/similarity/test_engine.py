"""Scores, passages and the command."""

import json
import re

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from lti_grader.cli import cli
from lti_grader.languages import PYTHON, all_languages, language_named
from lti_grader.similarity import (
    ALIKE,
    Fingerprint,
    SimilarityIndex,
    Source,
    clusters,
    fingerprint,
    matching_passages,
)
from tests.support.copying import DISGUISED, HONEST, ORIGINAL

BRACES = """\
int steps(int n) { int count = 0; while (n != 1) { if (n % 2 == 0) { n = n / 2; } else { n = 3 * n + 1; }
count++; } return count; }
int longest(int limit) { int best = 1; for (int i = 2; i < limit; i++) { if (steps(i) > steps(best)) {
best = i; } } return best; }
"""


def python(text):
    return [Source(text, PYTHON)]


def index_of(*texts, starter=""):
    return SimilarityIndex(
        [fingerprint(python(text)).without(fingerprint(python(starter))) for text in texts]
    )


def test_a_renamed_reformatted_reordered_and_padded_copy_stands_out():
    own, copy, *honest = index_of(ORIGINAL, DISGUISED, *HONEST).scores([0])[0]
    assert own == pytest.approx(1)
    assert copy > ALIKE
    assert max(honest) < 0.2


@pytest.mark.parametrize("key", ["c", "cpp", "java"])
def test_names_layout_comments_and_needless_braces_change_nothing(key):
    copy = re.sub(r"\b(n|count|best|steps)\b", r"my_\1", BRACES).replace(
        "{ my_n = my_n / 2; }", "my_n = my_n/2;"
    )
    copy = copy.replace("; ", ";\n  /* note */\n").replace(
        "return my_best", "int idle; int z = 3; z = z * 2; z++; return my_best"
    )
    prints = [fingerprint([Source(text, language_named(key))]) for text in (BRACES, copy)]
    assert SimilarityIndex(prints).scores([0])[0][1] == pytest.approx(1)


def test_starter_code_is_neither_scored_nor_shown():
    first, second = ORIGINAL + HONEST[0], ORIGINAL + HONEST[1]
    assert index_of(first, second).scores([0])[0][1] > ALIKE
    assert index_of(first, second, starter=ORIGINAL).scores([0])[0][1] < 0.2
    assert all(one.a.first > 19 for one in matching_passages(python(first), python(second), python(ORIGINAL)))


def test_what_the_whole_class_writes_is_too_usual_to_tell():
    index = index_of(*[ORIGINAL] * 40)
    assert index.too_short.all()
    assert index.scores([0])[0].max() < 0.2


def test_equal_one_liners_are_too_short_to_tell():
    index = index_of("print(int(input()) * 2)", "print(int(input()) * 2)", ORIGINAL)
    assert index.too_short.tolist() == [True, True, False]
    assert index.scores([0])[0][1] < ALIKE


def test_passages_are_found_where_they_were_moved_to():
    found = matching_passages(python(ORIGINAL), [*python(HONEST[0]), *python(DISGUISED)])
    assert (found[0].a, found[0].b) == ((0, 1, 7), (1, 12, 19))
    assert ((0, 12, 16), (1, 6, 11)) in found


def test_linked_pairs_form_clusters():
    assert [sorted(one) for one in clusters(["ab", "cd", "bc", "xy", "ad"])] == [list("abcd")]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"(){}[];:=\"'#\n\\x1\0é", "else ", "if ", "/*", "def "])).map("".join))
def test_no_text_makes_it_fail(text):
    for language in all_languages().values():
        files = [Source(text, language)]
        stored = Fingerprint.from_bytes(fingerprint(files).to_bytes())
        assert 0 <= SimilarityIndex([stored, fingerprint(files)]).scores([0])[0][1] <= 1
        assert all(one.a.first <= one.a.last for one in matching_passages(files, files))


def test_the_command_ranks_files_and_folders(tmp_path):
    (tmp_path / "bo" / "src").mkdir(parents=True)
    (tmp_path / "bo" / "src" / "main.py").write_text(DISGUISED)
    (tmp_path / "ada.py").write_text(ORIGINAL, encoding="utf-16")
    (tmp_path / "notes.pdf").write_text("no program")
    (tmp_path / "empty").mkdir()
    for number, text in enumerate(HONEST):
        (tmp_path / f"{number}.py").write_text(text)
    result = CliRunner().invoke(cli, ["similarity", str(tmp_path), "--json", "--limit", "0"])
    pairs = [json.loads(line) for line in result.stdout.splitlines()]
    assert (pairs[0]["a"], pairs[0]["b"]) == ("ada.py", "bo")
    assert len({(pair["a"], pair["b"]) for pair in pairs}) == len(pairs) == 10
    assert pairs == sorted(pairs, key=lambda pair: -pair["score"])
    assert "empty: It holds no source file." in result.stderr
    assert CliRunner().invoke(cli, ["similarity", str(tmp_path), "--limit", "2"]).stdout.count("\n") == 2


def test_the_command_needs_two_programs(tmp_path):
    (tmp_path / "ada.py").write_text(ORIGINAL)
    result = CliRunner().invoke(cli, ["similarity", str(tmp_path)])
    assert (result.exit_code, "fewer than two programs" in result.stderr) == (1, True)
