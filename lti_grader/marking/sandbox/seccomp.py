"""A system-call filter for what namespaces and resource limits leave open."""

import errno
import socket
import struct

# Per machine: its column in the table of calls, and its AUDIT_ARCH value.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_REFUSED = {
    # New namespaces would allow mounts with no size limit.
    "unshare": (272, 97),
    "setns": (308, 268),
    # These hold memory that no limit counts.
    "memfd_create": (319, 279),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    # Keyrings are inherited from the server.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # The watcher finds a run's processes by their session.
    "setsid": (112, 157),
    # A program must not starve itself to pass for a victim of load.
    "setpriority": (141, 140),
    "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274),
    # Large parts of the kernel that no exercise needs.
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "syslog": (103, 116),
}
_SOCKET = (41, 198)
_CLONE = (56, 220)
# Calls from here up (io_uring, clone3, the x32 ABI) get ENOSYS, so libc falls back on older ones.
_FIRST_RECENT_CALL = 424
# Except this one, whose fallback needs /proc. Python 3.13 starts processes with it.
_CLOSE_RANGE = 436

_CLONE_NEWUSER = 0x10000000
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _KILL, _FAIL = 0x7FFF0000, 0x80000000, 0x00050000


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, skip_if_true, skip_if_false, value)


def syscall_filter(machine: str) -> bytes:
    """The classic BPF program that ``bwrap --seccomp`` loads."""
    column, architecture = MACHINES[machine]
    allow, refuse = _step(_RETURN, _ALLOW), _step(_RETURN, _FAIL | errno.EPERM)
    steps = [
        _step(_LOAD, _ARCHITECTURE),
        _step(_IF_EQUAL, architecture, skip_if_true=1),
        _step(_RETURN, _KILL),
        _step(_LOAD, _NUMBER),
        _step(_IF_EQUAL, _CLOSE_RANGE, skip_if_false=1),
        allow,
        _step(_IF_AT_LEAST, _FIRST_RECENT_CALL, skip_if_false=1),
        _step(_RETURN, _FAIL | errno.ENOSYS),
    ]
    for numbers in _REFUSED.values():
        steps += [_step(_IF_EQUAL, numbers[column], skip_if_false=1), refuse]
    steps += [
        # Some socket families, such as vsock, ignore network namespaces.
        _step(_IF_EQUAL, _SOCKET[column], skip_if_false=4),
        _step(_LOAD, _FIRST_ARGUMENT),
        _step(_IF_EQUAL, socket.AF_UNIX, skip_if_true=1),
        refuse,
        allow,
        _step(_IF_EQUAL, _CLONE[column], skip_if_false=3),
        _step(_LOAD, _FIRST_ARGUMENT),
        _step(_IF_ANY_BIT, _CLONE_NEWUSER, skip_if_false=1),
        refuse,
        allow,
    ]
    return b"".join(steps)
