"""Read-only SQL."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from workbench.api.base import ProjectBase

if TYPE_CHECKING:
    import pandas as pd


class QueryMethods(ProjectBase):
    def sql(
        self,
        query: str,
        parameters: Sequence[Any] | Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
    ) -> "pd.DataFrame":
        """The rows of one SELECT statement, in DuckDB's dialect, over the views of `sql_views`.

        It runs on a copy, so it changes nothing and keeps nobody waiting. `timeout` is in seconds.

        project.sql("SELECT model, count(*) FROM failures WHERE family_id = ? GROUP BY 1", ["F1"])
        """
        from workbench.core.sql.querying import run

        return run(self.store, query, parameters, timeout)

    def sql_views(self) -> "pd.DataFrame":
        """One row for each `column` of each `view` that `sql` can read, with its `type`."""
        from workbench.core.sql.querying import columns

        return columns(self.store)
