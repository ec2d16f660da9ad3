"""Sentence vectors from a small ONNX model, for signatures that say one thing in other words."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from workbench.core.errors import WorkbenchError, was_interrupted
from workbench.core.families.focus import Focus
from workbench.core.families.points import Floats

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 96
HUB_PATIENCE = 3.0

_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"


class Encoder:
    """A mean-pooled sentence model."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            str(weights), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        self._truncation = Truncation(MOST_TOKENS)

    def encode(self, texts: Sequence[str]) -> Floats:
        """One unit row for each text, whatever other texts come with it."""
        if not texts:
            return np.empty((0, self._states("").shape[1]), np.float32)
        return self._pooled(texts, self._focus.vector)

    @cached_property
    def _focus(self) -> Focus:
        return Focus(lambda texts: self._pooled(texts, lambda states: states.sum(axis=0)))

    def _pooled(self, texts: Sequence[str], pool: Callable[[Floats], Floats]) -> Floats:
        # An int8 model scales its activations by the whole batch, so each text runs alone.
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
            return np.stack(list(threads.map(lambda text: pool(self._states(text)), texts)))

    def _states(self, text: str) -> Floats:
        spoken = " ".join(text.replace("_", " ").split())
        tokens = self._tokenizer.encode(spoken, padding=None, truncation=self._truncation)
        ids = np.array([tokens.ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        return np.asarray(states, np.float32)


def load_encoder(model: str | None = None, *, download: bool = True) -> Encoder | None:
    """The model with this hub name or in this folder; None where the hub cannot supply it."""
    name = model or DEFAULT_MODEL
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = _files_in(folder)
        if files is None:
            raise WorkbenchError(
                f"{folder} holds no sentence model.",
                f"The folder needs {_TOKENIZER} and one of {', '.join(_WEIGHTS)}.",
            )
    else:
        files = _cached(name) or (_downloaded(name) if download else None)
    return _opened(*files) if files else None


@cache
def _opened(weights: Path, tokenizer: Path) -> Encoder:
    try:
        return Encoder(weights, tokenizer)
    except Exception as error:  # Neither library has a narrower base class.
        if was_interrupted(error):
            raise KeyboardInterrupt from None
        raise WorkbenchError(
            f"Cannot load the sentence model in {tokenizer.parent}: {error}",
            "Delete that folder or replace its files.",
        ) from error


def _files_in(folder: Path) -> tuple[Path, Path] | None:
    weights = next((folder / file for file in _WEIGHTS if (folder / file).is_file()), None)
    return (weights, folder / _TOKENIZER) if weights and (folder / _TOKENIZER).is_file() else None


def _cached(name: str) -> tuple[Path, Path] | None:
    from huggingface_hub import constants

    snapshots = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots")
    return next(filter(None, map(_files_in, sorted(snapshots.glob("*")))), None)


def _downloaded(name: str) -> tuple[Path, Path] | None:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    # Its telemetry reports on the user's tools, and makes a request of its own that can hang.
    telemetry_was_off, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        # A download retries for half a minute; this asks once whether anyone is there.
        get_hf_file_metadata(hf_hub_url(name, _TOKENIZER), timeout=HUB_PATIENCE)
        tokenizer = Path(hf_hub_download(name, _TOKENIZER))
        for weights in _WEIGHTS:
            try:
                return Path(hf_hub_download(name, weights)), tokenizer
            except EntryNotFoundError:
                continue
    except Exception:  # Offline, refused, no such model or a full disk: TF-IDF still works.
        return None
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = telemetry_was_off
    return None
