"""``lti-grader exercise``: exercises as folders."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lti_grader.cli.imports import course_option
from lti_grader.cli.root import cli
from lti_grader.errors import UserError

if TYPE_CHECKING:
    from lti_grader.marking.criteria import Criteria
    from lti_grader.marking.soundness import Check

NEW_FOLDER = click.Path(file_okay=False, path_type=Path)


@cli.group()
def exercise() -> None:
    """Write, check, convert and move exercises that are kept as folders."""


@exercise.command()
@click.argument("folder", type=NEW_FOLDER)
@click.option(
    "--language", default="python", show_default=True, help="The language's key, such as c or java."
)
def new(folder: Path, language: str) -> None:
    """Start an exercise in FOLDER."""
    from lti_grader.exercises.skeleton import skeleton
    from lti_grader.exercises.trees import write_tree

    _refuse_to_overwrite(folder)
    write_tree(skeleton(folder.resolve().name, language), folder)
    click.echo(
        f"Write the statement, solution and tests, then run: lti-grader exercise check {folder}", err=True
    )


@exercise.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def check(folder: Path) -> None:
    """Prove that the solutions pass and the known wrong answers fail, for each exercise in FOLDER."""
    from lti_grader.config import load_settings
    from lti_grader.exercises.reading import read_assignments
    from lti_grader.exercises.trees import tree_of_path
    from lti_grader.marking.sandbox import Sandbox
    from lti_grader.marking.soundness import check_criteria

    sandbox, faulty = Sandbox.from_settings(load_settings()), 0
    for assignment in read_assignments(tree_of_path(folder), folder.resolve().name):
        for one in assignment.exercises:
            name = one.key if assignment.is_implied else f"{assignment.key}/{one.key}"
            criteria, found = check_criteria(sandbox, one.criteria, one.starter_text)
            faults = faults_in(found, criteria) + ["Nothing marks it: it has no tests."] * (
                not criteria.shares()
            )
            counts = (len(criteria.cases), len(criteria.references), len(criteria.wrong_answers))
            hidden = sum(case.hidden for case in criteria.cases)
            summary = "tests {}, solutions {}, wrong answers {}, hidden tests {}".format(*counts, hidden)
            click.echo(f"{'FAIL' if faults else 'ok  '}  {name}: {summary}")
            for line in (*faults, *one.notes):
                click.echo(f"      {line}")
            faulty += bool(faults)
    if faulty:
        raise click.exceptions.Exit(1)


@exercise.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--out", required=True, type=NEW_FOLDER, help="Where to write a folder for each exercise.")
def convert(file: Path, out: Path) -> None:
    """Convert CodeRunner's Moodle XML, VPL's cases or backups, or Kattis packages, and list what differs."""
    from lti_grader.exercises import convert as converters
    from lti_grader.exercises.trees import tree_of_path, write_tree
    from lti_grader.exercises.writing import exercise_tree

    conversions = converters.convert(tree_of_path(file), _name_of(file))
    converted = [one.exercise for one in conversions if one.exercise]
    for definition in converted:
        _refuse_to_overwrite(out / definition.key)
    for one in conversions:
        if one.exercise:
            write_tree(exercise_tree(one.exercise, one.exercise.key), out / one.exercise.key)
        click.echo(f"{one.title}: {out / one.exercise.key if one.exercise else 'not converted'}")
        for note in one.notes:
            click.echo(f"    {note}")
    if not converted:
        raise UserError("Nothing in %(file)s could be converted.", file=file.name)


@exercise.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@course_option
@click.option("--dry-run", is_flag=True, help="Only show what would happen.")
@click.option("--yes", is_flag=True, help="Do not ask before writing.")
def upload(path: Path, course_id: int, dry_run: bool, yes: bool) -> None:
    """Add the exercises at PATH to a course, or update them. Other systems' files are converted."""
    from lti_grader.exercises.trees import tree_of_path
    from lti_grader.services.assignments.mark_changes import MarkComparison
    from lti_grader.services.exercises import updating, uploading
    from lti_grader.services.imports.commands import cohort_named
    from lti_grader.services.site import open_existing

    site, contents = open_existing(), uploading.contents_of(tree_of_path(path), _name_of(path))
    for one in contents.conversions:
        for note in one.notes:
            click.echo(f"{one.title}{'' if one.exercise else ' is not converted'}: {note}")
    with site.database.read() as db:
        for update in updating.plan(db, cohort_named(db, course_id), contents.assignments):
            if update.row and update.columns:
                click.echo(f"{'updated':10}{update.title}: {', '.join(update.columns)}")
            for each in update.exercises:
                click.echo(f"{each.effect:10}{update.title}: {each.definition.title or each.definition.key}")
                if each.replaced:
                    click.echo(f"{'':10}It replaces: {', '.join(map(str, each.replaced))}.")
                for note in each.definition.notes:
                    click.echo(f"{'':10}{note}")
    if dry_run or not (yes or click.confirm("Apply?", err=True)):
        return
    with site.database.write(course_id) as db:
        cohort = cohort_named(db, course_id)
        comparison = MarkComparison(db, cohort)
        updating.apply(db, cohort, None, updating.plan(db, cohort, contents.assignments))
        if changes := comparison.changes():
            raise UserError(
                "Nothing was changed, since this would change %(count)s marks. "
                "Upload it on the page, which shows whose.",
                count=len(changes),
            )
    click.echo(
        "New tests take effect once their solutions pass, and you have previewed any regrade.",
        err=True,
    )


@exercise.command()
@click.argument("folder", type=NEW_FOLDER)
@course_option
def download(folder: Path, course_id: int) -> None:
    """Write a course's assignments and exercises into FOLDER."""
    from lti_grader.exercises.trees import write_tree
    from lti_grader.services.exercises import downloading
    from lti_grader.services.imports.commands import cohort_named
    from lti_grader.services.site import open_existing

    _refuse_to_overwrite(folder)
    with open_existing().database.write(course_id) as db:
        cohort = cohort_named(db, course_id)
        downloading.record_download(db, cohort, None)
        tree = downloading.folders(downloading.whole_assignments(db, cohort))
    write_tree(tree, folder)


@exercise.command()
@click.option("--assignment", is_flag=True, help="That of assignment.toml.")
def schema(assignment: bool) -> None:
    """Print the JSON schema of exercise.toml."""
    import json

    from lti_grader.exercises.manifests import ASSIGNMENT, EXERCISE, json_schema

    click.echo(json.dumps(json_schema(ASSIGNMENT if assignment else EXERCISE), indent=2))


def faults_in(found: "Check", criteria: "Criteria") -> list[str]:
    from lti_grader.cli.mark import result_lines

    lines = [str(found.refusal)] if found.refusal else []
    for failure in found.failures:
        name = criteria.references[failure.reference - 1].name
        lines += [f"Solution {failure.reference}{name and f' ({name})'}:", *result_lines(failure.result)]
    lines += [
        f"The test {name} expects nothing, and no solution gives its answer." for name in found.unanswered
    ]
    lines += [f"A solution breaks a rule: {rule}" for rule in found.broken_rules]
    lines += [f"The wrong answer {name} passes every test." for name in found.uncaught]
    return lines + ["A program that does nothing passes every test."] * found.checks_nothing


def _name_of(path: Path) -> str:
    """A lone cases file has VPL's own name, and its folder the exercise's."""
    return (path.resolve().parent if path.name == "vpl_evaluate.cases" else path.resolve()).name


def _refuse_to_overwrite(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise UserError("%(folder)s is there already. Choose another folder.", folder=str(folder))
