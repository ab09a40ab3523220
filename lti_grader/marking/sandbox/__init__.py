"""The only place where students' code runs."""

from lti_grader.marking.sandbox.pictures import Picture, Plot, Series
from lti_grader.marking.sandbox.python import Sandbox
from lti_grader.marking.sandbox.records import Command, Job, Run, SandboxBusy, SandboxUnavailable

__all__ = [
    "Command",
    "Job",
    "Picture",
    "Plot",
    "Run",
    "Sandbox",
    "SandboxBusy",
    "SandboxUnavailable",
    "Series",
]
