import itertools

import pytest

from stream_app.files import source


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a new file, whose name says nothing of its format."""
    numbers = itertools.count()

    def write(content):
        path = tmp_path / f"file{next(numbers)}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(params=[source.BLOCK, 97], ids=["whole", "in pieces"])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(source, "BLOCK", request.param)
