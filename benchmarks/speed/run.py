"""Speed and memory on seeded workloads, printed as table rows. Run it on a quiet machine.

python benchmarks/speed/run.py [--no-peers] [WORKLOAD ...]

Files, projects and the peers' environments (about 10 GB) go in .bench, or in $BENCH_FOLDER.
"""

import argparse

import browser
import features
import pipeline
import readers
from measure import WORK, machine

WORKLOADS = {
    "ingest": pipeline.ingest,
    "from-traces": pipeline.from_traces,
    "families": pipeline.families,
    "trials": pipeline.trials,
    "conversations": pipeline.conversations,
    "scale": pipeline.scale,
    "formats": readers.formats,
    "gigabytes": readers.gigabytes,
    "commands": features.commands,
    "calls": features.calls,
    "comparisons": features.comparisons,
    "pages": browser.pages,
    "pages-of-runs": browser.pages_of_runs,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS))
    parser.add_argument("--no-peers", action="store_true")
    given = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    print(machine())
    for name in given.workloads or WORKLOADS:
        WORKLOADS[name](not given.no_peers)
