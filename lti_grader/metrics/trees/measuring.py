"""Measure one file in a language that has a grammar."""

from radon.metrics import mi_compute

from lti_grader.languages import Language
from lti_grader.metrics.record import Measurement
from lti_grader.metrics.trees.program import ParsedProgram, concepts_used, read_program
from lti_grader.metrics.trees.tally import fingerprint, tally, text_metrics
from lti_grader.metrics.working import as_live


def measure(source: str, starter: str, language: Language) -> Measurement:
    program = read_program(source, language, starter)
    metrics = text_metrics(program.text, language.lexicon) | tally(program.statements, program.statements)
    metrics["logical_lines"] = metrics["statements"]
    metrics["parses"] = program.problem is None
    metrics["maintainability"] = mi_compute(
        metrics["halstead_volume"], metrics["mccabe"], metrics["statements"], metrics["commented_percent"]
    )
    return Measurement.pack(
        metrics, live_metrics(program), concepts_used(program), fingerprint(program.live), program.problem
    )


def live_metrics(program: ParsedProgram) -> dict[str, float]:
    return as_live(tally(program.live, program.statements), parses=program.problem is None)
