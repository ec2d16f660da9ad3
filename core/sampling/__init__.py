"""Marking a random sample of traces, to estimate how often the agent fails."""

from workbench.core.sampling.marking import QUEUE, Estimate, Verdict, draw, estimate, mark

__all__ = ["QUEUE", "Estimate", "Verdict", "draw", "estimate", "mark"]
