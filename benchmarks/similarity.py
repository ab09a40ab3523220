"""`lti-grader similarity` beside Dolos: ranking on real and on made copies, speed and memory."""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import mean, median

import numpy as np

from benchmarks.disguises import disguised
from lti_grader.languages import language_of_file

EXERCISES = 8
COPIES = 15
Scores = dict[frozenset[str], float]


def run(command: list[object], output: Path) -> tuple[float, float]:
    """Its CPU seconds, and its peak memory in MB."""
    with output.open("w") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[:4]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def ours(folder: Path) -> tuple[float, float]:
    command = [sys.executable, "-m", "lti_grader", "similarity", folder, "--json", "--limit", 0]
    return run(command, folder.with_suffix(".ours"))


def dolos(project: Path, folders: list[Path]) -> float:
    """Its CPU seconds."""
    return run(["node", Path(__file__).with_name("dolos.mjs"), project, *folders], Path(os.devnull))[0]


def read_scores(path: Path) -> Scores:
    pairs = map(json.loads, path.read_text().splitlines())
    return {frozenset((Path(one["a"]).stem, Path(one["b"]).stem)): one["score"] or 0 for one in pairs}


def auc(scores: Scores, copies: set[frozenset[str]], others: set[frozenset[str]]) -> float:
    copied, honest = (np.array([scores.get(pair, 0) for pair in pairs]) for pairs in (copies, others))
    return float(np.mean(np.sign(copied[:, None] - honest) / 2 + 0.5))


def write(folder: Path, files: dict[str, str]) -> Path:
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def ir_plag(data: Path, scratch: Path, project: Path) -> None:
    cases = sorted((data / "ir-plag").glob("case-*"))
    only_code = shutil.ignore_patterns("*.json")
    folders = [shutil.copytree(one, scratch / one.name, ignore=only_code) for one in cases]
    dolos(project, folders)
    results = defaultdict(list)
    for folder in folders:
        ours(folder)
        for tool in ("ours", "dolos"):
            scores = read_scores(folder.with_suffix(f".{tool}"))
            honest = {pair for pair in scores if any(name.startswith("independent") for name in pair)}
            copies, with_original = set(scores) - honest, {pair for pair in scores if "original" in pair}
            results["with the original", tool].append(
                auc(scores, copies & with_original, honest & with_original)
            )
            results["all pairs", tool].append(auc(scores, copies, honest))
    for pairs in ("with the original", "all pairs"):
        print(
            f"ir-plag, {pairs}: mean AUC {mean(results[pairs, 'ours']):.3f}, "
            f"Dolos {mean(results[pairs, 'dolos']):.3f} (target: no worse)"
        )


def by_exercise(archive: Path, every_attempt: bool = False) -> list[list[str]]:
    """Each student's last program for each exercise, the exercises with the longest first."""
    programs: dict[str, dict[object, str]] = defaultdict(dict)
    with gzip.open(archive, "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            author = row.get("year"), row["student"], every_attempt and row["submission"]
            programs[row["exercise"]][author] = row["source"]
    classes = [list(one.values()) for one in programs.values() if len(one) >= 40]
    return sorted(classes, key=lambda texts: -median(map(len, texts)))


def made_copies(name: str, classes: list[list[str]], suffix: str, scratch: Path, project: Path) -> None:
    random, language, folders = Random(0), language_of_file(suffix), []
    for number, texts in enumerate(classes[:EXERCISES]):
        texts = sorted(dict.fromkeys(texts[:60]), key=len, reverse=True)
        files = {f"s{at}{suffix}": text for at, text in enumerate(texts)}
        for at in random.sample(range(len(texts) // 2), COPIES):
            files[f"s{at}-copy{suffix}"] = disguised(texts[at], language, random)
        folders.append(write(scratch / f"{name}-{number}", files))
    dolos(project, folders)
    errors = defaultdict(list)
    for folder in folders:
        ours(folder)
        for tool in ("ours", "dolos"):
            scores = read_scores(folder.with_suffix(f".{tool}"))
            copies = {pair for pair in scores if len({name.removesuffix("-copy") for name in pair}) == 1}
            errors[tool].append(1 - auc(scores, copies, set(scores) - copies))
    own, theirs = mean(errors["ours"]), mean(errors["dolos"])
    print(f"Copies made of {name}: ranking error {own:.4f}, Dolos {theirs:.4f} (target: half)")


def speed(name: str, classes: list[list[str]], suffix: str, scratch: Path, project: Path) -> None:
    files = [(f"{at}{suffix}", text) for at, text in enumerate(text for texts in classes for text in texts)]
    folder = write(scratch / f"{name}-500", dict(files[:500]))
    # They take turns, so that a busy spell on the machine slows them alike.
    own, theirs = np.min([(ours(folder)[0], dolos(project, [folder])) for _ in range(3)], axis=0)
    print(f"All pairs of 500 files of {name}: {theirs / own:.1f}x ({own:.2f} s, {theirs:.1f} s; target: 10x)")
    seconds, memory = ours(write(scratch / f"{name}-2000", dict(files[:2000])))
    print(f"  Of {len(files[:2000])}: {memory:.0f} MB and {seconds:.1f} s (target: 1 GB)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with ir-plag/, codebench/ and c-pack/")
    parser.add_argument("--dolos", type=Path, help="where `npm install @dodona/dolos-lib` ran; DATA/dolos")
    options = parser.parse_args()
    if not (data := options.data) or not (project := options.dolos or data / "dolos").is_dir():
        print("This needs --data and --dolos.")
        return
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        ir_plag(data, scratch, project)
        for name, file, suffix in (("codebench", "submissions", ".py"), ("c-pack", "programs", ".c")):
            classes = by_exercise(data / name / f"{file}.jsonl.gz")
            made_copies(name, classes, suffix, scratch, project)
            speed(name, classes, suffix, scratch, project)
        every_attempt = by_exercise(data / "c-pack/programs.jsonl.gz", every_attempt=True)
        speed("c-pack-attempts", sorted(every_attempt, key=len, reverse=True), ".c", scratch, project)


if __name__ == "__main__":
    main()
