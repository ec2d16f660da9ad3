"""The results that `Project` returns: the core's findings, and ways to show them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from workbench.core.compare.results import CaseComparison, Comparison
from workbench.core.errors import WorkbenchError
from workbench.core.runs.summary import CaseResult, RunDetails
from workbench.report import tables
from workbench.report.formats import Document, as_markdown, as_text, csv_text
from workbench.report.junit import comparison_junit
from workbench.views import for_notebook, render

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

_NOTEBOOK_ROWS = 12
_MOST_REASONS = 20


def _frame(rows: Sequence[BaseModel]) -> "pd.DataFrame":
    import pandas as pd

    return pd.json_normalize([row.model_dump() for row in rows], sep="_")


def _csv(model: type[BaseModel], rows: Sequence[BaseModel]) -> str:
    return csv_text([list(model.model_fields), *(list(vars(row).values()) for row in rows)])


def table_html(table: tables.Table, limit: int, *, titled: bool = True) -> str:
    """Markup for a page that includes `workbench.views.stylesheet()`."""
    return render("table.html", table=table.first(limit), titled=titled)


class RunReport(RunDetails):
    """One run in full. Its attributes are the fields of `runs show --json`."""

    def frame(
        self, part: Literal["results", "tags", "families", "metrics", "curves"] = "results"
    ) -> "pd.DataFrame":
        """One row for each case, tag, family, metric or number of trials."""
        import pandas as pd

        if part == "metrics":
            return pd.DataFrame({"name": name} | dict(each) for name, each in self.metrics.items())
        if part == "curves":
            curves = {"pass_hat_k": self.pass_hat_k, "pass_at_k": self.pass_at_k}
            return pd.DataFrame({"k": range(1, len(self.pass_at_k) + 1), **curves})
        return _frame(getattr(self, part))

    def tables(self) -> dict[str, tables.Table]:
        return tables.run_tables(self)

    def sentences(self) -> list[str]:
        """The pass rate and, where verdicts were reviewed, the judge's record."""
        return [
            tables.run_sentence(self),
            *([tables.judge_sentence(self.judge)] if self.judge else []),
        ]

    def render(self, format: str = "text") -> str:
        """As text, md, json or csv. `Project.format_run` also has junit and swe-jsonl."""
        if format == "json":
            return self.model_dump_json(indent=2) + "\n"
        if format == "csv":
            return _csv(CaseResult, self.results)
        lead, *rest = self.sentences()
        document = Document(f"Run {self.name}", lead, [], rest, list(self.tables().values()))
        return as_markdown(document) if format == "md" else as_text(document)

    def plot_tags(self) -> "go.Figure":
        """The pass rate and its interval, overall and for each tag."""
        from workbench.figures.runs import tag_intervals

        return tag_intervals(self)

    def plot_repeats(self) -> "go.Figure":
        """pass^k and pass@k."""
        from workbench.figures.runs import repeat_curves

        return repeat_curves(self)

    def _repr_html_(self) -> str:
        shown = [t for name, t in self.tables().items() if name != "cases" and t.rows]
        lead = render("sentences.html", sentences=self.sentences())
        return for_notebook(lead + "".join(table_html(t, _NOTEBOOK_ROWS) for t in shown))


class ComparisonReport(Comparison):
    """Two runs compared. Its attributes are the fields of `compare --json`."""

    def frame(
        self, part: Literal["cases", "families", "tags", "metrics"] = "cases"
    ) -> "pd.DataFrame":
        """One row for each case, family, tag or metric."""
        return _frame(getattr(self, part))

    def tables(self) -> dict[str, tables.Table]:
        return tables.comparison_tables(self)

    def render(self, format: str = "text") -> str:
        """As text, json, md, junit or csv."""
        if format == "json":
            return self.model_dump_json(indent=2) + "\n"
        if format == "junit":
            return comparison_junit(self)
        if format == "csv":
            return _csv(CaseComparison, self.cases)
        if format not in ("text", "md"):
            raise WorkbenchError(
                f"There is no format {format}.", "Choose from text, json, md, junit, csv."
            )
        document = Document(
            f"{self.verdict.capitalize()}: {self.candidate.name} against {self.baseline.name}",
            self.summary,
            self._other_reasons(),
            [
                *filter(None, [tables.gains_sentence(self)]),
                tables.difference_sentence(self),
                tables.counts_sentence(self),
                *tables.remarks(self),
            ],
            list(self.tables().values()),
        )
        return as_markdown(document) if format == "md" else as_text(document)

    def verdict_html(self) -> str:
        """The verdict, for a page that includes `workbench.views.stylesheet()`."""
        return render(
            "verdict.html",
            verdict=self.verdict,
            summary=tables.truncated(self.summary, 1000),
            reasons=self._other_reasons(),
            gains=tables.gains_sentence(self),
            remarks=[tables.truncated(text, 1000) for text in tables.remarks(self)[:_MOST_REASONS]],
        )

    def plot_difference(self) -> "go.Figure":
        """The difference in pass rate, with its interval."""
        from workbench.figures.comparison import difference

        return difference(self)

    def plot_forest(self, by: Literal["families", "tags"] = "families") -> "go.Figure":
        """The change in each family or tag, with its interval."""
        from workbench.figures.comparison import forest

        return forest(tables.by_importance(getattr(self, by)))

    def costs(self) -> list[str]:
        """Those of `cost_usd` and `latency_ms` that both runs measured."""
        measured = {metric.name for metric in self.metrics if metric.difference is not None}
        return [name for name in ("cost_usd", "latency_ms") if name in measured]

    def plot_cost(self, metric: str = "cost_usd") -> "go.Figure":
        """The pass rate of both runs against the mean of a metric, such as `latency_ms`."""
        from workbench.figures.comparison import trade_off

        return trade_off(self, self.metric(metric))

    def _other_reasons(self) -> list[str]:
        """The summary gives the first."""
        reasons = [tables.truncated(text, 1000) for text in self.reasons[1:]]
        more = len(reasons) - _MOST_REASONS
        return reasons[:_MOST_REASONS] + [f"And {more:,} more."] * (more > 0)

    def _repr_html_(self) -> str:
        shown = (
            table_html(table, _NOTEBOOK_ROWS) for table in self.tables().values() if table.rows
        )
        lead = render("sentences.html", sentences=[tables.difference_sentence(self)])
        return for_notebook(self.verdict_html() + lead + "".join(shown))
