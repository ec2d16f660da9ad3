"""The manual matches the product."""

import inspect
import re

import pytest
import typer.main

from support import CHECKOUT
from workbench import Project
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
