"""Following the product's links, to find every page that a person can reach."""

import html
import re
from collections import Counter, deque
from contextlib import contextmanager
from urllib.parse import parse_qs, urldefrag, urljoin, urlsplit

from flask import template_rendered
from sqlalchemy import event

MARKUP = '<i id=planted>"&'
"""Planted in users' text, where it must stay text."""

_LINK = re.compile(r'<a\s[^>]*?href="([^"]*)"')
_SENDER = re.compile(r'<form\s[^>]*method="post"[^>]*>|<button\s[^>]*formaction=[^>]*>')
_DISABLED_FORM = re.compile(r"<form\s[^>]*>\s*(<input[^>]*>\s*)*<fieldset disabled>")
# Sorting and paging lead to the same page again.
_TABLE_ARGUMENT = re.compile(r"export|.*-(sort|page|q)")


def crawl(client, *starts, per_endpoint=3):
    """Replies by URL, for a few addresses of each endpoint that links reach. Each must open."""
    routes = client.application.url_map.bind("localhost")
    waiting, seen, visits, pages = deque(starts), set(starts), Counter(), {}
    while waiting:
        url = waiting.popleft()
        parts = urlsplit(url)
        endpoint, arguments = routes.match(parts.path)
        kind = (
            endpoint,
            *parse_qs(parts.query),
            *(value for value in arguments.values() if isinstance(value, str)),
        )
        visits[kind] += 1
        if visits[kind] > per_endpoint:
            continue
        with _templates_used(client.application) as templates:
            response = client.get(url)
        assert response.status_code < 400, f"{url} answered {response.status_code}"
        links = [response.location] if response.location else []
        if response.status_code == 200 and templates:
            response.endpoint, response.template = endpoint, templates[-1]
            pages[url] = response
            links = map(html.unescape, _LINK.findall(response.text))
        for link in (urldefrag(urljoin(url, link)).url for link in links):
            is_table_link = any(map(_TABLE_ARGUMENT.fullmatch, parse_qs(urlsplit(link).query)))
            if link.startswith("/courses/") and link not in seen and not is_table_link:
                seen.add(link)
                waiting.append(link)
    return pages


def refused_buttons(client, pages):
    """The addresses of the pages' forms that answer 403. One form of each endpoint is sent, empty."""
    routes, actions = client.application.url_map.bind("localhost"), {}
    for url, page in pages.items():
        for tag in _SENDER.findall(_DISABLED_FORM.sub("", page.text)):
            stated = re.search(r'action="([^"]*)"', tag)
            action = urljoin(url, html.unescape(stated[1])) if stated else url
            actions[routes.match(urlsplit(action).path, "POST")[0]] = action
    return [action for action in actions.values() if client.post(action).status_code == 403]


def one_of_each(pages):
    """The URL of the fullest page that each template drew."""
    by_size = sorted(pages, key=lambda url: len(pages[url].data))
    return list({pages[url].template: url for url in by_size}.values())


@contextmanager
def _templates_used(app):
    names = []
    with template_rendered.connected_to(lambda _app, template, **_: names.append(template.name), app):
        yield names


@contextmanager
def queries_run(site):
    statements = []

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    event.listen(site.database.engine, "before_cursor_execute", note)
    try:
        yield statements
    finally:
        event.remove(site.database.engine, "before_cursor_execute", note)
