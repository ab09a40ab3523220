"""What a regrade would find, kept until the instructor accepts or drops it."""

from sqlalchemy.orm import Mapped

from lti_grader.db.base import Base, Json, owned_by


class RegradeResult(Base):
    """An attempt judged by its exercise's draft criteria."""

    __tablename__ = "reappraisals"

    attempt_id: Mapped[int] = owned_by("attempts", primary_key=True)
    draft_digest: Mapped[str]
    report: Mapped[Json]
