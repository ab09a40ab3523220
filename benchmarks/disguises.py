"""Copies of a program, disguised as students do it. They need not run."""

import builtins
import re
from random import Random

from lti_grader.languages import PYTHON, Language

LIBRARY = {*dir(builtins), "main", "printf", "scanf", "getchar", "putchar", "include", "define", "stdio", "h"}
_WORD_OR_STRING = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'|\w+")
_SIMPLE = re.compile(r"(\s*)(?!for|if|while|else|elif|return|def|do\b)\w[^:{}]*[^:{},\s]\s*$")


def disguised(source: str, language: Language, random: Random) -> str:
    """Renamed and without its comments, then with each further disguise at even odds."""
    for comment in language.lexicon.comments(source):
        source = source.replace(comment, "")
    lines = [line for line in _renamed(source, language, random).splitlines() if line.strip()]
    for disguise in (_reordered, _padded, _reworded, _rewritten):
        if random.random() < 0.5:
            lines = disguise(lines, language, random)
    return "\n".join(re.sub(r" *(==|<=|>=|,) *", r" \1 ", line.expandtabs(2)) for line in lines) + "\n"


def _renamed(source: str, language: Language, random: Random) -> str:
    names = sorted({token.text for token in language.tokens(source) if token.kind == "name"} - LIBRARY)
    new = {name: f"v{random.randrange(10**5)}" for name in names}
    return _WORD_OR_STRING.sub(lambda found: new.get(found[0], found[0]), source)


def _reordered(lines: list[str], _: Language, random: Random) -> list[str]:
    lines = list(lines)
    for at in range(len(lines) - 1):
        first, second = _SIMPLE.match(lines[at]), _SIMPLE.match(lines[at + 1])
        if first and second and first[1] == second[1] and random.random() < 0.6:
            lines[at], lines[at + 1] = lines[at + 1], lines[at]
    cut = random.choice([at for at, line in enumerate(lines) if line[0].isalpha()] or [0])
    return lines[cut:] + lines[:cut]


def _padded(lines: list[str], language: Language, random: Random) -> list[str]:
    python = ("{0} = {1}", "{0} = {1}; {0} = {0} * 2", "if False: print({1})", "{0} = len(str({1}))")
    c = ("int {0} = {1};", "int {0} = {1}; {0} = {0} * 2;", 'if (0) printf("%d", {1});', "int {0};")
    padded = []
    for line in lines:
        padded.append(line)
        if (simple := _SIMPLE.match(line)) and random.random() < 0.4:
            padding = random.choice(python if language is PYTHON else c)
            padded.append(simple[1] + padding.format(f"w{random.randrange(10**5)}", random.randrange(100)))
    return padded


def _reworded(lines: list[str], _: Language, random: Random) -> list[str]:
    return [re.sub(r'"[^"\n]*"', lambda _: f'"text {random.randrange(10**5)}"', line) for line in lines]


def _rewritten(lines: list[str], _: Language, __: Random) -> list[str]:
    text = re.sub(r"\b(\w+) *([-+*])= *", r"\1 = \1 \2 ", "\n".join(lines))
    text = re.sub(r"\b(\w+)\+\+", r"\1 += 1", text)
    return re.sub(r"(\( *)(\w+) *< *(\w+)( *\))", r"\1\3 > \2\4", text).splitlines()
