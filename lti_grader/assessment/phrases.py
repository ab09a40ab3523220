"""How a reason describes work that is low or high on each overall measure."""

from lti_grader.messages import msg

LEVEL_NAMES = msg("very low"), msg("low"), msg("average"), msg("high"), msg("very high")

_SCORES = (
    msg("Scores are lower than is usual in the class"),
    msg("Scores are higher than is usual in the class"),
)
_ATTEMPTS = msg("Takes fewer attempts than is usual"), msg("Takes more attempts than is usual")
_DEADLINE = (
    msg("Tends to hand in close to the deadline, or after it"),
    msg("Tends to hand in well before the deadline"),
)
_START = (
    msg("Tends to hand in soon after an exercise opens"),
    msg("Tends to hand in long after an exercise opens"),
)
_LIKENESS = (
    msg("Files resemble classmates' earlier ones less often than is usual"),
    msg("Files resemble classmates' earlier ones more often than is usual"),
)
_BURSTS = (
    msg("Solutions arrive seconds apart less often than is usual"),
    msg("Solutions arrive seconds apart more often than is usual"),
)

LOW_AND_HIGH = {
    "score": _SCORES,
    "score_rank": _SCORES,
    "recent_rank": (
        msg("Recent scores are lower than is usual in the class"),
        msg("Recent scores are higher than is usual in the class"),
    ),
    "parses": (
        msg("Files have syntax errors more often than is usual"),
        msg("Files seldom have syntax errors"),
    ),
    "efficient_credit": _ATTEMPTS[::-1],
    "attempts": _ATTEMPTS,
    "log_attempts": _ATTEMPTS,
    "first_try": _ATTEMPTS[::-1],
    "on_time": (
        msg("Work is late more often than is usual"),
        msg("Work is on time more often than is usual"),
    ),
    "days_early": _DEADLINE,
    "head_start": _DEADLINE,
    "days_taken": _START,
    "prompt_credit": _START[::-1],
    "active_weeks": (
        msg("Earned credit in fewer weeks than is usual"),
        msg("Earned credit in more weeks than is usual"),
    ),
    "last_work": (msg("The last credited work is older than is usual"), msg("Has kept working up to now")),
    "independent_credit": _LIKENESS[::-1],
    "repeats": _LIKENESS,
    "unhurried_credit": _BURSTS[::-1],
    "bursts": _BURSTS,
    "own_credit": (
        msg("More solutions than is usual resemble earlier files or arrive seconds apart"),
        msg("Fewer solutions than is usual resemble earlier files or arrive seconds apart"),
    ),
    "early_credit": (
        msg("Tends to hand in after most classmates"),
        msg("Tends to hand in before most classmates"),
    ),
}
