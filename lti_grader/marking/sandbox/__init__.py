"""The only place where students' code runs."""

from lti_grader.marking.sandbox.pictures import Picture, Plot, Series
from lti_grader.marking.sandbox.python import Sandbox
from lti_grader.marking.sandbox.records import Command, PythonJob, RunResult, SandboxBusy, SandboxUnavailable

__all__ = [
    "Command",
    "Picture",
    "Plot",
    "PythonJob",
    "RunResult",
    "Sandbox",
    "SandboxBusy",
    "SandboxUnavailable",
    "Series",
]
