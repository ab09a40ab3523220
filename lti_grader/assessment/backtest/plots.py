"""The report's plots, as SVG with a text alternative."""

import io
import threading
import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from lti_grader.assessment.backtest.results import Backtest
from lti_grader.assessment.baselines import LABELS
from lti_grader.assessment.results import LEVEL_NAMES, FuzzyRank, Membership, Point
from lti_grader.messages import Message, msg

Translate = Callable[[Message], str]

ACCENT, PALE, WARM, GREY = "#0f62ac", "#b5d0ea", "#b4500f", "#5c636a"
WIDTH = 7.0
TYPICAL_ERROR = msg("Typical error, in marks")
MAX_RANKS = 15
MAX_MEMBERSHIPS = 6
_LONGEST_LABEL = 60

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a concept may be called "$x^$"
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "lti-grader",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={[ACCENT, GREY, WARM, '#2e7d4f', '#7b3fa0']})",
    "legend.frameon": False,
}
# matplotlib's settings are global, and a worker has several threads.
_drawing = threading.Lock()


class SvgPlot(NamedTuple):
    svg: str
    alt: Message

    @property
    def data_url(self) -> str:
        """For the ``src`` of an ``<img>``."""
        return "data:image/svg+xml;base64," + b64encode(self.svg.encode()).decode()


def render(draw: Callable[[Figure], None], alt: Message, height: float) -> SvgPlot:
    """Call ``draw`` on a figure of that height, in inches, in the product's style."""
    text = io.StringIO()
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(WIDTH, height), layout="constrained")
        draw(figure)
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return SvgPlot(text.getvalue(), alt)


def short(label: str) -> str:
    """A label that fits beside an axis, without the control characters that XML forbids."""
    label = "".join(character if character.isprintable() else " " for character in label)
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[:half]}…{label[1 - half :]}"


def errors(result: Backtest, translate: Translate) -> SvgPlot:
    scores = sorted(result.scores.items(), key=lambda item: -item[1].rmse)

    def draw(figure: Figure) -> None:
        axes, rows = figure.subplots(), range(len(scores))
        colours = [ACCENT if key == "model" else PALE for key, _ in scores]
        axes.bar_label(
            axes.barh(rows, [score.rmse for _, score in scores], 0.65, color=colours), fmt="%.2f", padding=3
        )
        axes.set_yticks(rows, [short(translate(score.label)) for _, score in scores])
        axes.set_xlabel(translate(TYPICAL_ERROR))
        axes.margins(x=0.12)

    return render(
        draw, msg("Each forecast's typical error. The table below has the figures."), 0.7 + 0.27 * len(scores)
    )


def week_by_week(result: Backtest, translate: Translate) -> SvgPlot:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for key, marker in zip(result.weeks[-1].rmse, "osv^D", strict=False):
            axes.plot(
                [week.week for week in result.weeks],
                [week.rmse.get(key, np.nan) for week in result.weeks],
                marker=marker,
                ms=4,
                linewidth=2.2 if key == "model" else 1,
                label=translate(LABELS[key]),
            )
        axes.set(
            xlabel=translate(msg("Week")), ylabel=translate(TYPICAL_ERROR), ylim=(0, 1.1 * axes.get_ylim()[1])
        )
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        figure.legend(loc="outside upper center", ncols=2)

    return render(draw, msg("Typical error at the end of each week. The table below has the figures."), 3.6)


def predicted_against_actual(
    points: Sequence[Point], scale: tuple[float, float], pass_mark: float, translate: Translate
) -> SvgPlot:
    predicted = np.array([point.predicted for point in points])
    actual = np.array([point.actual for point in points])
    inside = np.array([point.low <= point.actual <= point.high for point in points], dtype=bool)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(scale, scale, color=GREY, linewidth=1)
        axes.axhline(pass_mark, color=GREY, linewidth=0.8, linestyle=":", label=translate(msg("Pass mark")))
        axes.axvline(pass_mark, color=GREY, linewidth=0.8, linestyle=":")
        for chosen, marker, colour, label in (
            (inside, "o", ACCENT, msg("Inside the interval")),
            (~inside, "x", WARM, msg("Outside it")),
        ):
            axes.plot(
                predicted[chosen],
                actual[chosen],
                marker,
                color=colour,
                ms=4,
                alpha=0.7,
                label=translate(label),
            )
        axes.set(xlabel=translate(msg("Estimate")), ylabel=translate(msg("Actual mark")))
        figure.legend(loc="outside upper center", ncols=3)

    alt = msg(
        "Estimates against actual marks for %(students)s students. %(inside)s lie inside their interval.",
        students=len(points),
        inside=int(inside.sum()),
    )
    return render(draw, alt, height=4.2)


def fuzzy_ranks(ranks: Sequence[FuzzyRank], translate: Translate) -> SvgPlot:
    """The first ``MAX_RANKS`` of ``ranks``, which come best first."""
    ranks = ranks[:MAX_RANKS]
    rows = range(len(ranks))

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for cuts, colour, label in (
            ([rank.cut_99 for rank in ranks], PALE, msg("Possible")),
            ([rank.cut_80 for rank in ranks], ACCENT, msg("Likely")),
        ):
            low, high = np.reshape(cuts, (-1, 2)).T
            axes.barh(rows, high * 1.06 - low / 1.06, 0.5, low / 1.06, color=colour, label=translate(label))
        modes, crisp = [rank.mode for rank in ranks], [rank.crisp for rank in ranks]
        axes.plot(modes, rows, "|", color="black", ms=12, mew=1.5, label=translate(msg("Most likely")))
        axes.plot(
            crisp, rows, "s", color=WARM, mec="white", ms=5, label=translate(msg("From averages alone"))
        )
        axes.set(xscale="log", xlabel=translate(msg("Rank (1 is the most useful)")))
        axes.set_xlim(0.8, 1.3 * max([3, *crisp, *(rank.cut_99[1] for rank in ranks)]))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.set_yticks(rows, [short(translate(rank.label)) for rank in ranks], fontsize=8)
        axes.invert_yaxis()
        figure.legend(loc="outside upper center", ncols=4, columnspacing=1)

    alt = msg("The ranks that the %(count)s most useful measures could hold.", count=len(ranks))
    return render(draw, alt, height=1.1 + 0.22 * len(ranks))


def memberships(measures: Sequence[Membership], translate: Translate) -> SvgPlot:
    """The labels of the first ``MAX_MEMBERSHIPS`` measures."""
    measures = measures[:MAX_MEMBERSHIPS]

    def draw(figure: Figure) -> None:
        for row, measure in enumerate(measures, start=1):
            axes, peaks = figure.add_subplot(len(measures), 1, row), measure.peaks
            margin = (peaks[-1] - peaks[0]) / 10 or 1.0
            values = [peaks[0] - margin, *peaks, peaks[-1] + margin]
            for style, degrees in zip(cycle(("--", "-", "-.")), np.eye(len(peaks))):
                axes.plot(values, np.pad(degrees, 1, mode="edge"), style)
            axes.set(ylim=(0, 1.1), yticks=(0, 1))
            axes.set_title(short(translate(measure.label)), loc="left", fontsize=9)
        figure.legend(
            figure.axes[0].lines,
            list(map(translate, LEVEL_NAMES)),
            loc="outside upper center",
            ncols=len(LEVEL_NAMES),
        )

    alt = msg("Which values count as low, average and high, for %(count)s measures.", count=len(measures))
    return render(draw, alt, height=0.5 + 0.95 * len(measures))
