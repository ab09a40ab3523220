"""How alike programs are, in any language. It knows nothing of students, and no text makes it fail."""

from lti_grader.similarity.fingerprints import FINGERPRINT_VERSION, Fingerprint, fingerprint
from lti_grader.similarity.index import ALIKE, SimilarityIndex, clusters
from lti_grader.similarity.passages import Passage, Span, earliest_with, matching_passages
from lti_grader.similarity.statements import Source, sources

__all__ = [
    "ALIKE",
    "FINGERPRINT_VERSION",
    "Fingerprint",
    "Passage",
    "SimilarityIndex",
    "Source",
    "Span",
    "clusters",
    "earliest_with",
    "fingerprint",
    "matching_passages",
    "sources",
]
