"""A DataFrame as a file. Users' text stays text when a spreadsheet opens it."""

import io
from datetime import date
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from workbench.report.formats import csv_text

if TYPE_CHECKING:
    import pandas as pd


def as_csv(frame: "pd.DataFrame") -> bytes:
    """UTF-8, with lists and objects as JSON, times in ISO 8601, and unmeasured cells empty."""
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    cells = ([flat(value) for value in row] for row in rows)
    return csv_text(chain([list(frame.columns)], cells)).encode(errors="replace")


def as_parquet(frame: "pd.DataFrame") -> bytes:
    """Every value exactly, with its type."""
    columns = [_arrow_column(values) for _, values in frame.items()]
    content = io.BytesIO()
    pq.write_table(pa.table(columns, names=list(map(str, frame))), content, compression="zstd")
    return content.getvalue()


def _arrow_column(values: "pd.Series") -> pa.Array:
    try:
        return pa.array(values)
    except pa.ArrowException:  # Such as a map with numbers for keys, which has no one type.
        return pa.array(values.map(lambda value: str(flat(value)), na_action="ignore"))


def flat(value: Any) -> Any:
    """The value as one cell of a table."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list | tuple | dict | np.ndarray):
        return orjson.dumps(value, default=_plain, option=orjson.OPT_NON_STR_KEYS).decode()
    return value


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
