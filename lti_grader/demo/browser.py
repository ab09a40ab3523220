"""A browser without scripts or a screen. It launches from the practice LMS and fills in the tool's forms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Any
from urllib.parse import urljoin

import requests

from lti_grader.demo.lms import Launch, PracticeLMS

TIMEOUT = 120


@dataclass
class HtmlForm:
    action: str
    fields: dict[str, str] = field(default_factory=dict)
    """What the form sends if nothing is changed."""
    controls: set[str] = field(default_factory=set)
    """The name of every control, buttons and file inputs included."""


class Page(HTMLParser):
    """The forms and links of a reply."""

    def __init__(self, response: requests.Response) -> None:
        super().__init__()
        self.url = response.url
        self.forms: list[HtmlForm] = []
        self.links: list[str] = []
        self._form: HtmlForm | None = None
        self._select = self._textarea = ""
        self.feed(response.text)

    def form(self, having: str = "") -> HtmlForm:
        """The first form with a control of this name, or with this text in its action."""
        for form in self.forms:
            if having in form.controls or having in form.action:
                return form
        raise LookupError(f"{self.url} has no form with {having!r}")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if tag == "a" and "href" in attributes:
            self.links.append(urljoin(self.url, attributes["href"]))
        elif tag == "form":
            self._form = HtmlForm(urljoin(self.url, attributes.get("action", "")))
            self.forms.append(self._form)
        elif self._form:
            self._read_control(self._form, tag, attributes)

    def _read_control(self, form: HtmlForm, tag: str, attributes: dict[str, str]) -> None:
        name, kind = attributes.get("name", ""), attributes.get("type", "text")
        if tag == "option" and (self._select not in form.fields or "selected" in attributes):
            form.fields[self._select] = attributes.get("value", "")
        if not name:
            return
        form.controls.add(name)
        if tag == "select":
            self._select = name
        elif tag == "textarea":
            self._textarea, form.fields[name] = name, ""
        elif tag == "input" and kind in ("checkbox", "radio"):
            if "checked" in attributes:
                form.fields[name] = attributes.get("value", "on")
        elif tag == "input" and kind not in ("file", "submit"):
            form.fields[name] = attributes.get("value", "")

    def handle_data(self, data: str) -> None:
        if self._form and self._textarea:
            self._form.fields[self._textarea] += data

    def handle_endtag(self, tag: str) -> None:
        if tag == "textarea":
            self._textarea = ""
        elif tag == "form":
            self._form = None


class Browser(requests.Session):
    """One person's cookies. ``page`` is the latest reply, and relative URLs start from it."""

    page: requests.Response

    def __init__(self) -> None:
        super().__init__()
        self.trust_env = False
        self._location = ""

    def request(self, method: Any, url: Any, *args: Any, **kwargs: Any) -> requests.Response:
        kwargs.setdefault("timeout", TIMEOUT)
        self.page = super().request(method, urljoin(self._location, url), *args, **kwargs)
        self._location = self.page.url
        return self.page

    def submit(
        self, form: HtmlForm | str = "", data: Mapping[str, Any] | None = None, **options: Any
    ) -> requests.Response:
        """Post a form, or the current page's form that has this control or action, with changed fields."""
        if isinstance(form, str):
            form = Page(self.page).form(form)
        return self.post(form.action, data={**form.fields, **(data or {})}, **options)

    def authorise(self, lms: PracticeLMS, launch: Launch) -> HtmlForm:
        """Log in at the tool, and stop at the form that would post the LMS's token to it."""
        login = lms.begin(launch)
        self.post(login.action, data=login.fields).raise_for_status()
        return Page(self.page).form("state")

    def launch(self, lms: PracticeLMS, launch: Launch) -> requests.Response:
        return self.submit(self.authorise(lms, launch))
