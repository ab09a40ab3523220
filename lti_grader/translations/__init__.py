"""Sentences and numbers in each language that the tool speaks."""

import re
from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import cache
from gettext import NullTranslations
from io import BytesIO
from pathlib import Path
from typing import Any

from babel import Locale, numbers
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.support import Translations

LANGUAGES = {"en": "English", "es": "Español"}
CATALOGUES = Path(__file__).parent
_FIELD = re.compile(r"%%|%\((?P<name>\w+)\)(?P<form>[-+#0 ]*\d*(?:\.\d+)?[a-z])")


def first_spoken(*tags: str | None) -> str | None:
    """The first of these locales whose language we speak. Moodle sends "es_mx", and Canvas "es-ES"."""
    codes = (tag.replace("_", "-").partition("-")[0].lower() for tag in tags if tag)
    return next((code for code in codes if code in LANGUAGES), None)


@cache
def locale(language: str) -> Locale:
    return Locale.parse(language)


@cache
def catalogue(language: str) -> NullTranslations:
    """Compiled in memory, so that nobody has to run a compile step."""
    source = CATALOGUES / f"{language}.po"
    if not source.exists():
        return Translations()
    compiled = BytesIO()
    with source.open("rb") as file:
        entries = read_po(file)
    # Released estimates and the audit trail still hold sentences that the code has retired.
    for retired in entries.obsolete.values():
        if retired.id not in entries:
            entries[retired.id] = retired
    write_mo(compiled, entries)
    compiled.seek(0)
    return Translations(compiled)


def sentence(language: str, message: Sequence[Any]) -> str:
    """A message, or its stored JSON pair, as plain text. Its values may be messages too."""
    template, values = message
    if not template:
        return ""
    return _FIELD.sub(lambda field: _filled(language, field, values), catalogue(language).gettext(template))


def _filled(language: str, field: re.Match[str], values: Mapping[str, Any]) -> str:
    if field["name"] is None:
        return "%"
    value, form = values[field["name"]], field["form"]
    if isinstance(value, list | tuple):
        return sentence(language, value)
    if isinstance(value, float) and form == "s":
        return decimal(language, value, 2)
    text = f"%{form}" % value
    return text.replace(".", numbers.get_decimal_symbol(locale(language))) if form[-1] in "fg" else text


def decimal(language: str, value: float, digits: int, *, padded: bool = False) -> str:
    """At most ``digits`` decimals. Only ``padded``, for a column of figures, keeps those that are zero."""
    pattern = "#,##0." + ("0" if padded else "#") * digits if digits else "#,##0"
    return numbers.format_decimal(_rounded(value, digits), pattern, locale=locale(language))


def percent(language: str, share: float, digits: int = 0) -> str:
    """A share from 0 to 1 as a percentage, with at most ``digits`` decimals."""
    exact = _rounded(100 * share, digits) / 100
    return numbers.format_percent(exact, locale=locale(language), decimal_quantization=False)


def whole_percent(share: float) -> int:
    """The figure that `percent` shows, for a sentence that has its own percent sign."""
    return int(_rounded(100 * share, 0))


def _rounded(value: float, digits: int) -> Decimal:
    """Halves round up, as by hand. Python and Babel would show 82.5 as 82, but 87.5 as 88."""
    # The first rounding drops the error of binary fractions, and adding zero turns -0 into 0.
    with localcontext(rounding=ROUND_HALF_UP):
        return Decimal(f"{Decimal(f'{value:.{digits + 7}f}'):.{digits}f}") + 0
