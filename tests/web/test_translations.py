import re
from types import SimpleNamespace

import pytest
from babel.messages import Catalog
from babel.messages.pofile import read_po

from lti_grader import translations
from lti_grader.messages import msg
from lti_grader.services.translation import in_course_language
from lti_grader.translations import CATALOGUES, LANGUAGES, extraction, sentence
from lti_grader.translations.extraction import extract, is_translated


def fields(text):
    return set(re.findall(r"%\(\w+\)[\d.+]*[a-z]|%%|%", text))


def forms(text):
    return [text] if isinstance(text, str) else list(text)


@pytest.fixture(scope="module")
def sentences():
    return extract()


@pytest.fixture(scope="module", params=sorted(LANGUAGES.keys() - {"en"}))
def entries(request):
    """The finished translations of one language."""
    with (CATALOGUES / f"{request.param}.po").open("rb") as file:
        return [entry for entry in read_po(file) if entry.id and is_translated(entry) and not entry.fuzzy]


def test_no_sentence_lacks_its_translation(sentences, entries):
    translated = {(entry.context, entry.id) for entry in entries}
    missing = [each.id for each in sentences if each.id and (each.context, each.id) not in translated]
    assert not missing, "Run `make translations`, and fill in the empty entries."


def test_translations_keep_their_placeholders_and_add_no_markup(entries):
    assert len(entries) > 500
    for entry in entries:
        for english, translated in zip(forms(entry.id), forms(entry.string), strict=True):
            assert fields(translated) == fields(english), english
            # A template's sentence is trusted as markup, and some stand in attributes.
            assert set(translated) & set('<>"&') <= set(english), english


def test_extraction_covers_templates_messages_and_every_kind_of_error(sentences):
    assert "Who needs help" in sentences
    assert "Has never opened the tool." in sentences
    assert "Your session has ended. Open the activity again from your course." in sentences
    assert "Exam to estimate" in sentences


def test_a_gradebook_comment_is_in_the_teachers_language_unless_the_course_sets_one():
    def comment(language, locale):
        course = SimpleNamespace(settings=SimpleNamespace(language=language), locale=locale)
        return in_course_language(course, msg("Continuous assessment"))

    assert comment(None, "es_mx") == "Evaluación continua"
    assert comment("en", "es") == comment(None, "fr") == "Continuous assessment"


def test_values_are_localised_and_nested_messages_translated():
    message = ["%(what)s: %(a).1f, %(b)s, %(n)d%%", {"what": ["Lists", {}], "a": 2.25, "b": 0.5, "n": 3}]
    assert sentence("es", message) == "Listas: 2,2, 0,5, 3%"


def test_a_stored_sentence_keeps_its_translation_once_the_code_has_retired_it(tmp_path, monkeypatch):
    (tmp_path / "es.po").write_text(
        '#: lti_grader/assessment/reasons.py\nmsgid "A reason"\nmsgstr "Un motivo"\n\n'
        '#: templates/home/index.html\nmsgid "A heading"\nmsgstr "Un encabezado"\n'
    )
    for module in translations, extraction:
        monkeypatch.setattr(module, "CATALOGUES", tmp_path)
    monkeypatch.setattr(extraction, "extract", Catalog)
    for _ in range(2):
        extraction.refresh()
    spanish = translations.catalogue.__wrapped__("es")
    assert (spanish.gettext("A reason"), spanish.gettext("A heading")) == ("Un motivo", "A heading")
