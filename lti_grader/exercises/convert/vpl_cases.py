"""``vpl_evaluate.cases``, read and compared as VPL's own evaluator does."""

import re
from dataclasses import dataclass, field

from lti_grader.errors import UserError
from lti_grader.marking.criteria import Answer, Comparison

_OPTIONS = {
    "gradereduction",
    "failmessage",
    "programtorun",
    "programarguments",
    "expectedexitcode",
    "variation",
}
# With no end mark of its own, an input or an output goes on until one of these.
_ENDED_BY = {
    "input": {"output", "gradereduction", "case"},
    "output": {"input", "output", "gradereduction", "case"},
}
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_TOLERANCE = 0.0001


@dataclass
class VplCase:
    name: str = ""
    stdin: str = ""
    outputs: list[str] = field(default_factory=list)
    """Any of them is right."""
    options: dict[str, str] = field(default_factory=dict)


def read_cases(text: str) -> list[VplCase]:
    cases: list[VplCase] = []
    marks = {"input": "", "output": ""}
    lines, at = text.removesuffix("\n").split("\n"), 0
    while at < len(lines):
        tag, value = _statement(lines[at])
        at += 1
        if tag == "case" or (tag and not cases and tag not in ("inputend", "outputend")):
            cases.append(VplCase(value.strip() if tag == "case" else ""))
        if tag in marks:
            value, at = _block(lines, at, tag, value, marks[tag])
            if tag == "input":
                cases[-1].stdin += value
            else:
                cases[-1].outputs.append(value)
        elif tag in ("inputend", "outputend"):
            marks[tag.removesuffix("end")] = value.strip()
        elif tag in _OPTIONS:
            cases[-1].options[tag] = value.strip()
        elif tag not in ("", "case") and not lines[at - 1].lstrip().startswith("#"):
            raise UserError("Line %(line)s is not a statement that VPL's cases have.", line=at)
    return cases


def answers(output: str) -> list[Answer]:
    """What VPL accepts for an expected output, whose spelling decides how it is compared."""
    text = output.strip()
    if quoted := re.fullmatch(r'(\*?)"(.*)"', text, re.DOTALL):
        rules = Comparison(match="exact", at_end=bool(quoted[1]), check_prompts=True)
        endings = [""] if not quoted[2] or quoted[2].endswith("\n") else ["\n", ""]
        return [Answer(stdout=quoted[2] + ending, comparison=rules) for ending in endings]
    if pattern := re.fullmatch(r"/(.+)/([im ]*)", text, re.DOTALL):
        # In POSIX a dot matches a line's end, unless the pattern goes line by line.
        flags = ("m" if "m" in pattern[2] else "s") + "i" * ("i" in pattern[2])
        return [
            Answer(
                stdout=f"(?{flags}){pattern[1]}", comparison=Comparison(match="pattern", check_prompts=True)
            )
        ]
    if all(map(_NUMBER.fullmatch, text.replace("*", " ").split())):
        rules = Comparison(
            match="numbers",
            at_end=text.startswith("*"),
            relative_tolerance=_TOLERANCE,
            exact_integers=True,
            check_prompts=True,
        )
        return [Answer(stdout=text.lstrip("* "), comparison=rules)]
    rules = Comparison(match="words", at_end=True, ignore_case=True, numbers_as_text=True, check_prompts=True)
    return [Answer(stdout=text, comparison=rules)]


def _statement(line: str) -> tuple[str, str]:
    tag, equals, value = line.partition("=")
    return ("".join(filter(str.isalpha, tag)).lower() or "=", value) if equals else ("", line)


def _block(lines: list[str], at: int, tag: str, first: str, mark: str) -> tuple[str, int]:
    """The text that starts with ``first``, and the place of the line after it."""
    block = [first]
    while at < len(lines) and not (mark in block[-1] if mark else _statement(lines[at])[0] in _ENDED_BY[tag]):
        block.append(lines[at])
        at += 1
    text = "\n".join(block)
    return (text.partition(mark)[0] if mark else text + "\n" * (tag == "input")), at
