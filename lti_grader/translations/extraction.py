"""Bringing the catalogues in step with the source: ``python -m lti_grader.translations``."""

import ast
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po, write_po

from lti_grader.translations import CATALOGUES

PACKAGE = CATALOGUES.parent


def _error_classes() -> set[str]:
    """UserError and all that derive from it, found without importing them."""
    bases = [
        (node.name, {ast.unparse(base).rpartition(".")[2] for base in node.bases})
        for path in PACKAGE.rglob("*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef)
    ]
    known = {"UserError"}
    while derived := {name for name, parents in bases if parents & known} - known:
        known |= derived
    return known


def extract(checkout: Path = PACKAGE.parent) -> Catalog:
    """Every sentence that a page can show. The command line and the practice LMS speak English only."""
    keywords = {
        **DEFAULT_KEYWORDS,
        **dict.fromkeys({"msg", "lazy_gettext", "_l", *_error_classes()}),
    }
    sources = [
        ("lti_grader/cli/**", "ignore"),
        ("lti_grader/demo/**", "ignore"),
        ("templates/practice_lms/**", "ignore"),
        ("**.py", "python"),
        ("**.html", "jinja2"),
    ]
    jinja = {"extensions": "jinja2.ext.do", "trimmed": "true", "newstyle_gettext": "true", "silent": "false"}
    catalogue = Catalog()
    for folder in ("lti_grader", "templates"):
        methods = [(pattern.removeprefix(f"{folder}/"), method) for pattern, method in sources]
        found = extract_from_dir(checkout / folder, methods, {"**.html": jinja}, keywords)
        for filename, _line, text, _comments, context in found:
            catalogue.add(text, locations=[(f"{folder}/{filename}", 0)], context=context)
    return catalogue


def is_translated(entry: Message) -> bool:
    return all(entry.string) if entry.pluralizable and entry.string else bool(entry.string)


def _may_be_stored(entry: Message) -> bool:
    """Whether a database may hold the sentence. One that was retired before has no locations left."""
    in_pages = [name.startswith(("templates/", "lti_grader/web/")) for name, _ in entry.locations]
    return is_translated(entry) and not (in_pages and all(in_pages))


def refresh() -> dict[str, int]:
    """Add new sentences to each catalogue, retire unused ones, and count those left to translate."""
    sentences = extract()
    untranslated = {}
    for path in sorted(CATALOGUES.glob("*.po")):
        with path.open("rb") as file:
            catalogue = read_po(file)
        catalogue.update(sentences, no_fuzzy_matching=True, update_creation_date=False)
        catalogue.obsolete = {
            key: entry
            for key, entry in catalogue.obsolete.items()
            if key not in catalogue and _may_be_stored(entry)
        }
        with path.open("wb") as file:
            write_po(file, catalogue, width=0, sort_by_file=True, include_lineno=False)
        untranslated[path.name] = sum(not is_translated(entry) for entry in catalogue if entry.id)
    return untranslated
