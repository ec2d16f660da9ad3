"""How well families match known classes, through a real project with default settings.

python benchmarks/quality/run.py [SET ...] [--evalkeep COMMAND] [--bertopic PYTHON]
python benchmarks/quality/run.py --placement agentrx loghub-errors
"""

import argparse
import random
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean, stdev

import peers
from sets import HELD_OUT_SETS, SETS, Labelled
from sklearn.metrics import adjusted_mutual_info_score

import workbench

SPLITS = 20


def families(project: workbench.Project, traces: peers.Traces) -> list[str | None]:
    """Import and discover, and say where each trace went."""
    project.ingest(traces)
    if notice := project.discover().notice:
        raise SystemExit(notice)
    placed = project.failures().dropna(subset="family_id")
    family = dict(zip(placed.trace_id, placed.family_id, strict=True))
    return [family.get(trace["trace_id"]) for trace in traces]


def first_discovery(traces: peers.Traces) -> list[str | None]:
    with tempfile.TemporaryDirectory() as folder:
        return families(workbench.open(folder), traces)


def agreement(truth: list[str], found: list[str | None]) -> str:
    """AMI, with the unplaced as one group, then the number of families and the unplaced share."""
    score = adjusted_mutual_info_score(truth, [family or "" for family in found])
    return f"{score:.3f} ({len(set(found) - {None})}, {found.count(None) / len(found):.0%})"


def curate(project: workbench.Project, trace_ids: list[str]) -> str:
    """Give these failures a family of their own, unless they already have one. Its id."""
    for family, rows in project.failures().groupby("family_id"):
        if set(rows.trace_id) == set(trace_ids):
            return str(family)
    return project.split(trace_ids).families[0]


def placement(labelled: Labelled, seed: int) -> float:
    """Curate a random half to its classes. The share of the other half that joins the right one."""
    pairs = list(zip(*labelled, strict=True))
    random.Random(seed).shuffle(pairs)
    curated, arriving = pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]
    classes = defaultdict(list)
    for trace, label in curated:
        classes[label].append(trace["trace_id"])
    with tempfile.TemporaryDirectory() as folder:
        project = workbench.open(folder)
        families(project, [trace for trace, _ in curated])
        class_of = {curate(project, ids): label for label, ids in classes.items()}
        found = families(project, [trace for trace, _ in arriving])
    return mean(class_of.get(f) == label for f, (_, label) in zip(found, arriving, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"any of {', '.join(SETS)}; all by default")
    parser.add_argument("--evalkeep", type=Path, help="the evalkeep command")
    parser.add_argument("--bertopic", type=Path, help="a Python that has BERTopic")
    parser.add_argument("--placement", action="store_true", help="measure learning from edits")
    options = parser.parse_args()
    if unknown := set(options.sets) - set(SETS):
        parser.error(f"no such set here: {', '.join(sorted(unknown))}")
    chosen = {name: SETS[name]() for name in options.sets or SETS}
    if options.placement:
        for name, labelled in chosen.items():
            shares = [placement(labelled, seed) for seed in range(SPLITS)]
            print(f"{name}: {mean(shares):.1%} right (standard deviation {stdev(shares):.1%})")
        return
    inputs = [traces for traces, _ in chosen.values()]
    tools = {"Eval Workbench": [first_discovery(traces) for traces in inputs]}
    if options.evalkeep:
        tools["evalkeep"] = [peers.evalkeep(options.evalkeep, traces) for traces in inputs]
    if options.bertopic:
        tools["BERTopic"] = peers.bertopic(options.bertopic, inputs)
    print(f"| Set | Failures / classes | {' | '.join(tools)} |\n|{'---|' * (2 + len(tools))}")
    for row, (name, (_, truth)) in enumerate(chosen.items()):
        scores = " | ".join(agreement(truth, found[row]) for found in tools.values())
        title = f"{name} (held out)" if name in HELD_OUT_SETS else name
        print(f"| {title} | {len(truth)} / {len(set(truth))} | {scores} |")


if __name__ == "__main__":
    main()
