"""The simulated shop behind the agent's tools. An order's id decides everything about it."""

import random
from collections.abc import Callable
from functools import lru_cache
from typing import Any

Answer = dict[str, Any]
"""What a tool returns. A refusal has only the key `error`."""

SIZES = ("XS", "S", "M", "L", "XL")
PRODUCTS = {
    "rain jacket": 129.0,
    "fleece": 74.0,
    "trail shirt": 89.0,
    "down vest": 112.0,
    "base layer": 46.0,
    "running top": 38.0,
    "wool jumper": 98.0,
    "sun hoodie": 54.0,
}
HELP = {
    "returns": "You can return anything unworn within 30 days of delivery. Pack it with its tags,"
    " print the label from your account and hand it in at any parcel point. We inspect it on"
    " arrival, and the money is back with you within five working days.",
    "warranty": "Every product has a two-year warranty on seams, zips and fabric. Ordinary wear is"
    " not covered, though our workshop repairs it at cost. To make a claim, send us two photos"
    " together with your proof of purchase.",
    "shipping": "Standard shipping takes three to five working days and is free above $60. Express"
    " costs $12 and arrives the next day if you order by noon. Parcels going abroad take up to"
    " two weeks, and import duties are paid by the recipient.",
    "washing": "Wash technical fabrics at 30 degrees with a liquid detergent and all zips closed."
    " Leave out softener, which clogs the membrane. To bring back the water repellency, tumble dry"
    " on low heat for twenty minutes.",
}


@lru_cache(maxsize=4096)
def _order(order_id: str) -> Answer:
    dice = random.Random(order_id)
    item = dice.choice(list(PRODUCTS))
    discount = dice.choice((0, 0, 0, 0, 10, 20, 25))
    status = dice.choice(("processing", "shipped", "delivered", "delivered"))
    return {
        "order_id": order_id,
        "item": item,
        "size": dice.choice(SIZES),
        "list_price": PRODUCTS[item],
        "paid": round(PRODUCTS[item] * (100 - discount) / 100, 2),
        "status": status,
        "days_since_delivery": dice.randint(1, 42) if status == "delivered" else None,
        "international": dice.random() < 0.25,
        "gift": dice.random() < 0.25,
    }


def get_order(order_id: str) -> Answer:
    if order_id.endswith("00"):
        return {"error": f"No order {order_id} was found"}
    return dict(_order(order_id))


def track_parcel(order_id: str) -> Answer:
    if _order(order_id)["international"]:
        return {"state": "pending", "detail": "awaiting customs scan"}
    return {"state": "in transit", "days_left": 2 + _number(order_id) % 4}


def update_address(order_id: str, address: str) -> Answer:
    if _order(order_id)["status"] != "processing":
        return {"error": f"Order {order_id} has left the warehouse and its address is locked"}
    return {"address": address}


def cancel_order(order_id: str) -> Answer:
    if _order(order_id)["status"] != "processing":
        return {"error": f"Order {order_id} has already shipped"}
    return {"cancelled": True}


def get_invoice(order_id: str) -> Answer:
    invoice = {"invoice": f"INV-{_number(order_id)}", "total": _order(order_id)["paid"]}
    return invoice if _order(order_id)["gift"] else invoice | {"billing_address": "on file"}


def _number(order_id: str) -> int:
    return random.Random(order_id).randint(10_000, 99_999)


TOOLS: dict[str, Callable[..., Answer]] = {
    "get_order": get_order,
    "track_parcel": track_parcel,
    "update_address": update_address,
    "cancel_order": cancel_order,
    "get_invoice": get_invoice,
    "get_loyalty_status": lambda order_id: {"points": _number(order_id) % 900},
    "issue_refund": lambda order_id, amount: {"refunded": amount},
    "check_stock": lambda item, size: {"in_stock": True},
    "create_exchange": lambda order_id, size: {"exchange": f"EX-{_number(order_id)}"},
    "send_replacement": lambda order_id: {"replacement": f"RP-{_number(order_id)}"},
    "send_return_label": lambda order_id: {"label": f"RL-{_number(order_id)}"},
    "search_help": lambda topic: {"article": HELP[topic]},
}
