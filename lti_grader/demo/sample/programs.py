"""Programs as students of different skill might write them."""

import ast
import random
import re
from typing import NamedTuple

from lti_grader.demo.sample.labs import SampleExercise

UNUSUAL = """\
def read_until(stop):
    numbers = []
    while len(numbers) == 0 or numbers[-1] != stop:
        numbers = numbers + [int(input().strip())]
    return numbers[:-1]


def sign(number):
    return (number > 0) - (number < 0)


signs = [sign(number) for number in read_until(0)]
print((len(signs) + sum(signs)) // 2)
"""
DISGUISED = """\
# Counts the positive ones
def direction(x):
  return (x>0) - (x<0)

def get_values(end):
  tries = 0
  values = []
  while len(values)==0 or values[-1]!=end:
    values = values + [int(input().strip())]
  return values[:-1]

result = [direction(x) for x in get_values(0)]
print((len(result) + sum(result)) // 2)
"""


class SampleProgram(NamedTuple):
    source: str
    score: float
    """The share of the exercise's cases that it passes."""


def right(exercise: SampleExercise, neatness: float, rng: random.Random) -> SampleProgram:
    """``neatness``, from 0 to 1, is the chance of each good habit."""
    source = exercise.reference if rng.random() < neatness else exercise.clumsy
    return SampleProgram(_in_own_style(source, exercise, neatness, rng), 1.0)


def wrong(exercise: SampleExercise, neatness: float, rng: random.Random) -> SampleProgram:
    source = _in_own_style(exercise.faulty, exercise, neatness, rng)
    if rng.random() < 0.3 * (1 - neatness):
        # The last bracket is never closed.
        return SampleProgram(source.rstrip().removesuffix(")") + "\n", 0.0)
    return SampleProgram(source, exercise.faulty_score)


def _in_own_style(source: str, exercise: SampleExercise, neatness: float, rng: random.Random) -> str:
    if rng.random() > neatness:
        source = _with_letters_for_names(source, rng)
    if rng.random() < 0.3:
        source = re.sub(r"(?m)^(?:    )+", lambda indent: indent[0][: len(indent[0]) // 2], source)
    return f"# {exercise.title}\n{source}" if rng.random() < neatness else source


def _with_letters_for_names(source: str, rng: random.Random) -> str:
    tree = ast.parse(source)
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    parameters = [node for node in ast.walk(tree) if isinstance(node, ast.arg)]
    names = sorted(
        {use.id for use in uses if isinstance(use.ctx, ast.Store)} | {one.arg for one in parameters}
    )
    letters = dict(zip(names, rng.sample("abcdkmnpqstxyz", len(names)), strict=True))
    for use in uses:
        use.id = letters.get(use.id, use.id)
    for parameter in parameters:
        parameter.arg = letters[parameter.arg]
    return ast.unparse(tree) + "\n"
