"""What an import overwrote, so that undoing it puts back exactly that.

A slot is one column of a row, a whole row of marks or dates, or one of the course's settings.
"""

import json
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import delete, insert, inspect, select
from sqlalchemy.orm import Session

from lti_grader.db.base import Base, Json, Moment
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise, SectionDates
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.imports import Import, ImportChange
from lti_grader.services import courses

SETTINGS = "settings"
WHOLE_ROWS: dict[type[Base], tuple[str, ...]] = {
    ExamMark: ("low", "high"),
    SectionDates: ("opens_at", "due_at", "closes_at"),
    Accommodation: ("due_at", "excused", "extra_attempts"),
}
BLANK_ROWS: dict[type[Base], Json] = {
    SectionDates: {"closes_at": None},
    Accommodation: {"due_at": None, "excused": False, "extra_attempts": 0},
}
BY_COLUMN: list[type[Base]] = [Member, Assignment, Exercise, Attempt, Exam]
TABLES = {table.__tablename__: table for table in [*BY_COLUMN, *WHOLE_ROWS]}


class Journal:
    def __init__(self, db: Session, record: Import) -> None:
        self.db, self.record = db, record
        self.changes: list[Json] = []
        self.added = 0

    def add(self, row: Member | Assignment | Exercise | Exam) -> None:
        """A new row carries the import's id, by which undoing finds it."""
        row.import_id = self.record.id
        self.db.add(row)
        self.added += 1

    def update(self, row: Member | Assignment | Exercise | Attempt | Exam, **values: Any) -> bool:
        """Set the columns for which a value is given: None and blanks leave what is there."""
        changed = {
            name: value
            for name, value in values.items()
            if value not in (None, "", [], {}, getattr(row, name))
        }
        for name, value in changed.items():
            member_id = row.id if isinstance(row, Member) else None
            slot = {"id": row.id, "column": name}
            self._log(row.__tablename__, slot, {name: getattr(row, name)}, {name: value}, member_id)
            setattr(row, name, value)
        return bool(changed)

    def put(self, table: type[Base], key: Json, row: Base | None, values: Json | None) -> bool:
        """Make the row with this key, which is now ``row``, hold the values, or remove it."""
        before = _values(row, WHOLE_ROWS[table])
        values = values and (before or BLANK_ROWS.get(table, {})) | values
        if before == values:
            return False
        self._log(table.__tablename__, key, before, values, key.get("member_id"))
        _store(self.db, table, key, row, values)
        return True

    def configure(self, cohort: Cohort, **wanted: Any) -> None:
        before = cohort.course.settings.model_dump(mode="json")
        courses.configure(self.db, cohort.course, None, **wanted)
        for name, after in cohort.course.settings.model_dump(mode="json").items():
            if after != before[name]:
                self._log(SETTINGS, {"column": name}, {name: before[name]}, {name: after}, None)

    def save(self) -> None:
        self.db.flush()
        if self.changes:
            self.db.connection().execute(insert(ImportChange), self.changes)

    def _log(
        self, table: str, key: Json, before: Json | None, after: Json | None, member_id: int | None
    ) -> None:
        self.changes.append(
            {
                "import_id": self.record.id,
                "member_id": member_id,
                "table_name": table,
                "row_key": json.dumps(key, sort_keys=True),
                "before": _as_json(before),
                "after": _as_json(after),
            }
        )


def revert(db: Session, record: Import) -> None:
    """Put back what the import overwrote, except where someone has changed it since."""
    since = select(ImportChange).join(Import).where(Import.cohort_id == record.cohort_id)
    following: dict[tuple[str, str], ImportChange] = {}
    for change in db.scalars(since.order_by(ImportChange.id.desc())).all():
        slot = (change.table_name, change.row_key)
        if change.import_id != record.id:
            following[slot] = change
        elif slot not in following:
            _restore(db, record.cohort, change)
        elif following[slot].before == change.after:
            # A later import's value stays. Undoing that one must not bring this one's back.
            following[slot].before = change.before
    db.execute(delete(ImportChange).filter_by(import_id=record.id))


def _restore(db: Session, cohort: Cohort, change: ImportChange) -> None:
    key = json.loads(change.row_key)
    column = key.pop("column", None)
    if change.table_name == SETTINGS:
        if change.before and cohort.course.settings.model_dump(mode="json", include={column}) == change.after:
            courses.configure(db, cohort.course, None, **change.before)
        return
    table = TABLES[change.table_name]
    with db.no_autoflush:
        row = db.get(table, key)
        if _as_json(_values(row, (column,) if column else WHOLE_ROWS[table])) != change.after:
            return
        if row is None and table is ExamMark and db.get(Exam, key["exam_id"]) is None:
            return
    _store(db, table, key, row, _from_json(table, change.before))


def _values(row: Base | None, columns: tuple[str, ...]) -> Json | None:
    return None if row is None else {name: getattr(row, name) for name in columns}


def _store(db: Session, table: type[Base], key: Json, row: Base | None, values: Json | None) -> None:
    if values is None:
        db.delete(row)
    elif row is None:
        db.add(table(**key, **values))
    else:
        for name, value in values.items():
            setattr(row, name, value)


def _as_json(values: Json | None) -> Json | None:
    return values and {
        name: value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value
        for name, value in values.items()
    }


def _from_json(table: type[Base], values: Json | None) -> Json | None:
    columns = inspect(table).columns
    return values and {
        name: datetime.fromisoformat(value) if value and isinstance(columns[name].type, Moment) else value
        for name, value in values.items()
    }
