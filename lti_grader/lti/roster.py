"""Names and Role Provisioning Services: who is in a course."""

from typing import Annotated, Any
from urllib.parse import urlencode

from pydantic import Field, model_validator
from pylti1p3.names_roles import NamesRolesProvisioningService

from lti_grader.lti.claims import LTI, Person
from lti_grader.lti.connector import Connector
from lti_grader.lti.records import Id, Name, Record, parse

SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"


class Enrolment(Person):
    user_id: Id
    id_number: Annotated[Name, Field(alias="lis_person_sourcedid")] = ""
    username: Annotated[Name, Field(alias="ext_user_username")] = ""
    status: Name = ""

    @model_validator(mode="before")
    @classmethod
    def _take_custom_parameters(cls, member: Any) -> Any:
        """A link's roster describes the launch that each member would send."""
        match member:
            case {"message": [dict(message), *_]}:
                return member | {"parameters": message.get(LTI + "custom")}
        return member


class _Page(Record):
    members: list[Enrolment]


def fetch_roster(connector: Connector, memberships_url: str, link_id: str | None = None) -> list[Enrolment]:
    """Everyone who is active, or an error: a roster with a page missing would drop students.

    With ``link_id``, only those who can open that activity.
    """
    service = NamesRolesProvisioningService(connector, {"context_memberships_url": memberships_url})
    people: dict[str, Enrolment] = {}
    url = memberships_url
    if link_id:
        url += ("&" if "?" in url else "?") + urlencode({"rlid": link_id})
    while url:
        page = service.get_nrps_data(url)
        for person in parse(_Page, page["body"]).members:
            if person.status not in ("Inactive", "Deleted"):
                earlier = people[person.user_id].roles if person.user_id in people else ()
                people[person.user_id] = person.model_copy(update={"roles": earlier + person.roles})
        url = page["next_page_url"]
    return list(people.values())
