"""Sending a request to a server that may be busy."""

import asyncio
import math
import random
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

LONGEST_WAIT = 120.0
"""Seconds. A server that asks for more is out of quota, and its answer is returned at once."""


async def send_with_retries(
    client: httpx.AsyncClient,
    request: httpx.Request,
    *,
    retries: int = 3,
    on_retry: Callable[[], None] = lambda: None,
) -> httpx.Response:
    """The last response, whatever its status, after up to `retries` more tries on 429 and 5xx.

    The wait is the server's Retry-After or, without one, doubles from half a second.
    `on_retry` is called for each retry, so that the count survives a time-out. httpx's own errors
    are raised unretried: an agent may have acted on a request whose answer was lost.
    """
    for attempt in range(retries):
        response = await client.send(request)
        if response.status_code != httpx.codes.TOO_MANY_REQUESTS and not response.is_server_error:
            return response
        wait = requested_wait(response.headers)
        if wait is None:
            wait = min(0.5 * 2**attempt, 30) * random.uniform(0.75, 1)
        if wait > LONGEST_WAIT:
            return response
        on_retry()
        await asyncio.sleep(wait)
    return await client.send(request)


def requested_wait(headers: httpx.Headers) -> float | None:
    """Seconds from Retry-After, which is a number or a date (RFC 9110, section 10.2.3)."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            moment = parsedate_to_datetime(value)
        except ValueError:
            return None
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return None if math.isnan(seconds) else max(seconds, 0)
