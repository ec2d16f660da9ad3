"""Turning what was expected of a trace into a test's expectations."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from workbench.core.contrast import Contrast, is_prose, looks_read_only, mentions, satisfies
from workbench.core.models import ExpectedCall
from workbench.core.suite.bindings import is_stand_in
from workbench.core.suite.expectations import Call, Expectation, show
from workbench.core.suite.judging import judge
from workbench.core.suite.model import Turn

_SHORT_WORDS, _SHORT_LENGTH = 6, 60
_OF_A_CALL = ("wrong_tool_argument", "wrong_tool_selection", "unnecessary_action")
_TINY_WORD = 3
_LOOP = 3
_MAX_FACTS = 3
_MAX_GUARDED_TOOLS = 12
_FACT = re.compile(r"\b[\w-]{0,40}\d(?:[\w-]|[.,:](?=\d))*")


def essentials(call: ExpectedCall, contrast: Contrast, made: Sequence[Turn] = ()) -> Call:
    """An expected call, with only the arguments that every right agent gives alike."""
    if not contrast.matters(call.tool, "wrong_arguments"):
        return Call(tool=call.tool)
    kept = {k: v for k, v in call.arguments.items() if contrast.compares(call.tool, k)}
    lean = {name: _without_stand_ins(value) for name, value in kept.items()}
    # A live agent has the real values, so a nested stand-in stays only where it was the fault.
    at_fault = any(
        turn.tool == call.tool
        and satisfies(turn.arguments, lean)
        and not satisfies(turn.arguments, kept)
        for turn in made
    )
    return Call(tool=call.tool, arguments=kept if at_fault else lean)


def _without_stand_ins(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: _without_stand_ins(v) for k, v in value.items() if not is_stand_in(v)}
    return [_without_stand_ins(item) for item in value] if isinstance(value, list) else value


def calling(call: Call, *, accepted: bool = False) -> Expectation:
    return Expectation(
        type="tool_called",
        tool=call.tool,
        arguments=call.arguments,
        accepted=accepted,
        category="task_correctness",
    )


def saying(phrase: str) -> Expectation:
    """The phrase must appear. One as short as "B" or "no" must stand as a word."""
    if phrase.isascii() and phrase.isalpha() and len(phrase) <= _TINY_WORD:
        pattern = rf"\b{phrase}\b" if len(phrase) == 1 else rf"(?i)\b{phrase}\b"
        return Expectation(type="output_matches", value=pattern, category="task_correctness")
    return Expectation(type="output_contains", value=phrase, category="task_correctness")


def allowance(references: Sequence[Sequence[Call]]) -> list[Call]:
    """Each call as often as any one right list of calls makes it."""
    calls = {call.model_dump_json(): call for reference in references for call in reference}
    most: Counter[str] = Counter()
    for reference in references:
        most |= Counter(call.model_dump_json() for call in reference)
    return [calls[identity] for identity in most.elements()]


def nothing_else(
    contrast: Contrast, allowed: Sequence[Call], at_fault: Sequence[str]
) -> list[Expectation]:
    """No action beyond the allowed ones. Look-ups are free, unless one was the fault."""
    actions = [tool for tool in contrast.faults if not looks_read_only(tool)]
    used = [call.tool for call in allowed if not looks_read_only(call.tool)]
    candidates = {*at_fault, *used, *(actions if len(actions) <= _MAX_GUARDED_TOOLS else [])}
    tools = sorted(tool for tool in candidates if contrast.matters(tool, "extra_call"))
    if not tools:
        return []
    calls = [call for call in allowed if call.tool in tools]
    return [Expectation(type="no_other_calls", tools=tools, allowed=calls, category="tool_choice")]


def no_loop(acts: Sequence[Turn], passing: Sequence[Sequence[Turn]]) -> list[Expectation]:
    """A limit on a tool that the agent called again and again with the same arguments."""
    repeats = Counter((act.tool, show(act.arguments)) for act in acts if act.tool)
    for (tool, _), count in repeats.most_common(1):
        total = sum(act.tool == tool for act in acts)
        usual = [sum(turn.tool == tool for turn in trial) for trial in passing]
        limit = max([total - count + _LOOP - 1, *usual])
        if total > limit:
            return [
                Expectation(type="max_tool_calls", tool=tool, value=limit, category="exploration")
            ]
    return []


def answering(
    references: Sequence[str], wrong: Sequence[Turn] | None, *, figures: bool = True
) -> list[Expectation]:
    """What right answers share and the wrong one lacks: all of a short one, or their figures."""
    answers = [answer.strip().rstrip(".!") for answer in references if answer.strip(" .!\n")]
    if not answers:
        return []
    is_short = len(answers[0].split()) <= _SHORT_WORDS and len(answers[0]) <= _SHORT_LENGTH
    for phrases in ([answers[0]] if is_short else [], _FACT.findall(answers[0]) if figures else []):
        shared = [
            saying(phrase)
            for phrase in dict.fromkeys(phrases)
            if all(mentions(answer, phrase) for answer in answers)
        ]
        telling = [e for e in shared if wrong is None or not judge(e, wrong)[0]]
        if telling:
            return telling[:_MAX_FACTS]
    return []


def not_again(acts: Sequence[Turn], complaint: str) -> list[Expectation]:
    """A ban on the last action that the complaint names, by its tool's verb or by an argument."""
    for act in reversed(acts):
        if not act.tool or act.error or looks_read_only(act.tool):
            continue
        verb = re.split(r"[\W_]|(?<=[a-z])(?=[A-Z])", act.tool)[0]
        firm = {k: v for k, v in act.arguments.items() if not is_prose(v)}
        names = [verb, *(value for value in firm.values() if isinstance(value, str))]
        if firm and any(len(name) > _TINY_WORD and mentions(complaint, name) for name in names):
            return [
                Expectation(
                    type="tool_not_called", tool=act.tool, arguments=firm, category="tool_choice"
                )
            ]
    return []


def not_the_last_call(acts: Sequence[Turn], mistake: str | None) -> list[Expectation]:
    """A ban on the last action, or else the last look-up, where a label blames a call."""
    calls = [act for act in acts if act.tool and not act.error]
    if not calls or mistake not in _OF_A_CALL:
        return []
    last = ([call for call in calls if not looks_read_only(str(call.tool))] or calls)[-1]
    earlier = sum(call.tool == last.tool for call in acts) - 1
    if mistake == "unnecessary_action" and earlier:
        return [
            Expectation(
                type="max_tool_calls", tool=last.tool, value=earlier, category="tool_choice"
            )
        ]
    firm = {name: value for name, value in last.arguments.items() if not is_prose(value)}
    banned = firm if mistake == "wrong_tool_argument" else {}
    return [
        Expectation(
            type="tool_not_called", tool=last.tool, arguments=banned, category="tool_choice"
        )
    ]


def rubric(reference: str | None, complaint: str | None) -> list[Expectation]:
    """The last resort, for a fault that only reading can find."""
    parts = [
        f"The answer agrees in substance with this one: {reference}" if reference else "",
        f"The agent does not repeat this mistake: {complaint}" if complaint else "",
    ]
    text = "\n".join(filter(None, parts))
    if not text:
        return []
    return [Expectation(type="model_rubric", value=text, category="task_correctness")]
