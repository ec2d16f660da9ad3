"""Factoring matrices without stalling a busy machine."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_LIMITING = threading.Lock()
_controller = cache(ThreadpoolController)


@contextmanager
def on_one_thread() -> Iterator[None]:
    """For `np.linalg`, whose threads meet thousands of times in one call.

    Where another program holds a core, each meeting waits for it, and a hundredth of a second
    becomes several seconds.
    """
    with _LIMITING, _controller().limit(limits=1, user_api="blas"):
        yield
