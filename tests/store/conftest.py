import pytest

from tests.store.bench import Bench


@pytest.fixture
def benches(sites):
    return lambda **settings: Bench(sites(kafka_bootstrap="unused:1", **settings))
