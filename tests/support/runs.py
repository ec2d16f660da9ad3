"""Runs written as short strings: one letter a trial, P pass, F fail, E error, U unmeasured."""

import numpy as np
import yaml

from workbench.core.models import RunInfo
from workbench.core.runs.run import Run, metric_columns

STATUS = {"P": "success", "F": "failure", "E": "error", "U": "unknown"}
AGENT = """
from collections import Counter

calls = Counter()

def answer(prompt, options, context):
    calls[prompt] += 1
    return "No idea" if {fails} else "Done"
"""


def run_of(name, cases, *, metrics=None, tags=None, families=None, **info):
    """`metrics(case, trial)` gives a trial's metrics; `tags` and `families` list case ids."""
    trials = [(case, n, letter) for case, word in cases.items() for n, letter in enumerate(word)]

    def rows(members, letters="PFEU"):
        return np.flatnonzero([case in members and x in letters for case, _, x in trials])

    return Run(
        run_id=f"id-{name}",
        info=RunInfo(name=name, **info),
        case_id=[case for case, _, _ in trials],
        status=np.array([STATUS[letter] for _, _, letter in trials], dtype=str),
        metrics=metric_columns([metrics(case, n) for case, n, _ in trials]) if metrics else {},
        tags={tag: rows(members) for tag, members in (tags or {}).items()},
        families={(f, f): rows(members, "F") for f, members in (families or {}).items()},
    )


def steady(count, word, prefix="case"):
    return {f"{prefix}-{n}": word for n in range(count)}


def drawn(random, chances, trials):
    """Cases that pass with the given chances."""
    return {
        case: "".join(np.where(random.random(trials) < chance, "P", "F"))
        for case, chance in chances.items()
    }


def records(name, cases, **fields):
    """The same notation as native trace records, for `Project.ingest`."""
    return [
        {
            "trace_id": f"{name}-{case}-{n}",
            "run": name,
            "case_id": case,
            "trial": n,
            "input": f"Please handle {case}",
            "output": f"Answer {letter} from {name}",
            "outcome": {"status": STATUS[letter]},
            **fields,
        }
        for case, word in cases.items()
        for n, letter in enumerate(word)
    ]


def write_agent(path, fails="False"):
    path.write_text(AGENT.format(fails=fails))


def write_suite(path, phrase="Done"):
    expectation = {"type": "output_contains", "value": phrase}
    tests = [
        {"test_id": f"refund-{n}", "input": f"task {n}", "expectations": [expectation]}
        for n in range(6)
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump({"tests": tests}))
    return path


def two_runs(project, new_fails):
    for name, fails in (("old", "False"), ("new", new_fails)):
        write_agent(project.root / f"{name}.py", fails)
        project.add_target(name, "python", path=f"{name}.py", function="answer")
    project.run(["old", "new"], suite=write_suite(project.root / "suite.yaml"))
