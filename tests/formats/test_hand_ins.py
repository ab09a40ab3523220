import zipfile
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lti_grader.formats import limits
from lti_grader.formats.hand_ins import read_entries, read_hand_in
from lti_grader.formats.text import decode
from lti_grader.formats.zips import ZipEntry
from tests.support.uploads import notebook_of, zip_of

PROGRAM = '# coding: latin-1\naño = input("¿Año? €")\nif año:\n\tprint(año)\n'


def names(hand_in):
    return [file.name for file in hand_in.files]


def reasons(hand_in):
    return " ".join(str(each.reason) for each in hand_in.skipped)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_program_reads_the_same_however_it_was_saved(encoding, line_end):
    data = PROGRAM.replace("\n", line_end).encode(encoding)
    assert read_hand_in("a.py", data).files == [("a.py", data, PROGRAM)]


def test_the_legacy_code_page_is_a_setting():
    assert read_hand_in("a.py", "# Привет\n".encode("cp1251"), "cp1251").files[0].text == "# Привет\n"


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\ufeff")))
def test_any_utf8_comes_back_unchanged(text):
    assert decode(f"#{text}".encode()) == f"#{text}"


@pytest.mark.parametrize("name", ["Main.PY", "Main.py.txt", "Main.py.py", "Main.pyw", "Main.ipynb"])
def test_names_that_beginners_give_are_python(name):
    assert [file.clean_name for file in read_hand_in(name, b"").files] == ["Main.py"]


@pytest.mark.parametrize(
    ("name", "data", "advice"),
    [
        ("lab.pdf", b"%PDF-1.7", "A PDF"),
        ("lab.py", b"%PDF-1.7", "A PDF"),
        ("Screenshot.PNG", b"\x89PNG", "A picture"),
        ("lab.rar", b"Rar!", "Only zip"),
        ("lab.py", b"\x00\x01\x02", "not text"),
        ("lab.ipynb", b'{"cells": 3}', "damaged"),
        ("lab.zip", zip_of({"a.py": "a = 1"})[:-9], "damaged"),
        ("lab.zip", zip_of({}), "no source file"),
        pytest.param("lab.py", b"#" * (limits.SOURCE_BYTES + 1), "larger than 2 MB", id="large"),
    ],
)
def test_what_is_not_a_program_gets_advice(name, data, advice):
    hand_in = read_hand_in(name, data)
    assert not hand_in.files
    assert advice in reasons(hand_in)


def test_cells_that_jupyter_runs_are_read_as_it_runs_them():
    cells = ["pip install numpy", "  if x:\n    y = 1", "ls = [1]", "%time -n 3 xs.sort()", "%cd data"]
    [file] = read_hand_in("lab.ipynb", notebook_of(*cells)).files
    assert file.text.split("\f\n")[1:] == [
        "if x:\n  y = 1\n",
        "ls = [1]\n",
        "xs.sort()\n",
        "get_ipython().run_line_magic('cd', 'data')\n",
    ]


def test_a_notebook_gives_its_code_without_magics_or_outputs():
    cells = [
        "%matplotlib inline\n!pip install numpy\nfiles = !ls\nlen?\nimport math",
        "%%bash\necho hello",
        '%%time\nrest = (7\n% 2)\ntext = """\n!kept\n"""',
        "if rest:\n    !ls\n%time total = sum([1])",
    ]
    [file] = read_hand_in("lab.ipynb", notebook_of(*cells, output="x" * 3 * limits.MB)).files
    assert file.text.split("\f\n")[1:] == [
        "files = []\nimport math\n",
        'rest = (7\n% 2)\ntext = """\n!kept\n"""\n',
        "if rest:\n    pass\ntotal = sum([1])\n",
    ]


def test_a_zipped_project_gives_only_the_students_own_files():
    litter = [
        "__MACOSX/p/._main.py",
        "p/.ipynb_checkpoints/main-checkpoint.py",
        "p/.venv/lib/x.py",
        "p/myenv/pyvenv.cfg",
        "p/myenv/Scripts/activate_this.py",
        "p/myenv/Lib/site-packages/numpy/core.py",
    ]
    project = dict.fromkeys([*litter, "p/solucio\u0301n.py", "..\\..\\up.py", "p/data.csv"], "x = 1\n")
    hand_in = read_hand_in("p.zip", zip_of(project))
    assert names(hand_in) == ["p/solución.py", "up.py"]
    assert (hand_in.attachments, hand_in.skipped) == ([("p/data.csv", b"x = 1\n")], [])


def test_what_is_compiled_or_too_large_is_left_out_and_small_data_stays(monkeypatch):
    monkeypatch.setattr(limits, "ATTACHED_BYTES", 100)
    hand_in = read_hand_in("p.zip", zip_of({"a.py": "", "film.mp4": "x" * 99, "b.pyc": "", "data.txt": "12"}))
    assert hand_in.attachments == [("data.txt", b"12")]
    assert [each.name for each in hand_in.skipped] == ["film.mp4", "b.pyc"]


@pytest.mark.parametrize(
    ("code", "files"),
    [("1\n" * 10**6, 1), ("1;" * 10**6, 1), ("1\n" * 60_000, 2)],
    ids=["lines", "one line", "in all"],
)
def test_more_code_than_can_be_marked_is_refused(code, files):
    hand_in = read_hand_in("p.zip", zip_of({f"{number}.py": code for number in range(files)}))
    assert (hand_in.files, "more code than can be marked" in reasons(hand_in)) == ([], True)


@pytest.mark.parametrize("encoding", ["utf-8", "cp850"])
def test_names_in_a_zip_without_the_utf8_flag_keep_their_accents(encoding):
    name = "año.py".encode(encoding)
    stand_in = b"q" * len(name)
    assert names(read_hand_in("p.zip", zip_of({stand_in.decode(): ""}).replace(stand_in, name))) == ["año.py"]


def test_zips_are_opened_only_so_deep():
    data = zip_of({"a.py": "a = 1\n"})
    for _ in range(limits.ZIP_NESTING - 1):
        data = zip_of({"in.zip": data})
    assert names(read_hand_in("p.zip", data)) == ["in/in/a.py"]
    assert "3 deep" in reasons(read_hand_in("p.zip", zip_of({"in.zip": data})))


def test_a_zip_over_a_limit_gives_nothing_rather_than_a_part(monkeypatch):
    many = read_hand_in("p.zip", zip_of({f"{number}.py": "" for number in range(limits.HAND_IN_FILES + 1)}))
    assert (many.files, "more than 500" in reasons(many)) == ([], True)
    monkeypatch.setattr(limits, "HAND_IN_BYTES", limits.MB)
    large = read_hand_in("p.zip", zip_of({f"{number}.py": "x" * 600_000 for number in range(2)}))
    assert (large.files, "unpacks to more" in reasons(large)) == ([], True)


def test_a_method_that_cannot_be_bounded_is_not_unpacked():
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.py", "a = 1\n")
    assert "unusual way" in reasons(read_hand_in("p.zip", packed.getvalue()))


def test_two_files_of_one_name_are_both_kept():
    assert names(read_entries([ZipEntry.of("a.py", b"1"), ZipEntry.of("a.py", b"2")])) == [
        "a.py",
        "copy 2/a.py",
    ]
