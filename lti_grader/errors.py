"""Errors that a user can act on. Commands print them on one line; pages show them with a 4xx status."""

from lti_grader.messages import Message, Value


class UserError(Exception):
    """Bad input, with a sentence that names the cause and what to do."""

    def __init__(self, template: str, /, **values: Value) -> None:
        super().__init__(template)
        self.message = Message(template, values)

    def __str__(self) -> str:
        return str(self.message)


class NotFound(UserError):
    """The thing does not exist, or belongs to someone else."""


class NotAllowed(UserError):
    """The user's role does not permit this."""
