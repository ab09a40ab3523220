"""An import's preview in the terminal, with the questions that its page would ask."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from lti_grader.cli.progress import progress_bar

if TYPE_CHECKING:
    from lti_grader.services.imports.commands import CommandLineImport
    from lti_grader.services.imports.incoming import Incoming, Note
    from lti_grader.services.imports.previews import ImportPreview

FULL_MARKS = click.FloatRange(0, 1e6, min_open=True)


def preview_and_write(command: "CommandLineImport", given: Mapping[str, Any]) -> None:
    """``--yes`` answers only the last question. One that decides a mark needs its own option."""
    from lti_grader.services.imports.options import AboveMaximum
    from lti_grader.services.imports.placing import refuse_clashes

    options = command.upload.options
    options.add_unmatched = given["add_unmatched"]
    options.above_top = AboveMaximum(given["above_top"]) if given.get("above_top") else None
    if given["matches"] or options.add_unmatched:
        people = command.upload.incoming().people
        # Among rows with ids, one without is as likely a total as a student.
        options.add_name_only = bool(options.add_unmatched) and not any(one.has_id for one in people.values())
        for match in given["matches"]:
            row, _, student = match.rpartition("=")
            command.settle(people, row.strip(), student.strip())
    preview = command.preview()
    while not (given["yes"] or given["dry_run"]) and _ask(command, preview):
        preview = command.preview()
    _show(preview)
    if given["dry_run"]:
        refuse_clashes(preview.incoming, preview.placements, preview.known)
        return
    preview.refuse_faults()
    if not given["yes"]:
        click.confirm("Import?", abort=True, err=True)
    shown = len(preview.incoming.notes)
    with progress_bar("Importing") as progress:
        record = command.write(preview, progress)
    _echo_notes(preview.incoming, preview.incoming.notes[shown:])
    click.echo(f"Import {record.id} is done. {_in_words(record.counts)}")


def _ask(command: "CommandLineImport", preview: "ImportPreview") -> bool:
    """Put the next open questions to the teacher. False if there are none."""
    from lti_grader.services.imports.options import THIS_TIME_NOBODY, AboveMaximum

    options, incoming = command.upload.options, preview.incoming
    if incoming.proposed_scales:
        for exam in incoming.plan.exams:
            if exam.id in incoming.proposed_scales:
                question = f"What is {exam.title or exam.id} marked out of? The file does not say"
                options.scales[exam.id] = click.prompt(question, exam.maximum, type=FULL_MARKS, err=True)
    elif incoming.above_top:
        _echo_notes(incoming, incoming.above_top)
        question = "Count marks up to a fifth above full marks as full marks, or skip them?"
        options.above_top = AboveMaximum(
            click.prompt(question, type=click.Choice(["full", "skip"]), err=True)
        )
    elif unconfirmed := preview.having("unconfirmed"):
        click.echo("\n".join(each.person.label for each in unconfirmed), err=True)
        if click.confirm("These rows have no id and no work. Add them all as students?", err=True):
            options.add_name_only = True
        else:
            options.choices |= {each.key: THIS_TIME_NOBODY for each in unconfirmed}
    else:
        return False
    return True


def _show(preview: "ImportPreview") -> None:
    incoming, members = preview.incoming, preview.known.members

    def students(ids: Sequence[int]) -> str:
        return ", ".join(f"{members[each].label} ({members[each].key})" for each in ids)

    for key, person, match, _ in preview.groups()["chosen"]:
        click.echo("\t".join(["chosen", key[:8], person.label, "", students(match.students)]).rstrip())
    for key, person, match, fate in preview.having("ambiguous", "unmatched", "unconfirmed"):
        click.echo(
            "\t".join([fate, key[:8], person.label, person.namesake_at, students(match.candidates)]).rstrip()
        )
    if preview.having("unconfirmed"):
        click.echo("Unconfirmed rows have no id and no work, and are left out. Add one with --match ROW=new.")
    for exam, count, _, mean, _ in preview.exams:
        title = exam.title or exam.id
        replaced = sum(change.title == title for change in preview.replaced)
        click.echo(
            f"{title}: {count} marks out of {exam.maximum:g}, mean {mean or 0:.3g}, {replaced} replaced"
        )
        if exam.id in incoming.proposed_scales:
            click.echo(f"{title}: the file does not state that scale. Give it with --out-of.")
        if stated := incoming.converted.get(exam.id):
            click.echo(f"{title}: the file's marks are out of {stated:g}, and are converted.")
    for title, student, before, after, awaits_marking in (*preview.replaced, *preview.posted):
        outcome = "what this work earns, if it counts" if awaits_marking else _mark(after)
        click.echo(f"{title}: {student.label} goes from {_mark(before)} to {outcome}")
    for title in preview.fixed_dates:
        click.echo(f"{title} keeps its deadline, since it is handed in or marked here.")
    _echo_notes(incoming, [*incoming.notes, *incoming.above_top])
    if incoming.above_top:
        click.echo("Correct --out-of, or say what becomes of those marks with --above-top.")
    click.echo(_in_words(preview.counts))


def _mark(points: float | None) -> str:
    return "no mark" if points is None else f"{points:g}"


def _echo_notes(incoming: "Incoming", notes: Sequence["Note"]) -> None:
    for place, cause, person in notes:
        click.echo(f"{incoming.people[person].label + ', ' if person else ''}{place}: {cause}")


def _in_words(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in counts.items())
