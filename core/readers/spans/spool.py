"""Where the parts of traces wait until every file has been read.

They are not redacted yet, so they are encrypted, under a key that never leaves this process's
memory. SQLite keeps them in a cache of fixed size, and beyond it in a file that it has unlinked.
"""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from hashlib import blake2b
from itertools import count, groupby
from operator import itemgetter

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from workbench.core.errors import WorkbenchError

_SCHEMA = """
    PRAGMA page_size = 16384;
    PRAGMA cache_size = -16384;
    PRAGMA journal_mode = OFF;
    CREATE TABLE parts (number INTEGER PRIMARY KEY, trace BLOB, length INTEGER);
    CREATE TABLE contents (number INTEGER PRIMARY KEY, sealed BLOB);
"""
# Only numbers are sorted, and each content is fetched when its turn comes.
_BY_TRACE = """
    SELECT min(number) OVER (PARTITION BY trace) AS first, number, length
    FROM parts ORDER BY first, number
"""
_NONCE_BYTES = 12


class Spool:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db.executescript(_SCHEMA)
        self._cipher = AESGCM(secrets.token_bytes(32))
        self._salt = secrets.token_bytes(16)
        self._numbers = count()
        self.length = 0

    def add(self, parts: Iterable[tuple[str, int, bytes]]) -> None:
        """Each part is its trace's id, the length that it counts for, and its content."""
        for trace_id, length, content in parts:
            number = next(self._numbers)
            trace = blake2b(trace_id.encode(), key=self._salt, digest_size=12).digest()
            sealed = self._cipher.encrypt(number.to_bytes(_NONCE_BYTES), content, None)
            self._db.execute("INSERT INTO parts VALUES (?, ?, ?)", (number, trace, length))
            self._db.execute("INSERT INTO contents VALUES (?, ?)", (number, sealed))
            self.length += length

    def traces(self) -> Iterator[tuple[int, list[bytes]]]:
        """The length and the contents of each trace, in the order in which they first came."""
        for _, rows in groupby(self._db.connection.execute(_BY_TRACE), itemgetter(0)):
            _, numbers, lengths = zip(*rows, strict=True)
            yield sum(lengths), list(map(self._content, numbers))

    def _content(self, number: int) -> bytes:
        [(sealed,)] = self._db.execute("SELECT sealed FROM contents WHERE number = ?", (number,))
        return self._cipher.decrypt(number.to_bytes(_NONCE_BYTES), sealed, None)


@contextmanager
def spool() -> Iterator[Spool]:
    try:
        # The generator that holds it may be finished by another thread.
        with closing(sqlite3.connect("", check_same_thread=False)) as db:
            yield Spool(db)
    except sqlite3.OperationalError as error:
        raise WorkbenchError(
            f"Cannot set spans aside in the temporary folder: {error}.",
            "Free some space there, or name another folder in TMPDIR.",
        ) from error
