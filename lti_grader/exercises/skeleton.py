"""The folder that a new exercise starts as."""

from lti_grader.exercises.cases import HIDDEN
from lti_grader.exercises.manifests import EXERCISE, as_toml
from lti_grader.exercises.reading import SOLUTIONS, STATEMENT, TESTS, UNNAMED
from lti_grader.exercises.trees import Tree
from lti_grader.languages import language_named


def skeleton(name: str, language_key: str) -> Tree:
    """A whole exercise, to be written over: it doubles a number."""
    language = language_named(language_key)
    title = name.replace("-", " ").replace("_", " ").capitalize()
    return {
        EXERCISE: as_toml({"title": title, "language": language.key}),
        STATEMENT: b"Read a whole number, and print its double.\n",
        f"{SOLUTIONS}/{UNNAMED}{language.suffixes[0]}": language.example.encode(),
        f"{TESTS}/small.in": b"21\n",
        f"{TESTS}/small.out": b"42\n",
        f"{TESTS}/{HIDDEN}/negative.in": b"-4\n",
    }
