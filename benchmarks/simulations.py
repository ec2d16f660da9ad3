"""Seeded simulations behind the figures in docs/statistics.md. Prints Markdown tables.

python benchmarks/simulations.py [coverage] [verdicts] [reruns] [judge] [--repeats N]
"""

import argparse
from collections import Counter
from itertools import product

import numpy as np

from workbench.core.compare.comparison import Options, compare
from workbench.core.compare.pairing import Reruns
from workbench.core.models import RunInfo
from workbench.core.runs.run import Run
from workbench.core.stats.differences import paired_difference
from workbench.core.stats.exact import Paired
from workbench.core.stats.judge import Proportion, Reviews, accuracy, corrected_rate
from workbench.core.stats.rates import pass_rate

DIFFICULTIES = [(0.6, 0.8), (8, 2)]
COVERAGE_DIFFICULTIES = [*DIFFICULTIES, (2, 2), (0.2, 0.2), (5, 0.25)]


def draw_run(random, name, chances, trials):
    """A run of cases with these chances of passing, by case id, under five tags."""
    passed = random.random((len(chances), trials)) < np.array(list(chances.values()))[:, None]
    case = np.repeat(np.arange(len(chances)), trials)
    return Run(
        run_id=name,
        info=RunInfo(name=name),
        case_id=np.repeat(list(chances), trials).tolist(),
        status=np.where(passed.ravel(), "success", "failure"),
        tags={f"tag {tag}": np.flatnonzero(case % 5 == tag) for tag in range(5)},
    )


def verdict(random, shape, cases, trials, *, broken=False, rerun=None):
    old = {f"case {i}": chance for i, chance in enumerate(random.beta(*shape, cases))}
    old, new = (old | {"steady": 1.0}, old | {"steady": 0.0}) if broken else (old, old)
    runs = [draw_run(random, "old", old, trials), draw_run(random, "new", new, trials)]
    result = compare(*runs)
    if rerun and result.verdict == "inconclusive":
        fresh = [
            [draw_run(random, "again", {c: agent[c] for c in result.suspects}, 10)]
            for agent in (old, new)
        ]
        result = compare(
            *runs, Options(reruns=Reruns(fresh[0] if rerun == "both" else [], fresh[1]))
        )
    return result.verdict


def shares(repeats, shape, cases, trials, **options):
    random = np.random.default_rng([cases, trials, DIFFICULTIES.index(shape)])
    seen = Counter(verdict(random, shape, cases, trials, **options) for _ in range(repeats))
    return {name: 100 * seen[name] / repeats for name in ("regression", "pass", "inconclusive")}


def table(header, rows):
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def joined(values):
    return " / ".join(f"{value:.1f}" for value in values)


def coverage(repeats):
    def worst(cases, trials):
        random, held = np.random.default_rng([cases, trials]), []
        for a, b in COVERAGE_DIFFICULTIES:
            truth, hits = a / (a + b), np.zeros(2)
            for _ in range(10 * repeats):
                chances = random.beta(a, b, cases)
                # The candidate loses one case in ten outright.
                kept = random.random(cases) > 0.1
                old, new = random.binomial(trials, [chances, chances * kept])
                rate = pass_rate(old, np.full(cases, trials))
                change = paired_difference(Paired.of(old, trials, new, trials))
                hits += [rate.low <= truth <= rate.high, change.low <= -truth / 10 <= change.high]
            held.append(10 * hits / repeats)
        return np.min(held, axis=0)

    cells = {n: np.array([worst(n, k) for k in (1, 3, 10)]) for n in (10, 30, 100)}
    table(
        ["Cases", "Pass rate, 1 / 3 / 10 trials", "Difference, 1 / 3 / 10 trials"],
        ([n, joined(cell[:, 0]), joined(cell[:, 1])] for n, cell in cells.items()),
    )


def verdicts(repeats):
    def row(cases, trials, **options):
        found = [shares(repeats, shape, cases, trials, **options) for shape in DIFFICULTIES]
        return [cases, trials, *(joined(one[name] for one in found) for name in found[0])]

    header = ["Cases", "Trials", "Regression", "Pass", "Inconclusive"]
    table(header, (row(n, k) for n, k in product((10, 30, 100, 500), (1, 3, 5, 10))))
    table(header, (row(100, k, broken=True) for k in (1, 3, 5, 10)))


def reruns(repeats):
    def row(rerun, trials):
        cells = [
            [
                shares(repeats, shape, 100, trials, broken=broken, rerun=rerun)
                for shape in DIFFICULTIES
            ]
            for broken in (False, True)
        ]
        picks = [(0, "regression"), (0, "pass"), (1, "regression"), (1, "pass")]
        return [rerun, trials, *(joined(one[name] for one in cells[i]) for i, name in picks)]

    header = ["Same: regression", "Same: pass", "Break: regression", "Break: pass"]
    table(
        ["Rerun on", "Trials", *header],
        (row(*x) for x in product(("both", "candidate"), (1, 3, 5))),
    )


def judge(repeats):
    def row(passes, failures):
        random, held, refused = np.random.default_rng([passes, failures]), [], []
        for truth, (sensitivity, specificity) in product(
            (0.3, 0.6, 0.9), [(0.9, 0.7), (0.95, 0.95)]
        ):
            judged = truth * sensitivity + (1 - truth) * (1 - specificity)
            hits = []
            for _ in range(5 * repeats):
                rate = random.binomial(500, judged) / 500
                good = random.binomial(passes, truth * sensitivity / judged)
                bad = random.binomial(failures, (1 - truth) * specificity / (1 - judged))
                rates = accuracy(Reviews(good, passes - good, bad, failures - bad), rate)
                if rates and (found := corrected_rate(Proportion(rate, 500), *rates)):
                    hits.append(found.low <= truth <= found.high)
            held.append(100 * np.mean(hits))
            refused.append(100 - 20 * len(hits) / repeats)
        return [
            passes,
            failures,
            f"{min(held):.1f}",
            f"{np.mean(held):.1f}",
            f"{np.mean(refused):.1f}",
        ]

    header = ["Passes reviewed", "Failures reviewed", "Worst coverage", "Mean coverage", "Refused"]
    table(header, (row(*sizes) for sizes in [(10, 10), (50, 50), (15, 100), (200, 200)]))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, verdicts, reruns, judge)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--repeats", type=int, default=500)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.repeats)
