"""A real app server, and ways to drive it in a browser."""

import os
import socket
import subprocess
import sys
import tempfile
import time

from playwright.sync_api import expect


class App:
    def __init__(self, root, *options, env=None, command=(sys.executable, "-m", "workbench")):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115 - closed by stop()
        self.process = subprocess.Popen(
            [*command, "app", "--port", str(self.port), *options],
            cwd=root,
            env=os.environ | (env or {}),
            stdout=self._log,
            stderr=subprocess.STDOUT,
        )
        for _ in range(1200):
            assert self.process.poll() is None, self.log()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.1)
        raise AssertionError(f"The app did not start:\n{self.log()}")

    def visit(self, page, path=""):
        page.goto(f"{self.url}/{path}")
        expect(page.get_by_role("heading").first).to_be_visible()
        settle(page)

    def log(self):
        self._log.seek(0)
        return self._log.read()

    def stop(self):
        """Kill the server. A traceback in its log fails the test."""
        if not self._log.closed:
            self.process.kill()
            self.process.wait()
            log = self.log()
            self._log.close()
            assert "Traceback" not in log, log


def settle(page):
    """Wait until the page's script has run and everything is drawn."""
    page.wait_for_timeout(250)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    expect(page.get_by_test_id("stException")).to_have_count(0)


def choose(page, label, option, *, close=True):
    """Pick an option in a select box or a multi-select. Escape would close a popover too."""
    box = page.get_by_role("combobox", name=label)
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).first.click()
    page.keyboard.press("Escape" if close else "Tab")
    settle(page)
