"""Small planted sets of failures for the family algorithms."""

import numpy as np
import pytest

from workbench.core.families.embedding import load_encoder
from workbench.core.families.masking import mask
from workbench.core.families.points import Points

NOTES = {
    "refund": [
        "Refunded more than the customer paid",
        "The refund amount is too high",
        "Gave back the wrong sum of money",
        "Reimbursed the full price despite the discount",
        "Refund total does not match the receipt",
        "Paid back too much money",
    ],
    "language": [
        "Replied in English to a Spanish message",
        "Answered in the wrong language",
        "Switched to French halfway through",
        "The user wrote German and got English",
        "Did not respond in the user's language",
        "Reply was in Italian for no reason",
    ],
    "rude": [
        "The tone was rude",
        "Sarcastic and dismissive",
        "Impolite and condescending",
        "Came across as hostile",
        "Insulting, disrespectful tone",
        "Curt and unfriendly",
    ],
}
TOOLS = ["get_order", "sendEmail", "search", "billing.charge", "track_parcel"]
MESSAGES = {
    "timeout": "Execution of {tool} exceeded {n} seconds",
    "value": "Bad value for 'size': {n}. Allowed: ['S', 'M', {n}]",
    "denied": "Cannot load the image at /srv/{n}/a.bin for this job, permission denied",
    "absent": "Cannot load the image at /srv/{n}/a.bin for this job, no such file",
}


def encoder():
    return load_encoder(None) or pytest.skip("the sentence model is not available")


def points_of(texts, source="message", contexts=None, model=False):
    texts = list(texts)
    distinct = sorted(set(texts))
    vectors = dict(zip(distinct, encoder().encode(distinct), strict=True)) if model else None
    sources = [source] * len(texts) if isinstance(source, str) else source
    return Points(texts, sources, contexts or [""] * len(texts), vectors)


def messages(each=10):
    """Masked messages of four templates, and the number of each one's template."""
    texts = [
        mask(template.format(tool=TOOLS[n % len(TOOLS)], n=n))
        for template in MESSAGES.values()
        for n in range(each)
    ]
    return texts, np.repeat(np.arange(len(MESSAGES)), each)


def notes():
    return [note for some in NOTES.values() for note in some], np.repeat(np.arange(3), 6)


def word(number):
    """A made-up word of its own for each number."""
    return "q" + "".join("bcfhjklmnp"[int(digit)] for digit in str(number)) + "a"


def partition(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels.tolist())}
