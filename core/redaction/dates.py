"""Birth dates as people and programs write them."""

import re
from datetime import date
from functools import lru_cache

_SHORT_MONTHS = b"jan feb mar apr may jun jul aug sep oct nov dec".split()
_LONGEST = len("22nd of September, 1990")
_MONTH = rb"(?:%s)[a-z]{0,6}\.?" % b"|".join(_SHORT_MONTHS)
_DAY = rb"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    rb"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|(?:19|20)\d{6}\b"
    rb"|%s %s,? \d{4}|%s(?: of)?[ -]%s,?[ -]\d{4}" % (_MONTH, _DAY, _DAY, _MONTH),
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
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


def date_around(text: bytes, year_at: int) -> re.Match[bytes] | None:
    """The written date whose year starts at this position."""
    nearby = DATE.finditer(text, max(year_at - _LONGEST, 0), year_at + _LONGEST)
    return next((match for match in nearby if match.start() <= year_at < match.end()), None)
