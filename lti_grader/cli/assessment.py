"""Train a model on a course folder, and assess a class with it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lti_grader.cli.progress import progress_bar
from lti_grader.cli.root import cli
from lti_grader.errors import UserError

if TYPE_CHECKING:
    from lti_grader.assessment.model import Model
    from lti_grader.assessment.options import Options
    from lti_grader.assessment.records import Course, Exam
    from lti_grader.assessment.results import Assessment

COLUMNS = (
    "student",
    "grade",
    "low",
    "high",
    "fail_chance",
    "progress",
    "status",
    "flags",
    "reasons",
    "model",
    "absent_chance",
)

folder_argument = click.argument("directory", metavar="DIR", type=click.Path(exists=True, path_type=Path))
until_option = click.option(
    "--until", metavar="DATE", help="Use only work handed in before this date or time."
)


def listed(values: Iterable[str]) -> list[str]:
    """An option may be repeated, or hold several names with commas between them."""
    return list(dict.fromkeys(name.strip() for value in values for name in value.split(",") if name.strip()))


_TRAINING_OPTIONS = (
    folder_argument,
    click.option(
        "--target",
        required=True,
        metavar="COLUMN",
        help="The exam to estimate, or a weighted mix such as “midterm=1,final=3”.",
    ),
    until_option,
    click.option("--known", multiple=True, metavar="COLUMNS", help="Exams already held, to use as evidence."),
    click.option(
        "--without",
        multiple=True,
        metavar="FAMILY",
        help="Evidence to leave out: completion, scores, attempts, timeliness, regularity, history, static, "
        "exams, likeness, bursts or order. “suspicion” is the last three, which released grades leave out.",
    ),
    click.option("--kind", type=click.Choice(["full", "index", "paper"]), default="full", show_default=True),
    click.option(
        "--out-of", type=float, help="The target's highest possible mark, if the folder states none."
    ),
    click.option("--pass-mark", type=float, help="By default the exam's own, or the middle of its scale."),
    click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True),
)


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_TRAINING_OPTIONS):
        command = option(command)
    return command


def read_training(
    directory: Path,
    target: str,
    until: str | None,
    known: tuple[str, ...],
    without: tuple[str, ...],
    kind: str,
    out_of: float | None,
    pass_mark: float | None,
    seed: int,
) -> tuple["Course", "Options"]:
    """What ``training_options`` name."""
    from lti_grader.assessment.folder import load_course, readable_exams
    from lti_grader.assessment.options import Kind, Options, check_exams, families_named
    from lti_grader.formats.course_folder import read_course_folder

    folder = read_course_folder(directory)
    weights = folder.read_target(target)
    if pass_mark is not None and not isfinite(pass_mark):
        raise UserError("The pass mark must be a number.")
    if out_of is not None and not (isfinite(out_of) and out_of > 0):
        raise UserError("--out-of must be a number above 0.")
    planned = folder.plan.exam(next(iter(weights)))
    options = Options(
        target=weights,
        until=folder.read_cut(until),
        known=tuple(map(folder.column, listed(known))),
        without=families_named(listed(without)),
        kind=Kind(kind),
        pass_mark=planned.pass_mark if planned and pass_mark is None else pass_mark,
        seed=seed,
    )
    check_exams(options.target, options.known)
    named = [*options.target, *options.known]
    with progress_bar("Measuring") as report:
        course = load_course(folder, named, report)
    if options.until:
        _note_undated(course, options.known)
    # Their class averages let a later class's first exam correct the model.
    others = readable_exams(folder, [each for each in folder.columns if each not in named])
    exams = [_with_scale(exam, out_of) if exam.name in weights else exam for exam in course.exams]
    return replace(course, exams=[*exams, *others], name=course.name or directory.resolve().stem), options


def _with_scale(exam: "Exam", out_of: float | None) -> "Exam":
    """Say what scale the target is taken to have, unless it is stated and holds every mark."""
    import numpy as np

    from lti_grader.assessment.targets import scale_of

    if out_of:
        exam = replace(exam, scale=(exam.scale[0] if exam.scale else 0, out_of))
    if not exam.marks:
        return exam
    marks = np.array(list(exam.marks.values()))
    low, high = scale_of(exam, marks)
    if out_of and marks.max() > out_of:
        raise UserError(
            "%(exam)s has a mark of %(mark)s, above --out-of.", exam=exam.name, mark=f"{marks.max():g}"
        )
    if not exam.scale:
        click.echo(
            f"{exam.name} states no scale. Its highest mark is {marks.max():g}, so it is taken to run from "
            f"{low:g} to {high:g}. If that is wrong, give --out-of.",
            err=True,
        )
    elif marks.max() > high:
        click.echo(
            f"{exam.name} has marks up to {marks.max():g}, but is out of {high:g}, where estimates and their "
            "ranges stop. To allow more, give --out-of.",
            err=True,
        )
    return exam


def _note_undated(course: "Course", known: Iterable[str]) -> None:
    """Say what a cut by date makes of things that have none."""
    if undated := sum(each.submitted_at is None and each.attempts != 0 for each in course.work):
        click.echo(f"--until leaves out work with no date: {undated} of {len(course.work)}.", err=True)
    for name in known:
        if (exam := course.exam(name)) and not exam.is_dated:
            click.echo(f"{name} has no date, so it is taken to have been held before the cut.", err=True)


@cli.command()
@training_options
@click.argument("earlier", metavar="[EARLIER]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--out", required=True, metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
def fit(out: Path, earlier: tuple[Path, ...], **chosen: Any) -> None:
    """Train the staff's forecast on a course folder, and on those of any earlier terms."""
    from lti_grader.assessment.results import VERDICT_LABELS
    from lti_grader.assessment.training import train

    if not out.parent.is_dir():
        raise UserError("%(folder)s is not a folder.", folder=str(out.parent))
    course, options = read_training(**chosen)
    if len({each.resolve() for each in (chosen["directory"], *earlier)}) <= len(earlier):
        raise UserError("A folder is named twice.")
    del chosen["directory"], chosen["until"]
    past = [read_training(each, until=None, **chosen)[0] for each in earlier]
    with progress_bar("Training") as report:
        model = train(course, options, report, earlier=past)
    out.write_text(model.to_json(), encoding="utf-8")

    for exam in options.known:
        if exam not in model.stages[-1].known and exam != model.stand_in:
            click.echo(
                f"{exam} is not used: it is switched off, has no marks, or was held after the cut.", err=True
            )
    click.echo(f"Model {model.id}. {model.card.summary}", err=True)
    if earlier:
        click.echo(f"Terms: {', '.join(model.card.terms)}.", err=True)
    click.echo(str(VERDICT_LABELS[model.card.verdict]), err=True)
    for score in model.card.scores:
        click.echo(f"{score.rmse:8.2f}  out-of-fold RMSE: {score.label}", err=True)


@cli.command()
@click.argument("model_file", metavar="MODEL", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@folder_argument
@until_option
@click.option(
    "--known",
    multiple=True,
    metavar="COLUMNS",
    help="Exams that a new class has sat, to correct for its level.",
)
@click.option(
    "--json", "as_json", is_flag=True, help="Print each student's whole assessment as a line of JSON."
)
def predict(
    model_file: Path, directory: Path, until: str | None, known: tuple[str, ...], as_json: bool
) -> None:
    """Print a grade with its 80% interval for everyone on a course folder's roster, as CSV."""
    import sys

    from lti_grader.assessment.assessing import assess
    from lti_grader.assessment.folder import exams_for, load_course
    from lti_grader.assessment.model import Model
    from lti_grader.formats.course_folder import read_course_folder
    from lti_grader.formats.sheets import write_csv

    model = Model.from_json(model_file.read_bytes())
    folder = read_course_folder(directory)
    as_of = folder.read_cut(until)
    evidence = [*model.options.known, *filter(None, [model.stand_in])]
    exams = exams_for(folder, model.options.target, evidence, listed(known))
    with progress_bar("Measuring") as report:
        course = replace(load_course(folder, (), report), exams=exams)
    if as_of:
        course = _without_later_exams(model, course, as_of, listed(known))
        _note_undated(course, [exam.name for exam in course.exams if exam.marks])
    result = assess(model, course, as_of)

    if as_json:
        for student in result.students:
            click.echo(student.model_dump_json())
    else:
        write_csv(sys.stdout, COLUMNS, map(_row, result.students))
    for note in (*([result.card.summary] if result.card else ()), *result.warnings):
        click.echo(str(note), err=True)
    if rate := result.pass_rate:
        click.echo(f"Expected to pass: {rate.expected:.0%} ({rate.low:.0%} to {rate.high:.0%}).", err=True)
        if rate.absent:
            click.echo(f"Expected not to sit the exam: {rate.absent:.0%}.", err=True)


def _without_later_exams(model: "Model", course: "Course", as_of: datetime, known: list[str]) -> "Course":
    """Of an undated exam, the model knows only that it was held by its last stage."""
    from lti_grader.assessment.assessing import class_statistics
    from lti_grader.formats.headers import fold

    unplaced = [
        each.name
        for each in course.exams
        if not each.is_dated and each.marks and fold(each.name) not in map(fold, known)
    ]
    if not unplaced or class_statistics(model, course, as_of).stage == len(model.stages) - 1:
        return course
    for name in unplaced:
        click.echo(
            f"{name} has no date and is left out. If it was held by then, name it with --known.", err=True
        )
    return replace(course, exams=[each for each in course.exams if each.name not in unplaced])


def _row(student: "Assessment") -> list[str | float | None]:
    estimate, risk = student.estimate, student.risk
    numbers = [estimate.grade, estimate.low, estimate.high] if estimate else [None] * 3
    reasons = (
        [f"{each.sentence} ({each.amount:+.2f})" for each in estimate.reasons if each.families]
        if estimate
        else [str(student.why_none)]
    )
    flags = " ".join(student.flags)
    return [
        student.student,
        *numbers,
        risk.fail_chance if risk else None,
        student.progress,
        student.status,
        flags,
        "; ".join(reasons),
        student.model_id,
        risk.absent_chance if risk else None,
    ]
