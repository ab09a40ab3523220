"""``submissions.jsonl``: a line for each file handed in, read and written as a stream.

``runs.jsonl`` has lines of the same kind for trial runs, with ``ran_at`` in place of ``submitted_at``.
"""

import base64
import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, tzinfo
from functools import lru_cache, partial
from typing import IO, Any, NamedTuple

from lti_grader.errors import UserError
from lti_grader.formats import limits
from lti_grader.formats.course_plan import CoursePlan
from lti_grader.formats.dates import parse_date, parse_deadline
from lti_grader.formats.hand_ins import AttachedFile
from lti_grader.formats.headers import fold
from lti_grader.formats.marks import parse_number
from lti_grader.formats.text import clean_path, decode, normalise

LINES_PER_REPORT = 500


class Submission(NamedTuple):
    student: str
    assignment: str
    exercise: str | None = None
    concepts: tuple[str, ...] = ()
    filename: str | None = None
    source: str | None = None
    """The program's text, with LF line ends."""
    submitted_at: datetime | None = None
    due_at: datetime | None = None
    score: float | None = None
    """From 0 to 1."""
    attempts: int | None = None
    group: str | None = None
    """The same for partners who handed this in together."""
    error: str | None = None
    """The name of the error that stopped the program."""
    attachments: tuple[AttachedFile, ...] = ()
    """The attempt's data files and reports, on any one of its lines."""
    solved: bool | None = None
    """Where that is not the same as a score of 1."""
    provisional: bool | None = None
    """The score is the tests', and a marker's part is still to come."""


KEYS = {fold(key): key for key in Submission._fields} | {fold("ran_at"): "submitted_at"}


def read_submissions(
    name: str,
    file: IO[bytes],
    zone: tzinfo,
    legacy_encoding: str,
    on_progress: Callable[[], None] = lambda: None,
) -> Iterator[Submission]:
    zipped = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    stream = gzip.GzipFile(fileobj=file) if zipped else file
    # Latin-1 leaves each byte as it is: this only finds the line ends, of any kind.
    lines = io.TextIOWrapper(stream, encoding="latin-1")
    number = 0
    try:
        for number, line in enumerate(iter(partial(lines.readline, limits.JSON_LINE_BYTES), ""), 1):
            if number % LINES_PER_REPORT == 0:
                on_progress()
            if line.strip(" \t\n\x1a"):
                yield _submission(_record(line.encode("latin-1"), legacy_encoding), zone)
    except UserError as error:
        raise UserError(
            "%(file)s, line %(line)s: %(cause)s", file=name, line=number, cause=str(error)
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(
            "%(file)s is damaged or cut short after line %(line)s.", file=name, line=number
        ) from error
    finally:
        if not lines.closed:
            lines.detach()  # The file is the caller's to close.


def submission_line(submission: Submission) -> bytes:
    attached = {name: base64.b64encode(data).decode() for name, data in submission.attachments}
    return _line(submission._asdict() | {"attachments": attached or None})


def run_line(run: Submission) -> bytes:
    return _line(run._asdict() | {"submitted_at": None, "ran_at": run.submitted_at})


def _line(fields: dict[str, Any]) -> bytes:
    record = {key: value for key, value in fields.items() if value not in (None, ())}
    return json.dumps(record, ensure_ascii=False, default=datetime.isoformat).encode() + b"\n"


def _record(line: bytes, legacy_encoding: str) -> dict[str, Any]:
    if len(line) >= limits.JSON_LINE_BYTES:
        raise UserError("it is longer than %(limit)s MB.", limit=limits.JSON_LINE_BYTES // limits.MB)
    text = decode(line, legacy_encoding)
    if text is None:
        raise UserError("it is not UTF-8 text. Save the file as UTF-8.")
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise UserError("it is not one whole JSON object.")
    return {_key(key): value for key, value in record.items()}


@lru_cache(maxsize=256)
def _key(key: str) -> str:
    return KEYS.get(fold(key), "")


def _submission(record: dict[str, Any], zone: tzinfo) -> Submission:
    get = record.get
    student, assignment = _label(get("student"), "student"), _label(get("assignment"), "assignment")
    if student is None or assignment is None:
        raise UserError("“student” and “assignment” are both required.")
    source = get("source")
    if source is not None and not isinstance(source, str):
        raise UserError("“%(key)s” must be text.", key="source")
    score, attempts = _number(get("score"), "score"), _number(get("attempts"), "attempts")
    if score is not None and not 0 <= score <= 1:
        raise UserError("“score” must be from 0 to 1, not %(value)s.", value=score)
    if attempts is not None and not (0 <= attempts < 1e6 and attempts.is_integer()):
        raise UserError("“attempts” must be a count, not %(value)s.", value=attempts)
    return Submission(
        student,
        assignment,
        _label(get("exercise"), "exercise"),
        _concepts(get("concepts")),
        _label(get("filename"), "filename"),
        source and normalise(source),
        _date(get("submitted_at"), parse_date, zone),
        _date(get("due_at"), parse_deadline, zone),
        score,
        None if attempts is None else int(attempts),
        _label(get("group"), "group"),
        _label(get("error"), "error"),
        _attachments(get("attachments")),
        _flag(get("solved"), "solved"),
        _flag(get("provisional"), "provisional"),
    )


def _flag(value: Any, key: str) -> bool | None:
    if value is None or value == "" or value != value:
        return None
    if value not in (True, False):
        raise UserError("“%(key)s” must be true or false.", key=key)
    return bool(value)


def _attachments(value: Any) -> tuple[AttachedFile, ...]:
    if not value or value != value:
        return ()
    try:
        return tuple(
            AttachedFile(clean_path(name), base64.b64decode(text, validate=True))
            for name, text in value.items()
        )
    except (AttributeError, TypeError, ValueError):
        raise UserError("“attachments” must give each file's name and its content in Base64.") from None


def _label(value: Any, key: str) -> str | None:
    if isinstance(value, str):
        return _tidy(value)
    if value is None or value != value:  # pandas writes a gap as NaN.
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise UserError("“%(key)s” must be text.", key=key)
    return str(value).removesuffix(".0")


@lru_cache(maxsize=16384)
def _tidy(label: str) -> str | None:
    """A large course repeats each label thousands of times, and the cache makes them share one string."""
    return " ".join(normalise(label).split()) or None


def _concepts(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list):
        value = re.split("[,;]", _label(value, "concepts") or "")
    return tuple(label for each in value if (label := _label(each, "concepts")))


def _number(value: Any, key: str) -> float | None:
    if value is None or value == "" or value != value:
        return None
    if isinstance(value, float):
        return value
    if (number := parse_number(str(int(value) if isinstance(value, bool) else value))) is None:
        raise UserError("“%(key)s” must be a number, not “%(value)s”.", key=key, value=str(value)[:60])
    return number


def _date(value: Any, parse: Callable[[str, tzinfo], datetime], zone: tzinfo) -> datetime | None:
    if value is None or value == "" or value != value:
        return None
    if isinstance(value, int | float) and 1e8 < value < 1e13:
        # Unix time, which pandas writes in milliseconds.
        return datetime.fromtimestamp(value / 1000 if value > 1e10 else value, UTC)
    return parse(str(value), zone)


def exercise_namer(lines: Iterable[Submission], plan: CoursePlan) -> Callable[[Submission], str]:
    """Name the exercise of lines that state none: where students' files share names, by the file's name."""
    planned = {each.id: each.exercises[0].id for each in plan.assignments if len(each.exercises) == 1}
    unnamed = {(line.assignment, line.filename, line.student) for line in lines if line.exercise is None}
    users = Counter((assignment, filename) for assignment, filename, _ in unnamed)
    shared = Counter(assignment for assignment, filename, _ in unnamed if users[assignment, filename] > 1)
    students = Counter(assignment for assignment, _ in {(each[0], each[2]) for each in unnamed})

    def exercise_of(line: Submission) -> str:
        if line.exercise is not None:
            return line.exercise
        by_name = shared[line.assignment] > 1.5 * students[line.assignment]
        name = line.filename if by_name and users[line.assignment, line.filename] > 1 else None
        return planned.get(line.assignment, name or "")

    return exercise_of
