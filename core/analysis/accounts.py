"""What an analysis says before it starts, and after."""

from dataclasses import dataclass, field

from workbench.core.wording import counted


@dataclass
class Plan:
    """What an analysis would do. Making a plan calls nobody."""

    model: str
    base_url: str
    failures: int
    families: int
    kept: int
    """Failures left out because a person labelled them."""
    replaces: int
    """People's labels that it would overwrite."""
    cached: int
    """Failures and families that need no call of their own."""
    calls: int
    """Not counting repairs of invalid answers, at most one for each."""
    estimated_input_tokens: int
    example: str | None = field(repr=False)
    """The text of the first call."""

    def describe(self) -> str:
        parts = ["Every failure has a label, and every family a name."]
        if self.failures or self.families:
            parts = [f"{_work(self.failures, self.families, 'To describe', 'name')}:"]
            parts.append(
                f"{counted(self.calls, 'call')} to {self.model} at {self.base_url}, with about"
                f" {self.estimated_input_tokens:,} tokens of redacted text."
                if self.calls
                else "no calls."
            )
        if self.cached:
            parts.append(f"{counted(self.cached, 'answer')} will come from the cache.")
        if self.kept:
            parts.append(f"{counted(self.kept, 'label')} by people will be kept.")
        if self.replaces:
            parts.append(f"{counted(self.replaces, 'label')} by people will be replaced.")
        return " ".join(parts)


@dataclass
class Analysis:
    """What an analysis did, and what it took."""

    model: str
    described: int
    named: int
    kept: int
    cached: int
    failed: int
    remaining: int
    """Failures and families that it did not get to."""
    calls: int
    retries: int
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    errors: dict[str, str]
    """The cause for each trace or family that got no answer."""
    stopped: str | None
    edit_id: int | None

    def describe(self) -> str:
        spent = [counted(self.calls, "call")]
        if self.retries:
            spent.append(counted(self.retries, "retry", "retries"))
        if self.input_tokens is None or self.output_tokens is None:
            spent.append("tokens not reported")
        else:
            spent.append(f"{self.input_tokens:,} tokens in and {self.output_tokens:,} out")
        spent.append("cost unknown" if self.cost_usd is None else f"${self.cost_usd:,.4f}")
        parts = [f"{_work(self.described, self.named, 'Described', 'named')}: {', '.join(spent)}."]
        if self.failed:
            parts.append(f"{self.failed:,} got no usable answer.")
        if self.stopped:
            parts.append(f"Stopped with {self.remaining:,} left.")
        return " ".join(parts)


def _work(failures: int, families: int, describe: str, name: str) -> str:
    named = counted(families, "family", "families")
    return f"{describe} {counted(failures, 'failure')} and {name} {named}"
