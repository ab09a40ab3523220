"""What an instructor sets for a course. The defaults need no visit."""

from dataclasses import dataclass
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict

from lti_grader.messages import Message, msg


@dataclass(frozen=True, eq=False)
class Setting:
    """What the rest of the tool needs to know about one setting."""

    label: Message
    retrains: bool = False
    """Whether changing it trains the model again."""
    rewrites_comments: bool = False
    """Whether changing it rewrites the comments that were sent to the gradebook."""
    panel: Literal["estimate", "release", "people", "evidence"] | None = None
    """The panel of the Settings page that ends with its field. None if a template places the field itself."""


class CourseSettings(BaseModel):
    """A course's settings.

    To add a setting, declare it here with a ``panel``, and add its field to ``web/forms/settings.py``.
    """

    model_config = ConfigDict(frozen=True)

    concepts: Annotated[dict[str, str], Setting(msg("Concepts"))] = {}
    """Labels by key, in teaching order. Empty means the default seven."""
    removed_concepts: Annotated[dict[str, str], Setting(msg("Removed concepts"))] = {}
    """Labels by key. Exercises keep these tags unseen, so that a concept can be added back."""
    target: Annotated[dict[str, float], Setting(msg("Exam to estimate"), retrains=True)] = {}
    """Weights by exam key. Empty means the course's last exam."""
    scale_maximum: Annotated[float | None, Setting(msg("Top of the scale"), retrains=True)] = None
    """Top of the scale on which estimates are shown and posted. None means the target exam's."""
    pass_share: Annotated[float, Setting(msg("Pass mark, as a share of the scale"), retrains=True)] = 0.5
    families_off: Annotated[list[str], Setting(msg("Evidence that the model leaves out"), retrains=True)] = []
    release_all_evidence: Annotated[
        bool,
        Setting(
            msg("Let likeness to classmates, bursts and order of handing in affect released estimates"),
            retrains=True,
            panel="evidence",
        ),
    ] = False
    model_kind: Annotated[str | None, Setting(msg("Kind of model"), retrains=True, panel="evidence")] = None
    automatic_release: Annotated[bool, Setting(msg("Release estimates automatically"))] = False
    reassess_hours: Annotated[float, Setting(msg("Hours between reassessments"))] = 0
    """The least time between two reassessments. Zero means as work arrives."""
    students_see_estimate: Annotated[
        bool, Setting(msg("Students see their released estimate"), panel="release")
    ] = True
    students_see_reasons: Annotated[
        bool, Setting(msg("Students see what their estimate rests on"), panel="release")
    ] = True
    students_see_concepts: Annotated[
        bool, Setting(msg("Students see their progress by concept"), panel="release")
    ] = True
    ta_rights: Annotated[
        list[Literal["view_class", "mark", "release", "import", "export", "configure"]],
        Setting(msg("Teaching assistants' rights"), panel="people"),
    ] = ["view_class", "mark"]
    time_zone: Annotated[str, Setting(msg("Time zone"), rewrites_comments=True, panel="people")] = "UTC"
    language: Annotated[str | None, Setting(msg("Language"), rewrites_comments=True, panel="people")] = None
    """None follows each launch's locale."""
    retention_days: Annotated[int | None, Setting(msg("Days to keep a past term"))] = None
    """How long an archived cohort is kept. None keeps it until someone erases it."""

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)


SETTINGS: dict[str, Setting] = {
    name: field.metadata[-1] for name, field in CourseSettings.model_fields.items()
}
