"""What each system adds to the title of a gradebook's column, and what that says of its marks."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from lti_grader.formats.headers import fold, folded
from lti_grader.formats.marks import parse_number


class ColumnKind(Enum):
    POINTS = auto()
    """Marks as they were given."""
    DERIVED = auto()
    """Another form of marks, such as a percentage or a letter."""
    SCALE = auto()
    """What the column of the same title is out of or, with no title, the column before it."""
    OTHER = auto()


class Heading(NamedTuple):
    title: str
    """The activity's own name."""
    holds: ColumnKind = ColumnKind.POINTS
    out_of: float | None = None

    @property
    def has_marks(self) -> bool:
        return self.holds in (ColumnKind.POINTS, ColumnKind.DERIVED)


_NUMBER = r"(?P<points>\d[\d.,]{0,15})"
# "Final [Total Pts: 25 Score] |664617". A total is "up to" its points, and the last word is the cells' form.
BLACKBOARD = re.compile(rf"(?P<title>.+) \[[^][:]+: ?\D{{0,15}}{_NUMBER} ?(?P<form>[^][]*)](?: ?\|\S+)?")
# "Final Points Grade <Numeric MaxPoints:25 Weight:40>"
BRIGHTSPACE = re.compile(
    r"(?P<title>.+?) (?P<form>(?:Points|Weighted|Text) Grade|(?:Scheme|Grade) Symbol|Numerator|Denominator)"
    rf"(?: <(?:\w+ MaxPoints:{_NUMBER})?.*>)?"
)
# Gradescope follows each assignment with its points, time and lateness. One assignment's export has more.
GRADESCOPE = re.compile(
    r"(?:(?P<title>.+) - |Total )?"
    r"(?:(?P<scale>Max Points)|Submission (?:Time|ID|Count)|View Count|Lateness \(H:M:S\))",
    re.IGNORECASE,
)
# Moodle writes "Quiz: Midterm (Real)", and Canvas "Midterm (1234)".
MOODLE = re.compile(r"(?:[^:]{1,40}: ?)?(?P<title>.+) \((?P<form>[^()]*)\)")
CANVAS = re.compile(r"(?P<title>.+) \(\d+\)")
OWN_SCALE = re.compile(
    r"(?:(?<![\d/])/(?! ?20\d\d)|\bout of|\bmax\.?:?|\bsobre|\(0 ?[-–]) ?(\d{1,4}(?:[.,]\d+)?) ?[)\]]?$"
    r"|\((\d{1,4}(?:[.,]\d+)?) ?p(?:oin)?ts\)$",
    re.IGNORECASE,
)

# "Maximum" alone may be a student's best of several tries.
SCALE_TITLES = folded("out of, points possible, maximum grade, calificación máxima, note maximale")
FEEDBACK = folded("feedback, retroalimentación, comentarios, commentaire, comentários")
REAL = folded("real, punkte, brut, valeur, reale, numerico")
SCORE = folded(", score, puntuación, pontuação, note, punktzahl, punteggio")
LETTER = folded("letter, letra, lettre, buchstabe, lettera")
PERCENTAGE = folded("percentage, porcentaje, porcentagem, pourcentage, prozent, prozentsatz, percentuale")


@lru_cache(maxsize=4096)
def read_heading(header: str) -> Heading:
    if len(header) > 500:
        return Heading(header)
    if found := BLACKBOARD.fullmatch(header):
        return _blackboard(found)
    if found := BRIGHTSPACE.fullmatch(header):
        return _brightspace(found)
    if found := GRADESCOPE.fullmatch(header):
        return Heading(found["title"] or "", ColumnKind.SCALE if found["scale"] else ColumnKind.OTHER)
    if fold(header) in SCALE_TITLES:
        return Heading("", ColumnKind.SCALE)
    if found := CANVAS.fullmatch(header):
        return Heading(found["title"])
    if found := MOODLE.fullmatch(header):
        form = fold(found["form"])
        if form in REAL | FEEDBACK:
            return Heading(found["title"], ColumnKind.POINTS if form in REAL else ColumnKind.OTHER)
        if form in PERCENTAGE | LETTER:
            return Heading(found["title"], ColumnKind.DERIVED)
    if header.endswith(("(%)", "[%]", " %")) and not header[:-1].rstrip()[-1:].isdigit():
        return Heading(header, out_of=100.0)
    stated = OWN_SCALE.search(header[-40:])
    return Heading(header, out_of=_points(stated[1] or stated[2]) if stated else None)


def short_names(header: str) -> set[str]:
    """The keys by which a column can be asked for."""
    header = re.sub(r" \[\d+]$", "", header[:500])
    wholes = (header, header.rpartition("(")[0], OWN_SCALE.sub("", header))
    names = [name for whole in wholes for name in (whole, whole.partition(":")[2])]
    return {fold(name) for name in (*names, read_heading(header).title) if name}


def _blackboard(found: re.Match[str]) -> Heading:
    form = fold(found["form"])
    if form in PERCENTAGE:  # The cells have no percent sign.
        return Heading(found["title"], out_of=100.0)
    # An institution's own scheme, such as 1 to 7, shows marks that are not out of the points.
    return Heading(found["title"], out_of=_points(found["points"]) if form in SCORE | LETTER else None)


def _brightspace(found: re.Match[str]) -> Heading:
    holds = {
        "Points Grade": ColumnKind.POINTS,
        "Numerator": ColumnKind.POINTS,
        "Denominator": ColumnKind.SCALE,
        "Text Grade": ColumnKind.OTHER,
    }.get(found["form"], ColumnKind.DERIVED)
    return Heading(found["title"], holds, _points(found["points"]) if holds is ColumnKind.POINTS else None)


def _points(text: str | None) -> float | None:
    return parse_number(text or "") or None
