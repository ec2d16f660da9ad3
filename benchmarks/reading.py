"""CPU time and peak memory of reading large files, without validation, redaction or storage.

Run `python benchmarks/reading.py`. It writes its files, up to 300 MB each, to a temporary folder.
`--scale 4 otlp.json` makes one of them four times as large.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from workbench.core.readers import Record
from workbench.core.readers.reading import read

RANDOM = random.Random(0)
WORDS = ["".join(RANDOM.choices("etaoinshrdlu", k=RANDOM.randint(2, 9))) for _ in range(5000)]
SENTENCES = [" ".join(RANDOM.choices(WORDS, k=10)) for _ in range(50_000)]


def text(sentences: int) -> str:
    return ". ".join(RANDOM.choices(SENTENCES, k=sentences))


def native(count: int) -> Iterator[str]:
    for number in range(count):
        call = {"type": "tool_call", "tool": "look_up", "arguments": {"order": number}}
        result = {"type": "tool_result", "tool": "look_up", "result": text(20)}
        trace = {"trace_id": number, "input": text(4), "events": [call, result], "output": text(9)}
        yield json.dumps(trace | {"outcome": {"status": "success"}})


def otlp(count: int) -> Iterator[str]:
    """Traces of three model calls, each of which repeats the history."""
    for _ in range(count):
        trace_id = RANDOM.randbytes(16).hex()
        history: list[Any] = []
        for turn in range(3):
            history.append({"role": "user", "parts": [{"type": "text", "content": text(6)}]})
            reply = {"role": "assistant", "parts": [{"type": "text", "content": text(8)}]}
            attributes = {
                "gen_ai.operation.name": "chat",
                "gen_ai.input.messages": json.dumps(history),
                "gen_ai.output.messages": json.dumps([reply]),
                "gen_ai.usage.input_tokens": "100",
            }
            history.append(reply)
            span = {
                "traceId": trace_id,
                "spanId": f"{turn + 1:016x}",
                "startTimeUnixNano": str((1_700_000_000 + turn) * 10**9),
                "attributes": [
                    {"key": k, "value": {"stringValue": v}} for k, v in attributes.items()
                ],
            }
            yield json.dumps(span)


def table(count: int) -> Iterator[str]:
    return (f"{text(4)},{text(9)},v1,{number},pass" for number in range(count))


FILES = {
    "native.jsonl": ("", "\n", "", native, 100_000),
    "array.json": ("[", ",", "]", native, 100_000),
    "otlp.json": ('{"resourceSpans":[{"scopeSpans":[{"spans":[', ",", "]}]}]}", otlp, 40_000),
    "table.csv": ("question,answer,run,case_id,passed\n", "\n", "", table, 100_000),
}


def measure(path: Path) -> None:
    shared = 0.0

    def apply(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Times what an import would leave to its workers."""
        nonlocal shared
        for item in items:
            before = time.process_time()
            result = function(item)
            shared += time.process_time() - before
            yield result

    start = time.process_time()
    batches = read(path).batches(apply, "pool")
    traces = sum(apply(lambda b: sum(isinstance(item, Record) for item in b.items()), batches))
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{path.name}: {path.stat().st_size / 1e6:.0f} MB, {traces} traces, {seconds:.1f} CPU s"
        f" ({seconds - shared:.1f} in the main process), peak {peak:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(FILES))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--measure", type=Path, help="Read this file instead.")
    given = parser.parse_args()
    if given.measure:
        return measure(given.measure)
    with tempfile.TemporaryDirectory() as folder:
        for name in given.names:
            opening, separator, closing, make, count = FILES[name]
            path, records = Path(folder, name), make(int(count * given.scale))
            with path.open("w") as file:
                file.write(opening)
                file.writelines(separator * bool(n) + record for n, record in enumerate(records))
                file.write(closing)
            subprocess.run([sys.executable, __file__, "--measure", path], check=True)
            path.unlink()
    return None


if __name__ == "__main__":
    main()
