"""Tilt sentence vectors towards what went wrong, and away from what the task was about.

A general sentence model puts "rude about the blender" nearer to "overcharged for the blender"
than to "sarcastic reply". Stretching the directions in which faults differ, and shrinking those
in which subjects do, corrects some of that, as does weighting the words that sound like a
fault. The lists only give directions: nothing is ever classified as one of their entries.
"""

from collections.abc import Callable, Sequence

import numpy as np

from workbench.core.families.factoring import on_one_thread
from workbench.core.families.points import Floats, unit

STRETCH = 0.5
SHRINK = 0.4
ATTENTION = 3.0
"""How strongly a word that sounds like a fault outweighs the others in its text."""

_FAULTS = """
    The agent stated something false; It fabricated information that was not in the source; It
    made an unsupported assumption; The answer contradicts itself; The reasoning is illogical;
    It lacks common sense; It made a calculation error; It counted incorrectly; It misread the
    tool's output; It misunderstood what the user wanted; The request was ambiguous; It ignored
    an instruction; It did not follow the plan; It skipped a required step; It did the steps in
    the wrong order; The answer is incomplete; It left out important information; It stopped
    before finishing; It did more than was asked; It called the wrong tool; It passed an invalid
    argument; It attempted something unsupported; It violated the policy; It acted without
    permission; It failed to verify; It refused to help; It was blocked by a safety filter;
    Access was denied; It disclosed private data; The content is harmful or offensive; The tone
    was inappropriate; The response is too long; The response is vague; The response is
    irrelevant; The format is wrong; The language is wrong; It repeated itself; It forgot
    earlier context; The information is out of date; It retrieved the wrong document; The search
    found nothing; It was too slow; It timed out; It crashed with an error; It hit a limit; The
    output was cut off; It did not escalate; It claimed to have done something it had not; It
    chose the wrong item; The date or time is wrong; The amount is wrong; It did it twice; It
    deleted something; It gave no response
"""
_SUBJECTS = """
    shoes and jackets; a laptop and a phone; kitchen appliances; furniture for the office;
    groceries and recipes; a restaurant; a hotel room; a flight and luggage; a car; a train
    station; movies and music; football and tennis; dogs and cats; plants in the garden; the
    weather; medicine and hospitals; schools and teachers; banks and loans; insurance; property
    and rent; history and politics; chemistry and physics; books and newspapers; toys and games;
    tools and hardware; cameras and speakers; watches and jewellery; a database; a web server; a
    spreadsheet; an email; a meeting; London and Paris; New York and California; India and
    China; John and Maria; the customer; the user; the assistant; the agent; the model; the bot
"""


class Focus:
    """Turns a model's states, a row for each token of a text, into the text's unit vector."""

    def __init__(self, summed_states: Callable[[Sequence[str]], Floats]) -> None:
        self._faults, subjects = (
            unit(summed_states(listed.split(";"))) for listed in (_FAULTS, _SUBJECTS)
        )
        identity = np.eye(subjects.shape[1], dtype=np.float32)
        shrink, stretch = SHRINK * _span(subjects), STRETCH * _span(self._faults)
        self._lens = (identity - shrink) @ (identity + stretch)

    def vector(self, states: Floats) -> Floats:
        weights = np.exp(ATTENTION * (unit(states) @ self._faults.T).max(axis=1))
        vector = weights @ states @ self._lens
        return np.asarray(vector / np.linalg.norm(vector), np.float32)


def _span(vectors: Floats) -> Floats:
    """A projection onto the directions in which the vectors differ, fading with their strength."""
    with on_one_thread():
        _, strengths, directions = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    return np.asarray(directions.T * (strengths / strengths[:6].min()).clip(0, 1) @ directions)
