"""What a call to a target yields besides its reply: measurements, or an error."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from pydantic import NonNegativeFloat, TypeAdapter, ValidationError

from workbench.core.errors import WorkbenchError
from workbench.core.readers.records import BadRecordError
from workbench.core.readers.values import parse
from workbench.core.suite.replies import Reply, read_reply
from workbench.core.suite.trial import Request

LARGEST_ANSWER = 32 * 2**20

_EXCERPT = 2000
_AMOUNT: TypeAdapter[float] = TypeAdapter(NonNegativeFloat, config={"allow_inf_nan": False})


class TargetError(WorkbenchError):
    """The target gave no usable answer, so the trial is an error."""


@dataclass
class Meter:
    """What one trial took, over all its calls. It is filled in even where the trial errs."""

    metrics: dict[str, float] = field(default_factory=dict)
    extra: dict[str, Any] = field(default_factory=dict)
    _unmeasured: set[str] = field(default_factory=set)

    def add(self, **amounts: Any) -> None:
        """A total stays unmeasured once any call has left its amount out."""
        for name, amount in amounts.items():
            try:
                measured = _AMOUNT.validate_python(amount)
            except ValidationError:
                self._unmeasured.add(name)
                self.metrics.pop(name, None)
            if name not in self._unmeasured:
                self.metrics[name] = self.metrics.get(name, 0) + measured

    @contextmanager
    def timing(self) -> Iterator[None]:
        started = perf_counter()
        try:
            yield
        finally:
            self.add(latency_ms=round((perf_counter() - started) * 1000, 1))


Ask = Callable[[Request, Meter], Awaitable[Reply]]


def variables_for(request: Request) -> dict[str, Any]:
    return request.variables | {"test_id": request.test.test_id}


def too_slow(seconds: float) -> TargetError:
    return TargetError(f"Timed out: no answer within {seconds:g} s.")


def too_large() -> TargetError:
    return TargetError(f"Unreadable answer: it is over {LARGEST_ANSWER >> 20} MB.")


def excerpt(text: str) -> str:
    """The start of a text, cut between words so that no secret is left half recognisable."""
    return text.strip() if len(text) <= _EXCERPT else text[:_EXCERPT].rpartition(" ")[0] + " …"


def read_json(raw: bytes) -> Any:
    try:
        return parse(raw)
    except BadRecordError as error:
        seen = excerpt(raw.decode(errors="replace"))
        raise TargetError(f"Unreadable answer: {error.cause}: {seen}".rstrip(": ")) from None


def read_response(response: Any, meter: Meter) -> Reply:
    """Text, or promptfoo's `{output, error, tokenUsage, cost, finishReason}`."""
    details = response if isinstance(response, dict) else {}
    usage = details["tokenUsage"] if isinstance(details.get("tokenUsage"), dict) else {}
    meter.add(
        input_tokens=usage.get("prompt"),
        output_tokens=usage.get("completion"),
        total_tokens=usage.get("total"),
        cost_usd=details.get("cost"),
    )
    if reason := details.get("finishReason"):
        meter.extra["finish_reason"] = str(reason)
    return read_reply(response)
