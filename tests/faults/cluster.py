"""Rigged workers on servers of their own, and each thing that can go wrong with them."""

import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from index_store.errors import Unavailable
from stream_app.jobs.status import read_status
from stream_app.local.process import HOST
from stream_app.topics import INPUTS, Broker
from tests.faults.feeder import Feeder
from tests.faults.proxy import Proxy
from tests.site import until

STAGES = ("ingest", "overlap", "mnd", "relay")  # rank goes by its measure
SLICE_SECONDS = 1.5


class Cluster:
    """A fault is a method that takes a slice of the events, and produces them while it strikes."""

    def __init__(self, site, redis, kafka, rng, workers, fenced):
        self.site, self.redis, self.kafka, self.rng = site, redis, kafka, rng
        self.feeder, self.proxy, self.broker = Feeder(site), Proxy(redis.port), Broker(site.settings)
        self.store, self._fencing = site.settings.store(), "fenced" if fenced else "unfenced"
        self.traps, self.sent, self.snapshot = {}, [], None
        for _ in range(workers):
            self._hire()

    def close(self):
        for each in (self.feeder, self.proxy, self.broker, self.store):
            each.close()

    # Workers

    def kill(self, events):
        moment = self.rng.choice(STAGES), self.rng.choice(["before", "after"])
        self._replace(self._ambush(events, *moment, "SIGKILL"))
        return " ".join(moment)

    def terminate(self, events):
        with self._under_load(events):
            (worker := self._busy_worker()).stop()
        self._replace(worker)

    def pause(self, events):
        """The worker wakes with a write in hand, after the others have taken over and moved on."""
        self._put_to_sleep(events, stage := self.rng.choice(STAGES)).send_signal(signal.SIGCONT)
        return stage

    def haunt(self, events):
        """A pause in which the worker dies once its old write is in, so that no rebalance follows."""
        worker = self._put_to_sleep(events[:-20], "overlap")
        self.traps.pop(worker).write_text("overlap after SIGKILL")
        worker.send_signal(signal.SIGCONT)
        worker.wait(60)
        self.feeder.send(events[-20:])

    def _put_to_sleep(self, events, stage):
        middle = len(events) // 2
        worker = self._ambush(events[:middle], stage, "before", "SIGSTOP")
        self.feeder.send(events[middle:])
        self._until(lambda: self._members() == len(self.traps) - 1 and self._is_drained())
        return worker

    # Servers

    def restart_broker(self, events):
        self.feeder.send(events)  # at once, so that the workers are still busy with them
        (end := self.rng.choice([self.kafka.kill, self.kafka.stop]))()
        self.kafka.start()
        self.broker.close()
        self.feeder.reconnect()
        return end.__name__

    def restart_redis(self, events):
        with self._under_load(events):
            self.redis.kill()
            time.sleep(self.rng.choice([0, 1]))
            self.redis.start()

    def roll_back_redis(self, events):
        with self._under_load(events):
            self.redis.kill()
            shutil.rmtree(folder := self.redis.folder / "appendonlydir")
            folder.mkdir()
            (folder / "old.rdb").write_bytes(self.snapshot)
            (folder / "appendonly.aof.manifest").write_text("file old.rdb seq 1 type b\n")
            self.redis.start()

    def empty_redis(self, events):
        with self._under_load(events):
            self.store.redis.flushall()

    def fill_redis(self, events):
        said = self._said("out of memory")
        self.store.redis.config_set("maxmemory", 1)
        self.feeder.send(events)
        self._until(lambda: self._said("out of memory") > said)
        self.store.redis.config_set("maxmemory", 0)

    def lose_reply(self, events):
        what, needle = self.rng.choice([("ingest", b":cells:"), ("rank", b"alerts"), ("relay", b"LTRIM")])
        lost = self.proxy.lost
        self.proxy.lose_reply_to(needle)
        self._feed_until(events, lambda: self.proxy.lost > lost)
        return what

    def add_partitions(self, events):
        topic = self.site.settings.topic(name := self.rng.choice(["posts", *INPUTS]))
        with self._under_load(events), self.broker.admin() as admin:
            admin.create_partitions({topic: self.broker.inputs()[topic].partitions + 1})
        return name

    # Records

    def repeat_records(self, events):
        again = [event for event in self.rng.choices(self.sent + events, k=len(events)) if event.repeatable]
        self.feeder.send(self.rng.sample(events + again, len(events) + len(again)), SLICE_SECONDS)

    def drop_keys(self, events):
        self.feeder.send([event._replace(key=None) for event in events], SLICE_SECONDS)

    def abort_transactions(self, events):
        self.feeder.send_in_transactions(events)

    # Between faults

    def take_snapshot(self):
        self.store.redis.save()
        self.snapshot = (self.redis.folder / "dump.rdb").read_bytes()

    def wait_until_working(self):
        """Until every worker is in the group and ingest has caught up. Lists and alerts may lag."""
        self._until(lambda: self._members() == len(self.traps) and "ingest" not in self._status().pending)

    def wait_until_drained(self, seconds):
        self.wait_until_working()
        self._until(self._is_drained, seconds)

    def _is_drained(self):
        return not self._status().pending

    def _status(self):
        self._until(lambda: self.store.redis.exists(self.store.keys.meta))
        return read_status(self.store, self.broker)

    def _until(self, condition, seconds=180):
        def holds():
            for worker in self.traps:
                assert worker.poll() in (None, -signal.SIGKILL), f"a worker stopped:\n{worker.log[-2000:]}"
            with suppress(Unavailable):
                if condition():
                    return True
            time.sleep(0.1)

        until(holds, seconds)

    def _hire(self):
        trap = self.site.folder / f"trap-{len(self.site.workers)}"
        command = Path(__file__).with_name("rigged.py"), trap, self._fencing
        self.traps[self.site.worker(command, redis_url=f"redis://{HOST}:{self.proxy.port}/0")] = trap

    def _replace(self, worker):
        worker.wait()
        del self.traps[worker]
        self._hire()

    def _busy_worker(self):
        return self.rng.choice([worker for worker in self.traps if "working on" in worker.log])

    def _ambush(self, events, *trap):
        """Feed a worker until it has signalled itself."""
        worker = self._busy_worker()
        (draft := self.site.folder / "trap").write_text(" ".join(trap))
        draft.replace(self.traps[worker])
        self._feed_until(events, lambda: not self.traps[worker].exists())
        return worker

    def _feed_until(self, events, struck):
        self.feeder.send(events, SLICE_SECONDS)
        self._until(lambda: struck() or self._is_drained())
        until(struck, 5)  # or these events gave that stage nothing to write

    @contextmanager
    def _under_load(self, events):
        with ThreadPoolExecutor(1) as pool:
            feeding = pool.submit(self.feeder.send, events, SLICE_SECONDS)
            time.sleep(self.rng.uniform(0.2, 0.9) * SLICE_SECONDS)
            yield
            feeding.result()

    def _said(self, words):
        return sum(worker.log.count(words) for worker in self.traps)

    def _members(self):
        with self.broker.admin() as admin:
            group = admin.describe_groups([self.site.namespace])[self.site.namespace]
        return len(group["members"]) if group["group_state"] == "Stable" else 0
