"""Small native traces, made to order."""

import json

MESSAGES = {
    "timeout": "Timed out after {n} seconds waiting for the payment gateway",
    "key": "KeyError: 'field_{n}' is missing from the order record",
    "quota": "Rate limit exceeded for organisation {n}, retry later",
    "disk": "No space left on device while writing /var/data/{n}.tmp",
}


def trace(trace_id="t1", **fields):
    named = {} if trace_id is None else {"trace_id": trace_id}
    return named | {"input": "Where is my order?", "output": "On its way."} | fields


def failure(trace_id, reason, **fields):
    check = {"name": "check", "passed": False, "reason": reason}
    return trace(trace_id, outcome={"status": "failure", "evaluations": [check]}, **fields)


def failures(kind, count, start=0, **fields):
    numbers = range(start, start + count)
    return [failure(f"{kind}-{n}", MESSAGES[kind].format(n=n + 10), **fields) for n in numbers]


def results(verdicts, run="v1", start=0):
    """One trial of each case, from a string such as "PPF"."""
    return [
        trace(f"c{n}", run=run, case_id=f"c{n}", outcome={"status": mark == "P"})
        for n, mark in enumerate(verdicts, start)
    ]


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def placements(project):
    frame = project.failures()
    return dict(zip(frame["trace_id"], frame["family_id"].fillna(""), strict=True))
