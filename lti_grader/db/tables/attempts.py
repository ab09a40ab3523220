"""What is handed in. An attempt and its files never change; what we derive from them has its own tables."""

from datetime import datetime

from sqlalchemy import ColumnElement, ForeignKey, case
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, Json, Numbered, now, owned_by, refers_to
from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.courses import Member
from lti_grader.messages import Message


class Attempt(Numbered):
    __tablename__ = "attempts"
    __table_args__ = ({"sqlite_autoincrement": True},)

    exercise_id: Mapped[int] = owned_by("exercises")
    submitted_at: Mapped[datetime | None]
    """None for imported work whose date is unknown."""
    received_at: Mapped[datetime] = mapped_column(default=now)
    uploaded_by_id: Mapped[int | None] = refers_to("members")
    known_score: Mapped[float | None]
    """A test result, from 0 to 1, that came with work marked elsewhere."""
    known_tries: Mapped[int | None]
    """How many tries that work took there."""
    import_id: Mapped[int | None] = refers_to("imports")

    exercise: Mapped[Exercise] = relationship()
    members: Mapped[list[Member]] = relationship(secondary="credits", passive_deletes=True)
    files: Mapped[list["File"]] = relationship(
        back_populates="attempt", order_by="File.id", cascade="all, delete-orphan", passive_deletes=True
    )
    attachments: Mapped[list["Attachment"]] = relationship(
        order_by="Attachment.name", cascade="all, delete-orphan", passive_deletes=True
    )
    result: Mapped["Result | None"] = relationship(cascade="all, delete-orphan", passive_deletes=True)
    review: Mapped["Review | None"] = relationship(cascade="all, delete-orphan", passive_deletes=True)


class Credit(Base):
    """Links an attempt to a student whose work it is. A group's attempt has one for each partner."""

    __tablename__ = "credits"

    member_id: Mapped[int] = owned_by("members", primary_key=True)
    attempt_id: Mapped[int] = owned_by("attempts", primary_key=True, index=True)


class File(Numbered):
    __tablename__ = "files"

    attempt_id: Mapped[int] = owned_by("attempts")
    name: Mapped[str]
    metrics_version: Mapped[int] = mapped_column(default=0, index=True)
    """Zero until the file is measured."""
    measurement: Mapped[bytes | None]
    source: Mapped[bytes] = mapped_column(deferred=True)
    """The program as UTF-8. Bytes, because PostgreSQL rejects NUL in text."""
    original: Mapped[bytes | None] = mapped_column(deferred=True)
    """The file as handed in, where that differs from ``source``."""

    attempt: Mapped[Attempt] = relationship(back_populates="files")

    @property
    def text(self) -> str:
        return self.source.decode()


class Attachment(Numbered):
    """A data file or report that was handed in with the code. It is there when the program runs."""

    __tablename__ = "attachments"

    attempt_id: Mapped[int] = owned_by("attempts")
    name: Mapped[str]
    content: Mapped[bytes] = mapped_column(deferred=True)


class Result(Base):
    """How an attempt fared against its exercise's criteria."""

    __tablename__ = "results"

    attempt_id: Mapped[int] = owned_by("attempts", primary_key=True)
    test_score: Mapped[float | None]
    """The weighted share of tests passed."""
    score: Mapped[float | None]
    """All criteria together, before any late penalty. None while a part of it is missing."""
    error: Mapped[str | None]
    """The name of the first error that stopped the program in a test."""
    summary: Mapped[Message | None]
    report: Mapped[Json] = mapped_column(default=dict, deferred=True)
    marked_at: Mapped[datetime] = mapped_column(default=now)


class BankComment(Numbered):
    """A comment that markers can put on any attempt at an exercise."""

    __tablename__ = "bank_comments"
    __table_args__ = ({"sqlite_autoincrement": True},)

    exercise_id: Mapped[int] = owned_by("exercises")
    text: Mapped[str]
    points: Mapped[float] = mapped_column(default=0)
    """Added to the mark by hand, in the rubric's points. Negative to take points off."""

    exercise: Mapped[Exercise] = relationship()


class CommentUse(Base):
    __tablename__ = "comment_uses"

    attempt_id: Mapped[int] = mapped_column(
        ForeignKey("reviews.attempt_id", ondelete="CASCADE", deferrable=True), primary_key=True
    )
    comment_id: Mapped[int] = owned_by("bank_comments", primary_key=True, index=True)


class Review(Base):
    """Staff's marks and comments on an attempt. A regrade leaves it alone."""

    __tablename__ = "reviews"

    attempt_id: Mapped[int] = owned_by("attempts", primary_key=True)
    score: Mapped[float | None]
    """The mark as it was typed, from 0 to 1."""
    adjustment: Mapped[float] = mapped_column(default=0, server_default="0")
    """What the comments from the bank add to it, on the same scale."""
    points: Mapped[Json] = mapped_column(default=dict)
    """By the rubric item's title."""
    comment: Mapped[str] = mapped_column(default="")
    line_comments: Mapped[Json] = mapped_column(default=dict)
    """By file name, then by line number as text."""
    rulings: Mapped[Json] = mapped_column(default=dict, server_default="{}")
    """Whether the attempt keeps a rule on constructs, by the key of what the automatic check found."""
    reviewer_id: Mapped[int | None] = refers_to("members")
    reviewed_at: Mapped[datetime] = mapped_column(default=now)

    bank_comments: Mapped[list[BankComment]] = relationship(
        secondary="comment_uses", order_by=BankComment.id, lazy="selectin"
    )

    @hybrid_property
    def adjusted_score(self) -> float | None:
        """The manual part of the attempt's score, from 0 to 1."""
        return None if self.score is None else min(max(self.score + self.adjustment, 0), 1)

    @adjusted_score.inplace.expression
    @classmethod
    def _adjusted_score(cls) -> ColumnElement[float | None]:
        total = cls.score + cls.adjustment
        return case((total < 0, 0.0), (total > 1, 1.0), else_=total)

    @property
    def has_comments(self) -> bool:
        return bool(self.comment or self.line_comments or self.bank_comments)


class Mark(Base):
    """A student's mark for an assignment, from 0 to 1."""

    __tablename__ = "marks"

    assignment_id: Mapped[int] = owned_by("assignments", primary_key=True)
    member_id: Mapped[int] = owned_by("members", primary_key=True, index=True)
    score: Mapped[float | None]
    """What the gradebook is owed, once it is no longer held."""
    override: Mapped[float | None]
    override_reason: Mapped[str] = mapped_column(default="")
    zeroed: Mapped[bool] = mapped_column(default=False)
    """The instructor posted a zero for missing work. It holds only while there is no work."""
