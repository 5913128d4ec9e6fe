import pytest

from index_store.errors import GeokinError, Superseded
from index_store.redis.apply import apply, forgotten_among
from index_store.redis.lease import Conflict, Lease
from index_store.redis.writes import Writes
from tests.store.bench import Bench, updates_from

POST = {"user": "a", "time": 1, "lat": 1, "lon": 1}


def test_an_earlier_owner_can_no_longer_write(benches):
    old = benches()
    Bench(old.site)
    with pytest.raises(Superseded):
        old.apply([POST])
    assert old.site.state() == {}


def test_a_batch_must_start_at_the_stored_offset(benches):
    bench = benches()
    apply(bench.lease, updates_from([POST]), [("posts:0", 0, 2**53 + 1)])
    state = bench.site.state()
    for start in (0, 2**53):
        with pytest.raises(Superseded):
            apply(bench.lease, updates_from([POST | {"time": 2}]), [("posts:0", start, 2**53 + 5)])
    assert bench.site.state() == state


def test_a_writer_whose_user_changed_since_it_read_conflicts_and_then_has_the_next_turn(benches):
    first = benches()
    store = first.lease.store
    second = Lease(store, first.lease.rules, "load", others=["posts:1"])
    clock, _ = forgotten_among(store, [])
    first.apply([POST])
    second.commit(Writes(changed=["b"], since=clock))
    with pytest.raises(Conflict):
        second.commit(Writes(changed=["a"], since=clock))
    clock, _ = forgotten_among(store, [])
    with pytest.raises(Conflict):
        first.lease.commit(Writes(changed=["c"], since=clock))
    second.commit(Writes(changed=["a"], since=clock))


def test_a_store_of_an_unknown_format_is_refused_untouched(benches):
    site = benches().apply([POST]).site
    site.redis.hset(site.prefix + "meta", "format", 2)
    before = site.state(bookkeeping=True)
    for attempt in (lambda: Bench(site), lambda: site.run("similar", "a"), lambda: site.run("rebuild")):
        with pytest.raises(GeokinError, match="format 2"):
            attempt()
    assert site.state(bookkeeping=True) == before
