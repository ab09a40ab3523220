"""Tells prompts from answers, in what a program printed and in output that a teacher saved."""

import re
from collections.abc import Callable, Sequence

from lti_grader.marking.criteria import Case, Comparison
from lti_grader.marking.sandbox.inside.channel import PROMPT_END, PROMPT_START

_MARKED = re.compile(f"{PROMPT_START}([^{PROMPT_START}{PROMPT_END}]*){PROMPT_END}")

# Words that also start a label, as in "Type of triangle:", count only before an article.
_REQUEST_WORDS = (
    r"(?:(?:please|por favor),? )?"
    r"(?:enter|choose|introduce|introduzca|ingres[ae]|escrib[ae]|dame|digite|insira|entrez|saisissez"
    r"|(?:type|input|give|insert|informe) (?:an?|the|your|me|in|o|uma?|seu|sua))\b"
)
_REQUEST = _REQUEST_WORDS + r"[^\n:?>]{0,80}[:?>]+"
_QUESTION = r"(?:¿|(?:what|which|how|qual|quant[oa]s)\b)[^\n:?]{0,80}\?"
_ASKS = re.compile(rf"{_REQUEST} ?\n?|{_QUESTION} ", re.IGNORECASE)
_ASKS_AT_LINE_START = re.compile(rf"^(?:{_ASKS.pattern})+", re.IGNORECASE | re.MULTILINE)
_CAPTION = re.compile(r"[^\W\d_][^\n:?,]{0,40}[:?] ")
_PAUSE = re.compile(
    r"^[ \t]*(?:press|hit|pulse|pulsa|presione|presiona|pressione)\b[^\n\ufdd0]{0,40}"
    r"\b(?:key|enter|return|tecla|intro)\b[^\n\ufdd0]{0,40}\s*\Z",
    re.IGNORECASE | re.MULTILINE,
)
_LETTERS = re.compile(r"[^\W\d_]+")


def with_printed_prompts_marked(stdout: str, source: str) -> str:
    """Mark the prompts of a language that has no ``input()``, where each read is marked as a silent one.

    A prompt is the last line before a read, if it asks for something in words that stand in the source.
    """
    own_words = set(_LETTERS.findall(re.sub(r"\\[nt]", " ", source)))
    *before_reads, last = stdout.split(PROMPT_START + PROMPT_END)
    pieces = []
    for at, text in enumerate(before_reads):
        start = text.rstrip().rfind("\n") + 1
        line = text[start:]
        if not (_is_printed_prompt(line, is_first=not at) and own_words.issuperset(_LETTERS.findall(line))):
            start = len(text)
        # The blank line that sets a prompt apart goes with it, where nothing else was printed.
        elif text[:start].isspace() and not at:
            start = 0
        if text or not at:
            pieces.append(f"{text[:start]}{PROMPT_START}{text[start:]}{PROMPT_END}")
    # "Press any key", before a pause that reads nothing new.
    return "".join(pieces) + _PAUSE.sub(rf"{PROMPT_START}\g<0>{PROMPT_END}", last)


def _is_printed_prompt(line: str, *, is_first: bool) -> bool:
    if re.match(_REQUEST_WORDS, line.lstrip(), re.IGNORECASE) or _PAUSE.match(line):
        return True
    has_words, asks = bool(_LETTERS.search(line)), line.rstrip().endswith((":", "?", ">", "="))
    if "\n" in line:
        # "Case 1:" and "=====" head an answer.
        return asks and has_words and not re.search(r"[\d=]", line)
    # In "Sum: 3 Next: ", an answer shares the line.
    return (has_words and is_first) or (asks and not re.search(r"[:=]\s*-?\d", line))


def without_prompts(stdout: str) -> str:
    return _MARKED.sub("", stdout)


def with_prompts(stdout: str) -> str:
    return stdout.replace(PROMPT_START, "").replace(PROMPT_END, "")


def answer_in(stdout: str, rules: Comparison) -> str:
    """What a program printed, less what the rules take for prompts."""
    if rules.check_prompts:
        return with_prompts(stdout)
    return _without_printed_prompts(stdout, _asks) if rules.printed_prompts else without_prompts(stdout)


def readings(stdout: str, rules: Comparison) -> set[str]:
    """Each text that may be the program's answer."""
    found = {answer_in(stdout, rules)}
    # "Odd or even?" holds both answers, so a search must never see a prompt.
    if rules.match in ("contains", "pattern"):
        return found
    if rules.printed_prompts and not rules.check_prompts:
        found |= {without_prompts(stdout), _without_printed_prompts(stdout, lambda line: True)}
    # Expected output that was saved from a plain run has the prompts in it.
    return found | {with_prompts(stdout)}


def _without_printed_prompts(stdout: str, is_prompt: Callable[[str], bool]) -> str:
    """Less all that precedes the first read, and a prompt on the line before each later, silent one."""
    _, *pieces = _MARKED.split(stdout)
    prompts, texts = pieces[::2], pieces[1::2]
    for at, prompt in enumerate(prompts[1:]):
        start = texts[at].rstrip().rfind("\n") + 1
        if not prompt and is_prompt(texts[at][start:]):
            texts[at] = texts[at][:start]
    # With nothing left, the read was a closing pause.
    return answer if (answer := "".join(texts)).strip() else without_prompts(stdout)


def _asks(line: str) -> bool:
    return (
        not line.endswith("\n")
        or line.rstrip().endswith((":", "?", ">"))
        or bool(re.match(_REQUEST_WORDS, line.lstrip(), re.IGNORECASE))
    )


def as_in_a_terminal(stdout: str, stdin: str) -> str:
    """Each prompt, followed by the line that was typed at it."""
    typed = iter(stdin.splitlines())
    return _MARKED.sub(lambda prompt: f"{prompt[1]}{next(typed, '')}\n", stdout)


def asks_and_answers(stdout: str) -> bool:
    """Whether each prompt ends as one does, and the program also prints something."""
    asks = all(prompt.rstrip().endswith((":", "?", ">")) for prompt in _MARKED.findall(stdout))
    return asks and bool(without_prompts(stdout).strip())


def expecting_only(case: Case, answer: str) -> Case:
    """The case with the prompts gone from its expected output. What the teacher saved still passes."""
    return case if answer == case.stdout else case.model_copy(update={"stdout": answer, "saved": case.stdout})


def without_evident_prompts(cases: Sequence[Case]) -> list[Case]:
    """Remove only the text that must be a prompt, for when no reference shows where they are.

    ``Total: 7`` stays whole: were its label taken for a prompt, a program that printed ``7`` would pass.
    """
    asking = [case for case in cases if case.kind == "io" and case.stdin and case.stdout]
    answers = _after_typed_lines(asking) or _after_captions(asking) or list(map(_after_requests, asking))
    freed = {case.name: expecting_only(case, answer) for case, answer in zip(asking, answers, strict=True)}
    return [freed.get(case.name, case) for case in cases]


def _after_requests(case: Case) -> str:
    """``Enter a number: 42``, from a run whose input was not shown."""
    saved = case.stdout or ""
    asked = sum(len(_ASKS.findall(run)) for run in _ASKS_AT_LINE_START.findall(saved))
    return _ASKS_AT_LINE_START.sub("", saved) if asked <= len(case.stdin.splitlines()) else saved


def _after_captions(cases: Sequence[Case]) -> list[str]:
    """``Width: Height: Area: 12``: every case starts with the same captions in a row, one for each input."""
    starts = set()
    for case in cases:
        saved, typed = case.stdout or "", case.stdin.splitlines()
        captions = _CAPTION.findall(saved)[: len(typed)]
        # In "Name: Ana Age: 20" and "Result: odd Rest: 1", an answer lies between the captions.
        if (
            not 1 < len(typed) == len(captions)
            or not saved.startswith(start := "".join(captions))
            or any(
                _ASKS.match(one) or one.startswith(tuple(f"{line} " for line in typed)) for one in captions
            )
            or len({one[0].isupper() for one in captions}) > 1
        ):
            return []
        starts.add(start)
    return [(case.stdout or "").removeprefix(start) for case in cases] if len(starts) == 1 else []


def _after_typed_lines(cases: Sequence[Case]) -> list[str]:
    """``Enter a number: 21`` above the answer: every case was copied from a terminal."""
    answers = []
    for case in cases:
        typed, kept = [line.strip() for line in reversed(case.stdin.splitlines())], []
        is_single = len(typed) == 1
        for line in (case.stdout or "").splitlines(keepends=True):
            asked = _ASKS.match(line)
            if typed and asked and line[asked.end() :].strip() == typed[-1]:
                typed.pop()
            else:
                kept.append(line)
        # "Enter a number: 3" above "2" may be a countdown, whose first line is part of the answer.
        if typed or (is_single and kept and len(kept[0].split()) == 1):
            return []
        answers.append("".join(kept))
    return answers if any(map(str.strip, answers)) else []
