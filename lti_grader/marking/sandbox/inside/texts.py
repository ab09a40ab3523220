"""Lets a program read a data file as the text that it is, however Notepad or Excel saved it."""

from __future__ import annotations

import builtins
import codecs
import io
import os

from lti_grader.marking.sandbox.inside.channel import WORK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def read_as_saved(encodings: dict[str, str]) -> None:
    """The bytes stay as they are, for a program that names the right encoding or reads them raw."""
    plain_open = builtins.open

    def open_as_saved(
        file: Any,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        *more: Any,
        **options: Any,
    ) -> Any:
        name = str(os.path.abspath(file)).removeprefix(WORK) if isinstance(file, (str, os.PathLike)) else ""  # noqa: PTH100
        if "w" in mode:
            encodings.pop(name, None)
        elif (
            name in encodings
            and "b" not in mode
            and codecs.lookup(encoding or "utf-8").name.startswith("utf-8")
        ):
            encoding = encodings[name]
        return plain_open(file, mode, buffering, encoding, *more, **options)

    vars(builtins)["open"] = vars(io)["open"] = open_as_saved
