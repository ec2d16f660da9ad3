"""`Project`: everything that the app, the command line and a notebook can do."""

from workbench.api.advice import AdviceMethods
from workbench.api.analysis import AnalysisMethods
from workbench.api.comparing import ComparingMethods
from workbench.api.failures import FailureMethods
from workbench.api.families import FamilyMethods
from workbench.api.health import HealthMethods
from workbench.api.history import HistoryMethods
from workbench.api.imports import ImportMethods
from workbench.api.insights import InsightMethods
from workbench.api.maps import MapMethods
from workbench.api.previews import PreviewMethods
from workbench.api.querying import QueryMethods
from workbench.api.retention import RetentionMethods
from workbench.api.rules import RuleMethods
from workbench.api.running import RunningMethods
from workbench.api.runs import RunMethods
from workbench.api.sampling import SamplingMethods
from workbench.api.suite import SuiteMethods
from workbench.api.switching import SwitchingMethods
from workbench.api.targets import TargetMethods


class Project(
    SwitchingMethods,
    HealthMethods,
    QueryMethods,
    ComparingMethods,
    RunningMethods,
    SuiteMethods,
    RunMethods,
    TargetMethods,
    AnalysisMethods,
    InsightMethods,
    AdviceMethods,
    SamplingMethods,
    RuleMethods,
    PreviewMethods,
    MapMethods,
    HistoryMethods,
    FamilyMethods,
    FailureMethods,
    ImportMethods,
    RetentionMethods,
):
    """One folder's traces, families, tests and runs. Open it with `workbench.open`.

    It holds no file open between calls, so other programs can use the project at the same time.
    """

    def holds_sample(self) -> bool:
        """Whether it holds the simulated sample."""
        # Most projects are spared the import and the query.
        if not (self.root / "sample").is_dir():
            return False
        from workbench.demo import holds_demo

        return holds_demo(self)

    def load_sample(self) -> None:
        """Add a simulated support agent's traces, runs and tests, to look around with."""
        from workbench.demo import build_demo

        self.store.require_writable()
        build_demo(self)

    def __repr__(self) -> str:
        totals = self.totals()
        return (
            f"<Project {self.root}: {totals.traces:,} traces, {totals.failures:,} failures,"
            f" {totals.families:,} families, {totals.runs:,} runs>"
        )
