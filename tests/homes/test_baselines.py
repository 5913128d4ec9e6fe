"""FindMe and UDI against plain versions."""

import numpy as np
import pytest

from index_store.evaluate.baselines import find_me, udi
from index_store.homes.cities import atlas
from index_store.homes.evidence import NO_CITY
from index_store.sphere import RADIUS_KM, arcs_km, vectors
from index_store.updates import NOWHERE
from tests.homes.worlds import World, random_parts


@pytest.fixture(params=range(3))
def case(request):
    evidence = World(**random_parts(request.param, 80, 6, follows=150)[0]).evidence
    follows = {(a, b) for a, b in zip(evidence.followers, evidence.followees, strict=True) if a != b}
    return evidence, follows, np.flatnonzero(evidence.declared == NOWHERE)


def test_find_me_picks_the_likeliest_of_her_friends_cities(case):
    evidence, follows, users = case
    known = np.flatnonzero(evidence.declared != NOWHERE)
    cities, points = atlas().at(evidence.declared[known]), vectors(evidence.declared[known])
    for user, found in zip(users, find_me(evidence, evidence.declared, users), strict=True):
        friend = np.array([(user, other) in follows or (other, user) in follows for other in known])
        likelihood = {}
        for city in cities[friend]:
            miles = arcs_km(points, atlas().points[[city] * len(known)]) / 1.609344
            chance = 0.0019 * (0.196 + miles) ** -1.05
            likelihood[city] = np.log(np.where(friend, chance, 1 - chance)).sum()
        if likelihood:
            assert likelihood[found] == pytest.approx(max(likelihood.values()), abs=0.01)
        else:
            assert found == NO_CITY


def test_udi_alternates_variances_and_weighted_means(case):
    evidence, follows, users = case
    known = np.flatnonzero(evidence.declared != NOWHERE)
    at = dict(zip(known, vectors(evidence.declared[known]), strict=True))
    for _ in range(10):
        halves = {(a, b): ((at[a] - at[b]) ** 2).sum() / 2 for a, b in follows if a in at and b in at}
        sums = {}
        for a, b in follows:
            variance = np.mean([h for (_, c), h in halves.items() if c == b] or list(halves.values()))
            for user, other in ((a, b), (b, a)):
                if user in users and other in at:
                    sums[user] = sums.get(user, 0) + at[other] / max(variance, RADIUS_KM**-2)
        at |= {user: total / np.linalg.norm(total) for user, total in sums.items()}
    expected = [atlas().under(at[user][None])[0] if user in at else NO_CITY for user in users]
    assert list(udi(evidence, evidence.declared, users)) == expected
