"""A system-call filter for what namespaces and resource limits leave open."""

import errno
import os
import socket
from functools import cache

from lti_grader.marking.sandbox.records import SandboxUnavailable

_REFUSED = (
    # New namespaces would allow mounts with no size limit.
    *("unshare", "setns"),
    # These hold memory that no limit counts.
    *("memfd_create", "shmget", "msgget", "semget"),
    # Keyrings are inherited from the server.
    *("add_key", "request_key", "keyctl"),
    # The watcher finds a run's processes by their session.
    "setsid",
    # A program must not starve itself to pass for a victim of load.
    *("setpriority", "sched_setscheduler", "sched_setattr"),
    # Large parts of the kernel that no exercise needs.
    *("ptrace", "process_vm_readv", "process_vm_writev", "bpf", "perf_event_open", "userfaultfd", "syslog"),
)
# Calls since Linux 5.1, such as io_uring's and clone3, have these numbers on every machine. A name would
# leave out those that are newer than libseccomp.
_RECENT_CALLS = range(424, 512)
_CLONE_NEWUSER = 0x10000000


@cache
def syscall_filter() -> bytes:
    """The BPF program that ``bwrap --seccomp`` loads."""
    try:
        import pyseccomp as seccomp
    except RuntimeError as error:
        raise SandboxUnavailable(
            "The sandbox needs libseccomp, which is not installed on the server."
        ) from error

    rules, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EPERM)
    rules.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)
    for name in _REFUSED:
        rules.add_rule(refuse, name)
    # Some socket families, such as vsock, ignore network namespaces.
    rules.add_rule(refuse, "socket", seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
    rules.add_rule(refuse, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_NEWUSER, _CLONE_NEWUSER))
    # ENOSYS makes libc fall back on older calls. The fallback for close_range would need /proc.
    for number in set(_RECENT_CALLS) - {seccomp.resolve_syscall(seccomp.Arch.NATIVE, "close_range")}:
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), number)
    with os.fdopen(os.memfd_create("filter"), "w+b", buffering=0) as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
