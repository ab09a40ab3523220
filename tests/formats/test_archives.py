from datetime import UTC, datetime

import pytest

from lti_grader.errors import UserError
from lti_grader.formats.archives import Nesting, read_archive
from lti_grader.formats.people import ListedPerson
from tests.support.uploads import zip_of


def archive_of(*paths, nesting=Nesting.STUDENT, times=None):
    return read_archive("CS1-Lab 2-41.zip", zip_of(dict.fromkeys(paths, "x = 1\n"), times), nesting)


def contents(archive):
    return [
        (packed.title, bundle.person.label, entry.path)
        for packed in archive.assignments
        for bundle in packed.bundles
        for entry in bundle.entries
    ]


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
@pytest.mark.parametrize("wrapper", ["", "Downloads/"])
def test_moodles_layouts_also_when_zipped_again(joint, wrapper):
    archive = archive_of(f"{wrapper}Inés Peña_14_assignsubmission_file{joint}my_lab (2).py", "__MACOSX/._x")
    assert contents(archive) == [("Lab 2", "Inés Peña", "my_lab (2).py")]
    assert archive.assignments[0].bundles[0].person.lms_id == ""


def test_canvass_layout_gives_the_user_id():
    archive = archive_of("penaines_LATE_501_77_lab_1_2.py", "lundbo_502_78_a.py", "wucy_503_text.html")
    assert [bundle.person.lms_id for bundle in archive.assignments[0].bundles] == ["501", "502", "503"]
    assert [path for _, _, path in contents(archive)] == ["lab_1_2.py", "a.py", "text.html"]


def test_a_folder_per_student_is_named_by_whatever_the_teacher_chose():
    folders = ["Peña, Inés", "bo@example.edu", "00123", "Wu_Cy_2024001"]
    archive = archive_of(*(f"Lab/{folder}/lab_1_2_final.py" for folder in folders), "Lab/solution.py")
    assert [bundle.person for bundle in archive.assignments[0].bundles] == [
        ListedPerson("Peña Inés"),
        ListedPerson(email="bo@example.edu"),
        ListedPerson(number="00123"),
        ListedPerson("Wu Cy", number="2024001"),
    ]
    assert [each.name for each in archive.skipped] == ["Lab/solution.py"]


def test_the_only_student_with_a_program_is_not_taken_for_a_wrapper():
    assert [label for _, label, _ in contents(archive_of("ana/a.py", "bo/a.pdf"))] == ["ana", "bo"]


def test_a_file_per_student():
    assert [label for _, label, _ in contents(archive_of("Ana Ruiz.py", "Bo Lund.ipynb"))] == [
        "Ana Ruiz",
        "Bo Lund",
    ]


def test_folders_may_hold_several_assignments():
    expected = [("Lab 2", "bo", "a.py"), ("Lab 10", "ana", "a.py")]
    assert (
        contents(archive_of("ana/Lab 10/a.py", "bo/Lab 2/a.py", nesting=Nesting.STUDENT_ASSIGNMENT))
        == expected
    )
    assert (
        contents(archive_of("Lab 10/ana/a.py", "Lab 2/bo/a.py", nesting=Nesting.ASSIGNMENT_STUDENT))
        == expected
    )


def test_a_zip_of_downloads_is_read_as_each_of_them():
    download = zip_of({"Bo Lund_3_assignsubmission_file/a.py": ""})
    archive = read_archive("year.zip", zip_of({"CS1-Loops-7.zip": download, "CS1-Lists-8.zip": download}))
    assert contents(archive) == [("Lists", "Bo Lund", "a.py"), ("Loops", "Bo Lund", "a.py")]


@pytest.mark.parametrize(
    ("pattern", "minute", "trusted"),
    [
        ("Bo {0}_{0}_assignsubmission_file/a.py", 40, True),
        ("Bo {0}_{0}_assignsubmission_file/a.py", 1, False),
        ("bo_{0}_9{0}_a.py", 40, False),
        ("Bo {0}/a.py", 40, False),
    ],
)
def test_only_moodles_spread_out_times_are_submission_times(pattern, minute, trusted):
    times = {pattern.format(1): (2025, 2, 1, 9, 0, 0), pattern.format(2): (2025, 2, 1, 9, minute, 0)}
    assert archive_of(*times, times=times).assignments[0].has_submission_times is trusted


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"Rar!", "not a zip"), (zip_of({"notes.txt": ""}), "no student")],
    ids=["rar", "notes"],
)
def test_what_is_no_archive_is_refused(data, cause):
    with pytest.raises(UserError, match=cause):
        read_archive("a.zip", data)


def test_files_that_canvas_renamed_get_their_names_back_and_a_series_keeps_its_numbers():
    names = ["main-1.py", "helper-2.py", "ex-1.py", "ex-2.py", "a.py", "a-1.py", "unit-12.py"]
    archive = archive_of(*(f"ruizana_11_501_{name}" for name in names), "lundbo_12_502_ex-2.py")
    assert [path for _, _, path in contents(archive)] == ["main.py", "helper.py", *names[2:], "ex-2.py"]


def test_canvass_test_student_is_nobody():
    packed = zip_of({"ruizana_11_501_a.py": "x = 1", "studenttest_99_502_a.py": "x = 2"})
    [assignment] = read_archive("submissions.zip", packed).assignments
    assert [bundle.person.lms_id for bundle in assignment.bundles] == ["11"]


DOWNLOADS = {
    "Blackboard": "Lab_2_{login}_attempt_2025-02-0{day}-21-05-00_{file}",
    "Blackboard in Spanish": "Lab_2_{login}_intento_2025-02-0{day}-21-05-00_{file}",
    "Brightspace": "{id}-5521 - {name} - Feb {day}, 2025 905 PM/{file}",
    "Brightspace, flat": "{id}-5521 - {name} - Feb {day}, 2025 905 PM - {file}",
    "Brightspace, in Britain": "{id}-5521 - {login} - {name}- {day} February 2025 21_05 - {file}",
    **{
        f"Brightspace, {stamp}": f"{{id}}-5521 - {{name}} - {stamp}/{{file}}"
        for stamp in (
            "{day} de febrero de 2025 905 p. m.",
            "{day} de fevereiro de 2025 2105",
            "{day} de febrer del 2025 2105",
            "{day} févr. 2025 21 h 05",
            "février {day} 2025 21 h 05",
            "{day} februari 2025 21_05",
            "{day}. Februar 2025 2105",
            "0{day} Şubat 2025 2105",
            "{day} февр. 2025 г. 2105",
            "0{day} فبراير, 2025 905 م",
            "2025年2月{day}日 2105",
            "2025년 2월 {day}일 오후 905",
            "2025-02-0{day} 2105",
        )
    },
    "VPL": "{name} {id} {login}/2025-02-0{day}-21-05-00/{file}",
}


@pytest.mark.parametrize("system", DOWNLOADS)
def test_other_systems_downloads_give_each_student_their_attempts_in_order(system):
    ana, bo = {"name": "Ana Ruiz-Wu", "login": "ana", "id": 31}, {"name": "Bo Lund", "login": "bo", "id": 32}
    handed_in = [(ana, 4, "main.py"), (ana, 3, "main.py"), (ana, 3, "my - util.py"), (bo, 3, "lab_1_2_a.py")]
    paths = [DOWNLOADS[system].format(**who, day=day, file=file) for who, day, file in handed_in]
    [packed] = archive_of(*paths).assignments
    assert packed.has_submission_times
    assert [
        [(each.submitted_at(UTC), [entry.path for entry in each.entries]) for each in bundle.attempts]
        for bundle in packed.bundles
    ] == [
        [(on(3), ["main.py", "my - util.py"]), (on(4), ["main.py"])],
        [(on(3), ["lab_1_2_a.py"])],
    ]
    assert packed.bundles[0].person.label in ("Ana Ruiz-Wu", "ana")


def on(day):
    return datetime(2025, 2, day, 21, 5, tzinfo=UTC)


def test_blackboards_receipt_names_the_student_and_is_no_work():
    start = "Lab_2_ana_ruiz_attempt_2025-02-03-10-15-00"
    files = {f"{start}.txt": "Name: Ana Ruiz (ana_ruiz)\r\nAssignment: Lab_2", f"{start}_a.py": ""}
    archive = read_archive("gradebook_CS1.zip", zip_of(files))
    assert contents(archive) == [("Lab_2", "Ana Ruiz", "a.py")]
    assert archive.assignments[0].bundles[0].person.login == "ana_ruiz"


@pytest.mark.parametrize(
    "paths",
    [
        [
            "Ruiz Ana 3 a/2025-02-03-10-15-00/a.py",
            "Ruiz Ana 3 a/2025-02-03-10-15-00.ceg/grade.txt",
            "Report.txt",
        ],
        ["3-55 - Ruiz Ana - Feb 3, 2025 1015 AM/a.py", "index.html"],
    ],
    ids=["VPL", "Brightspace"],
)
def test_what_a_system_adds_to_its_download_is_passed_over(paths):
    archive = archive_of(*paths)
    assert ([line[1:] for line in contents(archive)], archive.skipped) == ([("Ruiz Ana", "a.py")], [])
