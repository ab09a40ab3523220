"""How the inside tells the outside what happened."""

from __future__ import annotations

WORK = "/sandbox/"
NOBODY = 65534
# Unicode's noncharacters, which set parts of the output apart.
PROMPT_START, PROMPT_END = "\ufdd0", "\ufdd1"
TYPED_START, TYPED_END = "\ufdd2", "\ufdd3"
SHOWN_START, SHOWN_END = "\ufdd4", "\ufdd5"
RECORD_START, RECORD_END = "\ufdd6", "\ufdd7"

descriptor = -1


def report(*fields: str | bytes) -> None:
    encoded = (field.encode("utf-8", "replace") if isinstance(field, str) else field for field in fields)
    with open(descriptor, "wb", closefd=False) as channel:
        channel.write(",".join(field.hex() for field in encoded).encode() + b"\n")


def place_of(error: BaseException) -> tuple[str, int]:
    """The last file and line of the student's that the error passed through."""
    filename, line = "", 0
    step = error.__traceback__
    while step:
        if step.tb_frame.f_code.co_filename.startswith(WORK):
            filename, line = step.tb_frame.f_code.co_filename, step.tb_lineno
        step = step.tb_next
    if isinstance(error, SyntaxError) and (error.filename or "").startswith(WORK):
        filename, line = error.filename or "", error.lineno or 0
    return filename.removeprefix(WORK), line


def describe(error: BaseException) -> list[str]:
    """The error's class and its bases, its text, and its place."""
    filename, line = place_of(error)
    text = str(error.msg if isinstance(error, SyntaxError) else error)
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    return [names, text[:2000], filename, str(line)]
