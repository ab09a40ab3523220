"""One measurement for the files of one attempt."""

from collections.abc import Sequence

from lti_grader.metrics.record import Measurement

_HIGHEST = frozenset({"max_line_length", "nesting_depth", "distinct_operators"})
# Each average, with the metric that weights it. All other metrics add up.
_AVERAGES = {
    "code_ratio": "lines",
    "comment_ratio": "lines",
    "mean_line_length": "sloc",
    "mean_identifier_length": "identifiers",
    "halstead_difficulty": "statements",
    "maintainability": "statements",
}


def combine(measurements: Sequence[Measurement]) -> Measurement:
    """Merge one or more files. A copy of another file adds nothing to the live metrics."""
    if len(measurements) == 1:
        return measurements[0]
    working = list({file.fingerprint: file for file in measurements if file.has_work}.values())
    return Measurement.pack(
        _merge([file.metrics for file in measurements]),
        _merge([file.live for file in working or measurements[:1]]),
        {concept for file in working for concept in file.concepts},
        {statement for file in working for statement in file.fingerprint},
        next((file.problem for file in measurements if not file.parses), None),
    )


def _merge(files: list[dict[str, float]]) -> dict[str, float]:
    merged = {name: sum(file[name] for file in files) for name in files[0]}
    for name in merged:
        if name in _HIGHEST:
            merged[name] = max(file[name] for file in files)
        elif weight := _AVERAGES.get(name):
            merged[name] = sum(file[name] * file[weight] for file in files) / (merged[weight] or 1)
    merged["parses"] = min(file["parses"] for file in files)
    merged["mccabe"] -= len(files) - 1
    return merged
