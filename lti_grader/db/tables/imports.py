"""Imports, kept so that they can be previewed and undone."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from lti_grader.db.base import Numbered, now, owned_by


class Import(Numbered):
    __tablename__ = "imports"

    cohort_id: Mapped[int] = owned_by("cohorts")
    kind: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
