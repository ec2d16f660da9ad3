"""Getting each answer once: from the cache if it is there, and otherwise from the model."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import orjson
import pyarrow as pa

from workbench.core.analysis.prompts import Prompt
from workbench.core.llm.endpoint import EndpointError, ModelError
from workbench.core.redaction import Redactor
from workbench.core.store import Store
from workbench.core.store.bulk import insert, registered

if TYPE_CHECKING:
    from workbench.core.llm.client import ModelClient

_SAVE_EVERY_SECONDS = 1
_ERRORS_IN_A_ROW = 10


@dataclass(frozen=True)
class Question:
    """`subject` is the trace's or the family's id. `key` lets a forgotten trace's answer go too."""

    subject: str
    key: int | None
    text: str
    digest: str


def question(subject: str, key: int | None, text: str, version: str) -> Question:
    return Question(subject, key, text, sha256(f"{version}{text}".encode()).hexdigest())


@dataclass
class Answers:
    """What is known so far, by the digest of the question."""

    store: Store
    redactor: Redactor
    use_cache: bool
    known: dict[str, dict[str, Any]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    stopped: ModelError | None = None
    """Why no more calls are being made."""
    _failed_before: set[str] = field(default_factory=set)
    _unsaved: list[Question] = field(default_factory=list)
    _saved_at: float = 0
    _errors_in_a_row: int = 0

    def missing(self, questions: Sequence[Question]) -> list[Question]:
        """The distinct questions that need a call. Those that failed last time come last."""
        if questions and self.use_cache:
            self._recall([asked.digest for asked in questions])
        distinct = {asked.digest: asked for asked in questions if asked.digest not in self.known}
        return sorted(distinct.values(), key=lambda asked: asked.digest in self._failed_before)

    async def fetch(
        self,
        model: "ModelClient",
        prompt: Prompt,
        questions: Sequence[Question],
        on_answer: Callable[[int], None],
    ) -> None:
        """Ask the model. Whatever ends this, the answers that were paid for are kept."""
        waiting, done = iter(questions), 0

        async def work(queue: Iterator[Question]) -> None:
            nonlocal done
            while not self.stopped and (asked := next(queue, None)):
                await self._ask(model, prompt, asked)
                done += 1
                on_answer(done)
                if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
                    self._save()

        workers = [asyncio.create_task(work(waiting)) for _ in range(model.endpoint.concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            self._save()

    async def _ask(self, model: "ModelClient", prompt: Prompt, asked: Question) -> None:
        try:
            answer = await model.structured(prompt.instructions, asked.text, prompt.shape)
        except ModelError as error:
            self.errors[asked.digest] = self.redactor.redact_text(str(error))
            self._errors_in_a_row += 1
            if isinstance(error, EndpointError) or self._errors_in_a_row >= _ERRORS_IN_A_ROW:
                self.stopped = error
        else:
            self.known[asked.digest] = self.redactor.redact(answer.model_dump())
            self._errors_in_a_row = 0
        self._unsaved.append(asked)

    def _recall(self, digests: list[str]) -> None:
        query = "SELECT digest, answer FROM model_answers SEMI JOIN wanted USING (digest)"
        with self.store.read() as db, registered(db, "wanted", {"digest": digests}):
            rows = db.execute(f"{query} ORDER BY answered_at").fetchall()
        self.known |= {digest: orjson.loads(answer) for digest, answer in rows if answer}
        self._failed_before |= {digest for digest, answer in rows if not answer}

    def _save(self) -> None:
        batch, self._unsaved = self._unsaved, []
        if not batch:
            return
        answers = (self.known.get(asked.digest) for asked in batch)
        rows = {
            "digest": [asked.digest for asked in batch],
            "key": pa.array([asked.key for asked in batch], pa.int64()),
            "answer": pa.array([a and orjson.dumps(a).decode() for a in answers], pa.string()),
        }
        with self.store.write() as db:
            insert(db, "model_answers", rows)
            # A trace may have been forgotten while its answer was on the way.
            db.execute("DELETE FROM model_answers WHERE key NOT IN (SELECT key FROM traces)")
        self._saved_at = time.monotonic()
