"""Converts other systems' exercises. Each keeps its own rules, and what cannot be kept is listed."""

from lti_grader.errors import UserError
from lti_grader.exercises.convert import coderunner, kattis, vpl
from lti_grader.exercises.convert.conversion import Conversion, ForeignExercise, convert_one
from lti_grader.exercises.definitions import folder_name
from lti_grader.exercises.trees import Tree

__all__ = ["Conversion", "convert"]


def convert(tree: Tree, name: str) -> list[Conversion]:
    """Every exercise in a file or folder called ``name``. A damaged file refuses them all."""
    sources: list[ForeignExercise] = [
        one for system in (coderunner, vpl, kattis) for one in system.sources(tree, name)
    ]
    if not sources:
        raise UserError(
            "%(file)s holds no CodeRunner question, VPL cases file or backup, or Kattis problem.", file=name
        )
    keys: set[str] = set()
    conversions = []
    for source in sources:
        keys.add(key := folder_name("-".join(source.title.lower().split()), keys))
        conversions.append(convert_one(source, key))
    return conversions
