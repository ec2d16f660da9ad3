"""JSON text and Python objects as plain JSON values."""

import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from time import gmtime, strftime
from typing import Any

import orjson

from workbench.core.readers import limits
from workbench.core.readers.records import BadRecordError, Json

_SURROGATE = re.compile("[\ud800-\udfff]")
_ORJSON_NESTING = 254
_DIGITS_AND_LEADS = bytes.maketrans(b"123456789 ,[-", b"000000000::::")
_LONG_INTEGER = b":" + b"0" * 20
_WORTH_NUMPY_BYTES = 500_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def has_long_integer(raw: bytes) -> bool:
    """Whether `raw` may hold an integer past 64 bits, which orjson would round."""
    if len(raw) > _WORTH_NUMPY_BYTES:
        raw = _around_digits(raw)
    return _LONG_INTEGER in raw.translate(_DIGITS_AND_LEADS)


def _around_digits(raw: bytes) -> bytes:
    """Twenty digits fill at least one aligned word: such words and their neighbours."""
    import numpy as np

    words = np.frombuffer(raw, np.uint64, len(raw) // 8)
    full = np.flatnonzero(words & 0xF0F0F0F0F0F0F0F0 == 0x3030303030303030)
    return words.take(full[:, None] + np.arange(-1, 3), mode="clip").tobytes() + raw[-40:]


def parse(raw: bytes, *, exact: bool | None = None) -> Any:
    """One JSON value. NaN becomes null, half an emoji U+FFFD and an over-long integer text.

    `exact` is `has_long_integer(raw)`, for a caller that knows it already.
    """
    try:
        if has_long_integer(raw) if exact is None else exact:
            value = _parse_leniently(raw)
        else:
            value = orjson.loads(raw)
    except orjson.JSONDecodeError:
        value = _parse_leniently(raw)
    could_be_deep = len(raw) > 2 * limits.NESTING
    if could_be_deep and len(raw) - len(raw.replace(b"{", b"").replace(b"[", b"")) > limits.NESTING:
        _check_nesting(value)
    return value


def _parse_leniently(raw: bytes) -> Any:
    try:
        text = raw.strip(b"\0\x1a \t\r\n").decode("utf-8-sig", "surrogatepass")
        value = json.loads(text, strict=False, parse_int=_integer)
        return orjson.loads(_encode_leniently(value))
    except UnicodeDecodeError:
        raise BadRecordError("not UTF-8 text; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        if error.pos >= len(error.doc) or error.msg.startswith("Unterminated"):
            raise BadRecordError("not valid JSON: it is cut off") from None
        where = f"line {error.lineno} of the record, " if error.lineno > 1 else ""
        cause = error.msg.removesuffix(" at")
        raise BadRecordError(f"not valid JSON: {cause} at {where}column {error.colno}") from None
    except RecursionError:
        raise BadRecordError(limits.TOO_DEEP) from None


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) <= 20 and -(2**63) <= int(digits) < 2**64 else digits


def _check_nesting(value: Any) -> None:
    # Padding the value up to orjson's own limit measures its depth without a walk in Python.
    if isinstance(value, dict | list):
        for _ in range((_ORJSON_NESTING - limits.NESTING) // 6):
            value = [[[[[[value]]]]]]
        try:
            orjson.dumps(value)
        except orjson.JSONEncodeError:
            raise BadRecordError(limits.TOO_DEEP) from None


def encode(value: Any) -> bytes:
    """Any Python value as JSON: dates, numpy and pandas values and pydantic models too."""
    try:
        return orjson.dumps(value, default=_simplify, option=orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError:
        return _encode_leniently(value)


def _encode_leniently(value: Any) -> bytes:
    try:
        return orjson.dumps(_mend(value))
    except (RecursionError, orjson.JSONEncodeError):
        raise BadRecordError(limits.TOO_DEEP) from None


def _mend(value: Any) -> Any:
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {_mend(str(key)): _mend(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_mend(item) for item in value]
    if type(value) is int:
        return value if -(2**63) <= value < 2**64 else str(Decimal(value))
    return value if value is None or type(value) in (bool, float) else _mend(_simplify(value))


def _simplify(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, Decimal | float):
        return float(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    for method in ("tolist", "model_dump"):
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)


def unpack(value: Any) -> Any:
    """The object or list that a string holds as JSON, perhaps encoded twice; else the value."""
    if not isinstance(value, str) or value[:1] not in '{[" \n':
        return value
    inner = value
    for _ in range(3):
        if not isinstance(inner, str) or inner.lstrip()[:1] not in ("{", "[", '"'):
            break
        try:
            inner = parse(inner.encode())
        except BadRecordError:
            break
    return inner if isinstance(inner, (dict, list)) else value


def dig(value: Any, *path: str | int) -> Any:
    """The value at a path of keys and positions, or None where the path leads nowhere."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def first(record: Any, *keys: str) -> Any:
    """The value of the first of `keys` that has one."""
    if isinstance(record, dict):
        for key in keys:
            if key in record and (value := record[key]) is not None and value != "":
                return value
    return None


def objects(value: Any) -> list[Json]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def mapping(value: Any) -> Json:
    """What should be an object, or an empty one."""
    return value if isinstance(value, dict) else {}


def present(**fields: Any) -> Json:
    """The fields that hold something. Zero and False do."""
    return {k: v for k, v in fields.items() if v or v == 0}


def number(value: Any) -> int | float | None:
    """A finite number, also from text; else None."""
    if value is None:
        return None
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return int(value)
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    if not math.isfinite(result):
        return None
    return int(result) if result.is_integer() and abs(result) < 2**53 else result


def scaled(value: Any, factor: float) -> float | None:
    amount = number(value)
    return None if amount is None else number(round(amount * factor, 6))


def nanoseconds(moment: Any) -> int | None:
    """An ISO time (UTC unless it says otherwise) or an epoch time in any unit, as nanoseconds."""
    if isinstance(moment, str) and moment.isdecimal() and len(moment) < 20:
        moment = int(moment)
    if isinstance(moment, (int, float)):
        # Any date after 1973 tells its unit by its size.
        unit = 10**9 if moment < 1e11 else 10**6 if moment < 1e14 else 1000 if moment < 1e17 else 1
        return int(moment * unit) if 0 < moment * unit < 2**63 else None
    try:
        parsed = datetime.fromisoformat(moment)
    except (TypeError, ValueError):
        return None
    since = (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)) - _EPOCH
    result = (since.days * 86_400 + since.seconds) * 10**9 + since.microseconds * 1000
    return result if 0 < result < 2**63 else None


def iso_time(moment: Any) -> str | None:
    """As `nanoseconds`, but in ISO form. These sort as text."""
    since = None if moment is None else nanoseconds(moment)
    if since is None:
        return None
    return (
        strftime("%Y-%m-%dT%H:%M:%S", gmtime(since // 10**9)) + f".{since % 10**9 // 1000:06}+00:00"
    )
