"""Whole-process time of 300 trials against an instant local HTTP target, at concurrency 4.

python benchmarks/runner.py
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

TESTS, TRIALS, ROUNDS = 60, 5, 5
_BODY = b'{"output": "ok"}'
_REPLY = b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(_BODY), _BODY)


class _Instant(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        # Each request's body is one JSON object, with no other brace at the end of a packet.
        if data.endswith(b"}"):
            self.transport.write(_REPLY)


def serve() -> int:
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(_Instant, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return server.sockets[0].getsockname()[1]


def main() -> None:
    expectations = [{"type": "output_contains", "value": "ok"}]
    tests = [
        {"test_id": f"t{n}", "input": f"Question {n}", "expectations": expectations}
        for n in range(TESTS)
    ]
    with tempfile.TemporaryDirectory() as folder:

        def workbench(words: str) -> dict:
            command = [sys.executable, "-m", "workbench", *words.split(), "--json"]
            return json.loads(subprocess.check_output(command, cwd=folder))

        Path(folder, "suite.json").write_text(json.dumps({"tests": tests}))
        workbench(f"targets add instant --type http --url http://127.0.0.1:{serve()}")
        walls, cpus = [], []
        for _ in range(ROUNDS):
            before, started = os.times(), time.perf_counter()
            run = workbench(f"run --target instant --suite suite.json -r {TRIALS} --concurrency 4")
            walls.append(time.perf_counter() - started)
            cpus.append(sum(os.times()[2:4]) - sum(before[2:4]))
            assert run["passed"] == TESTS * TRIALS, run
    wall, cpu = statistics.median(walls), statistics.median(cpus)
    print(f"{TESTS * TRIALS} trials, median of {ROUNDS}: {wall:.2f} s wall, {cpu:.2f} s CPU")


if __name__ == "__main__":
    main()
