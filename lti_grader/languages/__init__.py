"""The programming languages, a record for each. Importing this loads no parser."""

from lti_grader.languages.definitions.python import LANGUAGE as PYTHON
from lti_grader.languages.lexicon import Token
from lti_grader.languages.record import Language
from lti_grader.languages.registry import (
    all_languages,
    clean_name,
    editor_modes,
    is_source_name,
    language_named,
    language_of_file,
    language_of_files,
    languages_of,
)

__all__ = [
    "PYTHON",
    "Language",
    "Token",
    "all_languages",
    "clean_name",
    "editor_modes",
    "is_source_name",
    "language_named",
    "language_of_file",
    "language_of_files",
    "languages_of",
]
