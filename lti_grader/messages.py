"""Sentences for users, kept apart from their values so that a page can translate them later."""

from typing import NamedTuple, Union

Value = Union[str, int, float, "Message"]


class Message(NamedTuple):
    """An English template with ``%(name)s`` fields. It is stored as a JSON pair."""

    template: str
    values: dict[str, Value]

    def __str__(self) -> str:
        # A message inside another comes back from JSON as a list.
        values = {name: Message(*one) if isinstance(one, list) else one for name, one in self.values.items()}
        return self.template % values


def msg(template: str, /, **values: Value) -> Message:
    """Build a message. The template must be a literal, so that Babel extracts it."""
    return Message(template, values)
