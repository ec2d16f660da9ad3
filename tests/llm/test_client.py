import asyncio
import os
import signal
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from typing import Literal

import httpx
import pytest
from pydantic import BaseModel, Field, ValidationError

from support.model_server import ModelServer, Raw, Turn, in_order
from workbench.core.errors import WorkbenchError
from workbench.core.llm import retries
from workbench.core.llm.blocking import run_blocking
from workbench.core.llm.client import ModelClient
from workbench.core.llm.endpoint import Endpoint, EndpointError, ModelError, Tool, Usage
from workbench.core.llm.env import resolve_env
from workbench.core.models import MessageEvent, ToolCall, ToolResult

both = pytest.mark.parametrize("provider", ["openai", "anthropic"])
HELLO = [MessageEvent(content="Hello")]


class Grade(BaseModel):
    verdict: Literal["good", "bad"]
    reason: str = Field(max_length=40)


def call(endpoint, method, *arguments, **options):
    async def once():
        async with ModelClient(endpoint) as model:
            return await getattr(model, method)(*arguments, **options)

    return run_blocking(once())


@pytest.fixture
def waits(monkeypatch):
    asked, sleep = [], asyncio.sleep

    async def record(seconds):
        asked.append(seconds)
        await sleep(0)

    monkeypatch.setattr(retries.asyncio, "sleep", record)
    return asked


@both
def test_chat_returns_text_calls_and_tokens(provider):
    usage = Usage()
    with ModelServer(in_order(Turn("One moment", [("refund", {"order": "é{{1}}"})]))) as server:
        endpoint = server.endpoint(provider, input_price=2, output_price=10)
        reply = call(endpoint, "chat", HELLO, tools=[Tool(name="refund")], usage=usage)
        assert call(endpoint, "list_models") == ["large", "small"]
    assert reply.text == "One moment"
    assert [(c.tool, c.arguments) for c in reply.tool_calls] == [("refund", {"order": "é{{1}}"})]
    assert endpoint.cost(usage) == pytest.approx((100 * 2 + 20 * 10) / 1e6)


@both
def test_tokens_left_out_are_unmeasured(provider):
    usage = Usage()
    with ModelServer(in_order(Turn("a", tokens=None), "b")) as server:
        endpoint = server.endpoint(provider, input_price=2, output_price=10)
        for _ in range(2):
            call(endpoint, "chat", HELLO, usage=usage)
    assert (usage.calls, usage.input_tokens, endpoint.cost(usage)) == (2, None, None)


def test_recorded_calls_are_each_answered_under_a_unique_id():
    events = [
        *HELLO,
        ToolCall(tool="find", call_id="x"),
        ToolCall(tool="lost"),
        ToolResult(call_id="x", result={"n": 1}),
        ToolCall(tool="find", call_id="x"),
        ToolResult(call_id="x", error="No such order"),
    ]
    with ModelServer(in_order("ok")) as server:
        call(server.endpoint(), "chat", events)
    messages = server.requests[0].body["messages"]
    asked = [c["id"] for m in messages for c in m.get("tool_calls", [])]
    answers = {m["tool_call_id"]: m["content"] for m in messages if m["role"] == "tool"}
    assert [answers[call_id] for call_id in asked] == ['{"n": 1}', "", "No such order"]


def test_options_add_and_remove_fields():
    options = {"max_completion_tokens": None, "max_tokens": 9}
    with ModelServer(in_order("ok")) as server:
        call(server.endpoint(options=options), "chat", HELLO)
    assert server.requests[0].body.keys() == {"model", "messages", "max_tokens"}


@both
def test_an_invalid_answer_is_repaired_once(provider):
    fenced = '<think>{hm}</think>```json\n{"verdict": "bad", "reason": "rude"}\n```'
    with ModelServer(in_order({"verdict": "so-so", "reason": ""}, fenced, "no")) as server:
        endpoint = server.endpoint(provider)
        assert call(endpoint, "structured", "Grade.", "Hi", Grade).reason == "rude"
        assert "verdict: Input should be" in server.requests[1].text
        with pytest.raises(ModelError, match="twice"):
            call(endpoint, "structured", "Grade.", "Hi", Grade)
    assert len(server.requests) == 4


@both
def test_a_cut_off_answer_is_not_paid_for_twice(provider):
    with (
        ModelServer(in_order(Turn('{"verdict', cut_off=True))) as server,
        pytest.raises(ModelError, match="max_tokens"),
    ):
        call(server.endpoint(provider), "structured", "Grade.", "Hi", Grade)
    assert len(server.requests) == 1


def test_retries_honour_retry_after_and_otherwise_back_off(waits):
    usage = Usage()
    script = in_order(Raw(429, headers={"Retry-After": 7}), Raw(500), Raw(529), "ok")
    with ModelServer(script) as server:
        assert call(server.endpoint(), "chat", HELLO, usage=usage).text == "ok"
    asked, second, third = [wait for wait in waits if wait]
    assert (usage.retries, asked) == (3, 7)
    assert 0.75 <= second <= 1 and 1.5 <= third <= 2


def test_retry_after_may_be_a_date():
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert 3000 < retries.requested_wait(httpx.Headers({"retry-after": later})) <= 3600
    assert retries.requested_wait(httpx.Headers({"retry-after": "soon"})) is None


@pytest.mark.parametrize(
    ("answer", "tries", "kind"),
    [
        (Raw(500), 4, ModelError),
        (Raw(400), 1, ModelError),
        (Raw(200, "<html>"), 1, ModelError),
        (Raw(200, '{"choices": []}'), 1, ModelError),
        (Raw(429, headers={"Retry-After": 86400}), 1, EndpointError),
        (Raw(307, headers={"Location": "/elsewhere"}), 1, EndpointError),
    ],
)
def test_bad_answers_are_errors(answer, tries, kind, waits):
    with ModelServer(in_order(answer)) as server, pytest.raises(ModelError) as caught:
        call(server.endpoint(), "chat", HELLO)
    assert (len(server.requests), caught.type) == (tries, kind)


def test_a_slow_server_times_out():
    release = threading.Event()
    with ModelServer(lambda request: str(release.wait())) as server:
        with pytest.raises(ModelError, match="did not answer within"):
            call(server.endpoint(timeout=0.2), "chat", HELLO)
        release.set()


def test_concurrency_is_reached_and_not_passed():
    together = threading.Barrier(3, timeout=30)

    async def many(endpoint):
        async with ModelClient(endpoint) as model:
            await asyncio.gather(*(model.chat(HELLO) for _ in range(12)))
            return model.usage

    with ModelServer(lambda request: str(together.wait())) as server:
        assert run_blocking(many(server.endpoint(concurrency=3))).input_tokens == 1200
    assert server.peak == 3


@both
def test_the_key_is_sent_and_never_repeated(provider, monkeypatch):
    key = "k3y" + "-for-tests"
    monkeypatch.setenv("MODEL_KEY", key + "\n")
    with ModelServer(in_order(Raw(401, f"Bad key {key}"))) as server:
        endpoint = server.endpoint(provider, api_key="${MODEL_KEY}")
        with pytest.raises(EndpointError, match=r"Bad key \$\{MODEL_KEY\}"):
            call(endpoint, "chat", HELLO)
    assert server.requests[0].headers["authorization"] == f"Bearer {key}"


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"base_url": "localhost:1"},
        {"base_url": "http://me:hunter2@localhost"},
        {"base_url": "http://localhost", "api_key": "hunter2"},
    ],
)
def test_settings_hold_an_address_and_no_secret(settings):
    with pytest.raises(ValidationError) as caught:
        Endpoint(model="m", **settings)
    assert "hunter2" not in str(caught.value)


def test_references_resolve_at_any_depth_or_name_what_is_missing(monkeypatch):
    monkeypatch.setenv("THERE", "${NOT_AGAIN}")
    assert resolve_env({"a": ["x ${THERE}", 1]}) == {"a": ["x ${NOT_AGAIN}", 1]}
    with pytest.raises(WorkbenchError, match="GONE_1, GONE_2"):
        resolve_env(["${GONE_2}", {"k": "${GONE_1} ${THERE}"}])


@pytest.mark.parametrize("in_notebook", [False, True])
def test_ctrl_c_cancels_and_waits_for_the_clean_up(in_notebook):
    cleaned = []

    async def work():
        try:
            await asyncio.sleep(0.05)
            os.kill(os.getpid(), signal.SIGINT)
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            await asyncio.sleep(0.01)
            cleaned.append(True)
            raise

    def script():
        assert run_blocking(asyncio.sleep(0, "done")) == "done"
        with pytest.raises(KeyboardInterrupt):
            run_blocking(work())

    async def cell():
        script()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    loop = asyncio.new_event_loop()
    try:
        loop.run_until_complete(cell()) if in_notebook else script()
    finally:
        loop.close()
        signal.signal(signal.SIGINT, previous)
    assert cleaned == [True]
