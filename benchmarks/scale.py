"""Time and memory for a generated course, and for one with ten times the students, each with 70 files."""

import argparse
import gzip
import json
import os
import random
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

EXERCISES = 70
CONCEPTS = ("standard_io", "conditionals", "while_loops", "for_loops", "functions", "file_io", "lists")
START = datetime(2025, 2, 3, tzinfo=UTC)
PAGES = ("", "help", "reteach", "students", "trust", "release", "assignments")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def write_course(folder: Path, students: int) -> None:
    generator = random.Random(0)
    folder.mkdir()
    with (
        gzip.open(folder / "submissions.jsonl.gz", "wt", 1) as work,
        (folder / "grades.csv").open("w") as grades,
    ):
        print("student,section,final", file=grades)
        for student in range(students):
            ability = generator.random()
            print(
                f"s{student},{student % 10},{min(10, max(0, generator.gauss(10 * ability, 1))):.1f}",
                file=grades,
            )
            for exercise in range(EXERCISES):
                due_at = START + timedelta(weeks=1 + exercise // 5)
                steps = "".join(
                    f"    if n % {generator.randrange(2, 30)} == {step}:\n"
                    f"        total += n * {generator.randrange(99)}\n"
                    for step in range(generator.randrange(2, 7))
                )
                line = {
                    "student": f"s{student}",
                    "assignment": f"lab{exercise // 5}",
                    "exercise": str(exercise),
                    "concepts": [CONCEPTS[exercise // 10]],
                    "source": f"total = 0\nfor n in range(int(input())):\n{steps}print(total)\n",
                    "submitted_at": (due_at - timedelta(6 * generator.random())).isoformat(),
                    "due_at": due_at.isoformat(),
                    "score": float(generator.random() < ability),
                }
                print(json.dumps(line), file=work)


def cost_of(data: Path, *arguments: object) -> Cost:
    """Of a process of its own. A step that prints a time leaves its start-up out."""
    command = [sys.executable, "-m", *map(str, arguments)]
    started = time.perf_counter()
    environment = {**os.environ, "LTI_GRADER_DATA": str(data), "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    seconds = float(output) if arguments[0] == "benchmarks.scale" else time.perf_counter() - started
    return Cost(seconds, usage.ru_maxrss / 1024)


def costs(students: int) -> dict[str, Cost]:
    with TemporaryDirectory() as name:
        data, course, model = Path(name, "data"), Path(name, "course"), Path(name, "model.json")
        write_course(course, students)
        cost_of(data, "benchmarks.scale", "--step=create")
        return {
            "import": cost_of(
                data, "lti_grader", "import", "course", course, "--course=1", "--add-unmatched", "--yes"
            ),
            "train, in a worker": cost_of(data, "benchmarks.scale", "--step=train"),
            "assess, in a worker": cost_of(data, "benchmarks.scale", "--step=assess_class"),
            "count errors, in a worker": cost_of(data, "benchmarks.scale", "--step=count_difficulties"),
            "reassess after one upload": cost_of(data, "benchmarks.scale", "--step=upload"),
            f"{len(PAGES)} pages": cost_of(data, "benchmarks.scale", "--step=pages"),
            "fit": cost_of(data, "lti_grader", "fit", course, "--target=final", "--out", model),
            "predict": cost_of(data, "lti_grader", "predict", model, course),
        }


def run_step(step: str) -> float:
    from lti_grader.db.tables.assignments import Exercise
    from lti_grader.db.tables.courses import Member, Role
    from lti_grader.formats.hand_ins import SourceFile
    from lti_grader.jobs.runner import run_owed
    from lti_grader.services import changes
    from lti_grader.services.assignments.submissions import store_attempt
    from lti_grader.services.site import open_site
    from lti_grader.web.app import create_app
    from tests.support.classroom import Classroom
    from tests.support.web import visit_as

    site = open_site()
    with site.database.read() as db:
        teacher = db.query(Member).filter_by(role=Role.TEACHER).first()
    client = visit_as(create_app(site), teacher) if step == "pages" else None
    # A running server has its caches filled, so the quick steps are timed on their second run.
    for run in range(2 if step in ("pages", "upload") else 1):
        started = time.perf_counter()
        if step == "create":
            Classroom(site)
        elif client:
            assert all(
                client.get(f"/courses/1/{page}", follow_redirects=True).status_code == 200 for page in PAGES
            )
        elif step == "upload":
            with site.database.write() as db:
                student, source = db.query(Member).filter_by(key=f"s{run}").one(), "print(input())\n"
                files = [SourceFile("main.py", source.encode(), source)]
                store_attempt(
                    db, db.query(Exercise).first(), [student], files, submitted_at=START + timedelta(9)
                )
            run_owed(site, changes.MEASURE, changes.ASSESS_STUDENTS)
        else:
            run_owed(site, step)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=10_000, help="of the larger course")
    parser.add_argument("--step", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step:
        print(run_step(arguments.step))
        return
    small, large = costs(arguments.students // 10), costs(arguments.students)
    print(
        f"{arguments.students // 10} and {arguments.students} students.",
        "Targets: 12x the time, 10x the memory, 2048 MB.",
    )
    for step, (seconds, megabytes) in large.items():
        before = small[step]
        print(
            f"{step:28}{before.seconds:7.2f} s {seconds:7.2f} s {seconds / before.seconds:5.1f}x"
            f"{before.megabytes:8.0f} MB {megabytes:5.0f} MB {megabytes / before.megabytes:4.1f}x"
        )


if __name__ == "__main__":
    main()
