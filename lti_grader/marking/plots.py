"""Compares plots by their data. Colours, sizes and the order of drawing never matter."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from lti_grader.marking.compare import same_float, same_line
from lti_grader.marking.criteria import Comparison
from lti_grader.marking.sandbox.pictures import Plot, Series
from lti_grader.messages import Message, msg

Coordinate = float | str | None


def plots_to_text(plots: list[Plot]) -> str:
    return TypeAdapter(list[Plot]).dump_json(plots).decode()


def plot_difference(expected: str, plots: Sequence[Plot], rules: Comparison) -> Message | None:
    """The first thing that is wrong, given the expected plots as text."""
    wanted = TypeAdapter(list[Plot]).validate_json(expected)
    if len(plots) != len(wanted):
        return msg(
            "Plots drawn: %(actual)s. Plots expected: %(expected)s.", actual=len(plots), expected=len(wanted)
        )
    for number, (one, other) in enumerate(zip(wanted, plots, strict=True), 1):
        if not _same_data(one, other, rules):
            return msg(
                "Plot %(number)s does not show the expected data, or is of another kind.", number=number
            )
        for text, got in zip(_labels(one), _labels(other), strict=True):
            if rules.plots == "labels" and text and not same_line(text, got, rules):
                return msg(
                    "Plot %(number)s lacks the title, label or legend “%(text)s”.", number=number, text=text
                )
    return None


def _labels(plot: Plot) -> list[str]:
    return [plot.title.strip(), plot.x_label.strip(), plot.y_label.strip(), ", ".join(sorted(plot.legend))]


def _same_data(expected: Plot, actual: Plot, rules: Comparison) -> bool:
    unmatched = list(actual.series)
    for series in expected.series:
        twin = next((other for other in unmatched if _same_series(series, other, rules)), None)
        if twin is None:
            return False
        unmatched.remove(twin)
    return not unmatched


def _same_series(expected: Series, actual: Series, rules: Comparison) -> bool:
    # plot(x, y, "o") draws a scatter plot.
    kinds = {expected.kind, actual.kind}
    if len(kinds) > 1 and kinds != {"line", "scatter"}:
        return False
    wanted, got = _coordinates(expected), _coordinates(actual)
    return len(wanted) == len(got) and all(
        same_float(one, other, rules) if isinstance(one, float) and isinstance(other, float) else one == other
        for one, other in zip(wanted, got, strict=True)
    )


def _coordinates(series: Series) -> list[Coordinate]:
    def order(point: tuple[Coordinate, Coordinate]) -> list[tuple[float, str]]:
        return [(float(f"{at:.9g}"), "") if isinstance(at, float) else (0, str(at)) for at in point]

    return [at for point in sorted(zip(series.x, series.y, strict=False), key=order) for at in point]
