"""Saved rules that find failures in traces that came with no verdict."""

from workbench.core.rules.model import KINDS, PLACES, Rule, RuleSettings, rule_from

__all__ = ["KINDS", "PLACES", "Rule", "RuleSettings", "rule_from"]
