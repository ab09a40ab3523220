"""What a toolchain's support library and the marker tell each other. A language without one does without.

The library reads the environment:

- ``LTI_CALL``: the number of the call to make, in place of ``main``.
- ``LTI_SEED``: where random numbers start.
- ``LTI_TRIAL``: ``open`` if more input can be asked for, or ``ended``. Lines are echoed as they are read.

It writes in the standard output: an empty prompt at each of a test's first 2,000 reads, and records between
two marks. A record's first line is ``waiting``, ``imported``, ``value`` or ``error``. A value follows as a
literal. An error has a line of its classes, one of its text, and a ``file:line`` a frame, innermost first.
"""

import re
from collections.abc import Callable, Container

from lti_grader.languages.toolchain import Place
from lti_grader.marking.sandbox import RunResult
from lti_grader.marking.sandbox.inside.channel import RECORD_END, RECORD_START, WORK

MARKS_KB = 16
"""Room in the output for what the library writes."""
_RECORD = re.compile(f"{RECORD_START}([^{RECORD_START}{RECORD_END}]*){RECORD_END}?")
_IMPORTED = f"{RECORD_START}imported{RECORD_END}"
_FRAME = re.compile(r"^(.+):(\d{1,8})\b", re.MULTILINE)


def with_records(run: RunResult, origin: Callable[[str, int], Place], files: Container[str]) -> RunResult:
    """The run with its records moved from its output to its report, as Python's runner would give them."""
    report = list(run.report)
    for record in _RECORD.findall(run.stdout):
        kind, _, body = record.partition("\n")
        if kind == "error":
            classes, text, trace = [*body.split("\n", 2), "", ""][:3]
            places = (origin(name.removeprefix(WORK), int(line)) for name, line in _FRAME.findall(trace))
            name, line = next((place for place in places if place[0] in files), ("", 0))
            report.append([kind, classes, text or run.stderr.strip()[-500:], name, str(line)])
        else:
            report.append([kind, body] if kind == "value" else [kind])
    # What global objects print as they are made is no part of a call's output.
    return run._replace(stdout=_RECORD.sub("", run.stdout.rpartition(_IMPORTED)[2]), report=report)
