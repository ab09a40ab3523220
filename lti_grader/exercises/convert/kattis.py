"""Kattis problem packages, in the legacy format and its successors."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel

from lti_grader.errors import UserError
from lti_grader.exercises.convert.conversion import (
    Conversion,
    ForeignExercise,
    NotConvertible,
    number,
    require_tests,
    within,
)
from lti_grader.exercises.convert.statements import with_dollar_maths
from lti_grader.exercises.definitions import ExerciseDefinition
from lti_grader.exercises.manifests import errors_in
from lti_grader.exercises.reading import IMAGES
from lti_grader.exercises.trees import Tree, folders_with, text_of, under
from lti_grader.formats.archives import natural_order
from lti_grader.languages import Language, all_languages, language_of_file
from lti_grader.marking.criteria import Case, Comparison, Criteria, Limits, Solution
from lti_grader.messages import msg

_WRONG = ("wrong_answer", "run_time_error", "time_limit_exceeded")
_LATEX = {
    r"(?m)(?<!\\)%.*|\\problemname\{.*}|\\(?:begin|end)\{(?:itemize|enumerate|center|figure)}(?:\[\w+])?": "",
    r"\\(?:sub)*section\*?\{([^{}]*)}": r"## \1",
    r"\\texttt\{([^{}]*)}": r"`\1`",
    r"\\(?:emph|textit)\{([^{}]*)}": r"*\1*",
    r"\\textbf\{([^{}]*)}": r"**\1**",
    r"(?m)^[ \t]*\\item\b": "-",
    r"\\includegraphics(?:\[[^]\n]*])?\{([^{}]*)}": r"![](\1)",
    r"``(?=\w)|''": '"',
    r"\n{3,}": "\n\n",
}


class _Limits(BaseModel):
    time_limit: float | None = None
    memory: float | None = None


class _Problem(BaseModel):
    name: str | dict[str, str] = ""
    type: str | list[str] = ""
    validation: str = ""
    validator_flags: str = ""
    limits: _Limits | None = None


class _Group(BaseModel):
    accept_score: float | None = None
    max_score: float | str | None = None
    output_validator_flags: str = ""
    output_validator_args: list[str | float] = []


Settings = TypeVar("Settings", _Problem, _Group)


def sources(tree: Tree, name: str) -> Iterator[ForeignExercise]:
    for folder in sorted(folders_with(tree, "problem.yaml")):
        package = under(tree, folder)
        problem = _settings(package, "problem.yaml", _Problem)
        names = problem.name if isinstance(problem.name, dict) else {"en": problem.name}
        title = names.get("en") or next(iter(names.values()), "") or PurePosixPath(folder or name).name
        yield ForeignExercise(title, partial(_build, package, problem))


def _settings(package: Tree, path: str, kind: type[Settings]) -> Settings:
    with errors_in(path):
        try:
            return kind.model_validate(yaml.safe_load(text_of(package, path)) or {})
        except (yaml.YAMLError, RecursionError) as error:
            raise UserError("It is not valid YAML.") from error


def _build(package: Tree, problem: _Problem, conversion: Conversion, exercise: ExerciseDefinition) -> None:
    if special := re.search("interactive|multi-pass|submit-answer", f"{problem.type} {problem.validation}"):
        raise NotConvertible("Its question type, %(kind)s, has no equal here.", kind=special[0])
    if any(path.startswith("output_validator") for path in package):
        conversion.note(msg("Its own output validator was left out: outputs are compared word by word."))
    is_scored = "scoring" in problem.type
    if is_scored:
        conversion.note(
            msg("Each test earns its share of its group's score, even if others in the group fail.")
        )
    comparison = _comparison(problem.validator_flags.split())
    stated: dict[str, Any] = {}
    if language := _language(package):
        stated = {"language": language.key, "filename": language.filename}
        stated["references"] = _solutions(package, ("accepted",), language)
        stated["wrong_answers"] = _solutions(package, _WRONG, language)
        conversion.note(
            msg("It is set in %(language)s, and takes no other language.", language=language.name)
        )
    limits = problem.limits or _Limits()
    if not limits.time_limit:
        conversion.note(msg("It states no time limit, so each test has the usual one."))
    exercise.criteria = Criteria(
        **stated,
        cases=_cases(package, problem, comparison),
        comparison=comparison,
        scoring="weighted" if is_scored else "all_or_nothing",
        limits=Limits(
            cpu_seconds=within(limits.time_limit or Limits().cpu_seconds, 0.1, 30, conversion),
            memory_mb=int(within(limits.memory or Limits().memory_mb, 64, 2048, conversion)),
        ),
    )
    _set_statement(under(package, "statement") or under(package, "problem_statement"), conversion, exercise)


def _comparison(flags: list[str]) -> Comparison:
    """The default validator's rules."""
    values = dict(pairwise(flags))

    def tolerance(name: str) -> str | None:
        return values.get(f"float_{name}_tolerance") or values.get("float_tolerance")

    return Comparison.model_validate(
        {
            "match": "exact" if "space_change_sensitive" in flags else "tokens",
            "check_prompts": True,
            "ignore_case": "case_sensitive" not in flags,
            "tolerance": tolerance("absolute"),
            "relative_tolerance": tolerance("relative"),
            "numbers_as_text": not (tolerance("absolute") or tolerance("relative")),
        }
    )


def _cases(package: Tree, problem: _Problem, usual: Comparison) -> list[Case]:
    data = under(package, "data")
    answered = [path[:-3] for path in data if path.endswith(".in") and f"{path[:-3]}.ans" in data]
    stems = sorted((stem for stem in answered if stem.startswith(("sample/", "secret/"))), key=natural_order)
    require_tests(len(stems))
    sizes = Counter(stem.rpartition("/")[0] for stem in stems)
    cases = []
    for stem in stems:
        folder = stem.rpartition("/")[0]
        group, is_sample = _group(data, folder), folder.startswith("sample")
        flags = [*group.output_validator_flags.split(), *map(str, group.output_validator_args)]
        own = _comparison([*problem.validator_flags.split(), *flags])
        score = number(str(group.max_score or group.accept_score or ""), sizes[folder]) / sizes[folder]
        weight = (0 if is_sample else min(score, 1000)) if "scoring" in problem.type else 1
        cases.append(
            Case(
                name=stem.replace("/", " "),
                stdin=text_of(data, f"{stem}.in"),
                stdout=text_of(data, f"{stem}.ans"),
                hidden=not is_sample,
                weight=weight,
                comparison=None if own == usual else own,
            )
        )
    return cases


def _group(data: Tree, folder: str) -> _Group:
    """A group has the settings of those around it, but for the ones that it states."""
    stated: dict[str, Any] = {}
    for place in [*reversed(PurePosixPath(folder).parents), PurePosixPath(folder)]:
        for name in ("testdata.yaml", "test_group.yaml"):
            stated |= _settings(data, str(place / name), _Group).model_dump(exclude_unset=True)
    return _Group(**stated)


def _language(package: Tree) -> Language | None:
    """The first of ours in which the problem has an accepted solution."""
    return next((one for one in all_languages().values() if _solutions(package, ("accepted",), one)), None)


def _solutions(package: Tree, verdicts: tuple[str, ...], language: Language) -> list[Solution]:
    solutions = []
    for verdict in verdicts:
        files = under(package, f"submissions/{verdict}")
        for name in sorted(files):
            if "/" not in name and language_of_file(name) is language:
                source = text_of(files, name)
                if not re.match(r"#!.*python2", source):
                    solutions.append(Solution(source=source, name=name.rpartition(".")[0]))
    return solutions


def _set_statement(files: Tree, conversion: Conversion, exercise: ExerciseDefinition) -> None:
    texts = [name for name in files if re.fullmatch(r"problem(\.[\w-]+)?\.(md|tex)", name)]
    chosen = min(texts, key=lambda name: (name.count(".") > 1 and ".en." not in name, name), default="")
    text = text_of(files, chosen)
    if chosen.endswith(".tex"):
        for pattern, replacement in _LATEX.items():
            text = re.sub(pattern, replacement, text)
        text = with_dollar_maths(text)
        if re.search(r"\\[a-z]", re.sub(r"\$+[^$]*\$+", "", text)):
            conversion.note(msg("Its statement has LaTeX that was not converted."))
    for name in re.findall(r"!\[[^][]*]\(([^\s()]+)", text):
        # LaTeX may leave an image's ending out.
        found = [one for one in (name + end for end in ("", *IMAGES)) if one in files]
        if found and found[0].lower().endswith(IMAGES):
            exercise.images[found[0]] = files[found[0]]
            text = text.replace(f"]({name})", f"]({found[0]})")
        else:
            conversion.note(msg("The statement's file %(name)s was not carried over.", name=name))
    exercise.statement = text.strip() + "\n"
