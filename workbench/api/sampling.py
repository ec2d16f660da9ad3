"""Marking a random sample."""

from typing import TYPE_CHECKING, Any

from workbench.api.base import ProjectBase
from workbench.core import sampling
from workbench.core.curation import log
from workbench.core.curation.log import Edit
from workbench.core.sampling import Estimate
from workbench.core.store import records, traces
from workbench.views.transcript import Transcript

if TYPE_CHECKING:
    import pandas as pd


class SamplingMethods(ProjectBase):
    def draw_sample(
        self, size: int = 100, *, run: str | None = None, with_verdicts: bool = False, seed: int = 0
    ) -> "pd.DataFrame":
        """Draw traces at random from production, or from a run, and return the new `sample()`.

        Only traces with no recorded verdict are drawn, unless `with_verdicts`. With the same seed
        a larger sample begins with the smaller one, and keeps its marks.
        """
        with self.store.write() as db:
            sampling.draw(db, size, run=self._run_name(run), with_verdicts=with_verdicts, seed=seed)
        return self.sample()

    def sample(self) -> "pd.DataFrame":
        """The current sample, in the order to mark it. `verdict` is missing until then."""
        return self._frame(f"SELECT trace_id, verdict, note, input FROM ({sampling.QUEUE})")

    def sample_sources(self) -> list[dict[str, Any]]:
        """Production (whose `run` is None) and each run, with `traces` and `without_verdict`."""
        with self.store.read() as db:
            return records(
                db,
                "SELECT run, count(*) AS traces, count_if(status = 'unknown') AS without_verdict"
                " FROM trace_rows GROUP BY run ORDER BY run NULLS FIRST",
            )

    def trace_to_mark(self, trace_id: str | int) -> Transcript:
        """A trace without its verdict or anything held against it, which would sway the mark."""
        with self.store.read() as db:
            [key] = self._keys(db, trace_id)
            return Transcript(str(trace_id), traces.load(db, [key])[key], hides_verdict=True)

    def mark(self, trace_id: str | int, verdict: str, note: str | None = None) -> Edit:
        """Mark a trace of the sample "pass", "fail", or "skip" where it cannot be judged.

        A failed trace becomes a failure, and its note feeds the grouping.
        """
        note = self._redact(note)
        with self.store.write() as db:
            [key] = self._keys(db, trace_id)
            return log.entry(db, sampling.mark(db, self.author, key, verdict.lower(), note))

    def estimated_failure_rate(self) -> Estimate | None:
        """What the marks say, with a 95% Wilson interval. None where no sample has been drawn."""
        with self.store.read() as db:
            return sampling.estimate(db)
