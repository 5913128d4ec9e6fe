"""Which stages follow ingest, for a lease."""

from functools import partial

from index_store.redis.lease import Lease
from stream_app.publish import Publish
from stream_app.settings import Settings
from stream_app.stages.homes import Homes
from stream_app.stages.memory import Memory
from stream_app.stages.rank import Rank
from stream_app.stages.relay import Relay
from stream_app.stages.shift import Shift
from stream_app.stages.upkeep import Expiry, keep_house


class Lineup:
    """Keeps each measure's memory from one lease to the next, unless the store may have lost something."""

    def __init__(self, settings: Settings, publish: Publish) -> None:
        self._settings, self._publish = settings, publish
        self._memories: dict[str, Memory] = {}
        self._epoch: object = None
        self._homes = Homes(settings)

    def start(self, shift: Shift, lease: Lease) -> None:
        shift.start("upkeep", partial(keep_house, lease), pace=0.5)
        if lease.epoch != self._epoch or not lease.shards:
            self._memories, self._epoch = {}, lease.epoch
        if not lease.shards:
            return
        for name in lease.rules.measures:
            if name not in self._memories or self._memories[name].mirror.broken:
                self._memories[name] = Memory(name, lease.rules.min_posts)
            shift.start(f"rank-{name}", Rank(lease, self._memories[name], shift.check).step)
        shift.start("relay", Relay(lease, self._publish).step)
        if 0 in lease.shards:
            shift.start("homes", partial(self._homes.step, lease, shift), pace=0.25)
        if max_age := self._settings.max_age_seconds():
            expiry = Expiry(lease, max_age)
            shift.start("expiry", expiry.step, expiry.pace)
