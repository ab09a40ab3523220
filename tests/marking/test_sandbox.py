"""Each guard, tried against files, servers and processes that the test itself sets up."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import pytest

import lti_grader
from lti_grader.marking.criteria import Limits
from lti_grader.marking.sandbox import PythonJob, Sandbox, SandboxBusy, SandboxUnavailable, watch
from tests.support.web import wait_until

pytestmark = pytest.mark.sandbox


def run(sandbox, source, **limits):
    return sandbox.run(PythonJob({"main.py": dedent(source).encode()}, "main.py", Limits(**limits)))


def error_of(result):
    return result.reported("error", 4)[0][0].split()


def test_the_program_is_nobody_and_cannot_become_root(sandbox):
    result = run(sandbox, "import os; print(os.getresuid(), os.getgid()); os.setuid(0)")
    assert result.stdout == "(65534, 65534, 65534) 65534\n"
    assert "OSError" in error_of(result)


def test_host_files_the_checkout_and_other_packages_are_out_of_sight(sandbox, tmp_path):
    secret = tmp_path / "lti-grader.sqlite"
    secret.write_text("marks")
    paths = [str(secret), lti_grader.__file__, __file__, pytest.__file__]
    result = run(sandbox, f"import os; print([os.path.exists(path) for path in {paths}]); import flask")
    assert result.stdout == "[False, False, False, False]\n"
    assert "ModuleNotFoundError" in error_of(result)


def test_a_private_folder_within_the_libraries_is_empty(sandbox):
    folder = Path(os.__file__).resolve().with_name("wsgiref")
    source = f"import os; print(len(os.listdir({str(folder)!r})))"
    assert int(run(sandbox, source).stdout) > 0
    assert int(run(Sandbox(packages=[], private=[folder]), source).stdout) == 0


def test_an_interpreter_in_a_private_home_shows_only_the_chosen_packages(sandbox, tmp_path):
    home = tmp_path / "home"
    home.mkdir(mode=0o700)
    (home / "notes.txt").write_text("answers")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "env"], check=True)
    [site] = home.glob("env/lib/*/site-packages")
    for name, needs in {"course": "Requires-Dist: helper>=1\n", "helper": "", "unlisted": ""}.items():
        (site / f"{name}.py").write_text("")
        (info := site / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n{needs}")
        (info / "RECORD").write_text(f"{name}.py,,\n")
    source = f"import course, helper, os; print(os.path.exists({str(home / 'notes.txt')!r})); import unlisted"
    result = run(Sandbox(home / "env/bin/python", ["course"]), source)
    assert result.stdout == "False\n"
    assert "ModuleNotFoundError" in error_of(result)


def test_a_copied_interpreter_can_start_processes_and_make_temporary_files(sandbox, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "--copies", tmp_path / "env"], check=True)
    copied = Sandbox(tmp_path / "env/bin/python", packages=[])
    source = "import subprocess, sys, tempfile; tempfile.mkstemp(); "
    source += "subprocess.run([sys.executable, '-c', 'print(1)'])"
    assert run(copied, source).stdout == "1\n"


def test_the_guards_hold_for_a_server_that_is_not_root(sandbox):
    server = """
        import os, sys
        from pathlib import Path
        from lti_grader.marking.criteria import Limits
        from lti_grader.marking.sandbox import PythonJob, Sandbox
        sandbox = Sandbox(Path("/usr/bin/python3") if os.getuid() == 0 else None, packages=[])
        assert sandbox.problem() is None
        if os.getuid() == 0:
            os.setuid(54321)
        job = PythonJob({"main.py": sys.argv[1].encode()}, "main.py", Limits(processes=2))
        print(sandbox.run(job).stdout)
    """
    program = f"""
        import os, time
        print(os.getuid(), os.path.exists({__file__!r}), os.access("/", os.W_OK), flush=True)
        for _ in range(9):
            os.fork() or time.sleep(30)
            print("forked", flush=True)
    """
    printed = subprocess.check_output([sys.executable, "-c", dedent(server), dedent(program)], text=True)
    assert printed.split() == ["65534", "False", "False", "forked"]


def test_numpy_is_there_by_default(sandbox):
    assert run(sandbox, "import numpy; print(numpy.eye(3).sum())", cpu_seconds=10).stdout == "3.0\n"


def test_the_servers_environment_is_not_passed_on(sandbox, monkeypatch):
    monkeypatch.setenv("LTI_GRADER_SECRET", "s3cret")
    printed = run(sandbox, "import os; print(os.environ)").stdout
    assert "PYTHONHASHSEED" in printed
    assert "s3cret" not in printed


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
def test_a_server_on_the_host_cannot_be_reached(sandbox, family):
    with socket.socket(getattr(socket, family)) as server:
        server.bind(("127.0.0.1", 0) if family == "AF_INET" else f"\0{uuid.uuid4()}")
        server.listen()
        server.setblocking(False)
        result = run(
            sandbox, f"import socket; socket.socket(socket.{family}).connect({server.getsockname()!r})"
        )
        assert "OSError" in error_of(result)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_process_on_the_host_cannot_be_signalled(sandbox):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        assert "ProcessLookupError" in error_of(run(sandbox, f"import os; os.kill({bystander.pid}, 15)"))
        assert bystander.poll() is None


def test_only_the_working_folder_can_be_written_and_it_is_new_each_time(sandbox):
    source = """
        import os
        print(os.listdir("."))
        open("left-behind", "w").close()
        library = os.path.dirname(os.__file__)
        for folder in ["/", "/dev", "/dev/stdin", "/usr/lib", "/packages/numpy", library]:
            print(os.access(folder, os.W_OK), end=" ")
    """
    assert {run(sandbox, source).stdout for _ in range(2)} == {"['main.py']\n" + "False " * 6}


def test_the_disk_fills_at_its_limit(sandbox):
    source = """
        for number in range(20):
            with open(f"/tmp/{number}", "wb") as file:
                file.write(bytes(2**20))
            print(number + 1)
    """
    result = run(sandbox, source, disk_mb=3)
    assert result.stdout.split()[-1] == "3"
    assert "No space left" in result.reported("error", 4)[0][1]


@pytest.mark.parametrize(
    "source",
    [
        "import os; os.memfd_create('store')",
        "import os; os.write(0, b'stored in the input')",
        "import os; os.nice(5)",
        "import os; os.setsid()",
        "import ctypes; libc = ctypes.CDLL(None)\nif libc.unshare(0x10000000): raise PermissionError",
        "import ctypes; libc = ctypes.CDLL(None)\nif libc.shmget(0, 4096, 0o1600) < 0: raise PermissionError",
    ],
)
def test_ways_around_the_limits_are_refused(sandbox, source):
    assert "PermissionError" in error_of(run(sandbox, source))


def test_processes_are_limited_and_none_outlives_the_run(sandbox):
    name = uuid.uuid4().hex[:15]
    source = f"""
        import ctypes, os, time
        ctypes.CDLL(None).prctl(15, b"{name}")
        for number in range(30):
            if os.fork() == 0:
                time.sleep(30)
                os._exit(0)
            print(number + 1, flush=True)
    """
    result = run(sandbox, source, processes=5)
    assert int(result.stdout.split()[-1]) in (4, 5)
    assert "BlockingIOError" in error_of(result)
    wait_until(lambda: not processes_named(name), seconds=20)


def processes_named(name):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if f"({name})" in (status := path.read_text()) and ") Z " not in status:
                found.append(int(path.parent.name))
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("while True: pass", "time"),
        ("import os\nif os.fork(): os.wait()\nwhile True: pass", "time"),
        (
            "import os\nfor fd in range(1, 128):\n try: os.close(fd)\n except OSError: pass\nwhile 1: pass",
            "time",
        ),
        ("import time; time.sleep(60)", "idle"),
        ("while True: print('x' * 100)", "output"),
        ("import sys\nwhile True: sys.stderr.write('x' * 100)", "output"),
    ],
)
def test_a_runaway_is_stopped(sandbox, source, limit):
    result = run(sandbox, source, cpu_seconds=0.3, output_kb=8)
    assert result.limit == limit
    assert len(result.stdout) <= 8 * 1024


def test_memory_is_limited_in_one_process_and_over_several(sandbox):
    assert "MemoryError" in error_of(run(sandbox, "data = bytearray(200 << 20)", memory_mb=100))
    several = "import os, time; os.fork(); os.fork(); data = b'x' * (40 << 20); time.sleep(30)"
    assert run(sandbox, several, memory_mb=100, cpu_seconds=10).limit == "memory"


def test_waiting_for_the_processor_is_not_the_programs_fault(sandbox, monkeypatch):
    monkeypatch.setattr(watch, "usage", lambda session: watch.Usage(0, 0, asleep=False))
    assert run(sandbox, "import time; time.sleep(0.4); print('done')", cpu_seconds=0.1).stdout == "done\n"
    monkeypatch.setattr(watch, "MAX_SLOWDOWN", 2)
    with pytest.raises(SandboxBusy):
        run(sandbox, "import time; time.sleep(60)", cpu_seconds=0.1)


@pytest.mark.slow
def test_a_run_that_is_killed_from_outside_is_run_again(sandbox):
    name = uuid.uuid4().hex[:15]

    def kill_once():
        for _ in range(1000):
            if found := processes_named(name):
                killed.append(os.kill(found[0], signal.SIGKILL))
                return
            time.sleep(0.01)

    killed = []
    killer = threading.Thread(target=kill_once)
    killer.start()
    result = run(
        sandbox, f"import ctypes, time; ctypes.CDLL(None).prctl(15, b'{name}'); time.sleep(1); print(1)"
    )
    killer.join()
    assert killed
    assert (result.exit_status, result.stdout) == (0, "1\n")


def test_without_bubblewrap_nothing_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    trace = tmp_path / "ran"
    with pytest.raises(SandboxUnavailable):
        run(Sandbox(), f"open({str(trace)!r}, 'w')")
    assert not trace.exists()
    assert "The sandbox needs" in str(Sandbox().problem())


def test_the_cause_of_a_blocked_sandbox_is_told(sandbox, tmp_path, monkeypatch):
    blocked = tmp_path / "bwrap"
    blocked.write_text(
        f"#!{shutil.which('sh')}\necho 'bwrap: No permissions to create new namespace' >&2; exit 1"
    )
    blocked.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "No permissions to create new namespace" in str(Sandbox(packages=[]).problem())


def test_a_missing_interpreter_or_package_is_named(sandbox, tmp_path):
    assert "no-python, does not start" in str(Sandbox(tmp_path / "no-python").problem())
    assert "lacks these packages: no-such-package" in str(Sandbox(packages=["no-such-package"]).problem())
