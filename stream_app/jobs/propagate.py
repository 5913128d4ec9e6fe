"""One run of home prediction: read the evidence, predict, and write and announce what differs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any

import msgspec

from index_store.homes.cities import atlas
from index_store.homes.evidence import NO_CITY, Source
from index_store.homes.options import Options
from index_store.homes.predict import predict
from index_store.redis import outbox, progress
from index_store.redis.apply import forgotten_among
from index_store.redis.evidence import read_evidence
from index_store.redis.lease import Conflict, Lease
from index_store.redis.results import Home
from index_store.redis.store import PAGE, Store, pages
from index_store.redis.writes import Writes
from stream_app import alerts
from stream_app.stages.shift import Shift

Summary = tuple[int, float, int]
"""A home in brief: its city's number in the atlas, the confidence, and the source."""


class Outcome(msgspec.Struct):
    homes: int
    changed: int
    """Users whose city is another than before, or who gained or lost one."""


@contextmanager
def turn(store: Store) -> Iterator[Lease]:
    """The right to write homes, once any run under way has finished or died."""
    rules = store.rules()
    while progress.present(store, "guest"):
        time.sleep(0.2)
    lease, shift = Lease(store, rules, "guest", others=["homes"]), Shift()
    shift.start("presence", lambda: lease.commit(Writes(), frees_memory=True), pace=1)
    try:
        yield lease
    finally:
        shift.end()
        lease.leave()


def propagate(lease: Lease, options: Options) -> Outcome:
    """Killed halfway, it leaves each home either old or new and announced, and the next run does the rest."""
    store, keys = lease.store, lease.store.keys
    edited = int(store.redis.hget(keys.meta, "edited") or 0)
    users, evidence = read_evidence(store)
    homes = predict(evidence, options)
    summaries = zip(
        homes.city.tolist(), homes.confidence.round(2).tolist(), homes.source.tolist(), strict=True
    )
    found = {user: summary for user, summary in zip(users, summaries, strict=True) if summary[0] != NO_CITY}
    stored = {user.decode(): brief.decode() for user, brief in store.redis.hscan_iter(keys.homes, count=PAGE)}
    differing = [user for user, summary in found.items() if stored.get(user) != _described(summary)[0]]
    differing += stored.keys() - found.keys()
    changed = sum(_write(lease, page, found, stored) for page in pages(differing))
    writes = Writes()
    writes.set_fields(keys.meta, {"homes-at": edited, "homes-options": options})
    lease.commit(writes)
    return Outcome(len(found), changed)


@cache
def _described(summary: Summary) -> tuple[str, Home]:
    """As it stands in the hash of all homes, which starts with the city's GeoNames id, and in full."""
    city, confidence, source = atlas()[summary[0]], summary[1], Source(summary[2]).name.lower()
    fields = city.name, city.region, city.country, city.lat, city.lon, confidence, source
    return f"{city.id} {confidence} {source}", Home(*fields)  # type: ignore[arg-type]


def _write(lease: Lease, users: list[str], found: dict[str, Summary], stored: dict[str, str]) -> int:
    """Returns how many changed city. Whoever was forgotten since the evidence was read is left out."""
    keys, fields = lease.store.keys, Home.__struct_fields__
    while True:
        clock, gone = forgotten_among(lease.store, users)
        new = {user: _described(found[user]) for user in users if user in found and user not in gone}
        lost = [user for user in users if user not in found and user not in gone]
        writes = Writes(since=clock)
        values = (
            zip(fields, map(str, msgspec.structs.astuple(home)), strict=True) for _, home in new.values()
        )
        args = list(chain.from_iterable(chain.from_iterable(values)))
        writes.each("HSET", keys.home, list(new), [2 * len(fields)] * len(new), args)
        writes.set_fields(keys.homes, {user: brief for user, (brief, _) in new.items()})
        writes.delete(keys.home, lost)
        if lost:
            writes.call("HDEL", keys.homes, *lost)
        nothing: dict[str, Any] = dict.fromkeys(fields)
        news = [alerts.HomeChanged(user=user, **nothing) for user in lost]
        news += [
            alerts.HomeChanged(user=user, **msgspec.structs.asdict(home))
            for user, (brief, home) in new.items()
            if brief.partition(" ")[0] != stored.get(user, "").partition(" ")[0]
        ]
        outbox.post(writes, map(alerts.letter, news))
        try:
            lease.commit(writes)
            return len(news)
        except Conflict:
            time.sleep(0.002)
