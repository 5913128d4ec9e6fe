from contextlib import closing, contextmanager

from stream_app.topics import Broker


@contextmanager
def admin(site):
    with closing(Broker(site.settings)) as broker, broker.admin() as client:
        yield client


def ensure_topics(site):
    with closing(Broker(site.settings)) as broker:
        broker.ensure_topics()


def last_words(worker):
    """The one line with which a worker stopped."""
    assert worker.wait(90) == 1, worker.log
    assert "Traceback" not in worker.log
    return worker.log.splitlines()[-1]


def assert_promises(site, sample=1000):
    site.drain()
    assert site.json("verify", "--sample", sample)["wrong"] == []
    assert site.heard() == site.members() != {}
