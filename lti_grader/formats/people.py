"""A student as a file names them."""

from functools import lru_cache
from typing import NamedTuple

from lti_grader.formats.headers import words


class ListedPerson(NamedTuple):
    name: str = ""
    email: str = ""
    number: str = ""
    """The institution's id: Moodle's ID number, Canvas's SIS User ID."""
    login: str = ""
    lms_id: str = ""
    """The LMS's own number for the user, as in Canvas's exports and both APIs."""
    section: str = ""
    alias: str = ""
    """A second login: a member has one in the LMS and one in course folders."""
    namesake_at: str = ""
    """Set when the name is all that is known and others share it: where in the files this one is."""

    @property
    def label(self) -> str:
        return self.name or self.number or self.email or self.login or self.lms_id

    @property
    def has_id(self) -> bool:
        return bool(self.lms_id or self.number or self.login or self.email)

    @property
    def key(self) -> str:
        """A key that is the same for this row in a later file, so that the teacher's choice is kept."""
        ids = (self.lms_id, self.number, self.login, self.email)
        return "|".join([name_key(self.name), *(part.casefold() for part in ids)])


@lru_cache(maxsize=8192)
def name_key(name: str) -> str:
    """A key that is equal for names that differ only in accents, case, punctuation or order."""
    return " ".join(sorted(words(name)))


def title_key(title: str) -> str:
    """A key that is equal for titles that differ only in accents, case or punctuation."""
    return "-".join(words(title)) or title
