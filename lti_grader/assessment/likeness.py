"""Signs that a solution may not be the student's own. They serve the staff's forecast, and accuse nobody."""

from zlib import crc32

import numpy as np

from lti_grader.assessment.arrays import SECONDS_A_DAY, Bools, Floats, Ints
from lti_grader.assessment.attempts import Attempts, CourseTable
from lti_grader.assessment.results import Record
from lti_grader.similarity import ALIKE, Fingerprint, SimilarityIndex

BURST_SECONDS = 90
# Files that arrive closer than this were uploaded together.
TOGETHER_SECONDS = 3
# Files with fewer unusual statements than this repeat only their equals.
ENOUGH_STATEMENTS = 4


class Repeats(Record):
    """Hashes of the students whose files were compared, and of the files found to repeat another."""

    students: tuple[int, ...] = ()
    files: tuple[int, ...] = ()
    until: float = 0.0


def bursts(files: Attempts) -> Bools:
    """Whether each file was handed in moments after the student's previous one."""
    order = np.lexsort((files.time, files.student))
    gap = np.diff(files.time[order], prepend=-np.inf) * SECONDS_A_DAY
    same_student = np.diff(files.student[order], prepend=-1) == 0
    result = np.empty(len(files), dtype=bool)
    result[order] = same_student & (gap > TOGETHER_SECONDS) & (gap <= BURST_SECONDS)
    return result


def find_repeats(table: CourseTable, files: Attempts) -> Repeats:
    """The files whose live statements are much like an earlier file's, by someone who was not a partner."""
    files = files[_comparable(files)]
    files = files[np.lexsort((files.time, files.exercise))]
    repeats = np.zeros(len(files), dtype=bool)
    for rows in np.split(np.arange(len(files)), np.flatnonzero(np.diff(files.exercise)) + 1):
        repeats[rows] = _follow_a_stranger(files[rows])
    students, tokens = _tokens(table, files)
    return Repeats(
        students=sorted(students.tolist()),
        files=sorted(tokens[repeats].tolist()),
        until=files.time.max(initial=0.0),
    )


def _follow_a_stranger(files: Attempts) -> Bools:
    """Of one exercise's files in order of time. Equal files are scored once, as the first of them."""
    _, firsts, kind = np.unique(files.digest, return_index=True, return_inverse=True)
    no_wording = np.empty(0, np.uint32)
    programs = [
        Fingerprint(np.array(one.code.fingerprint, np.uint32), no_wording) for one in files.work[firsts]
    ]
    earliest = firsts.copy()
    for own, scores in SimilarityIndex(programs, enough=ENOUGH_STATEMENTS).rows(range(len(programs))):
        earliest[own] = firsts[scores >= ALIKE].min(initial=firsts[own])
    originals = files[earliest[kind]]
    strangers = [
        first.student not in (work.student, *work.partners)
        for first, work in zip(originals.work, files.work, strict=True)
    ]
    return np.array(strangers, dtype=bool) & (originals.time < files.time)


def repeated(table: CourseTable, files: Attempts, found: Repeats) -> Floats:
    """1 for a file that repeats another, and NaN for one that has not been compared with the class's."""
    students, tokens = _tokens(table, files)
    compared = np.isin(students, found.students)[files.student] & (files.time <= found.until)
    return np.where(compared & _comparable(files), np.isin(tokens, found.files), np.nan)


def _comparable(files: Attempts) -> Bools:
    return (files.size > 0) & (files.score != 0) & ~np.isnan(files.time)


def _tokens(table: CourseTable, files: Attempts) -> tuple[Ints, Ints]:
    students = np.array([crc32(student.id.encode()) for student in table.students], dtype=np.intp)
    exercises = np.array([crc32("\n".join(key).encode()) for key in table.keys], dtype=np.intp)
    return students, (students[files.student] << 16) ^ exercises[files.exercise] ^ files.digest
