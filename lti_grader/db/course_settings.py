"""What an instructor sets for a course. The defaults need no visit."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class CourseSettings(BaseModel):
    model_config = ConfigDict(frozen=True)

    concepts: dict[str, str] = {}
    """Labels by key, in teaching order. Empty means the default seven."""
    target: dict[str, float] = {}
    """Weights by exam key. Empty means the course's last exam."""
    scale_maximum: float | None = None
    """Top of the scale on which estimates are shown and posted. None means the target exam's."""
    pass_share: float = 0.5
    """The pass mark, as a share of the scale."""
    families_off: list[str] = []
    release_all_evidence: bool = False
    """Whether likeness to classmates, bursts and submission order may reach released grades."""
    model_kind: str | None = None
    automatic_release: bool = False
    reassess_hours: float = 0
    """The least time between two reassessments. Zero means as work arrives."""
    students_see_estimate: bool = True
    students_see_reasons: bool = True
    students_see_concepts: bool = True
    ta_rights: list[Literal["view_class", "mark", "release", "import", "export", "configure"]] = [
        "view_class",
        "mark",
    ]
    time_zone: str = "UTC"
    language: str | None = None
    """None follows each launch's locale."""
    retention_days: int | None = None
    """How long an archived cohort is kept. None keeps it until someone erases it."""
