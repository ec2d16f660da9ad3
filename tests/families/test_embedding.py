import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from support.families import encoder, notes, word
from workbench.core.errors import WorkbenchError
from workbench.core.families.borrowing import encode_many
from workbench.core.families.embedding import DEFAULT_MODEL, load_encoder


def test_a_vector_does_not_depend_on_its_company():
    texts = [*notes()[0], "", "long " * 500]
    together = encoder().encode(texts)
    assert np.array_equal(encoder().encode(texts[::-1])[::-1], together)
    assert np.array_equal(encoder().encode(texts[3:4])[0], together[3])
    assert np.allclose(np.linalg.norm(together, axis=1), 1)


def test_a_folder_gives_the_same_model(tmp_path):
    expected = encoder().encode(["Wrong refund"])
    for file in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(hf_hub_download(DEFAULT_MODEL, file, local_files_only=True), tmp_path)
    assert np.array_equal(load_encoder(str(tmp_path)).encode(["Wrong refund"]), expected)


def test_a_wrong_or_damaged_folder_is_explained(tmp_path):
    with pytest.raises(WorkbenchError, match="holds no sentence model"):
        load_encoder(str(tmp_path))
    for file in ("tokenizer.json", "model.onnx"):
        (tmp_path / file).write_text("half a download")
    with pytest.raises(WorkbenchError, match="Cannot load the sentence model"):
        load_encoder(str(tmp_path))


@pytest.mark.parametrize("cached", [True, False])
def test_without_a_hub_only_a_cached_model_loads(tmp_path, cached):
    if cached:
        encoder()
    script = (
        "from workbench.core.families.embedding import *; print(load_encoder(None) is not None)"
    )
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{refusing.getsockname()[1]}", "no_proxy": "*"}
        settings |= {} if cached else {"HF_HUB_CACHE": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
    assert (done.stdout.strip(), done.stderr) == (str(cached), "")


def test_only_near_copies_borrow_a_vector():
    copies = [
        f"{note} on the latest order for {word(n)}" for n in range(300) for note in notes()[0]
    ]
    different = [f"{word(n)} {word(n + 10_000)} {word(n + 20_000)}" for n in range(1000, 1500)]
    texts, asked = copies + different, []
    number = {text: index for index, text in enumerate(texts)}

    def encode(batch):
        asked.extend(batch)
        return np.array([divmod(number[text], 100) for text in batch], np.float32).reshape(-1, 2)

    lender = encode_many(encode, texts).astype(int) @ [100, 1]
    assert set(different) <= set(asked)
    assert len(asked) < 0.7 * len(texts)
    assert (lender[: len(copies)] % 18 == np.arange(len(copies)) % 18).all()
    assert np.array_equal(encode_many(encode, texts[::-1])[::-1].astype(int) @ [100, 1], lender)
