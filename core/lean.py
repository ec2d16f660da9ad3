"""Keeping libraries from loading modules that a command has no use for."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class _Refusal:
    modules: tuple[str, ...]

    def find_spec(self, name: str, *_: object) -> None:
        if name in self.modules:
            raise ModuleNotFoundError(f"This command runs without {name}.", name=name)


@contextmanager
def without(*modules: str) -> Iterator[None]:
    """Act as if these were not installed, unless they are loaded already.

    DuckDB and pyarrow import pandas just to ask whether a value is one of its own, and httpx
    imports its command line. All three carry on without, a fifth of a second sooner.
    """
    refusal = _Refusal(modules)
    sys.meta_path.insert(0, refusal)
    try:
        yield
    finally:
        sys.meta_path.remove(refusal)


def spare_pandas() -> None:
    """Let pyarrow find pandas absent, in a process of ours that hands it no Series.

    Anyone can still import pandas, and pyarrow looks again when it is asked for a DataFrame.
    """
    import pyarrow as pa

    with without("pandas"):
        pa.array([0])
