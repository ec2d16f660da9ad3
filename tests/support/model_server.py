"""A local server that speaks OpenAI's and Anthropic's formats, with scripted answers.

with ModelServer(lambda request: "Hello") as server:
    endpoint = server.endpoint("anthropic")
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from workbench.core.llm.endpoint import Endpoint


@dataclass
class Turn:
    """A model's turn. A script may return a str (text) or a dict (JSON text) instead."""

    text: str = ""
    calls: list = field(default_factory=list)  # (tool, arguments)
    cut_off: bool = False
    tokens: tuple | None = (100, 20)


@dataclass
class Raw:
    """Any HTTP response."""

    status: int
    body: str = "{}"
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict | None

    @property
    def text(self):
        """Everything that the model was told."""
        parts = [self.body.get("system", "")]
        for message in self.body["messages"]:
            content = message["content"] or ""
            blocks = [{"text": content}] if isinstance(content, str) else content
            parts += [block.get("text") or block.get("content") or "" for block in blocks]
        return "\n".join(parts)


def in_order(*answers):
    """A script that gives these answers in turn, and the last one from then on."""
    waiting = list(answers)
    return lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


def _openai(turn, model):
    message = {"role": "assistant", "content": turn.text or None}
    if turn.calls:
        message["tool_calls"] = [
            {
                "id": f"call_{n}",
                "type": "function",
                "function": {"name": tool, "arguments": json.dumps(arguments)},
            }
            for n, (tool, arguments) in enumerate(turn.calls)
        ]
    reason = "length" if turn.cut_off else "tool_calls" if turn.calls else "stop"
    answer = {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": model}
    answer["choices"] = [{"index": 0, "message": message, "finish_reason": reason}]
    if turn.tokens:
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        answer["usage"] = dict(zip(names, (*turn.tokens, sum(turn.tokens)), strict=True))
    return answer


def _anthropic(turn, model):
    content = [{"type": "text", "text": turn.text}] if turn.text else []
    content += [
        {"type": "tool_use", "id": f"toolu_{n}", "name": tool, "input": arguments}
        for n, (tool, arguments) in enumerate(turn.calls)
    ]
    reason = "max_tokens" if turn.cut_off else "tool_use" if turn.calls else "end_turn"
    answer = {"id": "msg_1", "type": "message", "role": "assistant", "model": model}
    answer |= {"content": content, "stop_reason": reason}
    if turn.tokens:
        answer["usage"] = dict(zip(("input_tokens", "output_tokens"), turn.tokens, strict=True))
    return answer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._serve(None)

    def do_POST(self):
        self._serve(json.loads(self.rfile.read(int(self.headers["content-length"]))))

    def _serve(self, body):
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Request(self.path, headers, body))
        content = answer.body.encode()
        self.send_response(answer.status)
        usual = {"content-type": "application/json", "content-length": len(content)}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, str(value))
        try:
            self.end_headers()
            self.wfile.write(content)
        except ConnectionError:
            pass  # The client gave up, as tests of time-outs and Ctrl-C make it.

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    """`script(request)` returns a str, a dict, a `Turn` or a `Raw`.

    `requests` holds what arrived, and `peak` the most that were in flight at once.
    """

    request_queue_size = 128

    def __init__(self, script, models=("small", "large")):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.models = script, models
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.peak = [], 0
        self._active, self._lock = 0, threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def endpoint(self, provider="openai", **settings):
        url = self.url + ("/v1" if provider == "openai" else "")
        return Endpoint(**{"provider": provider, "base_url": url, "model": "small"} | settings)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._active += 1
            self.peak = max(self.peak, self._active)
        try:
            return self._route(request)
        finally:
            with self._lock:
                self._active -= 1

    def _route(self, request):
        if request.path.split("?")[0] == "/v1/models":
            return Raw(200, json.dumps({"data": [{"id": name} for name in self.models]}))
        write = {"/v1/chat/completions": _openai, "/v1/messages": _anthropic}.get(request.path)
        if write is None:
            return Raw(404, '{"error": {"message": "No such path"}}')
        turn = self.script(request)
        if isinstance(turn, Raw):
            return turn
        if not isinstance(turn, Turn):
            turn = Turn(turn if isinstance(turn, str) else json.dumps(turn))
        return Raw(200, json.dumps(write(turn, request.body["model"])))
