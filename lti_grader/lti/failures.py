"""What can go wrong in a request to a platform. Each kind tells its caller what to do next."""

from datetime import datetime

from lti_grader.errors import UserError
from lti_grader.messages import Message


class PlatformError(UserError):
    """A request failed. ``message`` names the cause for an instructor or an administrator."""

    def __init__(
        self,
        message: Message,
        *,
        status: int | None = None,
        retry_after: float | None = None,
        date: datetime | None = None,
        body: str = "",
    ) -> None:
        super().__init__(message.template, **message.values)
        #: None when no reply came.
        self.status = status
        #: Seconds that the platform asked us to wait.
        self.retry_after = retry_after
        #: The platform's clock, from its ``Date`` header.
        self.date = date
        #: The start of the reply.
        self.body = body


class Unavailable(PlatformError):
    """No reply, a 5xx or an unreadable one. Try later; the request may have taken effect."""


class Throttled(Unavailable):
    """The platform asks this client to slow down."""


class Misconfigured(PlatformError):
    """No token, a missing scope, a redirect or a foreign host: an administrator must act."""


class Gone(PlatformError):
    """The column or the course no longer exists."""


class Stale(PlatformError):
    """The platform holds a score with the same timestamp or a later one."""


class Refused(PlatformError):
    """The platform understood and said no. The same request will fail until someone acts."""
