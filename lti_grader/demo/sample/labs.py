"""The sample course's assignments, read from the exercise folders in ``course/``."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from lti_grader.exercises.definitions import ExerciseDefinition
from lti_grader.exercises.reading import read_assignments
from lti_grader.exercises.trees import tree_of_path
from lti_grader.marking.criteria import Criteria

FOLDER = Path(__file__).with_name("course")


class SampleExercise(NamedTuple):
    """An exercise, with the three programs that generated students hand in."""

    key: str
    title: str
    statement: str
    criteria: Criteria
    reference: str
    clumsy: str
    faulty: str
    faulty_score: float


class Lab(NamedTuple):
    key: str
    title: str
    concept: str
    exercises: list[SampleExercise]


@cache
def labs() -> list[Lab]:
    return [
        Lab(lab.key, lab.title, lab.exercises[0].concepts[0], list(map(_with_programs, lab.exercises)))
        for lab in read_assignments(tree_of_path(FOLDER), FOLDER.name)
    ]


def _with_programs(exercise: ExerciseDefinition) -> SampleExercise:
    criteria = exercise.criteria
    (reference, clumsy), (faulty,) = criteria.references, criteria.wrong_answers
    # Its name says how many tests it passes, so that a course can be generated with no sandbox.
    score = int(faulty.name.removeprefix("passes-")) / len(criteria.cases)
    programs = (reference.source, clumsy.source, faulty.source)
    return SampleExercise(exercise.key, exercise.title, exercise.statement, criteria, *programs, score)
