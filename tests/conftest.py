import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

import workbench
from support import shared
from support.app import App
from support.cli import Cli
from workbench.demo import build_demo

expect.set_options(timeout=60_000)


@pytest.fixture
def project(tmp_path):
    return workbench.open(tmp_path / "project", user="analyst")


@pytest.fixture(scope="session")
def _tau_folder(tmp_path_factory):
    built = workbench.open(tmp_path_factory.mktemp("tau"))
    built.ingest(shared("tau-bench/gpt-4o-airline.json"))
    built.discover()
    return built.root


@pytest.fixture
def tau(_tau_folder, tmp_path):
    """A project of one's own with the tau-bench file imported and grouped."""
    return workbench.open(shutil.copytree(_tau_folder, tmp_path / "tau"), user="analyst")


@pytest.fixture(scope="session")
def _demo_folder(tmp_path_factory):
    return build_demo(workbench.open(tmp_path_factory.mktemp("demo"))).root


@pytest.fixture
def demo(_demo_folder, tmp_path):
    """A copy of one's own of the demo project."""
    return workbench.open(shutil.copytree(_demo_folder, tmp_path / "demo"), user="analyst")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command line, run in this process from an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Cli(CliRunner())


@pytest.fixture
def page():
    # Not session-wide: Playwright keeps an event loop running, which other tests would meet.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_context(viewport={"width": 1440, "height": 900}).new_page()
        tab.set_default_timeout(60_000)
        yield tab
        browser.close()


@pytest.fixture
def serve():
    """Start `workbench app` on a project. It is stopped when the test ends."""
    started = []

    def start(project, *options, **settings):
        started.append(App(project.root, *options, **settings))
        return started[-1]

    yield start
    for app in started:
        app.stop()
