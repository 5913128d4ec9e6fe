from contextlib import closing

import pytest

from stream_app.client import Client
from tests.interface.town import settle
from tests.site import Site


@pytest.fixture(scope="session")
def town(redis_url, kafka_bootstrap, tmp_path_factory):
    """A site whose worker has come and gone. Tests only read it."""
    with closing(Site(redis_url, kafka_bootstrap, tmp_path_factory.mktemp("town"), partitions=2)) as site:
        settle(site).stop()
        yield site


@pytest.fixture
def client(town):
    with Client(town.settings) as client:
        yield client


@pytest.fixture
def site(sites):
    return sites(partitions=1)
