"""Chromium as a careful user has it: third-party cookies blocked. A console error fails the test."""

import json
import os
import shutil

import pytest

WCAG_21_AA = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], "resultTypes": ["violations"]}
PHONE = {"width": 360, "height": 740}
# Generous, because tests share their cores.
TIMEOUT_MS = 60_000


def chromium_program():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@pytest.fixture(scope="session")
def chromium():
    """One browser for each test process."""
    program = chromium_program()
    if program is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program,
            # A click on a frame in another process goes to the parent until the frame is painted.
            args=["--test-third-party-cookie-phaseout", "--disable-site-isolation-trials", "--disable-gpu"],
            env={**os.environ, "LANGUAGE": "en"},
        )
        yield browser
        browser.close()


@pytest.fixture
def console_errors():
    """What the test's pages have logged. A test that provokes an error page checks and clears it."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def new_page(chromium, console_errors):
    """Opens a page with cookies of its own, so each call is another person. Takes a context's options."""
    contexts = []

    def record(message):
        if message.type == "error" and not message.location["url"].endswith("/favicon.ico"):
            console_errors.append(f"{message.text} ({message.location['url']})")

    def open_page(**options):
        context = chromium.new_context(**{"viewport": {"width": 1200, "height": 900}, **options})
        context.set_default_timeout(TIMEOUT_MS)
        context.on("console", record)
        context.on("weberror", lambda failure: console_errors.append(str(failure.error)))
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture
def page(new_page):
    return new_page()


def retype(editor, text):
    """Replace an editor's code by keys. A bare fill selects behind the editor's back, and races with it."""
    editor.press("Control+A")
    editor.press("Backspace")
    editor.page.keyboard.insert_text(text)


def accessibility_faults(frame):
    """What axe finds against WCAG 2.1 AA in a page or frame, and whether it scrolls sideways."""
    from axe_playwright_python.sync_playwright import Axe

    # Half-way through a button's change of colour, its text and ground are alike.
    frame.wait_for_function("() => !document.getAnimations().some(one => one instanceof CSSTransition)")
    violations = Axe().run(frame, options=WCAG_21_AA).response["violations"]
    faults = [f"{found['id']}: {node['html'][:160]}" for found in violations for node in found["nodes"]]
    if frame.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth"):
        faults.append("reflow: the page scrolls sideways")
    return faults


@pytest.fixture
def safari_page(in_moodle, chromium, monkeypatch, tmp_path):
    """As in Safari, the frame keeps no cookie but does have storage."""
    in_moodle.open_untested()
    monkeypatch.setattr("lti_grader.web.cookies._WithPlainTwin.save_cookie", lambda *_: None)
    # Unless third parties are allowed, Chromium denies a frame its storage too.
    preferences = tmp_path / "profile" / "Default" / "Preferences"
    preferences.parent.mkdir(parents=True)
    allowed = {
        "cookie_controls_mode": 0,
        "content_settings": {"exceptions": {"cookies": {"http://localhost:*,*": {"setting": 1}}}},
    }
    preferences.write_text(json.dumps({"profile": allowed}))
    with chromium.browser_type.launch_persistent_context(
        tmp_path / "profile", executable_path=chromium_program(), args=["--disable-gpu"]
    ) as context:
        context.set_default_timeout(TIMEOUT_MS)
        yield context.new_page()
