"""Where the tool listens, and whether its settings are safe for that."""

import socket
from urllib.parse import urlsplit

from lti_grader.config import Settings, is_loopback
from lti_grader.errors import UserError
from lti_grader.messages import Message, msg

DEFAULT_PORT = 8000
SHORTEST_SECRET = 32


def resolve_port(settings: Settings, port: int | None) -> tuple[Settings, int]:
    """Settle the port and the URL.

    With no URL set, the URL follows the port. With no port given, the port follows a loopback URL.
    """
    if "url" not in settings.model_fields_set:
        settings = settings.model_copy(update={"url": f"http://localhost:{port or DEFAULT_PORT}"})
    url = urlsplit(settings.url)
    direct = url.scheme == "http" and is_loopback(url.hostname)
    return settings, port or (url.port if direct else None) or DEFAULT_PORT


def dangers(settings: Settings, host: str) -> list[Message]:
    """What is unsafe about serving on this address. Nothing is, while all stays on loopback."""
    url = urlsplit(settings.url)
    if is_loopback(host) and is_loopback(url.hostname):
        return []
    found = []
    if url.scheme != "https":
        found.append(msg("Set LTI_GRADER_URL to the tool's https address: grades must not travel in clear."))
    if settings.secret and len(settings.secret.get_secret_value()) < SHORTEST_SECRET:
        found.append(
            msg("LTI_GRADER_SECRET needs at least %(length)d random characters.", length=SHORTEST_SECRET)
        )
    return found


def check(settings: Settings, host: str, port: int) -> None:
    if found := dangers(settings, host):
        raise UserError("Refusing to serve publicly. %(cause)s", cause=" ".join(map(str, found)))
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise UserError(
            "Cannot listen on %(host)s:%(port)d. Is the port in use?", host=host, port=port
        ) from error
