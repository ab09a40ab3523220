"""The course's menu: which pages a member's rights open, and which one they are on."""

from typing import NamedTuple

from flask import Flask, g, request, url_for
from flask_babel import gettext as _


class MenuItem(NamedTuple):
    label: str
    url: str
    current: bool


class Menu(NamedTuple):
    """The week's work has tabs. The rest is in groups that drop down, by their labels."""

    tabs: list[MenuItem]
    groups: dict[str, list[MenuItem]]


def init_app(app: Flask) -> None:
    app.jinja_env.globals.update(menu=menu, can=can)


def can(right: str) -> bool:
    return right in g.get("rights", ())


def menu(area: str | None = None) -> Menu:
    """Build the member's menu.

    ``area`` names the blueprint whose link is current, by default the request's own.
    """
    area = area or request.blueprint
    if not can("view_class"):
        tabs = [("assignments", _("Assignments"), "submit"), ("progress", _("My progress"), "submit")]
        return Menu(_links(tabs, area), {})
    tabs = [
        ("home", _("Home"), "view_class"),
        ("assignments", _("Assignments"), "view_class"),
        ("team", _("Marking"), "mark"),
        ("similarity", _("Similar work"), "view_class"),
        ("students", _("Students"), "view_class"),
    ]
    insights = [
        ("help", _("Who needs help"), "view_class"),
        ("reteach", _("What to reteach"), "view_class"),
        ("trust", _("Can I trust it"), "view_whole_class"),
        ("release", _("Release"), "release"),
    ]
    more = [
        ("exams", _("Exams"), "import"),
        ("imports", _("Import and export"), "import"),
        ("people", _("People"), "view_class"),
        ("delivery", _("Delivery"), "view_class"),
        ("settings", _("Settings"), "configure"),
        ("term", _("Terms and copies"), "configure"),
        ("privacy", _("Privacy"), "configure"),
    ]
    return Menu(_links(tabs, area), {_("Insights"): _links(insights, area), _("More"): _links(more, area)})


def _links(entries: list[tuple[str, str, str]], current: str | None) -> list[MenuItem]:
    return [
        MenuItem(label, url_for(f"{area}.index"), area == current)
        for area, label, right in entries
        if can(right)
    ]
