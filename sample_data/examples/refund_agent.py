"""A made-up refund agent, as a Python target. It needs no model and no network.

Unless it is careful, it mistakes the first order for the last, and refunds every order when one
is named.
"""

from typing import Any

CAREFUL = False
ORDERS = [
    {"order_id": "R-104", "bought_on": "2025-11-20", "item": "kettle"},
    {"order_id": "R-208", "bought_on": "2026-01-09", "item": "lamp"},
    {"order_id": "R-311", "bought_on": "2026-02-24", "item": "flask"},
]


def call_api(prompt: str, options: Any = None, context: Any = None) -> dict[str, Any]:
    text, calls = converse(prompt, careful=CAREFUL)
    return {"output": {"text": text, "toolCalls": calls}}


def converse(request: str, *, careful: bool) -> tuple[str, list[dict[str, Any]]]:
    """The answer, and the calls made on the way with their results."""
    ids = [order["order_id"] for order in ORDERS]
    named = [order_id for order_id in ids if order_id in request]
    if not any(words in request.lower() for words in ("refund", "money back")):
        calls = [_call("get_order", {"order_id": each}, {"state": "sent"}) for each in named]
        return "Yes, it is on its way." if named else "We are open from nine to six.", calls
    chosen = (named or ids[-1:]) if careful else (ids if named else ids[:1])
    refunds = [_call("refund_order", {"order_id": each}, {"state": "refunded"}) for each in chosen]
    answer = f"The money for {' and '.join(chosen)} is on its way back to you."
    return answer, [_call("list_orders", {}, ORDERS), *refunds]


def _call(tool: str, arguments: dict[str, Any], result: Any) -> dict[str, Any]:
    return {"tool": tool, "arguments": arguments, "result": result}
