"""Wall time and peak memory of a whole command, with every process that it starts."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

WORK = Path(os.environ.get("BENCH_FOLDER", Path(__file__).parents[2] / ".bench"))
WORKBENCH = Path(sys.executable).with_name("workbench")


@dataclass
class Cost:
    seconds: float
    megabytes: float

    def __add__(self, later: "Cost") -> "Cost":
        return Cost(self.seconds + later.seconds, max(self.megabytes, later.megabytes))

    def __str__(self) -> str:
        return f"{self.seconds:.{1 + (self.seconds < 10)}f} s, {self.megabytes:,.0f} MB"


def run(folder: Path, *command: object, codes: tuple[int, ...] = (0,)) -> Cost:
    """Memory is the sum of the resident sets, so pages that processes share count in each."""
    with tempfile.TemporaryFile() as errors:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(
            list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL, stderr=errors
        )
        family, looks = [process], 0
        while process.poll() is None:
            with suppress(psutil.Error):
                if (looks := looks + 1) % 25 == 0:
                    family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        if process.returncode not in codes:
            errors.seek(0)
            raise SystemExit(
                f"{command} exited with {process.returncode}: {errors.read().decode()}"
            )
    return Cost(seconds, peak / 1e6)


def typical(costs: list[Cost]) -> Cost:
    return Cost(median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def fresh(name: str, copy_of: Path | None = None) -> Path:
    folder = WORK / "projects" / name
    shutil.rmtree(folder, ignore_errors=True)
    if copy_of:
        return shutil.copytree(copy_of, folder)
    folder.mkdir(parents=True)
    # Marks the folder as a project, so that no command looks in its parents.
    (folder / "workbench.yaml").touch()
    return folder


def python(folder: Path, statement: str) -> Cost:
    return run(folder, sys.executable, "-c", f"import workbench; p = workbench.open(); {statement}")


def on_disk(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def machine() -> str:
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{os.cpu_count()} cores, {memory:.0f} GiB, {platform.machine()}, Python {sys.version[:6]}"
    )
