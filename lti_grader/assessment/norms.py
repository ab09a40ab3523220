"""What is usual in a class: the statistics that one student's work is measured against."""

from collections.abc import Sequence

import numpy as np

from lti_grader.assessment.arrays import Floats, StoredFloats
from lti_grader.assessment.attempts import Key
from lti_grader.assessment.results import Record


class Repeats(Record):
    """Hashes of the students whose files were compared, and of the files found to repeat another."""

    students: tuple[int, ...] = ()
    files: tuple[int, ...] = ()
    until: float = 0.0


class Norms(Record):
    keys: tuple[Key, ...]
    tables: dict[str, StoredFloats]
    """Each has a value for each of ``keys``."""
    ratios: dict[str, float]
    repeats: Repeats = Repeats()

    def table(self, name: str, keys: Sequence[Key]) -> Floats:
        """NaN for an exercise that this class did not do."""
        rows = {key: row for row, key in enumerate(self.keys)}
        values = np.append(self.tables.get(name, np.full(len(rows), np.nan)), np.nan)
        return values[np.array([rows.get(key, -1) for key in keys], dtype=np.intp)]
