"""The simulated agent as Python targets: `v1`, `v2`, and `correct`, which has no bugs."""

import json
import random
from typing import Any

from workbench.sample_data.agent import Agent, Exchange
from workbench.sample_data.bugs import MODEL_SHARES, MODELS
from workbench.sample_data.shop import TOOLS, Answer

Json = dict[str, Any]


def v1(prompt: str, options: Json | None = None, context: Json | None = None) -> Json:
    return respond("v1", prompt, options, context)


def v2(prompt: str, options: Json | None = None, context: Json | None = None) -> Json:
    return respond("v2", prompt, options, context)


def correct(prompt: str, options: Json | None = None, context: Json | None = None) -> Json:
    return respond("correct", prompt, options, context)


def respond(version: str, prompt: str, options: Json | None, context: Json | None) -> Json:
    """Finish the agent's turn. Tools answer from the fixtures where one fits, else from the shop.

    The target's `config` may fix the `model` and the `seed`; otherwise both are drawn afresh.
    """
    config = (options or {}).get("config") or {}
    variables = (context or {}).get("vars") or {}
    messages = variables.get("messages") or [{"role": "user", "content": prompt}]
    fixtures = list(variables.get("fixtures") or [])

    def backend(tool: str, arguments: Json) -> Answer:
        for position, fixture in enumerate(fixtures):
            if (fixture.get("tool"), fixture.get("arguments")) == (tool, arguments):
                del fixtures[position]
                return {"error": fixture["error"]} if fixture.get("error") else fixture["result"]
        return TOOLS[tool](**arguments)

    dice = random.Random(config.get("seed"))
    model = config.get("model") or dice.choices(MODELS, MODEL_SHARES)[0]
    heard = [message["content"] for message in messages if message["role"] == "user"]
    earlier = _exchanges(messages)
    agent = Agent(version, model, backend, dice, heard, list(earlier))
    text = agent.reply()
    calls = [
        {"tool": tool, "arguments": arguments}
        | (answer if "error" in answer else {"result": answer})
        for tool, arguments, answer in agent.exchanges[len(earlier) :]
    ]
    usage = simulate_usage(agent, text)
    return {
        "output": {"text": text, "toolCalls": calls},
        "tokenUsage": {"prompt": usage["input_tokens"], "completion": usage["output_tokens"]},
        "cost": usage["cost_usd"],
        "finishReason": finish_reason(text),
    }


def _exchanges(messages: list[Json]) -> list[Exchange]:
    """The tool calls already answered in a conversation of OpenAI chat messages."""
    asked: dict[str, Json] = {}
    exchanges: list[Exchange] = []
    for message in messages:
        asked |= {call["id"]: call["function"] for call in message.get("tool_calls") or []}
        if call := asked.get(message.get("tool_call_id", "")):
            content = message["content"]
            refusal = {"error": content.removeprefix("Error: ")}
            answer = json.loads(content) if content.startswith("{") else refusal
            exchanges.append((call["name"], json.loads(call["arguments"]), answer))
    return exchanges


def finish_reason(said: str) -> str:
    return "length" if said and not said.endswith((".", "?")) else "stop"


def simulate_usage(agent: Agent, said: str) -> dict[str, float]:
    """Tokens, latency and cost, as if each step had been a call to the model."""
    dollars_a_million, ms_a_step = {"sim-large": (5.0, 900), "sim-medium": (1.5, 560)}.get(
        agent.model, (0.4, 310)
    )
    steps = len(agent.exchanges) + len(agent.heard)
    system_prompt = 640 if agent.version == "v1" else 820
    read = steps * (system_prompt + 45 * steps + sum(map(len, agent.heard)) // 4)
    written = len(said) // 4 + 28 * len(agent.exchanges)
    return {
        "input_tokens": read,
        "output_tokens": written,
        "latency_ms": round(steps * ms_a_step * agent.dice.lognormvariate(0, 0.25)),
        "cost_usd": round((read + 4 * written) * dollars_a_million / 1e6, 6),
    }
