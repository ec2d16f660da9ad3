"""Where the CPU time goes on a cluster: a scheduler and two workers on loopback.

Run `python benchmarks/cluster.py`. docs/cluster.md extrapolates from its figures.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from distributed import Client, LocalCluster
from speed.workloads import traces, write_lines

import workbench
from workbench.core.curation.signing import refresh_signatures
from workbench.core.curation.vectors import embed_on_cluster
from workbench.core.progress import silent

TRACES = 50_000


def main(folder: Path, client: Client) -> None:
    address = client.scheduler.address

    def counters() -> list[float]:
        # The scheduler is a thread of this process.
        scheduler = client.run_on_scheduler(time.thread_time)
        workers = sum(client.run(time.process_time).values())
        sent = psutil.net_io_counters(pernic=True)["lo"].bytes_sent / 1e6
        return [time.process_time() - scheduler, scheduler, workers, sent]

    def measure(stage: str, work: Callable[[], object]) -> None:
        before = counters()
        work()
        used = [after - start for start, after in zip(before, counters(), strict=True)]
        print(
            "{}: CPU s here {:.1f}, scheduler {:.1f}, workers {:.1f}; {:.0f} MB sent".format(
                stage, *used
            )
        )

    warm_up = workbench.open(folder / "warm-up")
    warm_up.ingest(traces(3000), scheduler=address)
    embed_on_cluster(warm_up.store, address, silent)
    path = write_lines(folder / "traces.jsonl", traces(TRACES))
    project = workbench.open(folder / "project")
    measure("Importing", lambda: project.ingest(path.as_uri(), scheduler=address))
    print(f"Project: {sum(file.stat().st_size for file in project.root.rglob('*')) / 1e6:.0f} MB")
    measure("Signatures", lambda: refresh_signatures(project.store))
    measure("Embedding", lambda: embed_on_cluster(project.store, address, silent))
    measure("Grouping", project.discover)
    print(f"Failures: {project.totals().failures}")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as local,
        Client(local) as connected,
    ):
        main(Path(scratch), connected)
