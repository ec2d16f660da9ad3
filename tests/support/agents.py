"""Agents that know nothing of the workbench but the Python target convention."""

import asyncio
import json

from workbench.core.contrast import learn
from workbench.core.models import Trace
from workbench.core.suite.drafting import draft
from workbench.core.suite.replies import read_reply
from workbench.core.suite.trial import run_trial


def play(test, function, judge=None, redact=None):
    async def agent(request):
        return read_reply(function(request.prompt, {}, {"vars": request.variables}))

    return asyncio.run(run_trial(test, agent, judge, redact))


def call(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def answer(text="", *calls, **more):
    return {"output": {"text": text, "toolCalls": list(calls), **more}}


def saying(text, *calls):
    """Gives the same whole answer whatever it is sent."""
    return lambda *_: answer(text, *calls)


def calls_in(messages):
    return [
        call(made["function"]["name"], **json.loads(made["function"]["arguments"]))
        for message in messages
        for made in message.get("tool_calls", [])
    ]


def stepping(text, *calls, aside=""):
    """Makes one call at a time, waits for its result, and speaks at the end."""

    def agent(prompt, options, context):
        messages = context["vars"]["messages"]
        spoke = max(i for i, message in enumerate(messages) if message["role"] == "user")
        done = len(calls_in(messages[spoke:]))
        return answer(aside, calls[done]) if done < len(calls) else answer(text)

    return agent


def chat(*steps, status="failure", **fields):
    """A trace from ("user" | "assistant", text) and (tool, arguments, result) steps."""
    events = []
    for step in steps:
        if len(step) == 2:
            events.append({"type": "message", "role": step[0], "content": step[1]})
            continue
        tool, arguments, result = step
        outcome = {"error": str(result)} if isinstance(result, Exception) else {"result": result}
        events.append({"type": "tool_call", "tool": tool, "arguments": arguments})
        events.append({"type": "tool_result", "tool": tool} | outcome)
    record = {"trace_id": "t1", "events": events, "outcome": {"status": status}}
    return Trace.model_validate(record | fields)


def drafts_of(traces):
    """Each failure with its draft, checked against the passing trials of its case."""
    passing = [trace for trace in traces if trace.status == "success"]
    failing = [trace for trace in traces if trace.status in ("failure", "error")]
    contrast = learn(passing, failing)
    return [
        (trace, draft(trace, [p for p in passing if p.case_id == trace.case_id], contrast))
        for trace in failing
    ]
