"""A run as lines for another project or another tool."""

from collections.abc import Iterable, Iterator

import orjson

from workbench.core.models import RunInfo, Trace
from workbench.core.wording import VERDICT_OF


def native_lines(info: RunInfo, trials: Iterable[Trace]) -> Iterator[bytes]:
    """Native traces. The first also carries the run's description, as `run_info`."""
    for position, trace in enumerate(trials):
        extra = {} if position else {"run_info": info.model_dump(mode="json", exclude={"name"})}
        yield trace.model_copy(update=extra).to_json() + b"\n"


def swe_lines(info: RunInfo, trials: Iterable[Trace]) -> Iterator[bytes]:
    """SWE-bench predictions, one a trial, with the verdict fields that clio-coder adds."""
    for trace in trials:
        artifacts = trace.metadata.extra.get("artifacts")
        patch = (artifacts if isinstance(artifacts, dict) else trace.metadata.extra).get("patch")
        prediction = {
            "instance_id": trace.case_id or trace.trace_id,
            "model_name_or_path": info.setup.get("model") or info.target or info.name,
            "model_patch": patch if isinstance(patch, str) else "",
            "status": VERDICT_OF[trace.status],
            "pass": trace.status == "success",
            "trial": trace.trial,
        }
        yield orjson.dumps(prediction) + b"\n"
