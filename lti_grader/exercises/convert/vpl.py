"""VPL's activities, from a cases file with what lies beside it, or from a Moodle backup."""

import base64
import binascii
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from lti_grader.errors import UserError
from lti_grader.exercises.convert.conversion import (
    Conversion,
    ForeignExercise,
    NotConvertible,
    number,
    parse_xml,
    require_tests,
)
from lti_grader.exercises.convert.statements import set_statement
from lti_grader.exercises.convert.vpl_cases import VplCase, answers, read_cases
from lti_grader.exercises.definitions import ExerciseDefinition
from lti_grader.exercises.manifests import errors_in
from lti_grader.exercises.trees import Tree, folders_with, text_of, under
from lti_grader.formats.text import clean_path
from lti_grader.languages import language_of_file, language_of_files
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.messages import msg

CASES = "vpl_evaluate.cases"
_SCRIPTS = ("vpl_run.sh", "vpl_debug.sh", "vpl_evaluate.sh")
_DEFAULT_GRADE = 100
_MARKDOWN_FORMAT = "4"


@dataclass
class _Activity:
    title: str
    files: Tree
    """The cases, and the other files that a run needs."""
    requested: Tree = field(default_factory=dict)
    settings: Element | None = None
    """None without a backup."""
    lacks_base: bool = False

    def setting(self, name: str) -> str:
        return ("" if self.settings is None else self.settings.findtext(name) or "").replace("$@NULL@$", "")


def sources(tree: Tree, name: str) -> Iterator[ForeignExercise]:
    activities = list(_in_backup(tree))
    for path in tree:
        if path.lower().endswith(".cases"):
            folder, _, file = path.rpartition("/")
            beside = {own: data for own, data in under(tree, folder).items() if not own.endswith(".cases")}
            title = PurePosixPath(folder or name).name if file == CASES else file
            if title == CASES:
                # Every activity's file has this name, and a second one must not replace the first.
                title = f"VPL {zlib.crc32(tree[path]):08x}"
            activities.append(_Activity(title.removesuffix(".cases"), {**beside, CASES: tree[path]}))
    for activity in activities:
        with errors_in(activity.title):
            cases = read_cases(text_of(activity.files, CASES))
        # A case with no variation belongs to each of them.
        for variation in sorted({_variation(case) for case in cases} - {""}) or [""]:
            own = [case for case in cases if _variation(case) in ("", variation)]
            yield ForeignExercise(f"{activity.title} {variation}".strip(), partial(_build, activity, own))


def _variation(case: VplCase) -> str:
    return case.options.get("variation", "").lower()


def _in_backup(tree: Tree) -> Iterator[_Activity]:
    paths = [f"{folder}/vpl.xml".lstrip("/") for folder in folders_with(tree, "vpl.xml")]
    found = [one for path in paths for one in parse_xml(path, tree[path]).iter("vpl") if one.get("id")]
    by_id = {one.get("id"): one for one in found}
    for settings in found:
        # An activity has the files of the one that it is based on, and its cases after theirs.
        chain = [settings]
        while (base := by_id.get(chain[0].findtext("basedon"))) is not None and base not in chain:
            chain.insert(0, base)
        layers = [_files(one, "execution_file") for one in chain]
        files = {name: data for layer in layers for name, data in layer.items()}
        files[CASES] = b"\n".join(layer[CASES] for layer in layers if CASES in layer)
        title, lacks_base = settings.findtext("name") or "VPL", bool(number(chain[0].findtext("basedon")))
        yield _Activity(title, files, _files(settings, "required_file"), settings, lacks_base)


def _files(settings: Element, kind: str) -> dict[str, bytes]:
    """In the order of VPL's own list, whose first is the main file."""
    files = {}
    for one in settings.iter(kind):
        name, content = one.findtext("name") or "", one.findtext("content") or ""
        try:
            is_binary = number(one.findtext("encoding"))
            files[name.removesuffix(".b64")] = base64.b64decode(content) if is_binary else content.encode()
        except (binascii.Error, ValueError) as error:
            raise UserError("%(name)s is damaged.", name=name) from error
    listed = text_of(files, f"{kind}s.lst").split("\n")
    own = under(files, f"{kind}s")
    # On disk, VPL writes the slashes of a path as equals signs.
    names = [name for name in listed if name] or list(own)
    return {clean_path(name): own.get(name) or own.get(name.replace("/", "="), b"") for name in names}


def _build(
    activity: _Activity, cases: list[VplCase], conversion: Conversion, exercise: ExerciseDefinition
) -> None:
    if activity.files.get("vpl_evaluate.sh", b"").strip() or activity.setting("evaluator") not in (
        "",
        "biotes",
    ):
        raise NotConvertible("It is graded by its own script.")
    usable = [case for case in cases if _is_usable(case, conversion)]
    require_tests(len(usable))
    grade = max(number(activity.setting("grade")), 0) or _DEFAULT_GRADE
    converted = [
        _case(place, case, _reduction(case, grade, len(cases))) for place, case in enumerate(usable, 1)
    ]
    others = {name: data for name, data in activity.files.items() if name not in (CASES, *_SCRIPTS)}
    if activity.settings is None:
        others = _sort_out_folder(others, conversion, exercise)
    else:
        is_markdown = activity.setting("introformat") == _MARKDOWN_FORMAT
        set_statement(conversion, exercise, activity.setting("intro"), is_markdown=is_markdown)
        exercise.starter = {name: text_of(activity.requested, name) for name in activity.requested}
    stated = {}
    if language := language_of_files([*activity.requested, *activity.files]):
        main = next(
            (name for name in activity.requested if name.endswith(language.suffixes)), language.filename
        )
        stated = {"language": language.key, "filename": main}
    elif activity.requested:
        raise NotConvertible(
            "Its files, such as %(name)s, are in no language known here.", name=min(activity.requested)
        )
    else:
        conversion.note(msg("It names no language, so it is set in Python. Change that on its page."))
    exercise.criteria = Criteria.model_validate(
        {"cases": converted, "scoring": "deductions", "data_files": others, **stated}
    )
    _note_differences(activity, usable, conversion)


def _is_usable(case: VplCase, conversion: Conversion) -> bool:
    if case.outputs and not {"programtorun", "programarguments"} & case.options.keys():
        return True
    conversion.note(
        msg(
            "The case “%(name)s” was left out: it has no output, or runs a command of its own.",
            name=case.name,
        )
    )
    return False


def _reduction(case: VplCase, grade: float, cases: int) -> float:
    """What failing it costs, as a percentage."""
    stated = case.options.get("gradereduction")
    if stated is None:
        return 100 / cases
    return min(max(number(stated) * (1 if stated.endswith("%") else 100 / grade), 0), 100)


def _case(place: int, case: VplCase, weight: float) -> Case:
    first, *others = [answer for output in case.outputs for answer in answers(output)]
    return Case(
        name=case.name[:200] or f"Test {place}",
        stdin=case.stdin,
        stdout=first.stdout,
        comparison=first.comparison,
        alternatives=others,
        weight=weight,
        # VPL shows a fail message in place of the input and the output.
        hidden="failmessage" in case.options,
        hint=case.options.get("failmessage", ""),
    )


def _sort_out_folder(
    files: dict[str, bytes], conversion: Conversion, exercise: ExerciseDefinition
) -> dict[str, bytes]:
    """A read-me is the statement. A program may be a solution, which students must not be given as data."""
    readme = next((name for name in files if name.lower() == "readme.md"), "")
    exercise.statement = text_of(files, readme)
    data = {
        name: one for name, one in files.items() if name.lower().endswith((".txt", ".csv", ".dat", ".json"))
    }
    if left := sorted(
        files.keys() - data.keys() - {readme}, key=lambda name: (not language_of_file(name), name)
    ):
        conversion.note(
            msg(
                "Put what is needed of these in solutions/, starter/ or data/: %(names)s.",
                names=", ".join(left[:20]),
            )
        )
    return data


def _note_differences(activity: _Activity, cases: list[VplCase], conversion: Conversion) -> None:
    reductions = [case.options.get("gradereduction", "%") for case in cases]
    differences = [
        (
            activity.settings is None and not all(one.endswith("%") for one in reductions),
            msg("Its grade reductions in points were taken as out of 100, since the file states no grade."),
        ),
        (
            any("expectedexitcode" in case.options for case in cases),
            msg("Exit codes earn nothing: outputs decide."),
        ),
        (any(map(_variation, cases)), msg("It is one variation of several, each an exercise here.")),
        (activity.files.get("vpl_run.sh", b"").strip(), msg("Its own script for running was left out.")),
        (number(activity.setting("reductionbyevaluation")), msg("Further attempts bear no penalty.")),
        (
            activity.lacks_base,
            msg("It is based on an activity that the backup lacks, whose cases and files are missing."),
        ),
        (
            any(number(activity.setting(name)) for name in ("maxexetime", "maxexememory")),
            msg("Its limits on time and memory were left out."),
        ),
        (
            any(activity.setting(name) for name in ("password", "requirednet", "sebkeys")),
            msg("Its password, network and browser restrictions were left out."),
        ),
    ]
    for applies, message in differences:
        if applies:
            conversion.note(message)
