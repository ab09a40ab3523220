"""The transport and the grade service's client, against the practice LMS and a socket that misbehaves."""

import math
import socket
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from lti_grader.demo.lms import Role
from lti_grader.lti import transport
from lti_grader.lti.connector import Connector
from lti_grader.lti.failures import Gone, Misconfigured, Refused, Stale, Throttled, Unavailable
from lti_grader.lti.gradebook import SCOPES, Gradebook, Score
from lti_grader.services.platforms import signing_keys
from tests.support.connection import Connection, registration_of


class Client:
    def __init__(self, connection, scopes=SCOPES):
        lms, self.student, (self.column,) = connection.lms, connection.student, connection.link.columns
        with connection.site.database.read() as db:
            key = signing_keys.current(db, connection.site)
        self.connector = Connector(registration_of(lms, connection.tool, family=lms.rules.family), key)
        self.gradebook = Gradebook(
            self.connector, lms.columns_url(connection.course, connection.tool), scopes
        )
        self.url = lms.column_url(connection.course, self.column)

    def post(self, given=5, seconds=0, user=None, **options):
        stamp = datetime.now(UTC) + timedelta(seconds=seconds)
        self.gradebook.post(self.url, Score((user or self.student).id, given, 10, stamp, **options))


def token_requests(lms):
    return sum(exchange.path == "/lti/token" for exchange in lms.exchanges)


@contextmanager
def answering(*chunks, pause=0.0):
    """A server that sends these bytes to its first client, and then keeps silent."""
    finished = threading.Event()

    def serve():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.recv(65536)
            for chunk in chunks:
                connection.sendall(chunk)
                time.sleep(pause)
            finished.wait()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            finished.set()


def test_a_score_is_posted_read_back_and_cleared(connected):
    client = Client(connected)
    client.post(7.5, seconds=-5, comment="Muy bien ✓")
    result = client.gradebook.results(client.url, client.student.id)[client.student.id]
    assert (result.fraction, result.comment) == (0.75, "Muy bien ✓")
    client.post(0, seconds=-3)
    assert client.column.grade(client.student) == 0
    client.post(None)
    assert client.column.grade(client.student) is None


@pytest.mark.parametrize(
    ("given", "maximum"), [(math.nan, 10), (math.inf, 10), (-1, 10), (1, 0), (1, math.nan)]
)
def test_what_is_not_a_score_is_never_sent(given, maximum):
    with pytest.raises(ValueError, match="not a score"):
        Score("1", given, maximum, datetime.now(UTC))


def test_every_page_of_columns_and_results_is_read(in_canvas):
    client = Client(in_canvas)
    for number in range(12):
        client.gradebook.create_line_item(f"Column {number}", 10, resource_id=str(number), tag="same")
        client.post(user=in_canvas.enrol())
    assert (len(client.gradebook.line_items()), len(client.gradebook.results(client.url))) == (13, 12)


def test_moodles_garbled_next_link_is_followed(in_moodle):
    lms, client = in_moodle.lms, Client(in_moodle)
    for number in range(4):
        lms.add_column(in_moodle.course, in_moodle.tool, str(number), 10)
    paged = Gradebook(client.connector, lms.columns_url(in_moodle.course, in_moodle.tool) + "&limit=2")
    assert len(paged.line_items()) == 5


def test_a_column_is_renamed_without_losing_its_identity(connected):
    gradebook = Client(connected).gradebook
    made = gradebook.create_line_item("Estimate", 150.5, resource_id="estimate", tag="ours")
    gradebook.update_line_item(made.url, "Estimate of the final", 10)
    maximum = 150.5 if connected.lms.rules.family == "moodle" else 10
    assert gradebook.line_item(made.url) == made.model_copy(
        update={"label": "Estimate of the final", "maximum": maximum}
    )


def test_a_canvas_regrade_spends_no_attempt(in_canvas):
    client, handed_in = Client(in_canvas), datetime(2026, 1, 5, tzinfo=UTC)
    client.post(seconds=-2, submitted_at=handed_in, new_submission=True)
    client.post(submitted_at=handed_in)
    cell = client.column.cells[client.student.id]
    assert (cell.attempts, cell.submitted_at) == (1, handed_in)


def test_each_refusal_has_its_own_kind(connected):
    client = Client(connected)
    client.post()
    with pytest.raises(Stale):
        client.post(seconds=-60)
    with pytest.raises(Refused, match="student"):
        client.post(user=connected.enrol(Role.TEACHER))
    connected.lms.delete_column(connected.course, client.column)
    with pytest.raises(Gone, match="deleted"):
        client.post()


def test_canvas_refuses_a_score_for_another_tools_column(in_canvas):
    ours, theirs = Client(in_canvas), Client(Connection(in_canvas.site, in_canvas.lms))
    ours.column.tool = theirs.column.tool
    with pytest.raises(Refused, match="another tool"):
        ours.post()


def test_moodles_middle_grade_setting_is_named(in_moodle):
    client = Client(in_moodle, [scope for scope in SCOPES if not scope.endswith("/lineitem")])
    with pytest.raises(Misconfigured, match="column management"):
        client.gradebook.create_line_item("Estimate", 10, resource_id="estimate")


def test_tokens_are_reused_per_client_and_renewed_once_when_refused(in_canvas):
    lms, other = in_canvas.lms, Connection(in_canvas.site, in_canvas.lms)
    for connection in (in_canvas, other, in_canvas, other):
        Client(connection).post()
    assert token_requests(lms) == 2
    lms.expire_tokens()
    Client(other).post()
    assert token_requests(lms) == 3
    lms.faults.fail_next = [401, 401, 401]
    with pytest.raises(Misconfigured):
        Client(other).post()
    assert lms.faults.fail_next == [401]


@pytest.mark.parametrize("skew", [-900, 900])
def test_a_token_is_won_from_a_platform_whose_clock_is_off(in_moodle, skew):
    in_moodle.lms.faults.clock_skew = skew
    client = Client(in_moodle)
    assert client.gradebook.line_items()
    assert abs(client.connector.now() - in_moodle.lms.now()) < timedelta(seconds=60)


def test_a_bearer_token_goes_only_to_the_platforms_hosts(in_moodle, canvas):
    client = Client(in_moodle)
    for foreign in (f"{canvas.url}/lineitem", f"{in_moodle.lms.url}@{canvas.url.removeprefix('http://')}/"):
        with pytest.raises(Misconfigured, match="not one of this platform's hosts"):
            client.gradebook.results(foreign)
    assert canvas.exchanges == []
    assert (
        "http://lms.example"
        not in replace(client.connector.registration, service_origins=("http://lms.example",)).origins
    )


@pytest.mark.faults
def test_a_redirect_is_not_mistaken_for_success(in_moodle):
    in_moodle.lms.faults.redirect = True
    with pytest.raises(Misconfigured, match="redirect"):
        Client(in_moodle).post()


@pytest.mark.faults
@pytest.mark.parametrize("status", [429, 403])
def test_throttling_is_told_from_refusal(in_canvas, status):
    in_canvas.lms.faults.rate_limit, in_canvas.lms.faults.rate_limit_status = 0, status
    with pytest.raises(Throttled):
        Client(in_canvas).post()


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("Mon, 05 Jan 2026 10:00:30 GMT", 30),
        ("Mon, 05 Jan 2026 09:00:00 GMT", 0),
        ("9" * 400, 86400),
        ("soon", None),
    ],
)
def test_retry_after_is_read_on_the_platforms_clock(header, seconds):
    headers = {"Date": "Mon, 05 Jan 2026 10:00:00 GMT", "Retry-After": header}
    with pytest.raises(Unavailable) as caught:
        transport.Reply("https://lms.example/", 503, "", headers, b"").checked()
    assert (caught.value.retry_after, caught.value.date) == (seconds, datetime(2026, 1, 5, 10, tzinfo=UTC))


@pytest.mark.faults
def test_an_oversized_reply_is_refused(in_moodle):
    in_moodle.lms.faults.padding = transport.MAX_REPLY_BYTES
    with pytest.raises(Unavailable, match="too large"):
        Client(in_moodle).gradebook.line_items()


@pytest.mark.faults
@pytest.mark.parametrize("chunks", [(), (b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n", *[b" "] * 9999)])
def test_a_silent_or_dripping_platform_times_out(chunks):
    with answering(*chunks, pause=0.02) as url, pytest.raises(Unavailable, match="in time"):
        transport.send("GET", url, timeout=0.2)
