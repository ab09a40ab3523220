"""The huey queues. They carry only job ids: what one loses, the outbox sends again.

Marking and the delivery of grades use none: see ``lanes``.
"""

from huey import Huey, PostgresHuey, PriorityRedisHuey, SqliteHuey
from huey.exceptions import ConfigurationError

from lti_grader.db.database import postgres_url
from lti_grader.errors import UserError
from lti_grader.jobs.registry import Queue
from lti_grader.services.site import Site

THREADS = {
    Queue.QUICK: 2,
    # These mostly wait.
    Queue.PLATFORM: 8,
    Queue.SLOW: 2,
}


def open_queue(site: Site, queue: Queue) -> Huey:
    """The queue named in the settings or, by default, one beside the store."""
    settings = site.settings
    address = settings.queue_url.get_secret_value() if settings.queue_url else settings.database
    name = f"lti_grader_{queue}"
    try:
        if address.startswith(("redis://", "rediss://", "unix://")):
            return PriorityRedisHuey(name, results=False, url=address)
        if address.startswith("postgres"):
            dsn = postgres_url(address).render_as_string(hide_password=False)
            return PostgresHuey(name, results=False, dsn=dsn)
    except ConfigurationError as error:
        raise UserError(
            "The queue needs its driver: install lti-grader with the postgres or redis extra."
        ) from error
    if settings.queue_url:
        raise UserError("LTI_GRADER_QUEUE_URL must start with postgresql:// or redis://.")
    return SqliteHuey(name, results=False, filename=str(settings.data / "queue.sqlite"), fsync=False)
