"""Worker processes, when they or their parent are stopped."""

import os
import signal
import subprocess
import sys

import pytest

from workbench import WorkbenchError
from workbench.core.parallel import in_parallel

# The second item is asked for just after the workers were started.
PARENT = """
import os, signal, time
from workbench.core.parallel import in_parallel

def items():
    yield 0
    time.sleep(0.02)
    {stop}
    yield from [0.1] * 100

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    list(in_parallel(time.sleep, items()))
except KeyboardInterrupt:
    print("Interrupted")
"""


def ending_of(stop):
    """Workers share the parent's output, so it ends only once they have."""
    command = [sys.executable, "-c", PARENT.format(stop=stop)]
    return subprocess.run(
        command, capture_output=True, text=True, start_new_session=True, timeout=120
    )


def test_ctrl_c_while_workers_start_prints_no_traceback():
    ending = ending_of("os.killpg(0, signal.SIGINT)")
    assert (ending.stdout, ending.stderr) == ("Interrupted\n", "")


def test_busy_workers_end_when_their_parent_is_killed():
    ending = ending_of("yield 600; time.sleep(1); os.kill(os.getpid(), signal.SIGKILL)")
    assert ending.returncode == -signal.SIGKILL


def test_a_worker_that_dies_is_an_error_and_the_next_job_gets_new_ones():
    with pytest.raises(WorkbenchError, match="worker process was stopped"):
        list(in_parallel(os._exit, [1]))
    assert list(in_parallel(abs, [-1, -2])) == [1, 2]
