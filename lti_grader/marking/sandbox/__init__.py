"""The only place where students' code runs."""

from lti_grader.marking.sandbox.jail import Sandbox
from lti_grader.marking.sandbox.records import Job, Run, SandboxBusy, SandboxUnavailable

__all__ = ["Job", "Run", "Sandbox", "SandboxBusy", "SandboxUnavailable"]
