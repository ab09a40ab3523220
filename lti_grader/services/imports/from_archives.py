"""Work from submission archives."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from lti_grader.db.outbox import Progress
from lti_grader.formats.archives import (
    Archive,
    Bundle,
    Nesting,
    PackedAssignment,
    natural_order,
    read_archive,
)
from lti_grader.formats.course_plan import AssignmentPlan
from lti_grader.formats.hand_ins import SourceFile, read_project
from lti_grader.formats.people import name_key
from lti_grader.messages import msg
from lti_grader.services.imports.existing import ExistingData
from lti_grader.services.imports.incoming import Incoming, Note, Work, person_key
from lti_grader.services.imports.options import AssignmentChoice, ImportOptions

# What Canvas adds to a name that is handed in again, and a browser to a second download.
COPY_NUMBER = re.compile(r"(?:-\d{1,2}| ?\(\d{1,2}\))$")


def read_archives(files: Iterable[tuple[str, bytes]], nesting: Nesting) -> Archive:
    together = Archive()
    places: Counter[str] = Counter()
    for name, data in files:
        archive = read_archive(name, data, nesting)
        for packed in archive.assignments:
            # Canvas calls every download submissions.zip.
            places[packed.place] += 1
            if (copy := places[packed.place]) > 1:
                packed.place, packed.title = f"{packed.place} ({copy})", f"{packed.title} ({copy})"
        together.assignments += archive.assignments
        together.skipped += [each._replace(name=f"{name}: {each.name}") for each in archive.skipped]
    together.assignments.sort(key=lambda packed: natural_order(packed.title))
    return together


def choice_for(packed: PackedAssignment, known: ExistingData, options: ImportOptions) -> AssignmentChoice:
    if packed.place in options.assignments:
        return options.assignments[packed.place]
    same = known.assignment(packed.title)
    return AssignmentChoice(
        title=same.title if same else packed.title,
        due_at=same.due_at if same and same.cohort_id == known.cohort_id else None,
        use_times=packed.has_submission_times,
    )


def incoming_archives(
    archive: Archive, known: ExistingData, options: ImportOptions, legacy_encoding: str
) -> Incoming:
    incoming = Incoming(notes=[Note(name, reason) for name, reason in archive.skipped])
    chosen = [
        (packed, choice)
        for packed in archive.assignments
        if (choice := choice_for(packed, known, options)).title
    ]
    shared = known.shared_names | _shared_names(packed for packed, _ in chosen)
    plans: dict[str, AssignmentPlan] = {}
    bundles: list[tuple[str, Bundle, AssignmentPlan, bool]] = []
    for packed, choice in chosen:
        key = known.assignment_key(choice.title)
        plan = plans.setdefault(key, AssignmentPlan(id=key, **choice.model_dump(exclude={"use_times"})))
        if causes := packed.unread_times():
            note = msg(
                "%(cause)s Attempts that have no date, and so are not late: %(count)s. To keep their dates, "
                "switch the LMS to English and download them again.",
                cause=causes[0],
                count=len(causes),
            )
            incoming.notes.append(Note(choice.title, note))
        for bundle in packed.bundles:
            person, occasion = bundle.person, []
            if name_key(person.name) in shared and not (person.lms_id or person.number or person.email):
                files = ", ".join(entry.path for entry in bundle.entries[:3])
                person = person._replace(namesake_at=f"{choice.title}, {bundle.number}: {files}")
                occasion = [key, bundle.number]
            owner = person_key(person, *occasion)
            incoming.people.setdefault(owner, person)
            incoming.hand_ins.setdefault(owner, []).append(key)
            bundles.append((owner, bundle, plan, choice.use_times))
    incoming.plan.assignments = list(plans.values())
    if all(plan.due_at for plan in plans.values()):
        incoming.plan.assignments.sort(key=lambda plan: plan.due_at.timestamp() if plan.due_at else 0)

    def read_work(progress: Progress) -> list[Work]:
        work = []
        for done, (owner, bundle, plan, use_times) in enumerate(bundles, 1):
            for attempt in bundle.attempts:
                hand_in = read_project(attempt.entries, legacy_encoding, with_reports=False)
                incoming.note_skipped(hand_in, plan.title, owner)
                submitted_at = attempt.submitted_at(known.zone) if use_times else None
                if hand_in.files:
                    work.append(
                        Work(
                            (owner,),
                            plan.id,
                            None,
                            hand_in.files,
                            submitted_at,
                            attachments=hand_in.attachments,
                        )
                    )
            progress(done, len(bundles))
        return list(_by_file_name(work)) if options.exercise_per_file else work

    incoming.read_work = read_work
    return incoming


def _shared_names(assignments: Iterable[PackedAssignment]) -> set[str]:
    """A name that two people bear in one archive is in doubt in every other, too."""
    return {
        name
        for packed in assignments
        for name, count in Counter(name_key(bundle.person.name) for bundle in packed.bundles).items()
        if name and count > 1
    }


def _by_file_name(work: list[Work]) -> Iterator[Work]:
    """``ex1-1.py`` is the exercise ``ex1`` where more of the class calls it that."""
    stems = [
        [file.clean_name.rpartition("/")[2].rpartition(".")[0].casefold() for file in each.files]
        for each in work
    ]
    uses = Counter((each.assignment, stem) for each, own in zip(work, stems, strict=True) for stem in own)
    usual = {
        (assignment, stem): plain
        for (assignment, stem), count in uses.items()
        if uses[assignment, plain := COPY_NUMBER.sub("", stem)] > count
    }
    for each, own in zip(work, stems, strict=True):
        exercises: dict[str, list[SourceFile]] = defaultdict(list)
        for stem, file in zip(own, each.files, strict=True):
            exercises[usual.get((each.assignment, stem), stem)].append(file)
        for exercise, files in exercises.items():
            yield each._replace(exercise=exercise, files=files)
