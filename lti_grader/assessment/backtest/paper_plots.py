"""The kinds of figure that the paper prints."""

from matplotlib.figure import Figure

from lti_grader.assessment.backtest.plots import (
    ACCENT,
    GREY,
    PALE,
    TYPICAL_ERROR,
    WARM,
    SvgPlot,
    Translate,
    render,
    short,
)
from lti_grader.assessment.backtest.results import Experiment, FixedBaseline, PaperMethod
from lti_grader.messages import msg


def sweep(study: Experiment, translate: Translate) -> SvgPlot:
    def draw(figure: Figure) -> None:
        grid = figure.subplots(2, 3, sharex=True, sharey=True)
        for axes, learner in zip(grid.flat, study.learners.values(), strict=True):
            lines = axes.plot(study.feature_counts, learner.fuzzy_by_count, ".-", color=ACCENT)
            lines += axes.plot(study.feature_counts, learner.crisp_by_count, ".--", color=WARM)
            axes.set_title(translate(learner.label), fontsize=9)
            axes.set_xticks(study.feature_counts[::2])
        names = [translate(msg("Fuzzy selection")), translate(msg("Crisp selection"))]
        figure.legend(lines, names, loc="outside upper center", ncols=2)
        figure.supxlabel(translate(msg("Measures selected")), fontsize=9)
        figure.supylabel(translate(TYPICAL_ERROR), fontsize=9)

    return render(draw, msg("Each learner's error against the number of measures selected."), 4.2)


def folds(study: Experiment, translate: Translate) -> SvgPlot:
    methods: list[PaperMethod | FixedBaseline] = [*study.learners.values(), *study.yardsticks.values()]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.boxplot(
            [method.by_fold for method in methods],
            orientation="horizontal",
            tick_labels=[short(translate(method.label)) for method in methods],
            medianprops={"color": ACCENT, "linewidth": 2},
        )
        axes.invert_yaxis()
        axes.set_xlabel(translate(TYPICAL_ERROR))

    return render(draw, msg("Box plots of each method's error over the folds."), 3.4)


def fuzzy_against_crisp(study: Experiment, translate: Translate) -> SvgPlot:
    def draw(figure: Figure) -> None:
        axes, ranks = figure.subplots(), study.ranks
        places = range(1, len(ranks) + 1)
        lows, highs = zip(*(rank.cut_99 for rank in ranks), strict=True)
        axes.vlines(places, lows, highs, color=PALE, linewidth=3, label=translate(msg("Possible")))
        axes.plot(places, places, color=GREY, linewidth=1)
        axes.plot(
            places, [rank.mode for rank in ranks], "_", color="black", label=translate(msg("Most likely"))
        )
        crisp = [rank.crisp for rank in ranks]
        axes.plot(places, crisp, "s", color=WARM, ms=3, label=translate(msg("From averages alone")))
        axes.set(xlabel=translate(msg("Position by fuzzy rank")), ylabel=translate(msg("Rank")))
        figure.legend(loc="outside upper center", ncols=3)

    return render(
        draw, msg("Crisp against fuzzy ranks of the %(count)s best measures.", count=len(study.ranks)), 3.4
    )


def rank_memberships(study: Experiment, translate: Translate) -> SvgPlot:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for rank, style in zip(study.ranks[:3], ("-", "--", ":"), strict=False):
            outline = [rank.cut_99[0], rank.cut_80[0], rank.mode, rank.cut_80[1], rank.cut_99[1]]
            axes.plot(outline, [0.01, 0.2, 1, 0.2, 0.01], style, label=short(translate(rank.label)))
        axes.set(xlabel=translate(msg("Rank")), ylabel=translate(msg("Membership")))
        figure.legend(loc="outside upper center")

    return render(draw, msg("The fuzzy ranks of the best measures, as membership functions."), 2.8)
