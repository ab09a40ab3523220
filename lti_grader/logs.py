"""Logs as JSON lines on standard error."""

import logging
import traceback
from types import TracebackType

from pythonjsonlogger.json import JsonFormatter

_ExcInfo = tuple[type[BaseException], BaseException, TracebackType | None] | tuple[None, None, None]


class _Formatter(JsonFormatter):
    def formatException(self, ei: _ExcInfo) -> str:
        """The type and the frames, without the message: that may quote a token or a student's code."""
        kind, _, frames = ei
        return "".join(traceback.format_tb(frames)) + (kind.__qualname__ if kind else "")


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(_Formatter(["levelname", "name", "message"], rename_fields=names, timestamp=True))
    # Libraries log addresses and payloads below WARNING.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("lti_grader").setLevel(level)
