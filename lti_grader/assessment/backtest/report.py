"""A back-test as one HTML file, which loads and runs nothing."""

from collections.abc import Callable
from functools import partial
from typing import Any

from babel.numbers import format_decimal, format_percent
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lti_grader import translations
from lti_grader.assessment.backtest import paper_plots, plots
from lti_grader.assessment.backtest.results import Backtest
from lti_grader.assessment.baselines import LABELS
from lti_grader.assessment.options import FAMILY_LABELS
from lti_grader.config import TEMPLATES


def render_report(result: Backtest, course_name: str, language: str = "en") -> str:
    translate = partial(translations.sentence, language)
    locale = translations.locale(language)

    def figure(draw: Callable[..., plots.SvgPlot], *data: Any) -> plots.SvgPlot:
        return draw(*data, translate)

    def number(value: float | None, pattern: str = "0.00") -> str:
        return "–" if value is None else format_decimal(value, pattern, locale=locale)

    def percent(value: float | None) -> str:
        return "–" if value is None else format_percent(value, locale=locale)

    environment: Any = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        extensions=["jinja2.ext.i18n"],
    )
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_gettext_translations(translations.catalogue(language), newstyle=True)
    environment.filters.update(t=translate, number=number, percent=percent, baseline=LABELS.get)
    environment.globals.update(figure=figure, plots=plots, paper_plots=paper_plots)
    return environment.get_template("report/backtest.html").render(
        result=result, course_name=course_name, language=language, families=FAMILY_LABELS
    )
