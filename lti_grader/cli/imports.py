"""Importing and exporting on the command line. Each import shows its preview and asks before it writes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lti_grader.cli.import_preview import FULL_MARKS, preview_and_write
from lti_grader.cli.progress import progress_bar
from lti_grader.cli.read_marks import name_the_sheet
from lti_grader.cli.root import cli

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
course_option = click.option(
    "--course",
    "course_id",
    type=click.IntRange(1, 2**31 - 1),
    required=True,
    help="As `import list` shows it.",
)


def importing(command: Callable[..., None]) -> Callable[..., None]:
    """The options that every import takes."""
    options = [
        course_option,
        click.option(
            "--past-term", help="Import into the past term of this name, which is created if need be."
        ),
        click.option(
            "--match",
            "matches",
            multiple=True,
            metavar="ROW=STUDENT",
            help="Settle a row: a student's id, new or skip.",
        ),
        click.option(
            "--add-unmatched/--skip-unmatched", default=None, help="By default, added to past terms only."
        ),
        click.option("--dry-run", is_flag=True, help="Only show the preview."),
        click.option("--yes", is_flag=True, help="Do not ask before writing."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


above_top_option = click.option(
    "--above-top",
    type=click.Choice(["full", "skip"]),
    help="Count marks up to a fifth above full marks as full marks, or leave them out.",
)


@cli.group("import")
def import_() -> None:
    """Bring marks, work or a whole course in, as the import pages do."""


@import_.command()
@click.argument("file", type=FILE)
@click.option(
    "--column", "columns", multiple=True, required=True, metavar="COLUMN[=NAME]", help="May be repeated."
)
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--out-of", type=FULL_MARKS, help="Full marks, unless the file states them.")
@above_top_option
@click.option("--date", help="When the exam was sat.")
@click.option("--zero-is-absent", is_flag=True, help="Read a zero as not having sat the exam.")
@click.option("--shown/--not-shown", default=None, help="Whether students have seen these marks.")
@click.option("--letters", default="", help="Each letter's lowest percentage, as in 'A=85, B=70, F=0'.")
@importing
def marks(file: Path, columns: tuple[str, ...], sheet: str | None, letters: str, **given: Any) -> None:
    """Import exam marks from a gradebook."""
    from lti_grader.formats.dates import parse_date
    from lti_grader.formats.marks import parse_letters
    from lti_grader.services.imports.commands import CommandLineImport
    from lti_grader.services.imports.from_gradebook import exam_in_column

    command = CommandLineImport("marks", [file], given["course_id"], given["past_term"])
    upload = command.upload
    upload.options.sheet, upload.options.letters = sheet, parse_letters(letters)
    name_the_sheet(upload.gradebook.table, sheet)
    held_at = given["date"] and parse_date(given["date"], upload.known.zone)
    stated = {"maximum": given["out_of"], "held_at": held_at, "shown": given["shown"]}
    stated = {name: value for name, value in stated.items() if value is not None}
    for wanted in columns:
        column, _, title = wanted.partition("=")
        exam = exam_in_column(upload.gradebook, upload.known, column.strip(), title.strip())
        upload.options.exams.append(
            exam.model_copy(update=stated | {"zero_is_absent": given["zero_is_absent"]})
        )
    preview_and_write(command, given)


@import_.command()
@click.argument("paths", nargs=-1, required=True, type=FILE_OR_FOLDER)
@click.option(
    "--folders",
    type=click.Choice(["student", "student/assignment", "assignment/student"]),
    default="student",
    help="What the folders stand for, where they are not an LMS's.",
)
@click.option("--title", help="The assignment's name, if there is only one.")
@click.option("--due", help="Its deadline.")
@click.option("--exercise-per-file", is_flag=True, help="Each file name is an exercise of its own.")
@click.option("--times/--no-times", default=None, help="Whether the files' dates are submission times.")
@importing
def archives(paths: tuple[Path, ...], folders: str, exercise_per_file: bool, **given: Any) -> None:
    """Import students' work from submission archives, or from folders."""
    from lti_grader.formats.archives import Nesting
    from lti_grader.formats.dates import parse_deadline
    from lti_grader.services.imports.commands import CommandLineImport
    from lti_grader.services.imports.from_archives import choice_for

    command = CommandLineImport("archives", paths, given["course_id"], given["past_term"])
    upload = command.upload
    upload.options.nesting, upload.options.exercise_per_file = Nesting(folders), exercise_per_file
    if (given["title"] or given["due"]) and len(upload.archive.assignments) > 1:
        raise click.UsageError("--title and --due describe one assignment: import one archive at a time.")
    due_at = given["due"] and parse_deadline(given["due"], upload.known.zone)
    stated = {"title": given["title"], "due_at": due_at, "use_times": given["times"]}
    for packed in upload.archive.assignments:
        upload.options.assignments[packed.place] = choice_for(
            packed, upload.known, upload.options
        ).model_copy(update={name: value for name, value in stated.items() if value is not None})
    preview_and_write(command, given)


@import_.command()
@click.argument("folder", type=FILE_OR_FOLDER)
@click.option(
    "--out-of",
    "scales",
    multiple=True,
    metavar="[COLUMN=]MARKS",
    help="Full marks, for one or all of the exams whose scale the folder does not state. May be repeated.",
)
@above_top_option
@importing
def course(folder: Path, scales: tuple[str, ...], **given: Any) -> None:
    """Import a course folder, or a zip of one. --yes accepts the scales that it proposes."""
    from lti_grader.services.imports.commands import CommandLineImport

    command = CommandLineImport("course", [folder], given["course_id"], given["past_term"])
    upload = command.upload
    incoming = upload.incoming()
    for scale in sorted(scales, key=lambda scale: "=" in scale):
        column, _, maximum = scale.rpartition("=")
        exams = incoming.plan.exams
        if column:
            if (named := incoming.plan.exam(column.strip())) is None:
                raise click.UsageError(f"--out-of: the folder has no exam called {column.strip()}.")
            exams = [named]
        upload.options.scales |= {exam.id: FULL_MARKS(maximum) for exam in exams}
    for exam in incoming.plan.exams if given["yes"] else ():
        if exam.maximum and exam.id in incoming.proposed_scales - upload.options.scales.keys():
            upload.options.scales[exam.id] = exam.maximum
            click.echo(
                f"{exam.id}: the folder states no scale, so it is taken to be out of {exam.maximum:g}. "
                f'If that is wrong, give --out-of "{exam.id}=MARKS".'
            )
    preview_and_write(command, given)


@import_.command()
@click.argument("file", type=FILE)
@importing
def sections(file: Path, **given: Any) -> None:
    """Put students into sections, from a sheet with a column called Section or Group."""
    from lti_grader.services.imports.commands import CommandLineImport

    preview_and_write(CommandLineImport("sections", [file], given["course_id"], given["past_term"]), given)


@import_.command("list")
def list_() -> None:
    """List the courses, each with its imports."""
    from lti_grader.services.imports import history
    from lti_grader.services.site import open_existing

    with open_existing().database.read() as db:
        for each in history.all_courses(db):
            click.echo(f"course {each.id}\t{each.title}")
            for record in history.imports_of(db, each):
                term = record.new_cohort or record.cohort.name or "this term"
                click.echo(f"  import {record.id}\t{record.state}\t{record.kind}\t{term}\t{record.title}")


@import_.command()
@click.argument("number", type=click.IntRange(1, 2**31 - 1))
@course_option
def undo(number: int, course_id: int) -> None:
    """Take back an import."""
    from lti_grader.services.imports import commands, drafts, undoing
    from lti_grader.services.site import open_existing

    with open_existing().database.write(course_id) as db:
        undoing.undo(db, drafts.get(db, commands.cohort_named(db, course_id).course, number), None)
    click.echo(f"Import {number} is undone.")


@import_.command()
@course_option
@click.option("--connect", is_flag=True, help="Ask for an API token, and store it.")
@click.option("--homework", multiple=True, metavar="ITEM", help="Pull this item's files and marks.")
@click.option("--exam", "exams", multiple=True, metavar="ITEM", help="Pull this item's marks as an exam.")
def pull(course_id: int, connect: bool, homework: tuple[str, ...], exams: tuple[str, ...]) -> None:
    """List what the LMS's own API offers, add to what is pulled, and have a worker pull it now."""
    from lti_grader.services.imports import api_connections, commands
    from lti_grader.services.site import open_existing

    site = open_existing()
    with site.database.read() as db:
        cohort_id = commands.cohort_named(db, course_id).id
    if connect:
        api_connections.connect(site, cohort_id, click.prompt("Token", hide_input=True, err=True), None)
    with site.database.write() as db:
        cohort = commands.cohort_named(db, course_id)
        if (link := api_connections.connection_of(db, cohort)) is None:
            raise click.UsageError("This course has no token yet: add --connect.")
        wanted = dict.fromkeys(homework, "homework") | dict.fromkeys(exams, "exam")
        if unknown := wanted.keys() - link.items.keys():
            raise click.UsageError(
                f"The LMS offers no item {min(unknown)}. Run this with no items to list them."
            )
        api_connections.choose(
            db,
            cohort,
            {key: kept["use"] for key, kept in link.chosen.items()} | wanted,
            link.every_hours,
            None,
        )
    for key, item in link.items.items():
        click.echo(f"{key}\t{link.chosen.get(key, {}).get('use', '-')}\t{item['title']}")


@cli.command()
@click.argument("path", type=click.Path(path_type=Path))
@course_option
@click.option("--past-term", help="Export the past term of this name.")
@click.option("--pseudonymise", is_flag=True, help="Replace names and ids, and mask names in the files.")
def export(path: Path, course_id: int, past_term: str | None, pseudonymise: bool) -> None:
    """Write a term as a course folder at PATH, or as a zip if PATH ends in .zip."""
    from lti_grader.formats.course_folder import write_course_folder, write_course_zip
    from lti_grader.services.imports import exporting
    from lti_grader.services.imports.commands import cohort_named
    from lti_grader.services.site import open_existing

    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise click.UsageError(f"{path} exists already. Name a new or empty folder.")
    site = open_existing()
    with site.database.write() as db:
        exporting.record_export(db, cohort_named(db, course_id, past_term), None, pseudonymise)
    with site.database.read() as db, progress_bar("Exporting") as progress:
        cohort = cohort_named(db, course_id, past_term)
        contents = exporting.course_contents(db, cohort, pseudonymous=pseudonymise, progress=progress)
        if path.suffix.lower() == ".zip":
            with path.open("xb") as file:
                write_course_zip(file, contents)
        else:
            write_course_folder(path, contents)
    click.echo(f"Wrote {len(contents.roster)} students to {path}.", err=True)
