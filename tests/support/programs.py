"""Beginners' programs to measure, ways to pad them, and radon's figures to compare with."""

import keyword
import math

from radon.metrics import h_visit, mi_visit
from radon.raw import analyze
from radon.visitors import ComplexityVisitor

from lti_grader.metrics import measure

SUM_OF_EVENS = """\
limit = int(input("Limit: "))
total = 0
number = 1
while number <= limit:
    if number % 2 == 0:
        total += number
    number += 1
print("Total:", total)
"""

LETTER_GRADES = '''\
"""Turn marks into letters.

One mark a line.
"""

import sys


def letter(mark, best=-1):
    """The letter for a mark."""
    if mark >= 9 or mark == best:
        return "A"
    elif 7 <= mark < 9:  # most students
        return "B"
    else:
        return "C" if mark >= 5 else "F"


# Read everything first.
marks = [float(line) for line in sys.stdin if line.strip()]
for mark in marks[1:]:
    print(f"{mark:.1f}", letter(mark))
'''

WORD_COUNTS = """\
counts = {}
try:
    with open("words.txt") as file:
        for word in file.read().split():
            counts[word] = counts.get(word, 0) + 1
except OSError:
    print('''No such
file''')
else:
    assert len(counts) > 0 and counts
    print(sorted(counts,
                 key=lambda word: -counts[word]))
"""

MENU = """\
while True:
    match input():
        case "quit":
            break
        case "half":
            a = float(input()); print(a / 2)
        case _:
            if not input(): continue
            print(1_000 + \\
                  .5e-3)
"""

PROGRAMS = [SUM_OF_EVENS, LETTER_GRADES, WORD_COUNTS, MENU]

# Each goes before or after any whole statement, at its indentation.
PADDING = [
    "# a comment",
    "",
    '"""Not even a docstring."""',
    "pass",
    "...",
    "1 + 2",
    "import os",
    "from math import sqrt",
    "junk = 5",
    "junk = [1, 2]\njunk.append(len(junk))",
    "junk = 0\nfor step in range(10):\n    junk += step * 2",
    "junk = [step * step for step in range(3)]",
    "if False:\n    print('never')",
    "if 1 > 2 and input():\n    print('never')",
    "while 0:\n    print('never')",
    "for step in []:\n    print(step)",
    "if True:\n    pass\nelse:\n    print('never')",
    "try:\n    junk = 1\nexcept ValueError:\n    pass",
    "assert True",
    "def unused(a, b):\n    if a > b:\n        print(a)\n    return b",
    "def idle(a):\n    return a + 1\nidle(2)",
    "class Unused:\n    def method(self):\n        return 1",
]

LONG_PROGRAMS = {
    "a list": lambda size: "data = [\n" + "".join(f"    {n},\n" for n in range(size)) + "]\nprint(data)\n",
    "an elif chain": lambda size: (
        "x = int(input())\nif x < 0:\n    print(0)\n"
        + "".join(f"elif x == {n}:\n    print({n})\n" for n in range(size))
    ),
    "a sum": lambda size: "x = int(input())\nprint(" + " + ".join(["x"] * size) + ")\n",
    "assignments": lambda size: "x = 0\n" + "x = x + 1\n" * size + "print(x)\n",
    "functions": lambda size: "".join(f"def f{n}(x):\n    return f{n + 1}(x) + 1\n" for n in range(size)),
    "Python 2": lambda size: "".join(f"print 'line', {n}\n" for n in range(size)),
}


FRAGMENTS = [
    *"()[]{}:;,.=\\#'\"\n\t\0\f *@",
    '"""',
    "\n    ",
    "é",
    "\u2028",
    "\udc80",
    *keyword.kwlist,
    "case ",
]


def mutate(source, generator):
    """The source after a few random cuts, copies and insertions."""
    for _ in range(generator.randint(1, 6)):
        start, other = generator.randint(0, len(source)), generator.randint(0, len(source))
        inserted = generator.choice(["", generator.choice(FRAGMENTS), source[other : other + 30]])
        source = source[:start] + inserted + source[start + generator.choice([0, 1, 8]) :]
    return source


def differences_from_radon(source):
    """The metrics on which radon disagrees, each with our value and radon's."""
    raw, halstead = analyze(source), h_visit(source).total
    theirs = {
        "sloc": raw.sloc,
        "lines": raw.loc,
        "logical_lines": raw.lloc,
        "blank_lines": raw.blank,
        "comments": raw.comments,
        "mccabe": ComplexityVisitor.from_code(source).total_complexity,
        "distinct_operators": halstead.h1,
        "distinct_operands": halstead.h2,
        "operators": halstead.N1,
        "operands": halstead.N2,
        "halstead_vocabulary": halstead.vocabulary,
        "halstead_length": halstead.length,
        "halstead_volume": halstead.volume,
        "halstead_difficulty": halstead.difficulty,
        "halstead_effort": halstead.effort,
        "maintainability": mi_visit(source, multi=True),
    }
    ours = measure(source).metrics
    return {
        name: (ours[name], value)
        for name, value in theirs.items()
        if not math.isclose(ours[name], value, rel_tol=1e-6)
    }
