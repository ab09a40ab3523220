"""Source text to numbers. Nothing here runs the text, and no text makes it fail."""

from lti_grader.metrics.combining import combine
from lti_grader.metrics.concepts import DEFAULT_CONCEPTS
from lti_grader.metrics.measuring import measure, measure_many
from lti_grader.metrics.names import LIVE_METRICS, METRIC_LABELS, METRICS
from lti_grader.metrics.record import METRICS_VERSION, Measurement

__all__ = [
    "DEFAULT_CONCEPTS",
    "LIVE_METRICS",
    "METRICS",
    "METRICS_VERSION",
    "METRIC_LABELS",
    "Measurement",
    "combine",
    "measure",
    "measure_many",
]
