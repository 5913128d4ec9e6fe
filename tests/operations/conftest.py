import pytest

from stream_app.local.redis import LocalRedis


@pytest.fixture
def own_redis(tmp_path):
    """For a test that changes the server itself."""
    with LocalRedis(tmp_path / "redis") as server:
        yield server
