"""Names and Role Provisioning Services: who is in a course."""

from typing import Annotated

from pydantic import Field
from pylti1p3.names_roles import NamesRolesProvisioningService

from lti_grader.lti.claims import Person
from lti_grader.lti.connector import Connector
from lti_grader.lti.records import Id, Name, Record, parse

SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"


class Enrolment(Person):
    user_id: Id
    id_number: Annotated[Name, Field(alias="lis_person_sourcedid")] = ""
    username: Annotated[Name, Field(alias="ext_user_username")] = ""
    status: Name = ""


class _Page(Record):
    members: list[Enrolment]


def fetch_roster(connector: Connector, memberships_url: str) -> list[Enrolment]:
    """Everyone who is active, or an error: a roster with a page missing would drop students."""
    service = NamesRolesProvisioningService(connector, {"context_memberships_url": memberships_url})
    people: dict[str, Enrolment] = {}
    url = memberships_url
    while url:
        page = service.get_nrps_data(url)
        for person in parse(_Page, page["body"]).members:
            if person.status not in ("Inactive", "Deleted"):
                earlier = people[person.user_id].roles if person.user_id in people else ()
                people[person.user_id] = person.model_copy(update={"roles": earlier + person.roles})
        url = page["next_page_url"]
    return list(people.values())
