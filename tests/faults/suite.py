"""One run: the events with no faults, the same events with them, and the checker."""

import random
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from stream_app.local.kafka import LocalKafka
from stream_app.local.redis import LocalRedis
from tests.faults import checker
from tests.faults.cluster import Cluster
from tests.faults.feeder import Feeder
from tests.faults.script import script
from tests.site import Site

# How often each fault comes, once all have come once.
WEIGHTS = {
    "kill": 18,
    "terminate": 5,
    "pause": 14,
    "restart_broker": 3,
    "restart_redis": 8,
    "roll_back_redis": 10,
    "empty_redis": 3,
    "fill_redis": 7,
    "lose_reply": 14,
    "add_partitions": 3,
    "repeat_records": 5,
    "drop_keys": 5,
    "abort_transactions": 5,
}
SETTINGS = {"partitions": 4, "session_timeout": 2, "max_posts": 60, "homes_interval": 86_400}


@dataclass
class Report:
    faults: Counter
    checked: dict
    problems: list


def plan(count, seed):
    """The names of this many faults."""
    rng = random.Random(seed)
    names = [*WEIGHTS, *rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=count)][:count]
    return rng.sample(names, count)


class Trial:
    """Servers, events, and the state that those events leave when nothing goes wrong."""

    def __init__(self, folder, redis, kafka, events, seed):
        self.folder, self.redis, self.kafka, self.seed = folder, redis, kafka, seed
        self.events = script(events, seed, int(time.time() * 1000))
        with self._site() as site, closing(Feeder(site)) as feeder:
            site.worker()
            feeder.send(self.events)
            site.drain(1200)
            self.expected = checker.state_of(site)

    @contextmanager
    def _site(self):
        site = Site(self.redis.url, self.kafka.bootstrap, self.folder, **SETTINGS)
        site.redis.flushall()
        try:
            yield site
        finally:
            site.close(quiet=True)

    def run(self, faults, workers, fenced=True, say=print):
        """`faults` are names of `Cluster`'s methods. Raises if a worker stops or the stream never drains."""
        rng, parts, total = random.Random(self.seed), len(faults) + 1, len(self.events)
        slices = [self.events[total * n // parts : total * (n + 1) // parts] for n in range(parts)]
        with (
            self._site() as site,
            closing(Cluster(site, self.redis, self.kafka, rng, workers, fenced)) as cluster,
        ):
            cluster.feeder.send(slices[0])
            cluster.wait_until_working()
            cluster.take_snapshot()
            for number, (name, events) in enumerate(zip(faults, slices[1:], strict=True), 1):
                began = time.monotonic()
                detail = getattr(cluster, name)(events)
                cluster.sent += events
                if rng.random() < 0.7:  # Otherwise the next fault strikes during the recovery.
                    cluster.wait_until_working()
                if rng.random() < 0.2:
                    cluster.take_snapshot()
                say(f"{number:4}  {time.monotonic() - began:5.1f} s  {name} {detail or ''}")
            cluster.wait_until_drained(300)
            problems, checked = checker.problems(site, self.expected, cluster.feeder.bad)
        return Report(Counter(faults), checked, problems)


@contextmanager
def trial(folder, events, seed):
    with ExitStack() as stack:
        redis = stack.enter_context(LocalRedis(folder / "redis"))
        quick = {"group.min.session.timeout.ms": "1000", "broker.session.timeout.ms": "1500"}
        kafka = stack.enter_context(LocalKafka(folder / "kafka", config=quick))
        stack.callback(kafka.kill)
        yield Trial(folder, redis, kafka, events, seed)
