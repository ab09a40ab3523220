"""What a validated launch says."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AliasPath, BeforeValidator, Field, model_validator

from lti_grader.lti.records import UNEXPANDED, Id, Name, Record, Text, moment
from lti_grader.lti.roles import ADMINISTRATORS, course_role

LTI = "https://purl.imsglobal.org/spec/lti/claim/"
DEEP_LINKING = "https://purl.imsglobal.org/spec/lti-dl/claim/"
GRADES = "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"
ROSTER = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"

#: The custom parameters that a registration asks for, by platform. Canvas takes only strings.
COMMON_VARIABLES = {"context_history": "$Context.id.history", "link_history": "$ResourceLink.id.history"}
VARIABLES = {
    "moodle": {
        "context_history": "$Context.id.history",
        "course_start": "$CourseSection.timeFrame.begin",
        "groups": "$Moodle.Person.userGroupIds",
    },
    "canvas": {
        "context_history": "$Context.id.history",
        "course_start": "$Canvas.course.startAt",
        "canvas_user_id": "$Canvas.user.id",
        "section_ids": "$Canvas.course.sectionIds",
        "section_restricted": "$Canvas.course.sectionRestricted",
        "section_names": "$com.instructure.User.sectionNames",
        "due_at": "$Canvas.assignment.dueAt.iso8601",
        "due_dates": "$Canvas.assignment.allDueAts.iso8601",
    },
}


def _at(*path: str) -> Any:
    return Field(validation_alias=AliasPath(*path))


def _or_empty(kind: type) -> BeforeValidator:
    # PHP writes an empty object as [].
    return BeforeValidator(lambda value: value if isinstance(value, kind) else kind())


def _date(text: str) -> datetime | None:
    # Canvas writes some dates as "2027-01-11 07:00:00 UTC". Moodle writes an unset one as 1970.
    when = moment(text.strip().replace(" UTC", "Z"))
    return when if when and 1990 < when.year < 2200 else None


class Person(Record):
    """A user as the platform describes them. Only the id and the roles are guaranteed."""

    roles: tuple[Text, ...] = ()
    name: Name = ""
    given_name: Name = ""
    family_name: Name = ""
    email: Name = ""
    parameters: Annotated[dict[str, Text], _or_empty(dict)] = Field(default_factory=dict)
    """Our custom parameters, with this person's values for the variables."""

    @property
    def full_name(self) -> str:
        return self.name or f"{self.given_name} {self.family_name}".strip()

    @property
    def role(self) -> str | None:
        return course_role(self.roles)

    def custom(self, name: str) -> str:
        """A custom parameter. A variable that the platform does not know arrives as typed, and is dropped."""
        value = self.parameters.get(name, "")
        return "" if UNEXPANDED.fullmatch(value) else value

    def custom_list(self, name: str) -> list[str]:
        return [part.strip() for part in self.custom(name).split(",") if part.strip()][:50]

    def custom_moment(self, name: str) -> datetime | None:
        return _date(self.custom(name))


class DeepLinkRequest(Record):
    """Where an instructor's choice goes back to."""

    deep_link_return_url: str
    accept_multiple: bool = False
    #: Canvas says so where a link cannot have a column, as in its text editor.
    accept_lineitem: bool = True
    data: Any = None
    deployment_id: str = ""


class Launch(Person):
    message_type: Annotated[str, _at(LTI + "message_type")]
    deployment_id: Annotated[Id, _at(LTI + "deployment_id")]
    user_id: Annotated[Id, _at("sub")]
    roles: Annotated[tuple[Text, ...], _at(LTI + "roles")]
    id_number: Annotated[Name, _at(LTI + "lis", "person_sourcedid")] = ""
    username: Annotated[Name, _at(LTI + "ext", "user_username")] = ""
    for_user_id: Annotated[Id | None, _at(LTI + "for_user", "user_id")] = None

    context_id: Annotated[Id | None, _at(LTI + "context", "id")] = None
    context_title: Annotated[Name, _at(LTI + "context", "title")] = ""
    context_label: Annotated[Name, _at(LTI + "context", "label")] = ""
    link_id: Annotated[Id | None, _at(LTI + "resource_link", "id")] = None
    link_title: Annotated[Name, _at(LTI + "resource_link", "title")] = ""

    family: Annotated[Name, _at(LTI + "tool_platform", "product_family_code")] = ""
    platform_name: Annotated[Name, _at(LTI + "tool_platform", "name")] = ""
    locale: Annotated[Name, _at(LTI + "launch_presentation", "locale")] = ""
    return_url: Annotated[Text, _at(LTI + "launch_presentation", "return_url")] = ""

    grade_scopes: Annotated[list[Text], _or_empty(list), _at(GRADES, "scope")] = Field(default_factory=list)
    lineitems_url: Annotated[Text, _at(GRADES, "lineitems")] = ""
    lineitem_url: Annotated[Text, _at(GRADES, "lineitem")] = ""
    memberships_url: Annotated[Text, _at(ROSTER, "context_memberships_url")] = ""

    parameters: Annotated[dict[str, Text], _or_empty(dict), _at(LTI + "custom")] = Field(default_factory=dict)
    deep_link: Annotated[DeepLinkRequest | None, _at(DEEP_LINKING + "deep_linking_settings")] = None

    @model_validator(mode="before")
    @classmethod
    def _settings_only_when_linking(cls, claims: dict[str, Any]) -> dict[str, Any]:
        if claims.get(LTI + "message_type") != "LtiDeepLinkingRequest":
            return {name: value for name, value in claims.items() if not name.startswith(DEEP_LINKING)}
        return claims

    @property
    def due_dates(self) -> set[datetime | None]:
        """Every date that some student has in Canvas, with None for no deadline. Empty elsewhere."""
        listed = self.parameters.get("due_dates")
        if listed is None or UNEXPANDED.fullmatch(listed):
            return set()
        # The list is blank until the course has students.
        return {_date(part) for part in (listed or self.custom("due_at")).split(",")}

    @property
    def is_review(self) -> bool:
        return self.message_type == "LtiSubmissionReviewRequest"

    @property
    def is_administrator(self) -> bool:
        return not ADMINISTRATORS.isdisjoint(self.roles)
