"""What an exam is marked out of. The file or the teacher says so: a likely scale is only ever proposed."""

from lti_grader.errors import UserError
from lti_grader.formats.course_plan import ExamPlan
from lti_grader.formats.marks import MarkInterval
from lti_grader.messages import msg
from lti_grader.services.imports.existing import ExistingData
from lti_grader.services.imports.incoming import Incoming, Note
from lti_grader.services.imports.options import AboveMaximum, ImportOptions

# A little above the top can be extra credit. More is a slip, such as 75 for 7.5.
EXTRA_CREDIT = 0.2


def fit_to_scales(incoming: Incoming, known: ExistingData, options: ImportOptions) -> None:
    """Apply the teacher's answers about scales, and leave in ``incoming`` the questions still open."""
    own = {exam.key: exam for exam in known.exams if exam.cohort_id == known.cohort_id}
    for exam in incoming.plan.exams:
        if exam.id in incoming.proposed_scales:
            if exam.id in options.scales:
                exam.maximum = options.scales[exam.id]
            elif exam.id in own:
                exam.minimum, exam.maximum = own[exam.id].minimum, own[exam.id].maximum
            else:
                continue
            incoming.proposed_scales.remove(exam.id)
        _fit_marks(incoming, exam, options.above_top)


def _fit_marks(incoming: Incoming, exam: ExamPlan, above_top: AboveMaximum | None) -> None:
    marks, title, top = incoming.marks[exam.id], exam.title or exam.id, exam.maximum or 0.0
    if top <= exam.minimum:
        raise UserError("Full marks must be above the lowest mark.")
    for key, mark in list(marks.items()):
        if mark is None or exam.minimum <= mark.low <= mark.high <= top:
            continue
        is_above = mark.high > top
        if is_above and above_top == AboveMaximum.FULL and mark.high <= top * (1 + EXTRA_CREDIT):
            incoming.notes.append(Note(title, msg("%(mark)s counts as full marks.", mark=mark.value), key))
            marks[key] = MarkInterval(min(mark.low, top), top)
            continue
        cause = msg(
            "%(mark)s is outside the scale of %(minimum)s to %(maximum)s.",
            mark=mark.value,
            minimum=exam.minimum,
            maximum=top,
        )
        (incoming.above_top if is_above and above_top is None else incoming.notes).append(
            Note(title, cause, key)
        )
        del marks[key]


def refuse_open_questions(incoming: Incoming) -> None:
    for exam in incoming.plan.exams:
        if exam.id in incoming.proposed_scales:
            raise UserError(
                "The file does not say what “%(exam)s” is marked out of. Give its full marks.",
                exam=exam.title or exam.id,
            )
    if incoming.above_top:
        raise UserError(
            "“%(exam)s” has marks above full marks. Correct its scale, or say what to do with them.",
            exam=incoming.above_top[0].place,
        )
