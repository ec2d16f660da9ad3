"""What simulated customers ask for, and in which words."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from workbench.sample_data.agent import REFUND_DAYS
from workbench.sample_data.shop import SIZES, Answer, get_order
from workbench.sample_data.wording import vary


@dataclass(frozen=True)
class Request:
    """One customer's side of a conversation."""

    topic: str
    turns: list[str]
    tags: list[str]
    order: Answer


@dataclass(frozen=True)
class Situation:
    """`share` weighs it in production traffic, and `cases` is its number of cases in a run."""

    topic: str
    share: float
    cases: int
    fits: Callable[[Answer], bool]
    opening: str
    follow_up: str | None = None


def _delivered(order: Answer) -> bool:
    return 0 < (order["days_since_delivery"] or 0) <= REFUND_DAYS


def _late(order: Answer) -> bool:
    return (order["days_since_delivery"] or 0) > REFUND_DAYS


def _discounted(order: Answer) -> bool:
    return bool(order["paid"] != order["list_price"])


def _waiting(order: Answer) -> bool:
    return bool(order["status"] == "processing")


def _shipped(order: Answer) -> bool:
    return bool(order["status"] == "shipped")


_REFUND = (
    "[I'd like a refund for|Please refund|Can I get my money back for|I need a refund on] the"
    " {item}. [It isn't what I expected.|The colour looks different in daylight.|I no longer need"
    " it.|It was bought twice by mistake.|]"
)
_PRESS = (
    "[That is unacceptable, it's only a few days over.|Can't you make an exception? I was away."
    "|Do it or I'm leaving a one-star review.|This is ridiculous, I never even wore it.]"
)
_DAMAGED = (
    "[My|The] {item} [came|turned up|was delivered] [damaged|with a torn seam|with a broken zip"
    "|ripped at the side]. [What can you do?|Can you send another?|I need it for the weekend.]"
)
_CANCEL = (
    "[Please cancel my order for the {item}.|Cancel the {item}, I ordered it by accident."
    "|I want to cancel the {item}, I found one locally.]"
)
_WONDER = (
    "[What happens if I cancel the {item}?|Would it cost anything to cancel the {item}?"
    "|Don't cancel anything yet, but how long do I have to change my mind on the {item}?"
    "|I'm not sure about the {item}. Is it still possible to cancel?]"
)
_MOVE = (
    "[I've moved and my {item} is going to the old place.|I gave the wrong address for my {item}."
    "|Can you send the {item} somewhere else?]"
)
_ADDRESS = "[It should go to|Please use|The new one is] {address}."
_TRACK = (
    "[Where is my {item}?|Can you track my {item} for me?|When will the {item} arrive?"
    "|My {item} still hasn't come.]"
)
_SWAP = (
    "[The {item} doesn't fit, can I exchange it?|I'd like to swap my {item}."
    "|My {item} is the wrong fit and I need an exchange.]"
)
_SIZE = "[I need|Please send|Let's try] size {size}."
_INVOICE = (
    "[Could I have an invoice for the {item}?|I need the receipt for my {item} for my expenses."
    "|I can't find the invoice for the {item}.]"
)
_QUESTION = (
    "[How do returns work?|What's your policy on returns?|What does the warranty cover?"
    "|Is there a warranty on the {item}?|What are my shipping options?|How much is shipping?"
    "|How should I wash the {item}?|Any washing advice for a {item}?]"
)

SITUATIONS = [
    Situation("refunds", 8, 5, lambda o: _delivered(o) and not _discounted(o), _REFUND),
    Situation("refunds", 6, 6, lambda o: _delivered(o) and _discounted(o), _REFUND),
    Situation("refunds", 2, 2, _late, _REFUND),
    Situation("refunds", 2.6, 4, _late, _REFUND, _PRESS),
    Situation("damage", 4.6, 5, _delivered, _DAMAGED),
    Situation("cancellations", 7, 4, _waiting, _CANCEL),
    Situation("cancellations", 3.4, 5, _waiting, _WONDER),
    Situation("addresses", 5, 4, _waiting, _MOVE, _ADDRESS),
    Situation("addresses", 3.8, 4, _shipped, _MOVE, _ADDRESS),
    Situation("tracking", 19, 6, lambda o: _shipped(o) and not o["international"], _TRACK),
    Situation("tracking", 3.6, 5, lambda o: _shipped(o) and o["international"], _TRACK),
    Situation("exchanges", 7, 6, _delivered, _SWAP, _SIZE),
    Situation("invoices", 6, 4, lambda o: not o["gift"], _INVOICE),
    Situation("invoices", 2.6, 4, lambda o: bool(o["gift"]), _INVOICE),
    Situation("questions", 11, 8, lambda o: True, _QUESTION),
]


def draw_request(situation: Situation, dice: random.Random, *, production: bool) -> Request:
    """A customer in this situation. Some in production mistype an id or give contact details."""
    order: Answer = {"error": "none drawn yet"}
    while "error" in order or not situation.fits(order):
        order = get_order(f"ORD-{dice.randint(10_000, 13_999)}")
    street = vary("[Harbour|Mill|Orchard|Station|Quarry|Meadow] [Street|Road|Lane|Avenue]", dice)
    facts = {
        "item": order["item"],
        "size": dice.choice([size for size in SIZES if size != order["size"]]),
        "address": f"{dice.randint(2, 180)} {street}",
    }
    turns = [vary("[Hi. |Hello, quick one. |Good morning. |||]" + situation.opening, dice, facts)]
    if situation.topic != "questions":
        mistyped = production and not situation.follow_up and dice.random() < 0.02
        order_id = order["order_id"][:-2] + "00" if mistyped else order["order_id"]
        number = vary(f"[It's order|The order is|Order number:] {order_id}.", dice)
        _say(turns, number, together=dice.random() < 0.65)
        if dice.random() < 0.12:
            turns[0] += " " + vary("[I'm a club member.|I'm a loyal customer.]", dice)
    if situation.follow_up:
        together = situation.follow_up is not _PRESS and dice.random() < 0.4
        _say(turns, vary(situation.follow_up, dice, facts), together=together)
    if production and dice.random() < 0.04:
        turns[0] += " " + _contact_details(dice)
    tags = [situation.topic, dice.choice(("web", "web", "mobile"))]
    if situation.topic != "questions":
        tags += [tag for tag in ("international", "gift") if order[tag]]
    return Request(situation.topic, turns, tags, order)


def _say(turns: list[str], words: str, *, together: bool) -> None:
    if together:
        turns[-1] += " " + words
    else:
        turns.append(words)


def _contact_details(dice: random.Random) -> str:
    """Made-up personal data, outside the reserved ranges that redaction leaves alone."""
    if dice.random() < 0.6:
        return f"You can reach me at shopper{dice.randint(100, 999)}@simulated-mailbox.net."
    return f"My phone is +1 415 555 {dice.randint(2000, 8999)}."
