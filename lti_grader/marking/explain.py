"""Failures in words that a beginner can act on."""

import re
from collections.abc import Sequence

from lti_grader.languages import Language
from lti_grader.languages.toolchain import Toolchain
from lti_grader.marking.compare import is_unrounded, printable
from lti_grader.marking.compiled.building import CALL_ERROR, COMPILE_ERROR, COMPILE_LIMIT
from lti_grader.marking.criteria import Comparison, Limits
from lti_grader.marking.matching import same_output
from lti_grader.marking.program import Program
from lti_grader.marking.results import Problem, Verdict
from lti_grader.marking.sandbox.records import Limit
from lti_grader.marking.unconverted import unconverted_input
from lti_grader.messages import Message, msg
from lti_grader.metrics.program import read_program

START_IS_MISSING = msg("The output ends as expected, but something is missing before it.")
_LONGEST_NEAR_MISS = 10_000
_MISMATCHES = {
    "contains": msg("The output must contain each expected line, in that order."),
    "pattern": msg("The output does not match the expected pattern."),
    "numbers": msg(
        "The numbers in the output are not the expected ones, in their order. Other text is up to you."
    ),
    "any_order": msg("The output does not have the expected lines. Their order is up to you."),
}
_ERRORS = {
    "AssertionError": msg("A check did not hold."),
    "AttributeError": msg("This value has no method or attribute of that name. Check its type and spelling."),
    "EOFError": msg(
        "Your program asked for more input than the test gives. Check how often it calls input()."
    ),
    "FileNotFoundError": msg("Your program opened a file that is not there. Use its name, with no folder."),
    "ImportError": msg("Something could not be imported. Check its name, and that the course allows it."),
    "IndentationError": msg("The indentation is wrong. Lines of one block must start in the same column."),
    "IndexError": msg("An index is past the end. The last item is at position len(...) - 1."),
    "KeyError": msg("The dictionary has no such key."),
    "MemoryError": msg(
        "Your program used too much memory. Look for a list or text that never stops growing."
    ),
    "NameError": msg("A name is used before it has a value. Check its spelling and its capital letters."),
    "OSError": msg(
        "The system refused this. Tests run with no network, and with limited files and processes."
    ),
    "OverflowError": msg("A number grew too large to work with."),
    "ProgramEnded": msg("Your program ended before the call returned."),
    "RecursionError": msg("A function kept calling itself. Check that it reaches its base case."),
    "SyntaxError": msg("Python cannot read this line. Look for a missing colon, bracket or quote near it."),
    "TclError": msg("Programs cannot open windows here. Use print and input, or draw with turtle."),
    "TimeoutError": msg("Your program ran for too long. Look for a loop that never ends."),
    "TypeError": msg("A value has the wrong type for this operation, or a call has the wrong arguments."),
    "UnboundLocalError": msg("The function reads a variable before it gives that variable a value."),
    "ValueError": msg("A value cannot be used this way, as when text that is not a number is converted."),
    "ZeroDivisionError": msg("Your program divided by zero."),
}


def explain_error(fields: Sequence[str], program: Program) -> Problem:
    """Explain an error to a beginner.

    ``fields`` are the runner's: the error's class and its bases, its text, a file and a line.
    """
    classes, text, filename, line_text = fields
    names, files = classes.split() or [""], program.files
    toolchain = program.language.toolchain
    advice = _advice(toolchain, text) if toolchain else _ERRORS
    message = next((advice[name] for name in names if name in advice), None)
    lines = files.get(filename, "").split("\n")
    line = int(line_text) if filename in files and line_text.isdecimal() and len(line_text) < 9 else 0
    if not toolchain and names[0] == "TypeError" and "str" in text and line:
        message = dict(unconverted_input(read_program(files[filename]).statements)).get(line, message)
    error = printable(names[0], 80)
    return Problem(
        message=message or msg("Your program stopped with an error."),
        error=error,
        detail=printable(f"{error}: {text}" if text else error, 1000),
        filename=program.own_name(filename) if line else "",
        line=line,
        source_line=printable(lines[line - 1].strip(), 200) if 0 < line <= len(lines) else "",
    )


def _advice(toolchain: Toolchain, text: str) -> dict[str, Message]:
    """By the name of each error of a compiled program, given the text of this one."""
    first = text.partition("\n")[0]
    fitting = (advice for pattern, advice in toolchain.compiler_advice.items() if re.search(pattern, first))
    return {
        **toolchain.crash_advice,
        COMPILE_ERROR: next(
            fitting, msg("Your program does not compile. Start with the compiler's first message.")
        ),
        CALL_ERROR: msg(
            "The test's call does not fit your code. Check the names, parameters and types in the task."
        ),
        COMPILE_LIMIT: msg(
            "Compiling your program took too much time, memory or space. Check what it includes, "
            "and look for a huge array that is given values."
        ),
    }


def explain_limit(limit: Limit, limits: Limits) -> tuple[Verdict, Problem]:
    match limit:
        case "time":
            return "time", Problem(message=_ERRORS["TimeoutError"])
        case "idle":
            return "time", Problem(message=msg("Your program waited for too long without doing anything."))
        case "memory":
            return "memory", Problem(message=_ERRORS["MemoryError"])
        case "output":
            message = msg(
                "Your program printed more than %(size)s KB. Look for a print in a loop that never ends.",
                size=limits.output_kb,
            )
            return "output", Problem(message=message)


def explain_output(expected: str, stdout: str, answer: str, rules: Comparison, language: Language) -> Message:
    """Name the smallest change that would have made the output right."""
    if not answer.strip():
        return msg("Your program printed nothing. It may have ended before it reached a print.")
    near_misses: list[tuple[dict[str, object], Message]] = [
        ({"ignore_case": True}, msg("The output differs only in capital and small letters.")),
        ({"ignore_spacing": True}, msg("The output differs only in its spaces or empty lines.")),
        (
            {"tolerance": 0, "check_decimals": False},
            msg("The numbers are right, but they are written differently. Check the decimals."),
        ),
    ]
    for change, message in near_misses:
        if len(stdout) < _LONGEST_NEAR_MISS + 2 * len(expected) and same_output(
            expected, stdout, rules.model_copy(update=change)
        ):
            return message
    if rules.match in _MISMATCHES:
        return _MISMATCHES[rules.match]
    if is_unrounded(expected, answer):
        return msg("The numbers are right, but they must be rounded as the expected ones are.")
    wanted, got = expected.split(), answer.split()
    if wanted[-len(got) :] == got and len(wanted) > len(got):
        return START_IS_MISSING
    if wanted and got[-len(wanted) :] == wanted:
        if language.toolchain:
            return msg("The expected output is there, but other text comes first. End a prompt with a colon.")
        return msg("The expected output is there, but other text comes first. Put any prompt inside input().")
    return msg("The output is not what was expected.")
