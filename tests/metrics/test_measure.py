import pickle
import subprocess
import sys
import threading
import unicodedata

import pytest

from lti_grader.metrics import LIVE_METRICS, METRICS, Measurement, combine, measure, measure_many
from tests.support.programs import (
    LETTER_GRADES,
    MENU,
    PROGRAMS,
    SUM_OF_EVENS,
    WORD_COUNTS,
    differences_from_radon,
)


def test_a_script_is_measured_with_its_top_level_code():
    metrics = measure(SUM_OF_EVENS).metrics
    expected = {"sloc": 8, "mccabe": 3, "blocks": 2, "nesting_depth": 2, "loops": 1, "conditionals": 1}
    expected |= {"keywords": 2, "tokens": 39, "identifiers": 3, "calls": 3, "assignments": 5, "parses": 1}
    assert {name: metrics[name] for name in expected} == expected
    assert tuple(metrics) == METRICS


@pytest.mark.parametrize("source", [*PROGRAMS, "", "# only\n\n", "x = 1"])
def test_metrics_that_radon_defines_agree_with_it(source):
    assert differences_from_radon(source) == {}


def test_mccabe_is_one_plus_every_decision_wherever_it_is():
    closure = "def outer(x):\n    def inner(y):\n        return 1 if y else 2\n    return inner(x)\n"
    method = "class Box:\n    def get(self):\n        return self.a or self.b\n"
    assert measure(closure + method).metrics["mccabe"] == 3


def test_elif_does_not_nest_but_an_if_under_else_does():
    assert measure("if a:\n    f()\nelif b:\n    g()\n").metrics["nesting_depth"] == 1
    assert measure("if a:\n    f()\nelse:\n    if b:\n        g()\n").metrics["nesting_depth"] == 2


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("    ", "\t"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.rstrip(),
        lambda text: unicodedata.normalize("NFD", text),
    ],
)
def test_a_program_measures_the_same_however_it_was_saved(resave):
    source = LETTER_GRADES + "print('niño')\n"
    assert measure(resave(source)) == measure(source)


@pytest.mark.parametrize(
    ("source", "concepts"),
    [
        (SUM_OF_EVENS, {"standard_io", "conditionals", "while_loops"}),
        (LETTER_GRADES, {"standard_io", "conditionals", "for_loops", "functions", "lists"}),
        (WORD_COUNTS, {"standard_io", "for_loops", "functions", "file_io", "lists"}),
        ("print(1)\nwhile False:\n    open('x')\n", {"standard_io"}),
    ],
)
def test_concepts_come_from_live_constructs(source, concepts):
    assert set(measure(source).concepts) == concepts


def test_the_fingerprint_ignores_strings_and_spacing_but_not_logic():
    fingerprint = measure(SUM_OF_EVENS).fingerprint
    assert (
        measure(SUM_OF_EVENS.replace('"Total:"', "('Suma')").replace(" % ", "%")).fingerprint == fingerprint
    )
    assert len(set(measure(SUM_OF_EVENS.replace("<=", "<")).fingerprint) - set(fingerprint)) == 1


def test_the_fingerprint_ignores_names():
    template = "def {0}({1}):\n    {2} = {1} + 1\n    return {2} * {1}\nprint({0}({1}=int(input())))\n"
    short, long = (
        measure(template.format(*names)) for names in (("f", "n", "sum"), ("grow", "size", "total"))
    )
    assert short.fingerprint == long.fingerprint


def test_the_fingerprint_is_the_same_in_another_process():
    code = "import sys; from lti_grader.metrics import measure; print(measure(sys.stdin.read()).fingerprint)"
    output = subprocess.run([sys.executable, "-c", code], input=MENU, capture_output=True, text=True).stdout
    assert output.strip() == str(measure(MENU).fingerprint)


@pytest.mark.parametrize("source", [LETTER_GRADES, "print 'é'\n", ""])
def test_a_measurement_survives_storage(source):
    original = measure(source)
    stored = Measurement.from_bytes(original.to_bytes())
    assert (stored.metrics, stored.live, stored.problem) == (
        original.metrics,
        original.live,
        original.problem,
    )
    assert pickle.loads(pickle.dumps(stored)) == original
    assert len(original.to_bytes()) < 500
    assert list(memoryview(stored.live_bytes).cast("f")) == pytest.approx(
        [stored.live[n] for n in LIVE_METRICS]
    )


def test_a_record_of_another_version_is_never_misread():
    with pytest.raises(ValueError, match="version 999"):
        Measurement.from_bytes((999).to_bytes(2, "little") + measure("").to_bytes()[2:])


def test_an_attempts_files_add_up_but_copies_and_empty_files_add_no_work():
    first, second = measure(SUM_OF_EVENS), measure(LETTER_GRADES)
    both = combine([first, second])
    whole = measure(SUM_OF_EVENS + LETTER_GRADES)
    for name in ("sloc", "mccabe", "nesting_depth", "mean_line_length"):
        assert both.metrics[name] == pytest.approx(whole.metrics[name])
    assert combine([first, second, first, measure("")]).live == both.live
    assert not combine([first, measure("print 1")]).parses


def test_a_large_batch_is_measured_in_order_from_a_thread():
    sources = [f"print({number})\n#{'x' * 50_000}\n" for number in range(80)]
    results, reports = [], []
    worker = threading.Thread(
        target=lambda: results.extend(measure_many(sources, progress=lambda *report: reports.append(report)))
    )
    worker.start()
    worker.join()
    assert results == [measure(source) for source in sources]
    assert reports == sorted(reports)
    assert reports[-1] == (80, 80)


def test_each_file_of_a_batch_has_its_own_starter():
    assert [file.has_work for file in measure_many([MENU, MENU], ["", MENU])] == [True, False]
