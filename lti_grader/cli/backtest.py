"""``lti-grader backtest``: how well the assessment would have done on a course that has marks."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lti_grader.cli.assessment import read_training, training_options
from lti_grader.cli.progress import progress_bar
from lti_grader.cli.root import cli

if TYPE_CHECKING:
    from lti_grader.assessment.backtest.results import Backtest, Experiment


@cli.command()
@training_options
@click.option("--json", "as_json", is_flag=True, help="Print every figure as one JSON document.")
@click.option(
    "--report",
    metavar="FILE.html",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write a report with plots, as one file.",
)
@click.option("--paper", is_flag=True, help="Also run the experiment of Otero et al. (2014).")
def backtest(as_json: bool, report: Path | None, paper: bool, **training: Any) -> None:
    """Compare the model with simple forecasts on a course folder, out of fold."""
    import json

    from lti_grader.assessment.backtest import run
    from lti_grader.assessment.backtest.results import in_plain_words
    from lti_grader.errors import UserError

    if report and not report.parent.is_dir():
        raise UserError("%(folder)s is not a folder.", folder=str(report.parent))
    course, options = read_training(**training)
    # The short summary does not show the weeks.
    options = options.model_copy(update={"earlier_stages": as_json or report is not None})
    with progress_bar("Back-testing") as progress:
        result = run.backtest(course, options, progress, paper=paper)

    if as_json:
        click.echo(json.dumps(in_plain_words(result), allow_nan=False))
    else:
        _summarise(result)
    if report:
        from lti_grader.assessment.backtest.report import render_report

        report.write_text(render_report(result, training["directory"].resolve().name), encoding="utf-8")
        click.echo(f"Wrote {report}.", err=True)


def _summarise(result: "Backtest") -> None:
    click.echo(str(result.verdict))
    if not result.scores:
        return
    click.echo(f"\nOut of fold, on {result.students} students. Ratio is the model's RMSE over the row's.\n")
    click.echo(f"{'RMSE':>7}{'Ratio':>7}{'AUC':>7}  Forecast")
    for score in result.scores.values():
        click.echo(f"{_cells(score.rmse, score.model_ratio, score.auc)}  {score.label}")
    if result.coverage is not None:
        click.echo(f"\nThe 80% intervals held {result.coverage:.0%} of the marks.")
    if result.abstained:
        click.echo(f"Given no grade, and scored as the class's average: {result.abstained}.")
    if result.paper:
        _summarise_experiment(result.paper)


def _summarise_experiment(study: "Experiment") -> None:
    click.echo("\nThe paper's experiment: RMSE by kind of selection, and Wilcoxon's p between the two.\n")
    click.echo(f"{'Fuzzy':>7}{'Crisp':>7}{'p':>7}  Learner")
    for learner in study.learners.values():
        click.echo(f"{_cells(learner.fuzzy, learner.crisp, learner.selection_p)}  {learner.label}")
    click.echo(f"\nFriedman's test of whether the learners differ: p = {study.friedman_p:.2g}.")


def _cells(*values: float | None) -> str:
    return "".join(f"{'-':>7}" if value is None else f"{value:7.2f}" for value in values)
