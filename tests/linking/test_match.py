import numpy as np
import pytest

from index_store.evaluate.matches import find_matches
from index_store.linking.match import ABSENT, Head, Posts, screen, stands_out, verdict
from index_store.places import pack

SECOND, MINUTE, HOUR, DAY = (seconds * 1_000_000 for seconds in (1, 60, 3600, 86_400))
NOON = 20_000 * DAY + 12 * HOUR
VENUES = pack([40.7300, 40.7410, 40.7520, 40.7630], [-73.99, -73.98, -73.97, -73.96])


def daily(places, posts=20, later=0):
    return Posts(np.resize(places, posts), NOON + np.arange(posts) * DAY + later)


def nobody_follows(a, b):
    return False


def strangers(count):
    rng = np.random.default_rng(0)
    return [daily(pack(40.7 + rng.random(6) / 10, -74 + rng.random(6) / 10)) for _ in range(count)]


@pytest.mark.parametrize("others", [0, 5])
def test_two_accounts_at_the_same_venues_at_different_times_match(others):
    users = [daily(VENUES), daily(VENUES[::-1], later=5 * HOUR), *strangers(others)]
    assert list(find_matches(users, nobody_follows)) == [(0, 1)]


def test_the_evidence_gives_the_figures_that_decided():
    [evidence] = find_matches([daily(VENUES, 40), daily(VENUES, later=HOUR)], nobody_follows).values()
    assert evidence.distance == pytest.approx(0, abs=1e-9)
    assert evidence.limit == pytest.approx(0.12 + (1 / 20 + 1 / 40) ** 0.5)
    assert (evidence.runner_up, evidence.posts, evidence.shared_cells) == (ABSENT, (20, 40), 4)
    assert (evidence.shared_days, evidence.days_together) == (20, 0)


@pytest.mark.parametrize(
    "users",
    [
        pytest.param([daily(VENUES[:1], 5), daily(VENUES[:1], 5, HOUR)], id="five posts at an airport"),
        pytest.param([daily(VENUES[:1], 50), daily(VENUES[:1], 50, HOUR)], id="one place only"),
        pytest.param([daily(VENUES, 9), daily(VENUES, 40, HOUR)], id="too few posts"),
        pytest.param([daily(VENUES), daily(VENUES + (60_000 << 32), later=HOUR)], id="neighbours"),
        pytest.param([daily(VENUES), daily(VENUES, later=5 * MINUTE)], id="companions"),
        pytest.param([daily(VENUES, later=hours * HOUR) for hours in range(3)], id="three alike"),
        pytest.param([daily(VENUES), daily(pack([-33.9, -33.8], [151.2, 151.1]))], id="nothing shared"),
    ],
)
def test_weak_evidence_is_no_match(users):
    assert find_matches(users, nobody_follows) == {}


@pytest.mark.parametrize("follow", [(0, 1), (1, 0)])
def test_a_follow_either_way_means_two_people(follow):
    assert find_matches([daily(VENUES), daily(VENUES, later=HOUR)], lambda *pair: pair == follow) == {}


def test_posts_sent_to_both_accounts_at_once_are_not_companions():
    assert verdict(0, 1, daily(VENUES), daily(VENUES, later=2 * SECOND), False).days_together == 0


def test_unknown_times_are_no_evidence():
    untimed = Posts(np.resize(VENUES, 20), np.zeros(20, np.int64))
    for other in (untimed, daily(VENUES)):
        evidence = verdict(0, 1, untimed, other, False)
        assert (evidence.shared_days, evidence.days_together) == (0, 0)


def test_the_distance_allowed_shrinks_as_posts_grow():
    few, many = Head(0.3, 0.9, 20), Head(0.3, 0.9, 500)
    assert screen(few, few)
    assert screen(few, many)
    assert not screen(many, many)


def test_the_screen_is_symmetric_and_its_one_sided_form_loses_nothing():
    rng = np.random.default_rng(1)
    distance = rng.random(5000) * 0.6
    a, b = (Head(distance, distance + rng.random(5000) * 0.4, rng.integers(0, 200, 5000)) for _ in "ab")
    passed = screen(a, b)
    assert 0 < passed.sum() < stands_out(a).sum() < 5000
    assert (passed == screen(b, a)).all()
    assert (stands_out(a) & stands_out(b))[passed].all()


def plain_days_together(a, b):
    def days(own, other):
        for place, time in zip(*own, strict=True):
            gaps = [abs(time - t) for p, t in zip(*other, strict=True) if p == place and t and time]
            if gaps and MINUTE < min(gaps) < 30 * MINUTE:
                yield time // DAY

    return len(set(days(a, b)) & set(days(b, a)))


def test_the_verdict_counts_days_as_a_plain_loop_does_from_either_side_in_any_order():
    rng, seen = np.random.default_rng(2), set()
    for _ in range(40):
        times = rng.integers(-15, 15, (2, 80)) * DAY + rng.integers(0, 400, (2, 80)) * MINUTE
        a, b = (Posts(rng.choice(VENUES, 80), hers * (rng.random(80) < 0.9)) for hers in times)
        evidence, together = verdict(0.1, 0.5, a, b, False), plain_days_together(a, b)
        assert evidence == verdict(0.1, 0.5, Posts(b.places[::-1], b.times[::-1]), a, False)
        shared = len(set(a.times[a.times != 0] // DAY) & set(b.times[b.times != 0] // DAY))
        if together >= 3 and together > shared / 10:
            assert evidence is None
        else:
            assert (evidence.shared_days, evidence.days_together) == (shared, together)
        seen.add(evidence is None)
    assert seen == {True, False}
