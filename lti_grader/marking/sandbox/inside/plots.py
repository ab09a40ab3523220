"""Reports each matplotlib figure that is shown, saved or left open: its data, and perhaps its picture."""

from __future__ import annotations

import atexit
import io
import json
from typing import Any

from lti_grader.marking.sandbox.inside.channel import report

MOST_FIGURES = 12
MOST_POINTS = 20_000
LONGEST_SIDE = 900


class Plots:
    def __init__(self, pyplot: Any, wants_pictures: bool) -> None:
        self.pyplot, self.wants_pictures = pyplot, wants_pictures
        self.figures: list[Any] = []
        self.save = pyplot.Figure.savefig

        def savefig(figure: Any, *arguments: Any, **options: Any) -> None:
            self.save(figure, *arguments, **options)
            self.record(figure)

        def show(*_: object, block: bool | None = None) -> None:
            if block is not False and not pyplot.isinteractive():
                self.record_open_figures()
                pyplot.close("all")

        pyplot.Figure.savefig, pyplot.show = savefig, show
        pyplot.Figure.show = lambda figure, warn=True: self.record(figure)
        pyplot.pause = lambda interval: None
        atexit.register(self.record_open_figures)

    def record_open_figures(self) -> None:
        for number in self.pyplot.get_fignums():
            self.record(self.pyplot.figure(number))

    def record(self, figure: Any) -> None:
        """A figure that is saved and then shown is one figure, unless it was cleared in between."""
        if not figure.axes:
            return
        if figure.axes[0] not in self.figures:
            self.figures.append(figure.axes[0])
        if (number := self.figures.index(figure.axes[0])) >= MOST_FIGURES:
            return
        charts = [chart(axes, figure) for axes in figure.axes if axes.get_label() != "<colorbar>"]
        report("attachment", f"figure-{number}.json", json.dumps(charts))
        if self.wants_pictures:
            picture = io.BytesIO()
            self.save(
                figure, picture, format="png", dpi=min(100, LONGEST_SIDE / max(figure.get_size_inches()))
            )
            report("attachment", f"figure-{number}.png", picture.getvalue())


def chart(axes: Any, figure: Any) -> dict[str, object]:
    from matplotlib.collections import PathCollection
    from matplotlib.container import BarContainer
    from matplotlib.patches import Wedge

    found = [series("line", line, axes, line.get_xydata().tolist()) for line in axes.lines]
    for points in axes.collections:
        if isinstance(points, PathCollection):
            found.append(series("scatter", points, axes, points.get_offsets().tolist()))  # type: ignore[union-attr]
    for bars in axes.containers:
        if isinstance(bars, BarContainer):
            if bars.orientation == "horizontal":
                ends = [(bar.get_width(), bar.get_center()[1]) for bar in bars]
            else:
                ends = [(bar.get_center()[0], bar.get_height()) for bar in bars]
            found.append(series("bar", bars, axes, ends))
    if wedges := [patch for patch in axes.patches if isinstance(patch, Wedge)]:
        shares = [float(wedge.theta2 - wedge.theta1) / 360 for wedge in wedges]
        found.append({"kind": "pie", "x": [str(wedge.get_label()) for wedge in wedges], "y": shares})
    legend = axes.get_legend()
    titles = [axes.get_title(side) for side in ("center", "left", "right")]
    return {
        "title": next(filter(None, titles), figure.get_suptitle()),
        "x_label": axes.get_xlabel(),
        "y_label": axes.get_ylabel(),
        "legend": [text.get_text() for text in legend.get_texts()] if legend else [],
        "series": found,
    }


def series(kind: str, artist: Any, axes: Any, points: list[Any]) -> dict[str, object]:
    label = str(artist.get_label() or "")
    return {
        "kind": kind,
        "label": "" if label.startswith("_") else label,
        "x": along(axes.xaxis, [point[0] for point in points[:MOST_POINTS]]),
        "y": along(axes.yaxis, [point[1] for point in points[:MOST_POINTS]]),
    }


def along(axis: Any, positions: list[Any]) -> list[object]:
    """Positions as numbers, or as their names on an axis of categories. A gap is None."""
    names = {at: name for name, at in getattr(axis.units, "_mapping", {}).items()}
    numbers = [None if at is None or at - at != 0 else float(at) for at in positions]
    return [None if at is None else names.get(round(at, 6), at) for at in numbers]
