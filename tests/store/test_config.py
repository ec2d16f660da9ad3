"""Editing settings files that people also edit."""

import pytest

from workbench.core.config import read_yaml, write_yaml

SHARED = "a: &usual\n  url: x\nb: *usual\n"


def test_saving_a_rule_or_a_target_keeps_comments(project):
    settings, targets = project.root / "workbench.yaml", project.root / "targets.yaml"
    settings.write_text("# Ours\nfamilies:\n  model: null  # No hub here\n")
    targets.write_text("targets:\n  # Staging\n  a: {kind: http, url: 'http://127.0.0.1:9'}\n")
    project.add_rule("loop")
    project.add_target("b", "http", url="http://127.0.0.1:9")
    assert "# Ours" in settings.read_text() and "# No hub here" in settings.read_text()
    assert "# Staging" in targets.read_text()
    assert (list(project.rules().name), list(project.targets().name)) == (["loop"], ["a", "b"])


def test_a_file_of_comments_alone_keeps_them(tmp_path):
    (path := tmp_path / "settings.yaml").write_text("# To do")
    write_yaml(path, {"a": 1})
    assert path.read_text() == "# To do\na: 1\n"


@pytest.mark.parametrize("before", ["", "null", "{}", SHARED, "a: 1\na: 2\n", "a: {no: 1}\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_file_holds_exactly_what_was_written(tmp_path, before, encoding):
    (path := tmp_path / "settings.yaml").write_text(before, encoding)
    content = {"a": {"url": "no", "at": "1:30", "n": "010", False: "é\n"}, "b": {"url": "x"}}
    write_yaml(path, content)
    assert read_yaml(path) == content
