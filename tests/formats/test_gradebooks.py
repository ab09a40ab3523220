import csv
import io
import json
import tracemalloc
import unicodedata
import zipfile

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from lti_grader.cli import cli
from lti_grader.errors import UserError
from lti_grader.formats.cell_formats import shown_cells
from lti_grader.formats.gradebooks import read_gradebook
from lti_grader.formats.marks import MarkInterval, ParsedMark, parse_letters, read_marks
from lti_grader.formats.people import ListedPerson
from lti_grader.formats.sheets import csv_bytes
from lti_grader.formats.tables import read_table
from tests.support.uploads import ods_of, xlsx_of, zip_of

ROWS = [
    ["Nombre", "DNI", "Examen"],
    ["Peña, Inés", "007", 7.5],
    ["Bo Lund", "012", "NP"],
    ["Cy Wu", "120", 0],
]
MOODLE = (
    '"First name","Last name","ID number",Institution,Department,"Email address","Quiz: Final (Real)",'
    '"Quiz: Final (Percentage)","Quiz: Final (Feedback)","Last downloaded from this course"\n'
    'Inés,Peña,004,,,ines@example.edu,7.25,"72.50 %","Good;\n""very""",1750000000\n'
    "Bo,Lund,,,,bo@example.edu,-,-,,1750000000\n"
)
CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Final (102),Essay (103),Current Score\n"
    ",,,,,Manual Posting,,\n"
    "    Points Possible,,,,,50.00,20.00,(read only)\n"
    '"Peña, Inés",501,00123,ip1,Lab A,41.50,B,83.00\n'
    '"Lund, Bo",502,00124,bl2,Lab B,EX,N/A,\n'
    '"Student, Test",999,,f00d,Lab A,50.00,,\n'
)


def as_csv(rows, separator=",", decimal="."):
    text = io.StringIO()
    cells = (
        [cell if isinstance(cell, str) else str(cell).replace(".", decimal) for cell in row] for row in rows
    )
    csv.writer(text, delimiter=separator).writerows(cells)
    return text.getvalue()


def read(text):
    return read_gradebook("marks", text.encode() if isinstance(text, str) else text)


def values(gradebook, column, **options):
    return [mark and mark.value for mark, _ in gradebook.marks(column, **options)]


MESSY = [
    ["Programación, curso 2024"],
    ["Grupo:", "A"],
    [],
    *ROWS[:2],
    ["", "", ""],
    *ROWS[2:],
    ["Media", "", 3.75],
]
SAVED = {
    "comma": as_csv(ROWS),
    "quoted decimal commas": as_csv(ROWS, ",", ","),
    "Spanish Excel": as_csv(MESSY, ";", ",").encode("cp1252"),
    "colons, which Moodle offers": as_csv(ROWS, ":"),
    "Unicode text": as_csv(MESSY, "\t").encode("utf-16"),
    "accents as macOS keeps them": unicodedata.normalize("NFD", as_csv(ROWS)),
    "separator hint": ("sep=;\n" + as_csv(ROWS, ";")).encode("utf-8-sig"),
    "ids kept as text": as_csv(ROWS).replace("007", '"=""007"""').replace("012", "'012"),
    "xlsx": xlsx_of({"Notes": [["Read me first"]], "Marks": MESSY}),
    "ods": ods_of([row or [""] for row in MESSY]),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_sheet_reads_the_same_however_it_was_saved(saved):
    gradebook = read(SAVED[saved])
    assert [(each.name, each.number) for each in gradebook.people] == [tuple(row[:2]) for row in ROWS[1:]]
    assert values(gradebook, "EXAMEN") == [7.5, None, 0]
    assert values(gradebook, "Examen", zero_is_absent=True) == [7.5, None, None]


def test_an_xlsx_cell_is_read_as_it_is_shown():
    cells = ['s="1"><v>0.85</v>', 's="2"><v>0.07</v>', 's="3"><v>60</v>', 't="e"><v>#REF!</v>', "><f>1+1</f>"]
    rows = "".join(
        f'<row r="{line}"><c r="A{line}"><v>{line}</v></c><c r="C{line}" {cell}</c></row>'
        for line, cell in enumerate(cells, 4)
    )
    readings = read(xlsx_of({"A": [["ID", "Lab", "Final"]]}, rows)).marks("Final")
    assert [mark.value if mark else str(problem) for mark, problem in readings] == [
        *(85, 7, 60),
        *("“#REF!” is not a mark.", "“=1+1” is not a mark."),
    ]


def test_plain_cells_around_a_percentage_or_a_formula_do_not_move_it():
    rows = (
        '<row r="2"><c r="A2"><v>101</v></c><c r="B2" s="3"/><c r="C2" s="1"><f>B2</f><v>0.5</v></c></row>'
        '<row r="3"><c r="A3"><v>102</v></c><c r="B3"><f si="0"/><v>1</v></c><c s="1"><v>0.6</v></c></row>'
        '<row><c r="A4"><v>103</v></c><c r="C4" s="0" t="n"><f>B4</f><v></v></c><c r="D4"><v>1</v></c></row>'
    )
    readings = read(xlsx_of({"A": [["ID", "Lab", "Final", "Quiz"]]}, rows)).marks("Final")
    assert [mark.value if mark else str(problem) for mark, problem in readings] == [
        50,
        60,
        "“=B4” is not a mark.",
    ]


def test_an_ods_cell_is_read_as_it_is_shown():
    cells = [
        'office:value-type="percentage" office:value="0.85" table:number-columns-repeated="2">',
        '/><table:table-cell office:value-type="string" office:string-value="" calcext:value-type="error">'
        "<text:p>#REF!</text:p>",
    ]
    rows = "".join(
        f'<table:table-row><table:table-cell office:value-type="float" office:value="{number}"/>'
        f"<table:table-cell {cell}</table:table-cell></table:table-row>"
        for number, cell in enumerate(cells, 1)
    )
    shown, failed = read(ods_of([["ID", "Lab", "Final"]], rows)).marks("Final", maximum=10)
    assert shown.mark.value == 8.5
    assert "#REF!" in str(failed.problem)


OWN_SHEETS = {
    "Spanish": "DNI;Apellidos, Nombre;Final/20,00\n1;Media Khan;15\n2;Max;N.P.\n;Nota media;15\n",
    "German": "Matr.-Nr.;Name;Final (max. 20)\n1;Media Khan;15\n2;Max;krank\n;Gesamtdurchschnitt;15\n",
    "French": "N° étudiant;Nom;Final\n;Barème;20\n1;Media Khan;75 %\n2;Max;DEF\n;Moyenne de la classe;15\n",
    "Portuguese": "Nome;Final\n;/20\nTurma A\nMedia Khan;15\nTurma B\nMax;Desistiu\n",
    "a title": "Name:,Wu,Term:,1\nID,Name,Final /20\n1,Media Khan,15\n2,Max,-\nTotal,two,15\n",
    "dates and points": "Name,Email,Final\nDate,,5 Sep\nPoints,,20\nMedia Khan,m@x.es,15\nMax,x@x.es,\n",
    "a row called Max": "ID,Name,Final\n,Max,20\n101,Media Khan,15\n102,Max,\n",
    "footnotes": "Name,Final/20\nMedia Khan,15\nMax,\nPass rate,50%\nSt. Dev.,0\n* late\nOn 2025-06-20\n",
    "headings among ids": "ID,Name,Final/20\nMorning\n101,Media Khan,15\n102,Max,\nLớp trung bình,,15\n",
    "names under another title": "DNI,Nombre del estudiante,Final/20\n1,Media Khan,15\n2,Max,\n",
    "no title for the names": ",Final/20\nMedia Khan,15\nMax,\n",
    "a blank margin": ",,\n,ID,Name,Final/20\n,1,Media Khan,15\n,2,Max,\n,Total,two,15\n",
    "a teacher's address": "Teacher,Wu,Email,wu@x.es\nName,Final/20\nMedia Khan,15\nMax,\n",
    "Canvas": "Student,Login,Final\nPoints Possible,,20\nMedia Khan,a,15\nMax,b,EX\nTest Student,c,20\n",
}


@pytest.mark.parametrize("sheet", OWN_SHEETS)
def test_only_students_are_students_and_a_stated_scale_is_used(sheet):
    gradebook = read(OWN_SHEETS[sheet])
    assert [person.name for person in gradebook.people] == ["Media Khan", "Max"]
    assert gradebook.marks("Final") == [ParsedMark(MarkInterval(15, 15)), ParsedMark()]
    assert [column.maximum for column in gradebook.mark_columns()] == [20]


def test_columns_are_named_as_the_teacher_sees_them():
    gradebook = read(",Midterm,,Final,,,\nNom,Points,Rank,Points,Rank,Notes,Lab (%)\nAna,4,1,8,1,12,40\n")
    found = {column.title: column.maximum for column in gradebook.mark_columns()}
    assert (found["Final Points"], found["Notes"], found["Lab (%)"]) == (10, 20, 100)


def test_a_header_may_go_on_in_a_second_row():
    gradebook = read("Name,Midterm,,Final,\n,Theory,Lab,Theory,Lab\nAna,1,2,3,4\n")
    assert (values(gradebook, "Midterm Lab"), values(gradebook, "Final Theory")) == ([2], [3])
    assert not gradebook.nameless
    assert values(read("Reg,Who,Final,\n,Ana Ruiz,NP,late\n2,Bo Lund,7,\n"), "Final") == [None, 7]


def test_of_two_columns_with_one_title_neither_is_taken_by_chance():
    gradebook = read("Name,Final,Final,Name\nAna,4,7,Ana\n")
    with pytest.raises(UserError, match=r"Final \[1], Final \[2]"):
        gradebook.marks("Final")
    assert values(gradebook, "Final [2]") == [7]


def test_first_and_last_are_names_only_where_they_hold_names():
    assert read("ID,First,Last,Final\n1,Ana,Ruiz,7\n").people[0].name == "Ana Ruiz"
    assert [column.title for column in read("ID,First,Last\n1,6,7\n").mark_columns()] == ["First", "Last"]


def test_notes_beside_the_table_and_a_year_in_a_title_change_no_mark():
    assert values(read("Name,Final (June/2025),,,\nAna,70%,,Average,70\n"), "Final") == [70]


def test_an_id_that_was_saved_as_a_float_is_restored_or_dropped():
    gradebook = read("ID,Name,Final\n101.0,Ana,7\n2.02401E+11,Bo,8\n")
    assert [person.number for person in gradebook.people] == ["101", ""]


def test_a_letter_among_numbers_counts_once_the_teacher_gives_the_letters():
    assert read_marks(["F", "70"], {"P": 50, "F": 0})[0] == ParsedMark(MarkInterval(0, 50, 100))


def test_moodles_export():
    gradebook = read(MOODLE)
    assert gradebook.people[0] == ListedPerson("Inés Peña", "ines@example.edu", "004")
    assert values(gradebook, "Final") == [7.25, None]
    assert values(gradebook, "Quiz: Final (Percentage)", maximum=10) == [7.25, None]
    assert [(each.title, each.maximum) for each in gradebook.mark_columns()] == [
        ("Final", 10),
        ("Quiz: Final (Percentage)", 100),
    ]


def test_moodles_export_in_a_language_that_is_not_listed():
    header = "Vardas,Pavardė,Kodas,Įstaiga,Skyrius,Paštas,Testas,Procentai,Atsiliepimas,Atsisiųsta\n"
    assert read(header + MOODLE.partition("\n")[2]).people == read(MOODLE).people


def test_canvass_export():
    gradebook = read(CANVAS)
    assert gradebook.people[0] == ListedPerson("Peña, Inés", "", "00123", "ip1", "501", "Lab A")
    assert values(gradebook, "Final") == [41.5, None]
    assert gradebook.marks("Essay") == [ParsedMark(MarkInterval(16, 18)), ParsedMark()]


@pytest.mark.parametrize(
    ("cells", "marks"),
    [
        (["7,5", "6.193", ".5", "８", "7'5"], [(7.5, 7.5), (6.193, 6.193), (0.5, 0.5), (8, 8), (7.5, 7.5)]),
        (["85 %", "15/20", "7-8", "B (8.50)"], [(85, 85, 100), (15, 15, 20), (7, 8), (8.5, 8.5)]),
        (["A", "b", "F"], [(90, 100, 100), (80, 90, 100), (0, 60, 100)]),
        (["B", "B+"], [(83, 87, 100), (87, 90, 100)]),
        (["850.5", "1,234", "1,000.25"], [(850.5, 850.5), (1234, 1234), (1000.25, 1000.25)]),
        (["850.5 pts", "1,234 pts"], [(850.5, 850.5), (1234, 1234)]),
        (["7,500", "8,000", "0"], [(7.5, 7.5), (8, 8), (0, 0)]),
        (["33.333%", "50%"], [(33.333, 33.333, 100), (50, 50, 100)]),
    ],
)
def test_marks_as_teachers_write_them(cells, marks):
    assert read_marks(cells) == [ParsedMark(MarkInterval(*mark)) for mark in marks]


@pytest.mark.parametrize("cell", ["", "-", "–", "EX", "N.P.", "n/a", "No presentado", "ABS"])
def test_an_absence_is_unknown_and_never_a_zero(cell):
    assert read_marks([cell]) == [ParsedMark()]


@pytest.mark.parametrize(
    "cell", ["#DIV/0!", "#N/A", "A", "F", "inf", "see me", "7/0", "2025-05-07", "?", "1,234", "7¹"]
)
def test_a_doubtful_cell_is_a_problem_and_not_a_guess(cell):
    mark, problem = read_marks([cell, "850"])[0]
    assert mark is None
    assert cell in str(problem)


@pytest.mark.parametrize(
    "cells", [["12,500 %", "100 %", "80 %"], ["1,234/2000", "850/2000"], ["1,200", "90"]]
)
def test_what_may_be_thousands_is_not_read_as_a_small_mark(cells):
    first, *others = read_marks(cells)
    assert "thousands or decimals" in str(first.problem)
    assert all(each.mark for each in others)


def test_moodles_french_grading_worksheet_states_its_scale():
    gradebook = read('Nom complet,Note,Note maximale\nAna Ruiz,"17,50","32,00"\n')
    assert [(each.header, each.out_of) for each in gradebook.mark_columns()] == [("Note", 32)]


def test_a_teachers_own_words_are_intervals():
    letters = parse_letters("Notable=70; Aprobado = 50, Suspenso=0")
    assert read_marks(["aprobado"], letters) == [ParsedMark(MarkInterval(50, 70, 100))]


def test_mixed_scales_need_the_maximum():
    gradebook = read("Name,Final\nAna,7\nBo,85%\n")
    assert "mixes scales" in str(gradebook.marks("Final")[1].problem)
    assert values(gradebook, "Final", maximum=10) == [7, 8.5]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "is empty"),
        ("Name,Final\n", "no students"),
        ("Name,Midterm,Final\nAna,7,5,8\n", "line 2 has more cells"),
        ('Name,Final\n"Ana,7\nBo,8\n', "line 2: a quotation mark"),
        ("Midterm,Final\n7.5,8\n6.5,9\n", "names the students"),
        ("Ana Ruiz,7.5\nBo Lund,8\n", "has no header"),
        ("Name,Lab,Final\nAna,1,7\nName,Final,Lab\nBo,8,1\n", "line 3 starts a second table"),
        ("Name,Final\nAna,7\nName,Lab,Final\nBo,1,8\n", "line 3 starts a second table"),
        ("Name,Final,,Name,Final\nAna,7,,Bo,8\n", "two columns called “Name”"),
        ("ID,Final\n2.02401E+11,7\n2.02401E+11,8\n", "ids that a spreadsheet rounded"),
        ("Jméno;Final\nŤuk;7\n".encode("cp1250"), "CSV UTF-8"),
        (SAVED["xlsx"][:300], "not a workbook"),
        (xlsx_of({"A": ROWS}, '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'), "too large"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(UserError, match=cause):
        read(data)


@given(
    marks=st.lists(st.none() | st.integers(0, 1000).map(lambda number: number / 100), min_size=1, max_size=8),
    name=st.sampled_from(["Peña, Inés", "O'Hara; Cy", "Bo"]),
    separator=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    title=st.sampled_from([[], [["Marks, June; final"], []]]),
)
def test_any_marks_survive_any_dialect(marks, name, separator, decimal, title):
    rows = [[f"{name} {'x' * index}", "" if mark is None else mark] for index, mark in enumerate(marks, 1)]
    assert values(read(as_csv([*title, ["Student", "Final"], *rows], separator, decimal)), "Final") == marks


def test_an_exported_sheet_keeps_text_as_text_and_reads_back():
    rows = [["=1+1", -2.5], ["@home", None], ["a;=2+2", 3]]
    data = csv_bytes(["Name", "Mark"], rows)
    assert data.decode("utf-8-sig").splitlines()[1:] == ["'=1+1,-2.5", "'@home,", '"a;=2+2",3']
    assert [row.text(0) for row in read_table("export", data).rows] == [row[0] for row in rows]


def test_read_marks_says_that_a_workbook_has_other_sheets(tmp_path):
    (path := tmp_path / "groups.xlsx").write_bytes(xlsx_of({"Group A": ROWS, "Group B": ROWS}))
    assert "Group B" in CliRunner().invoke(cli, ["read-marks", str(path), "--column", "Examen"]).stderr


def test_read_marks_prints_a_line_for_each_student(tmp_path):
    (path := tmp_path / "export.csv").write_text(CANVAS, "utf-8")
    printed = CliRunner().invoke(cli, ["read-marks", str(path), "--column", "Final (102)", "--json"])
    lines = [json.loads(line) for line in printed.stdout.splitlines()]
    assert [(line["student"], line["mark"]) for line in lines] == [("Peña, Inés", 41.5), ("Lund, Bo", None)]
    refused = CliRunner().invoke(cli, ["read-marks", str(path), "--column", "Quiz"])
    assert (refused.exit_code, len(refused.stderr.splitlines())) == (1, 1)


STATED = {
    "Blackboard": (
        '"Last Name"\t"First Name"\t"Username"\t"Student ID"\t"Last Access"\t"Availability"'
        '\t"Final [Total Pts: 25 Score] |66"\n'
        '"Peña"\t"Inés"\t"ip1"\t"007"\t"2025-06-20 10:00:00"\t"Yes"\t"11.00"\n'
        '"Lund"\t"Bo"\t"bl2"\t"012"\t"2025-06-20 10:00:00"\t"Yes"\t"Needs Grading"\n'
    ).encode("utf-16"),
    "Blackboard in Spanish": "Apellidos;Nombre;ID de estudiante;Final [Puntos totales: 25 Puntuación] |66\n"
    "Peña;Inés;007;11,00\nLund;Bo;012;\n",
    "Brightspace": "OrgDefinedId,Username,Last Name,First Name,"
    "Final Points Grade <Numeric MaxPoints:25 Weight:40 Category:Exams>,End-of-Line Indicator\n"
    "#007,#ip1,Peña,Inés,11,#\n#012,#bl2,Lund,Bo,,#\n",
    "Gradescope": "First Name,Last Name,SID,section_name,Final,Final - Max Points,Final - Submission Time,"
    "Final - Lateness (H:M:S),Total Lateness (H:M:S)\n"
    "Inés,Peña,007,a,11.0,25.0,2025-06-20 11:00:00 -0700,00:00:00,00:00:00\n"
    "Bo,Lund,012,a,,25.0,,00:00:00,00:00:00\n",
    "a column of one's own": "Name,ID,Final,Out of\nInés Peña,007,11,25\nBo Lund,012,,25\n",
    "every cell": "Name,ID,Final\nInés Peña,007,11/25\nBo Lund,012,\n",
}


@pytest.mark.parametrize("system", STATED)
def test_the_scale_that_an_export_states_is_read_and_only_marks_are_offered(system, tmp_path):
    data = STATED[system]
    assert [(each.title, each.out_of, each.maximum) for each in read(data).mark_columns()] == [
        ("Final", 25, 25)
    ]
    (path := tmp_path / "export.xls").write_bytes(data if isinstance(data, bytes) else data.encode())
    printed = CliRunner().invoke(cli, ["read-marks", str(path), "--column", "Final", "--json"])
    lines = map(json.loads, printed.stdout.splitlines())
    assert [
        (each["name"], each["number"], each["mark"], each["out_of"], each["problem"]) for each in lines
    ] == [
        ("Inés Peña", "007", 11, 25, None),
        ("Bo Lund", "012", None, 25, None),
    ]


@pytest.mark.parametrize(
    ("header", "out_of"),
    [
        ("Final", None),
        ("Quiz: Final (Real)", None),
        ("Final [Total Pts: up to 11.15 Percentage] |4", 100),
        ("Final [Total Pts: 25] |4", 25),
        ("Final [Puntos totales: 100 Escala Chilena] |4", None),
        ("Final Weighted Grade <Numeric MaxPoints:25 Weight:8>", None),
    ],
)
def test_a_scale_is_stated_only_where_the_cells_are_out_of_it(header, out_of):
    assert [each.out_of for each in read(f"Name,{header}\nAna,6\n").mark_columns()] == [out_of]


def test_of_an_activitys_several_forms_its_points_are_taken():
    gradebook = read("Username,Final Scheme Symbol,Final Points Grade <Numeric MaxPoints:25>\n#a,44 %,11\n")
    assert values(gradebook, "Final") == [11]


def test_a_total_that_is_out_of_less_for_one_student_keeps_its_share():
    gradebook = read("Username,Labs Subtotal Numerator,Labs Subtotal Denominator\n#a,20,40\n#b,15,20\n")
    assert values(gradebook, "Labs Subtotal") == [20, 30]


@pytest.mark.parametrize("label", ["Number who failed", "COUNTIFS", "Proportion failing", "Signed"])
@pytest.mark.parametrize("sheet", ["ID,Final\n1001,11\n1002,6\n", "Name,Final\nAna Ruiz,11\nBo Lund,6\n"])
def test_a_summary_is_no_student(sheet, label):
    assert values(read(f"{sheet}{label},50\n"), "Final") == [11, 6]


@pytest.mark.parametrize("label", ["Spread", "Below 50", "Top-half"])
def test_words_among_numeric_ids_are_reported(label):
    gradebook = read(f"ID,Final\n1001,11\n1002,6\nX1003,7\n{label},50\n")
    assert (values(gradebook, "Final"), [row.line for row in gradebook.nameless]) == ([11, 6, 7], [5])


@pytest.mark.parametrize("first", ["1001,11,12", "Ana Ruiz,NP", "Ana Ruiz,B", "1001,,", "a@x.es,Ana,"])
def test_a_first_student_is_never_taken_for_the_header(first):
    with pytest.raises(UserError, match="has no header"):
        read(f"{first}\n1002,9,10\n1003,14,15\n")


def test_numbers_can_be_the_titles_of_columns():
    assert values(read(",1,2\nAna Ruiz,7,8\nBo Lund,5,6\n"), "2") == [8, 6]


def test_a_large_sheets_formats_are_read_without_holding_every_cell():
    rows = [[number, *[7.5] * 19] for number in range(1500)]
    workbooks = xlsx_of({"A": rows}), ods_of(rows)
    tracemalloc.start()
    try:
        assert [cell for data in workbooks for cell in shown_cells(data)] == []
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


def test_a_formula_with_no_value_is_reported_in_a_workbook_with_no_percentages():
    styled = zipfile.ZipFile(
        io.BytesIO(xlsx_of({"A": [["ID", "Final"]]}, "<row><c><v>1</v></c><c><f>1+1</f></c></row>"))
    )
    plain = zip_of({name: styled.read(name) for name in styled.namelist() if "styles" not in name})
    assert "=1+1" in str(read(plain).marks("Final")[0].problem)
