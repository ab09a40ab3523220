"""Two web nodes and three workers on PostgreSQL, while processes are killed and the database fails.

With --small-disk the database lives in that folder, whose file system is then filled up for a while.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from benchmarks.classroom import CASES, is_ready, new_site, program, set_exercise
from lti_grader.db.tables.attempts import File
from lti_grader.demo.browser import Browser, HtmlForm, Page
from lti_grader.demo.lms import running
from lti_grader.services.site import Site
from tests.support.connection import Connection
from tests.support.postgres import Postgres, running_postgres
from tests.support.web import free_port, wait_until

LARGEST_DISK_TO_FILL = 2 * 2**30


class Node:
    """One role, with a data folder of its own."""

    def __init__(self, site: Site, folder: Path, *arguments: str) -> None:
        self.command = [sys.executable, "-m", "lti_grader", *arguments]
        self.environment = {**os.environ, **site.settings.environment(), "LTI_GRADER_DATA": str(folder)}
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            self.command, env=self.environment, start_new_session=True, stderr=subprocess.DEVNULL
        )

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def break_things(nodes: list[Node], database: Postgres, small_disk: Path | None, kills: int) -> None:
    generator = random.Random(0)
    for step in range(kills):
        time.sleep(3)
        node = generator.choice(nodes)
        node.kill()
        node.start()
        if step == kills // 3:
            database.stop()
            time.sleep(3)
            database.start()
        if small_disk and step == 2 * kills // 3:
            ballast = small_disk / "ballast"
            with suppress(OSError), ballast.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(2**16))
            time.sleep(10)
            ballast.unlink()
            # PostgreSQL shuts down when it cannot write its log.
            with suppress(subprocess.CalledProcessError):
                database.stop()
            database.start()
        # As systemd would, for one that could not start during an outage.
        for stopped in (node for node in nodes if node.process.poll() is not None):
            stopped.start()


def play(
    course: Connection, nodes: list[Node], urls: list[str], database: Postgres, arguments: argparse.Namespace
) -> None:
    users = [course.enrol() for _ in range(arguments.students)]
    browsers = [course.launch(user) for user in users]
    acknowledged, replies, calm = [], Counter[object](), threading.Event()

    def hand_in(browser: Browser, form: HtmlForm, source: bytes) -> bool:
        action = form.action.replace(urls[0], random.choice(urls))
        try:
            status = browser.post(
                action, form.fields, files={"files": ("main.py", source)}, allow_redirects=False
            ).status_code
        except requests.RequestException:
            status = None
        replies[status or "no reply"] += 1
        return status == 303

    def study(number: int) -> int:
        """Hand in new versions until the outages are over. Returns how many cases the last one passes."""
        browser, version = browsers[number], 0
        form = Page(browser.page).form("files")
        while True:
            is_last, version = calm.is_set(), version + 1
            passing = (number + version) % (len(CASES) + 1)
            source = program(passing, 1000 * (number + 1) + version)
            while not hand_in(browser, form, source):
                time.sleep(1)
            acknowledged.append(source)
            if is_last:
                return passing
            time.sleep(random.uniform(2, 6))

    with ThreadPoolExecutor(len(users)) as pool:
        finals = pool.map(study, range(len(users)))
        try:
            break_things(nodes, database, arguments.small_disk, arguments.kills)
        finally:
            calm.set()
        expected = [10 * passing / len(CASES) for passing in finals]
    with suppress(AssertionError):
        wait_until(lambda: [course.link.columns[0].grade(user) for user in users] == expected, 300)
    right = sum(
        course.link.columns[0].grade(user) == grade for user, grade in zip(users, expected, strict=True)
    )
    with course.site.database.read() as db:
        stored = {file.source for file in db.query(File)}
    full_disk = ", a full disk" if arguments.small_disk else ""
    print(f"{arguments.kills} kills, a database crash{full_disk}. Replies: {dict(replies)}")
    print(f"{len(acknowledged)} uploads acknowledged, {len(set(acknowledged) - stored)} lost (target: 0)")
    print(f"{right} of {len(users)} grades right (target: all)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=20)
    parser.add_argument("--kills", type=int, default=12)
    parser.add_argument(
        "--small-disk", type=Path, help="a folder on a file system of its own, of 2 GB at most"
    )
    arguments = parser.parse_args()
    if arguments.small_disk and shutil.disk_usage(arguments.small_disk).total > LARGEST_DISK_TO_FILL:
        parser.error("that file system is too large to be one that may be filled")
    with (
        TemporaryDirectory() as folder,
        running_postgres(durable=True, parent=arguments.small_disk) as database,
        running("moodle") as lms,
    ):
        site = new_site(Path(folder) / "site", database.create_database(), lease_seconds=5)
        urls = [site.settings.url, f"http://localhost:{free_port()}"]
        roles = [("web", f"--port={url.rpartition(':')[2]}", "--processes=1") for url in urls] + [
            ("worker",)
        ] * 3
        nodes = [Node(site, Path(folder) / str(number), *role) for number, role in enumerate(roles)]
        try:
            wait_until(lambda: all(map(is_ready, urls)))
            course = Connection(site, lms)
            set_exercise(course)
            play(course, nodes, urls, database, arguments)
        finally:
            for node in nodes:
                node.kill()


if __name__ == "__main__":
    main()
