"""The laws of an estimate, tried on real courses at several dates. Each figure is the worst breach found.

python -m benchmarks.laws --data DIR [--seeds 2]
"""

import argparse
import warnings
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from benchmarks.accuracy import load
from lti_grader.assessment.options import SUSPICION, Options
from lti_grader.assessment.training import train
from lti_grader.formats.course_folder import read_course_folder
from lti_grader.metrics import measure
from tests.support import laws

COURSES = {
    "codebench": ("exam_mean", "2019-04-15", "2019-05-25"),
    "codebench-history": ("exam7", "2019-05-05"),
    "penn": ("midterm2", "2020-11-01"),
    "oulad-2013": ("exam", "2014-02-01"),
}


def with_restyled_code(path, course):
    """A quarter of the class has longer names, comments and another layout."""
    chosen = {each.id for each in course.students[::4]}
    code = {
        (line.student, line.assignment, line.exercise, line.submitted_at): measure(laws.restyled(line.source))
        for line in read_course_folder(path).submissions()
        if line.student in chosen
    }
    return [each._replace(code=code.get(each[:4], each.code)) for each in course.work]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", SyntaxWarning)
    for name, (target, *dates) in COURSES.items() if arguments.data else ():
        course = load(arguments.data / name)
        course = replace(course, exams=[course.exam(target)])
        restyled = with_restyled_code(arguments.data / name, course) if name == "codebench" else None
        for use, without, kept in (("released", SUSPICION, laws.FOR_RELEASE), ("staff", (), laws.FOR_STAFF)):
            model, breaches = train(course, Options(target={target: 1}, without=without)), defaultdict(list)
            for as_of in (None, *(datetime.fromisoformat(f"{date}T00:00Z") for date in dates)):
                trial = laws.Trial(model, course, as_of, 0)
                for law in kept * arguments.seeds:
                    breaches[law.__name__].append(law(trial))
                if restyled:
                    breaches["style_changes_nothing"] += map(abs, trial.moves(work=restyled).values())
            for law, found in breaches.items():
                verdict = "kept" if max(found) <= laws.TOLERANCE else "BROKEN"
                print(f"{name:18} {use:9} {law:50} {max(0, *found):6.2%} of the scale  {verdict}", flush=True)


if __name__ == "__main__":
    main()
