"""Import statements: what each import said of each row, from which the rows are worked out and undone.

A row's history is its statements in order, and its columns are what those add up to. Importing appends a
statement, even one that changes nothing. Undoing deletes an import's statements and adds up the rest.
No other code needs to know: whatever differs from the history was set by hand, and joins the history first.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import delete, exists, insert, or_, select, update
from sqlalchemy.orm import Session

from lti_grader.db.base import Base, Json, now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise, SectionDates
from lti_grader.db.tables.attempts import Attempt, File, Mark
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.exams import Exam, ExamAbsence, ExamMark
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.imports import Import, ImportKind, ImportStatement
from lti_grader.db.tables.resource_links import ResourceLink
from lti_grader.formats.course_plan import POLICY_KEYS
from lti_grader.marking.policy import Policy
from lti_grader.services.courses.settings import configure

# What shapes the estimates. Who sees them and when they are released is never set by a file.
PORTABLE_SETTINGS = ("concepts", "scale_maximum", "pass_share", "families_off", "model_kind")
# The rest of an LMS user's record is the LMS's to say.
OF_LMS_USERS = ("section", "joined_at")
_DEFAULT_POLICY = Policy().model_dump(include=set(POLICY_KEYS))

Key = tuple[Any, ...]


class Subject(NamedTuple):
    """A table that imports write to."""

    key: tuple[str, ...]
    """The columns of a statement that identify the row."""
    blank: Json
    """The columns that imports set, each with its value when nothing is stated."""
    is_value: bool = False
    """Whether the row is no more than its columns, as a mark is. Other rows have things resting on them."""


def _nothing(*columns: str) -> Json:
    return dict.fromkeys(columns)


def _value(table: type[Base]) -> Subject:
    """Every column is followed, so that a row in which anything was set by other means stays."""
    columns = table.__table__.columns
    blank = {each.name: getattr(each.default, "arg", None) for each in columns if not each.primary_key}
    return Subject(tuple(each.name for each in columns if each.primary_key), blank, is_value=True)


SUBJECTS: dict[type[Base], Subject] = {
    Course: Subject(("cohort_id",), _nothing(*PORTABLE_SETTINGS, "target", "time_zone")),
    Cohort: Subject(("cohort_id",), _nothing("starts_at")),
    Member: Subject(
        ("member_id",),
        {"name": ""} | _nothing("email", "id_number", "lms_id", "username", "left_at", *OF_LMS_USERS),
    ),
    Assignment: Subject(
        ("assignment_id",), _nothing("title", "position", "opens_at", "due_at") | _DEFAULT_POLICY
    ),
    Exercise: Subject(("exercise_id",), {"title": "", "starter": "", "concepts": []}),
    Attempt: Subject(("attempt_id",), _nothing("known_score", "known_tries", "submitted_at", "received_at")),
    Exam: Subject(
        ("exam_id",), {"held_at_by_section": {}} | _nothing("title", "minimum", "maximum", "held_at", "shown")
    ),
    ExamMark: _value(ExamMark),
    ExamAbsence: _value(ExamAbsence),
    SectionDates: _value(SectionDates),
    Accommodation: _value(Accommodation),
    # Without its score, which is worked out from the rest.
    Mark: Subject(
        ("assignment_id", "member_id"), {"override": None, "override_reason": "", "zeroed": False}, True
    ),
}
_REFERENCES = _nothing("member_id", "exam_id", "assignment_id", "exercise_id", "attempt_id", "section")


class StatedValues(NamedTuple):
    """The parts of a statement that ``add_up`` reads."""

    import_id: int | None
    sets: Json | None
    defaults: Json


def add_up(history: Iterable[StatedValues]) -> Json | None:
    """The columns that a row's statements leave set. None if they leave no row."""
    columns: Json | None = None
    for _, values, defaults in history:
        if values is None:
            columns = None
            continue
        columns = columns or {}
        columns |= {name: new for name, new in defaults.items() if _gives_way(name, columns.get(name), new)}
        columns |= values
    return columns


def _gives_way(column: str, value: Any, offered: Any) -> bool:
    """An archive gives a name run together. The gradebook that follows spells it out."""
    return value in (None, "") or (column == "name" and " " not in value and " " in offered)


def assignments_in_use(db: Session, cohort_id: int | None) -> set[int]:
    """The assignments that students hand in or are marked for in this tool. No import moves their dates."""
    uploaded = exists().where(Attempt.exercise_id == Exercise.id, Attempt.import_id.is_(None))
    signs = or_(
        Assignment.import_id.is_(None) | Assignment.published,
        Assignment.exercises.any(Exercise.criteria.is_not(None) | Exercise.draft.is_not(None) | uploaded),
        *(exists().where(table.assignment_id == Assignment.id) for table in (ResourceLink, GradeColumn)),
    )
    return set(db.scalars(select(Assignment.id).filter_by(cohort_id=cohort_id).where(signs)))


class Statements:
    """One import's statements, and the rows that follow from them."""

    def __init__(self, db: Session, record: Import, stated_at: datetime | None = None) -> None:
        self.db, self.record, self.stated_at = db, record, stated_at or now()
        self.changes = 0
        """How many rows were added, changed or removed."""
        self.recorded = 0
        self._assignments_in_use = assignments_in_use(db, record.cohort_id)
        self._histories: dict[type[Base], dict[Key, list[StatedValues]]] = {}
        self._unsaved: list[Json] = []
        # A pull runs every few hours, so it states only what is new since the pulls before it.
        pulls = select(Import.id).filter_by(cohort_id=record.cohort_id, kind=ImportKind.PULL)
        self._earlier_pulls = set(db.scalars(pulls)) if record.kind == ImportKind.PULL else set()

    def add(self, row: Member | Assignment | Exercise | Exam) -> None:
        """Add a row that came by import, and so goes once nothing states or uses it."""
        row.import_id = self.record.id
        self.db.add(row)
        self.changes += 1

    def state(self, row: Base, values: Json, defaults: Json | None = None, **about: int) -> bool:
        """State some of a row's columns, and say whether it changed. A blank value states nothing."""
        table, key = type(row), self._key(row)
        history = self._history(table)[key]
        if history or getattr(row, "import_id", None) != self.record.id:
            self._note_edits(table, key, row)
        said = StatedValues(self.record.id, self._settable(row, values), self._settable(row, defaults or {}))
        self._append(table, key, said, about)
        return self._settle(table, key, row)

    def put(self, table: type[Base], key: Key, row: Base | None, values: Json | None) -> bool:
        """State a mark or dates or, with None, that there are none. ``row`` is what is stored so far."""
        if self._is_fixed(table, key):
            return False
        self._note_edits(table, key, row)
        self._append(table, key, StatedValues(self.record.id, values and _as_json(values), {}), {})
        return self._settle(table, key, row)

    def is_set_by_hand(self, row: Base, column: str) -> bool:
        """Whether a column's value is someone's own, and no import's."""
        table, key = type(row), self._key(row)
        self._note_edits(table, key, row)
        setters = [said.import_id for said in self._history(table)[key] if column in (said.sets or ())]
        return getattr(row, column) is not None and setters[-1] is None

    def inserted(self, attempt_id: int, member_id: int, values: Json, defaults: Json) -> None:
        """State an attempt that was inserted in bulk with these columns."""
        said = StatedValues(self.record.id, _as_json(_filled(values)), _as_json(_filled(defaults)))
        self._record(Attempt, (attempt_id,), said, {"member_id": member_id})

    def next_position(self, assignments: Iterable[Assignment]) -> int:
        """A place after every assignment, whichever imports are undone."""
        stated = (
            said.defaults.get("position", 0) for each in self._history(Assignment).values() for said in each
        )
        return max([-1, *stated, *(assignment.position for assignment in assignments)]) + 1

    def save(self) -> None:
        self.db.flush()
        if self._unsaved:
            self.db.connection().execute(insert(ImportStatement), self._unsaved)
        self._unsaved = []

    def withdraw(self) -> None:
        """Delete the import's statements, and give their rows what the remaining ones add up to."""
        own = self.record.id
        for table, subject in SUBJECTS.items():
            rows = self._stated_rows(table)
            for key, history in self._history(table).items():
                remaining = [said for said in history if said.import_id != own]
                if len(remaining) == len(history) or self._is_fixed(table, key):
                    continue
                row = rows.get(key)
                # If something rests on a row that only this import stated, the row stays as it stands.
                if (
                    not subject.is_value
                    and _came_by_import(row)
                    and not any(said.import_id for said in remaining)
                ):
                    continue
                self._note_edits(table, key, row)
                history[:] = [said for said in history if said.import_id != own]
                self._settle(table, key, row)
        self.save()
        self.db.execute(delete(ImportStatement).filter_by(import_id=own))

    def _stated_rows(self, table: type[Base]) -> dict[Key, Base]:
        if table in (Course, Cohort):
            return {
                (self.record.cohort_id,): self.record.cohort.course if table is Course else self.record.cohort
            }
        subject = SUBJECTS[table]
        stated = select(getattr(ImportStatement, subject.key[0]))
        stated = stated.filter_by(import_id=self.record.id, subject=table.__tablename__)
        column = getattr(table, subject.key[0] if subject.is_value else "id")
        return {self._key(row): row for row in self.db.scalars(select(table).where(column.in_(stated)))}

    def _key(self, row: Any) -> Key:
        subject = SUBJECTS[type(row)]
        if subject.is_value:
            return tuple(getattr(row, column) for column in subject.key)
        return (self.record.cohort_id if isinstance(row, Course) else row.id,)

    def _history(self, table: type[Base]) -> dict[Key, list[StatedValues]]:
        if table not in self._histories:
            found = self._histories.setdefault(table, defaultdict(list))
            key = [getattr(ImportStatement, column) for column in SUBJECTS[table].key]
            query = select(ImportStatement.import_id, ImportStatement.sets, ImportStatement.defaults, *key)
            query = query.filter_by(cohort_id=self.record.cohort_id, subject=table.__tablename__)
            for row in self.db.connection().execute(query.order_by(ImportStatement.id)):
                found[tuple(row[3:])].append(StatedValues(*row[:3]))
        return self._histories[table]

    def _note_edits(self, table: type[Base], key: Key, row: Base | None) -> None:
        """Add to a row's history whatever was set since its last statement."""
        stated, stored = add_up(self._history(table)[key]), _read(row)
        if stored is None:
            if stated is not None:
                self._append(table, key, StatedValues(None, None, {}), {})
            return
        expected = SUBJECTS[table].blank | (stated or {})
        edits = {name: value for name, value in stored.items() if value != expected[name]}
        if edits or stated is None:
            self._append(table, key, StatedValues(None, edits, {}), {})

    def _append(self, table: type[Base], key: Key, said: StatedValues, about: Json) -> None:
        history = self._history(table)[key]
        pulled = any(each.import_id in self._earlier_pulls for each in history)
        if not (said.import_id and pulled and add_up([*history, said]) == add_up(history)):
            history.append(said)
            self._record(table, key, said, about)

    def _record(self, table: type[Base], key: Key, said: StatedValues, about: Json) -> None:
        self.recorded += said.import_id is not None
        common = {
            "cohort_id": self.record.cohort_id,
            "subject": table.__tablename__,
            "stated_at": self.stated_at,
        }
        references = _REFERENCES | about | dict(zip(SUBJECTS[table].key, key, strict=True))
        self._unsaved.append(common | references | said._asdict())

    def _is_fixed(self, table: type[Base], key: Key) -> bool:
        return SUBJECTS[table].key[0] == "assignment_id" and key[0] in self._assignments_in_use

    def _may_set(self, row: Base, column: str) -> bool:
        match row:
            case Member():
                return row.user_id is None or column in OF_LMS_USERS
            case Assignment():
                return row.id not in self._assignments_in_use
            case Exercise():
                return row.assignment_id not in self._assignments_in_use
        return True

    def _settable(self, row: Base, values: Json) -> Json:
        stated = values if isinstance(row, Course) else _filled(values)
        return _as_json({name: value for name, value in stated.items() if self._may_set(row, name)})

    def _settle(self, table: type[Base], key: Key, row: Base | None) -> bool:
        """Make the row what its history adds up to."""
        subject, stated, stored = SUBJECTS[table], add_up(self._history(table)[key]), _read(row)
        if stated is None:
            if row is None:
                return False
            self.db.delete(row)
        elif row is None or stored is None:
            identity = dict(zip(subject.key, key, strict=True))
            self.db.add(table(**identity, **_from_json(subject.blank | stated)))
        else:
            wanted = subject.blank | stated
            changed = {
                name: new for name, new in wanted.items() if new != stored[name] and self._may_set(row, name)
            }
            if not changed:
                return False
            self._write(row, changed)
        self.changes += 1
        return True

    def _write(self, row: Base, columns: Json) -> None:
        if isinstance(row, Course):
            configure(self.db, row, None, **columns)
            return
        for name, value in _from_json(columns).items():
            if isinstance(row, Assignment) and name in POLICY_KEYS:
                row.policy = row.policy | {name: value}
            else:
                setattr(row, name, value)
        if isinstance(row, Member) and "section" in columns:
            row.section = row.section or row.lms_section
        if isinstance(row, Exercise) and "starter" in columns:
            measure_again(self.db, row.id)


def measure_again(db: Session, exercise_id: int) -> None:
    attempts = select(Attempt.id).filter_by(exercise_id=exercise_id)
    db.execute(update(File).where(File.attempt_id.in_(attempts)).values(metrics_version=0))


def _came_by_import(row: Base | None) -> bool:
    """An LMS user would be here in any case, even if an import named them first."""
    return bool(getattr(row, "import_id", None)) and not (isinstance(row, Member) and row.user_id)


def _read(row: Base | None) -> Json | None:
    if row is None:
        return None
    columns = SUBJECTS[type(row)].blank
    if isinstance(row, Course):
        return row.settings.model_dump(mode="json", include=set(columns))
    policy = _DEFAULT_POLICY | row.policy if isinstance(row, Assignment) else {}
    return _as_json({name: policy[name] if name in policy else getattr(row, name) for name in columns})


def _filled(values: Json) -> Json:
    return {name: value for name, value in values.items() if value not in (None, "", [], {})}


def _as_json(values: Json) -> Json:
    return {
        name: value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value
        for name, value in values.items()
    }


def _from_json(values: Json) -> Json:
    return {
        name: datetime.fromisoformat(value) if isinstance(value, str) and name.endswith("_at") else value
        for name, value in values.items()
    }
