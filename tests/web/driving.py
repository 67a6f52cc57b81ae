"""Starts `plangate ui` and Chromium as a user's machine would."""

import shutil
import signal
import subprocess
from contextlib import closing, contextmanager

import httpx2
from playwright.sync_api import expect, sync_playwright

from tests.support import COMMAND

PATIENCE = 120_000
QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def chromium():
    """Playwright keeps an event loop running in this thread, so leave this before any test that needs its own."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "Chromium is not on PATH. On Debian, `make chromium` installs it."
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=QUIET) as browser:
        yield browser


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def standing(page):
    return page.locator("#heading .pill")


def save_report(page, folder):
    """Press Report, and give the address of the file that it saves."""
    with page.expect_download() as download:
        page.get_by_role("link", name="Report").click()
    download.value.save_as(file := folder / download.value.suggested_filename)
    return file.as_uri()


class Room:
    def __init__(self, process):
        self.process = process
        self.link = process.stdout.readline().strip()
        assert self.link, process.stderr.read()
        self.home = self.link.partition("?")[0]
        self.origin = self.home.rsplit("/", 2)[0]

    def url(self, run):
        return f"{self.home}runs/{run}"

    def enter(self, page):
        page.set_default_timeout(PATIENCE)
        page.goto(self.link)
        return page

    def client(self, *, entered=True):
        """With the cookie, it sends what one of the room's own pages would."""
        client = httpx2.Client(base_url=self.home, headers={"Origin": self.origin}, timeout=120, trust_env=False)
        if entered:
            assert client.get(self.link).status_code == 303
        return closing(client)


@contextmanager
def control_room(folder, *options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "ui", *options], cwd=folder, text=True, **pipes) as process:
        try:
            yield Room(process)
        finally:
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=120)[1]
    assert (process.returncode, "Traceback" in said) == (0, False), said
