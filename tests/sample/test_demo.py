import pytest

from workbench import WorkbenchError
from workbench.demo import build_demo


def test_every_page_has_something_to_show(demo):
    assert set(demo.families().state) == {"new", "confirmed", "covered", "fixed", "regressed"}
    assert {"approved", "draft"} <= set(demo.tests().status)
    assert set(demo.failures().severity.dropna()) == {"low", "medium", "high", "critical"}
    assert demo.rules().matches.min() > 0
    assert len(demo.sample()) and len(demo.candidates())
    assert list(demo.targets().name) == ["agent-v1", "agent-v2"]
    assert demo.baseline() is not None


def test_building_it_again_keeps_what_was_done_since(demo):
    demo.rename("F1", "Mine")
    revision = demo.revision()
    assert build_demo(demo).revision() == revision


def test_it_stays_out_of_a_project_of_real_traces(project):
    project.ingest([{"input": "hello"}])
    with pytest.raises(WorkbenchError, match="already holds traces"):
        build_demo(project)
    assert project.totals().traces == 1
