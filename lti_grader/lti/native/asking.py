"""Requests to Moodle's or Canvas's own API, and the ways in which they fail."""

from functools import partial

from lti_grader.lti import transport
from lti_grader.lti.failures import Gone, Misconfigured
from lti_grader.messages import msg

# A large class's whole gradebook comes in one reply from Moodle.
send = partial(transport.send, timeout=300.0, max_bytes=256 * 2**20)


def file_gone() -> Gone:
    return Gone(msg("The LMS no longer has this file."))


def token_refused() -> Misconfigured:
    return Misconfigured(
        msg("The LMS does not accept this token, or its owner cannot read the marks. Enter a new one.")
    )


def foreign_host(host: str) -> Misconfigured:
    return Misconfigured(
        msg(
            "The LMS points to %(host)s, which this tool's administrator has not allowed it to contact.",
            host=host,
        )
    )
