"""The manual matches the product."""

import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from playwright.sync_api import expect

from support import CHECKOUT
from support.app import App
from workbench import Project, sample_data
from workbench.cli import app

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from () if command.hidden else commands(command, (*words, name))
        else:
            yield " ".join((*words, name))


def test_every_command_is_documented():
    listed = set(re.findall(r"`([a-z -]+)`", (CHECKOUT / "docs" / "cli.md").read_text()))
    assert set(commands(typer.main.get_command(app))) - listed == set()


def test_every_method_is_described_and_every_documented_one_exists():
    public = {name for name in dir(Project) if not name.startswith("_")}
    assert [name for name in public if not inspect.getdoc(getattr(Project, name))] == []
    used = {name for page in PAGES for name in re.findall(r"\bproject\.(\w+)\(", page.read_text())}
    assert used - public == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


SEEDED_AGENTS = """
from workbench.sample_data import live

def v1(prompt, options, context):
    return live.v1(prompt, {"config": {"seed": 4}}, context)

def v2(prompt, options, context):
    return live.v2(prompt, {"config": {"seed": 4}}, context)
"""


def test_the_readmes_commands_run(tmp_path, page):
    lines = re.findall(r"^    (\S.*)", (CHECKOUT / "README.md").read_text(), re.MULTILINE)
    production, *_ = sorted(sample_data.write(tmp_path / "given"))
    production.rename(tmp_path / "traces.jsonl")
    (tmp_path / "agent.py").write_text(SEEDED_AGENTS)
    for program, *words in (shlex.split(line, comments=True) for line in lines):
        if program == "make":
            # Running them would install and test all over again. test_wheel.py covers `pip`.
            subprocess.run(["make", "--dry-run", *words], cwd=CHECKOUT, check=True)
        elif words == ["app"]:
            served = App(tmp_path)
            try:
                served.visit(page)
                expect(page.get_by_text("What is failing")).to_be_visible()
            finally:
                served.stop()
        elif program != "pip":
            command = [Path(sys.executable).with_name(program), *words]
            subprocess.run(command, cwd=tmp_path, check=True)
    assert "Do not replace v1-1 with v2-1" in (tmp_path / "report.html").read_text()
