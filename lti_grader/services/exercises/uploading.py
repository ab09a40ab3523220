"""An uploaded file of exercises, kept while the teacher reads what it would do."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import delete
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import ExerciseUpload
from lti_grader.db.tables.courses import Cohort
from lti_grader.errors import NotFound
from lti_grader.exercises.convert import Conversion, convert
from lti_grader.exercises.definitions import AssignmentDefinition, alone
from lti_grader.exercises.reading import holds_exercises, read_assignments
from lti_grader.exercises.trees import Tree, tree_of_upload

KEPT_FOR = timedelta(days=1)


class Contents(NamedTuple):
    assignments: list[AssignmentDefinition]
    conversions: list[Conversion]
    """Empty unless it came from another system."""


def contents_of(tree: Tree, name: str) -> Contents:
    """Folders as they are, and anything else converted."""
    if holds_exercises(tree):
        return Contents(read_assignments(tree, name.removesuffix(".zip")), [])
    conversions = convert(tree, name)
    return Contents([alone(one.exercise) for one in conversions if one.exercise], conversions)


def read_file(name: str, data: bytes) -> Contents:
    return contents_of(tree_of_upload(name, data), name)


def keep(db: Session, cohort: Cohort, name: str, data: bytes) -> ExerciseUpload:
    db.add(upload := ExerciseUpload(cohort_id=cohort.id, name=name, content=data))
    db.flush()
    return upload


def find(db: Session, cohort: Cohort, upload_id: int) -> ExerciseUpload:
    upload = db.get(ExerciseUpload, upload_id)
    if upload is None or upload.cohort_id != cohort.id:
        raise NotFound(
            "This upload has been added already, or has expired. Upload the file again if need be."
        )
    return upload


def discard(db: Session, upload: ExerciseUpload) -> None:
    db.delete(upload)


def forget_old(db: Session) -> None:
    db.execute(delete(ExerciseUpload).where(ExerciseUpload.uploaded_at < now() - KEPT_FOR))
