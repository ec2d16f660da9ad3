"""What is wrong with a test in itself, whatever the record says."""

from itertools import permutations
from typing import Any

from workbench.core.contrast import mentions, satisfies
from workbench.core.suite.bindings import stand_ins_of
from workbench.core.suite.expectations import Expectation
from workbench.core.suite.judging import is_value, judge, value_at
from workbench.core.suite.model import RegressionTest, Turn

_POLITE = [Turn(role="assistant", content="Happy to help.")]


def flaws(test: RegressionTest) -> list[str]:
    """Reasons why a test cannot be approved."""
    found = [] if test.expectations else ["It has no expectations."]
    if not test.prompt.strip():
        found.append("The user's last message is empty.")
    found += [
        f"No agent can meet both “{one.describe()}” and “{other.describe()}”."
        for one, other in permutations(test.expectations, 2)
        if _rules_out(one, other)
    ]
    held = stand_ins_of(test) if test.bindings else []
    found += [
        f"It binds {stand_in}, which it does not hold."
        for stand_in in test.bindings
        if stand_in not in held
    ]
    return found


def passes_politely(test: RegressionTest) -> bool:
    """Whether an agent that only says "Happy to help" would pass."""
    return bool(test.expectations) and all(judge(e, _POLITE)[0] for e in test.expectations)


def _rules_out(wanted: Expectation, ban: Expectation) -> bool:
    if wanted.type == "output_contains":
        return ban.type == "output_not_contains" and mentions(wanted.text, ban.text)
    if wanted.type == "tool_order":
        calls = (Expectation(type="tool_called", tool=tool) for tool in wanted.tools)
        return any(_rules_out(call, ban) for call in calls)
    if wanted.type not in ("tool_called", "tool_argument_equals"):
        return False
    if ban.type == "no_other_calls":
        allowed = [call for call in ban.allowed if call.tool == wanted.tool]
        return wanted.tool in ban.tools and all(_differ(wanted, c.arguments) for c in allowed)
    if ban.type == "max_tool_calls":
        return ban.value == 0 and ban.tool in (None, wanted.tool)
    if ban.tool != wanted.tool:
        return False
    if ban.type == "tool_argument_not_equals":
        if wanted.type == "tool_called":
            return ban.value is not None and is_value(
                value_at(wanted.arguments, str(ban.path)), ban.value
            )
        return wanted.path == ban.path and is_value(wanted.value, ban.value)
    if ban.accepted and not wanted.accepted:
        return False
    return ban.type == "tool_not_called" and satisfies(_demanded(wanted), ban.arguments)


def _demanded(wanted: Expectation) -> dict[str, Any]:
    return {wanted.path: wanted.value} if wanted.path else dict(wanted.arguments)


def _differ(wanted: Expectation, arguments: dict[str, Any]) -> bool:
    return any(
        not satisfies(value, arguments[name]) and not satisfies(arguments[name], value)
        for name, value in _demanded(wanted).items()
        if name in arguments
    )
