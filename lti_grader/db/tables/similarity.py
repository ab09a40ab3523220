"""Which attempts are alike. Only staff see these rows, and no mark depends on them."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from lti_grader.db.base import Base, Numbered, now, owned_by, refers_to


class StoredFingerprint(Base):
    __tablename__ = "fingerprints"

    attempt_id: Mapped[int] = owned_by("attempts", primary_key=True)
    version: Mapped[int]
    hashes: Mapped[bytes]


class ExerciseComparison(Base):
    """How far an exercise's attempts, and those of earlier terms, have been compared."""

    __tablename__ = "exercise_comparisons"

    exercise_id: Mapped[int] = owned_by("exercises", primary_key=True)
    basis: Mapped[str]
    """Changes with the engine and the starter code."""
    credits: Mapped[int]
    last_attempt: Mapped[int]
    group_places: Mapped[int]
    authors: Mapped[int]
    """How many students or groups there were when every pair was last scored."""
    too_short: Mapped[bool]
    compared_at: Mapped[datetime] = mapped_column(default=now)


class SimilarPair(Numbered):
    """The most alike attempts of two students or groups. At least one is at this exercise."""

    __tablename__ = "similar_pairs"
    __table_args__ = ({"sqlite_autoincrement": True},)

    exercise_id: Mapped[int] = owned_by("exercises")
    attempt_a_id: Mapped[int] = owned_by("attempts")
    attempt_b_id: Mapped[int] = owned_by("attempts")
    score: Mapped[float]
    dismissed_at: Mapped[datetime | None]
    dismissed_by_id: Mapped[int | None] = refers_to("members")
    returned_at: Mapped[datetime | None]
    """When later work, more alike than what was dismissed, last put it back in the list."""
