"""The reader's language and the course's time zone, for every sentence, date and number on a page."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from gettext import NullTranslations
from typing import Any
from zoneinfo import ZoneInfo

from babel import Locale, dates, lists
from flask import Flask, g, has_request_context, request
from flask_babel import Babel, Domain, LazyString
from jinja2 import pass_context

from lti_grader import translations
from lti_grader.errors import UserError
from lti_grader.services.courses import concepts

NOTHING = "–"


def init_app(app: Flask) -> None:
    babel = Babel(app, locale_selector=language, timezone_selector=time_zone)
    babel.domain_instance = _SourceCatalogues()
    app.jinja_env.policies["ext.i18n.trimmed"] = True
    app.jinja_env.globals.update(language=language, time_zone=time_zone)
    plain: list[Callable[..., str]] = [when, day, ago, number, signed, percent, listed]
    app.jinja_env.filters.update({one.__name__: _afresh(one) for one in plain}, t=_afresh(translate))


def _afresh(function: Callable[..., str]) -> Callable[..., str]:
    """Jinja would otherwise work out ``0.8 | percent`` once, in its first reader's language."""
    return pass_context(lambda _context, *values, **options: function(*values, **options))


def language() -> str:
    """The course's language if it sets one, else the launch's, else the browser's."""
    course = g.get("course")
    launched_in = g.get("locale")
    if chosen := translations.first_spoken(course and course.settings.language, launched_in):
        return chosen
    if has_request_context() and not launched_in:
        return request.accept_languages.best_match(translations.LANGUAGES, default="en")
    return "en"


def time_zone() -> ZoneInfo:
    course = g.get("course")
    return course.settings.zone if course else ZoneInfo("UTC")


def translate(message: UserError | Sequence[Any] | str | None) -> str:
    """Put a message, its stored JSON pair or an error into the reader's language, as plain text."""
    if not message:
        return ""
    if isinstance(message, LazyString):
        return str(message)
    if isinstance(message, UserError):
        message = message.message
    if isinstance(message, str):
        return message
    if (course := g.get("course")) and course.settings.concepts:
        message = concepts.renamed_in(course.settings, message)
    return translations.sentence(language(), message)


def when(moment: datetime | None) -> str:
    """A date and a time of day in the course's zone."""
    if moment is None:
        return NOTHING
    local = moment.astimezone(time_zone())
    return f"{day(local)}, {local:%H:%M}"


def day(moment: date | None) -> str:
    if moment is None:
        return NOTHING
    if isinstance(moment, datetime):
        moment = moment.astimezone(time_zone()).date()
    return dates.format_date(moment, "d MMM y", locale=_locale())


def ago(moment: datetime | None) -> str:
    """A time relative to now, such as "3 days ago" or "in 2 hours"."""
    if moment is None:
        return NOTHING
    return dates.format_timedelta(moment - datetime.now(UTC), add_direction=True, locale=_locale())


def number(value: float | None, digits: int = 1, padded: bool = False) -> str:
    if value is None or math.isnan(value):
        return NOTHING
    return translations.decimal(language(), value, digits, padded=padded)


def signed(value: float | None, digits: int = 1) -> str:
    if value is None or not round(value, digits):
        return number(value, digits, padded=True)
    return ("+" if value > 0 else "−") + number(abs(value), digits, padded=True)


def percent(share: float | None, digits: int = 0) -> str:
    if share is None or math.isnan(share):
        return NOTHING
    return translations.percent(language(), share, digits)


def listed(items: Sequence[str]) -> str:
    """A list in words, such as "a, b, and c"."""
    return lists.format_list([str(item) for item in items], locale=_locale())


def _locale() -> Locale:
    # Not Flask-Babel's own, which keeps its first answer even if the launch is only read afterwards.
    return translations.locale(language())


class _SourceCatalogues(Domain):
    def get_translations(self) -> NullTranslations:
        return translations.catalogue(language())
