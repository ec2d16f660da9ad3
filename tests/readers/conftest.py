import json

import pytest


@pytest.fixture
def write(tmp_path):
    """Writes bytes, text or a JSON value to a file, and gives its path."""

    def write(name, content):
        if not isinstance(content, bytes | str):
            content = json.dumps(content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
