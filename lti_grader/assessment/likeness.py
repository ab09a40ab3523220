"""Signs that a solution may not be the student's own. They serve the staff's forecast, and accuse nobody."""

from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from lti_grader.assessment.arrays import SECONDS_A_DAY, Bools, Floats
from lti_grader.assessment.ledger import Files

BURST_SECONDS = 90
# Files that arrive closer than this were uploaded together.
TOGETHER_SECONDS = 3
# A file is compared with its own block, the one before and the exercise's first, so time stays linear.
BLOCK = 160


def bursts(files: Files) -> Floats:
    """1 for a file handed in moments after the student's previous one, and NaN for an undated one."""
    order = np.lexsort((files.time, files.student))
    gap = np.diff(files.time[order], prepend=-np.inf) * SECONDS_A_DAY
    same_student = np.diff(files.student[order], prepend=-1) == 0
    result = np.empty(len(files))
    result[order] = same_student & (gap > TOGETHER_SECONDS) & (gap <= BURST_SECONDS)
    return np.where(np.isnan(files.time), np.nan, result)


def comparable(files: Files, credit: Floats) -> Bools:
    return (files.size > 0) & (credit > 0) & ~np.isnan(files.time)


def repeats(files: Files, credit: Floats) -> Bools:
    """Whether each file holds all the statements of an earlier working one, or a typical file's worth."""
    result = np.zeros(len(files), dtype=bool)
    rows = np.flatnonzero(comparable(files, credit))
    rows = rows[np.lexsort((files.time[rows], files.exercise[rows]))]
    for part in np.split(rows, np.flatnonzero(np.diff(files.exercise[rows])) + 1):
        if part.size > 1:
            result[part] = _repeats_in_exercise(files[part])
    return result


def _repeats_in_exercise(files: Files) -> Bools:
    sizes = files.size.astype(np.intp)
    hashes = np.fromiter(chain.from_iterable(work.code.fingerprint for work in files.work), np.uint32)
    columns = np.unique(hashes, return_inverse=True)[1]
    holds = csr_array((np.ones(len(columns), dtype=np.float32), columns, np.append(0, sizes.cumsum())))
    enough = np.minimum(sizes, np.median(sizes))
    teams: dict[frozenset[str], int] = {}
    team = np.array(
        [teams.setdefault(frozenset((work.student, *work.partners)), len(teams)) for work in files.work]
    )

    _, first, version = np.unique(files.digest, return_index=True, return_inverse=True)
    original = first[version]
    result = (files.time[original] < files.time) & (team[original] != team)
    for start in range(0, len(files), BLOCK):
        rows = np.arange(start, min(start + BLOCK, len(files)))
        others = np.union1d(np.arange(min(BLOCK, start)), np.arange(max(start - BLOCK, 0), rows[-1] + 1))
        shared = (holds[rows] @ holds[others].T).toarray()
        counts = (files.time[others] < files.time[rows, None]) & (team[others] != team[rows, None])
        result[rows] |= (counts & (shared >= enough[others])).any(axis=1)
    return result
