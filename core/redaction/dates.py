"""Birth dates as people and programs write them."""

import re
from datetime import date
from functools import lru_cache

_MONTHS = (
    b"january february march april may june july august september october november december"
).split()
_SHORT_MONTHS = [month[:3] for month in _MONTHS]
_MONTH = rb"(?:%s)[a-z]{0,6}\.?" % b"|".join(_SHORT_MONTHS)
_DAY = rb"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    rb"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|(?:19|20)\d{6}\b"
    rb"|%s %s,? \d{4}|%s(?: of)?[ -]%s,?[ -]\d{4}" % (_MONTH, _DAY, _DAY, _MONTH),
    re.IGNORECASE,
)


def read_date(text: bytes) -> date | None:
    """The date that `text` starts with. With slashes the month comes first, where it can."""
    match = DATE.match(text)
    if match is None:
        return None
    written = match[0].lower()
    numbers = [int(number) for number in re.findall(rb"\d+", written)]
    if len(numbers) == 1:
        year, month, day = int(written[:4]), int(written[4:6]), int(written[6:])
    elif len(numbers) == 2:
        day, year = numbers
        month = next(n for n, name in enumerate(_SHORT_MONTHS, 1) if name in written)
    elif numbers[0] > 31:
        year, month, day = numbers
    elif numbers[0] > 12 or b"." in written:
        day, month, year = numbers
    else:
        month, day, year = numbers
    try:
        return date(year, month, day)
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def spellings(text: bytes) -> tuple[bytes, ...]:
    """The usual ways to write the same date, in lower case."""
    when = read_date(text)
    if when is None or when.year < 1000:
        return ()
    year, month, day = when.year, when.month, when.day
    ordinal = b"th" if 4 <= day <= 20 else {1: b"st", 2: b"nd", 3: b"rd"}.get(day % 10, b"th")
    found = [
        b"%d-%02d-%02d" % (year, month, day),
        b"%d/%02d/%02d" % (year, month, day),
        b"%02d/%02d/%d" % (month, day, year),
        b"%d/%d/%d" % (month, day, year),
        b"%02d/%02d/%d" % (day, month, year),
        b"%02d.%02d.%d" % (day, month, year),
    ]
    for name in (_MONTHS[month - 1], _SHORT_MONTHS[month - 1]):
        for number in (b"%d" % day, b"%02d" % day, b"%d%s" % (day, ordinal)):
            found += [b"%s %s, %d" % (name, number, year), b"%s %s %d" % (name, number, year)]
            found.append(b"%s %s %d" % (number, name, year))
    return tuple(dict.fromkeys(found))
