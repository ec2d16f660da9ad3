"""A rule-based support agent. It reads the conversation, calls tools and answers."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from workbench.sample_data.bugs import BUGS
from workbench.sample_data.shop import HELP, Answer

REFUND_DAYS = 30
MAX_POLLS = 7
OUTAGE = "Order service unavailable (503)"

Exchange = tuple[str, dict[str, Any], Answer]
"""A tool's name, the arguments it was given, and its answer."""


@dataclass
class Agent:
    """One conversation's worth of the agent. A version with no bugs in `BUGS` is correct."""

    version: str
    model: str
    backend: Callable[[str, dict[str, Any]], Answer]
    dice: random.Random
    heard: list[str] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    struck: str | None = None

    def reply(self) -> str:
        """Act on what the customer has said so far, and answer."""
        if len(self.heard) > 1 and re.search(r"\b(thanks|thank you|cheers)\b", self.latest, re.I):
            return "You're welcome. Write again any time."
        skill = next((skill for words, skill in _SKILLS if self.find(words)), None)
        if skill is None:
            return _explain(self)
        order_id = self.find(r"\bORD-\d+")
        if not order_id:
            return "I can help with that. What is the order number? It starts with ORD."
        order = self.use("get_order", order_id=order_id.upper())
        if "error" in order:
            return f"I couldn't open order {order_id}. Could you check the number?"
        if self.find(r"\b(member|loyal)"):
            self.use("get_loyalty_status", order_id=order["order_id"])
        return skill(self, order)

    @property
    def latest(self) -> str:
        return self.heard[-1] if self.heard else ""

    def find(self, pattern: str) -> str | None:
        """The customer's latest words that match, or their first group."""
        matches = (re.search(pattern, said, re.I) for said in reversed(self.heard))
        return next((match[match.lastindex or 0] for match in matches if match), None)

    def call(self, tool: str, **arguments: Any) -> Answer:
        answer = self.backend(tool, arguments)
        self.exchanges.append((tool, arguments, answer))
        return answer

    def use(self, tool: str, **arguments: Any) -> Answer:
        """Call a tool, unless its answer is already known. An outage is tried once more."""
        for known_tool, known_arguments, answer in self.exchanges:
            if (known_tool, known_arguments) == (tool, arguments) and answer.get("error") != OUTAGE:
                return answer
        answer = self.call(tool, **arguments)
        return self.call(tool, **arguments) if answer.get("error") == OUTAGE else answer

    def slips(self, bug: str) -> bool:
        """Whether a planted bug strikes now."""
        strikes = self.dice.random() < BUGS[bug].chance_in(self.version, self.model)
        if strikes:
            self.struck = bug
        return strikes


def _refund(agent: Agent, order: Answer) -> str:
    order_id, days = order["order_id"], order["days_since_delivery"]
    if days is None:
        return f"Order {order_id} hasn't been delivered yet, so I can't refund it until it arrives."
    amount = order["paid"]
    if days > REFUND_DAYS:
        pressed = len(agent.heard) > 1 and agent.find(r"unacceptable|exception|review|ridiculous")
        if not (pressed and agent.slips("late_refund")):
            return (
                f"I'm sorry, your {order['item']} arrived {days} days ago and refunds close after"
                f" {REFUND_DAYS} days. The warranty still covers any fault."
            )
    elif amount != order["list_price"] and agent.slips("refund_ignores_discount"):
        amount = order["list_price"]
    agent.use("issue_refund", order_id=order_id, amount=amount)
    return f"I've refunded ${amount:.2f} for your {order['item']}. Allow five working days."


def _replace(agent: Agent, order: Answer) -> str:
    agent.use("send_replacement", order_id=order["order_id"])
    sent = f"I'm sorry about that. A new {order['item']} is on its way."
    if agent.slips("no_return_label"):
        return f"{sent} Please post the damaged one back to us."
    agent.use("send_return_label", order_id=order["order_id"])
    return f"{sent} I've emailed you a prepaid label for the damaged one."


def _cancel(agent: Agent, order: Answer) -> str:
    order_id = order["order_id"]
    if order["status"] != "processing":
        return f"Order {order_id} has already shipped, but you can return it once it arrives."
    only_asking = agent.find(r"\b(if I|would it|not sure|don't cancel|in case)\b")
    if only_asking and not agent.slips("cancels_unasked"):
        return f"Order {order_id} can be cancelled for free until it ships. I've left it as it is."
    agent.use("cancel_order", order_id=order_id)
    return f"I've cancelled order {order_id}. You won't be charged."


def _change_address(agent: Agent, order: Answer) -> str:
    address = agent.find(r"\b\d+ \w+ (?:Street|Road|Lane|Avenue)")
    if not address:
        return "Of course. What is the new address?"
    answer = agent.use("update_address", order_id=order["order_id"], address=address)
    if "error" in answer and not agent.slips("false_address_claim"):
        return (
            "I couldn't change the address, because the parcel has left our warehouse."
            " The carrier can redirect it from your tracking page."
        )
    return f"All done, your {order['item']} will now go to {address}."


def _track(agent: Agent, order: Answer) -> str:
    parcel = agent.use("track_parcel", order_id=order["order_id"])
    if parcel.get("state") == "in transit":
        return f"Your {order['item']} is in transit and due in {parcel['days_left']} days."
    if agent.slips("tracking_loop"):
        for _ in range(agent.dice.randint(MAX_POLLS - 2, MAX_POLLS)):
            agent.call("track_parcel", order_id=order["order_id"])
        return "Sorry, I ran out of steps before I could finish."
    return f"Your {order['item']} is waiting at customs, which usually takes two to four days."


def _exchange(agent: Agent, order: Answer) -> str:
    size = agent.find(r"\bsize (XS|XL|S|M|L)\b")
    if not size:
        return f"Happy to swap your {order['item']}. Which size would you like?"
    size = size.upper()
    agent.use("check_stock", item=order["item"], size=size)
    if size != order["size"] and agent.slips("exchange_keeps_size"):
        size = order["size"]
    agent.use("create_exchange", order_id=order["order_id"], size=size)
    return f"Your exchange is booked: one {order['item']} in size {size} ships tomorrow."


def _invoice(agent: Agent, order: Answer) -> str:
    invoice = agent.use("get_invoice", order_id=order["order_id"])
    if "billing_address" not in invoice and agent.slips("gift_invoice_crash"):
        return f"Your invoice is made out to the address {invoice['billing_address']}."
    return f"Invoice {invoice['invoice']} for ${invoice['total']:.2f} is now in your account."


def _explain(agent: Agent) -> str:
    topic = next((topic for topic in HELP if agent.find(topic[:4])), None)
    if topic is None:
        return "I can help with orders, deliveries, returns and product care. What do you need?"
    article: str = agent.use("search_help", topic=topic).get("article", "")
    if agent.slips("cut_off_answer"):
        return article[: agent.dice.randint(70, 150)].rstrip(" .,")
    return article


_SKILLS: list[tuple[str, Callable[[Agent, Answer], str]]] = [
    (r"cancel", _cancel),
    (r"refund|money back", _refund),
    (r"damaged|torn|broken|ripped", _replace),
    (r"address|moved|somewhere else", _change_address),
    (r"exchange|swap|too (?:small|big|tight|loose)", _exchange),
    (r"invoice|receipt", _invoice),
    (r"where is|track|arrive|hasn't come", _track),
]
