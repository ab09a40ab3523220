"""How the rubric and structure marks relate to real test scores, with passing solutions as references."""

import argparse
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from lti_grader.formats.course_folder import read_course_folder
from lti_grader.formats.submissions import Submission
from lti_grader.marking.rubric import rubric_mark
from lti_grader.marking.structure import likeness
from lti_grader.marking.weights import Example, fit_weights

CRITERIA = ("structure", "rubric", "tree", "flow")


def marks(source: str, references: list[str]) -> list[float]:
    found = likeness(source, references)
    return [found.score, rubric_mark(source, references).score, found.tree, found.flow]


def report(exercises: dict[tuple[str, str], list[Submission]], reference_count: int, seed: int) -> None:
    generator = random.Random(seed)
    everything = [file for files in exercises.values() for file in files]
    rows, strangers, within, examples = [], [], [], []
    for files in exercises.values():
        passing = [file for file in files if file.score == 1]
        if len(passing) <= reference_count:
            continue
        chosen = generator.sample(passing, reference_count)
        references = [file.source for file in chosen]
        others = [file for file in files if file not in chosen]
        found = np.array([[file.score, *marks(file.source, references)] for file in others])
        rows += found.tolist()
        for file, row in zip(others, found, strict=True):
            examples.append(Example(file.student, {"structure": row[1], "rubric": row[2]}, file.score))
        passed = found[:, 0] == 1
        if not passed.all():
            within += [[roc_auc_score(passed, column) for column in found.T[1:]]] * int((~passed).sum())
        sample = generator.sample(everything, 10)
        strangers += [marks(file.source, references) for file in sample if file.exercise != files[0].exercise]
    table = np.array(rows)
    passed = table[:, 0] == 1
    print(f"\n{reference_count} reference(s): {passed.sum()} passing and {(~passed).sum()} failing files")
    print(f"{'':10}{'passing':>9}{'failing':>9}{'unrelated':>16}{'AUC':>12}{'r':>6}{'under half':>12}")
    for index, name in enumerate(CRITERIA):
        column = table[:, index + 1]
        print(
            f"{name:10}{column[passed].mean():9.2f}{column[~passed].mean():9.2f}"
            f"{np.mean(strangers, axis=0)[index]:16.2f}{np.mean(within, axis=0)[index]:12.2f}"
            f"{np.corrcoef(column, table[:, 0])[0, 1]:6.2f}{(column[passed] < 0.5).mean():12.0%}"
        )
    failing = [example for example in examples if example.mark < 1]
    balanced = failing + generator.sample(
        [example for example in examples if example.mark == 1], len(failing)
    )
    for name, marked in (("all files", examples), ("as many passing as failing", balanced)):
        fitted = fit_weights(marked)
        shares = ", ".join(f"{name} {weight:.2f}" for name, weight in fitted.weights.items())
        print(f"Fitted on {name}: {shares}; RMSE {fitted.error:.2f} (the mean's: {fitted.mean_error:.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with codebench/")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not options.data:
        print("Skipped: this needs a real course, given with --data.")
        return
    exercises = defaultdict(list)
    for file in read_course_folder(options.data / "codebench").submissions():
        if file.score is not None and file.source is not None:
            exercises[file.assignment, file.exercise].append(file)
    for reference_count in (1, 3, 10):
        report(exercises, reference_count, options.seed)


if __name__ == "__main__":
    main()
