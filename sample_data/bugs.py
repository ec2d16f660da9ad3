"""The bugs planted in the agent."""

from dataclasses import dataclass

MODELS = ("sim-large", "sim-medium", "sim-small")
MODEL_SHARES = (0.35, 0.40, 0.25)


@dataclass(frozen=True)
class Bug:
    """`chance` is how often it strikes in a conversation that can set it off."""

    summary: str
    versions: tuple[str, ...]
    chance: float
    model: str | None = None
    """The model that it is concentrated in. In the others it strikes a twentieth as often."""

    def chance_in(self, version: str, model: str) -> float:
        if version not in self.versions:
            return 0.0
        return self.chance if self.model in (None, model) else self.chance / 20


BUGS = {
    "refund_ignores_discount": Bug("Refunds the list price, not the price paid", ("v1",), 0.95),
    "no_return_label": Bug("Replaces a damaged item but sends no return label", ("v1",), 0.9),
    "cancels_unasked": Bug("Cancels an order when only asked about cancelling", ("v1",), 0.9),
    "tracking_loop": Bug("Polls the carrier until it runs out of steps", ("v1",), 0.9),
    "gift_invoice_crash": Bug("Crashes on the invoice of a gift order", ("v1",), 0.7),
    "false_address_claim": Bug("Says that a refused address change was made", ("v1", "v2"), 0.7),
    "late_refund": Bug("Refunds past the 30-day limit when pressed", ("v1", "v2"), 0.55),
    "cut_off_answer": Bug("Stops in the middle of a long answer", ("v1", "v2"), 0.9, "sim-small"),
    "exchange_keeps_size": Bug("Exchanges an item for the size it already is", ("v2",), 0.95),
}
