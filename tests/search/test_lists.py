import numpy as np
import pytest

from index_store import measures
from index_store.places import pack
from index_store.population import Population
from index_store.search.lists import NOBODY, Lists
from index_store.search.nearest import Finder
from index_store.search.shortlists import TICKS
from tests.search.scenes import SCENES, venues, visits


def apply(changes, held):
    """Use only the differences, as the store does."""
    for user, before, after, ticks, left, entered, moved in zip(*changes, strict=True):
        hers = held.setdefault(user, {})
        assert set(after[entered]) == set(after) - set(hers) - {NOBODY}
        for other in before[left]:
            del hers[other]
        hers.update(zip(after[moved], ticks[moved], strict=True))


def ordered(population, hers):
    return sorted((ticks, population.names[other]) for other, ticks in hers.items())


def restarted(population, index, k, held):
    lists = Lists(population, index, k)
    lists.keep(np.flatnonzero(np.arange(len(population)) % 4))
    rows = [
        (population.numbers[name], ticks)
        for hers in held.values()
        for ticks, name in ordered(population, hers)
    ]
    sizes = np.array([len(hers) for hers in held.values()], np.int64)
    lists.restore(np.array(list(held), np.int64), sizes, *np.array(rows, np.int64).reshape(-1, 2).T)
    return lists


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("name", ["mnd", "overlap", "qtd"])
def test_lists_equal_an_unpruned_search_through_changes_ties_and_restarts(name, scene):
    rng, measure, population = np.random.default_rng(len(scene)), measures.named(name), Population(3)
    places, k, held = venues(rng, scene, 25), int(rng.integers(1, 6)), {}
    population.number([f"{'aéz'[i % 3]}{i * 7 % 40}" for i in range(40)])
    index = measure.index(population)
    lists = restarted(population, index, k, held)
    for turn in range(40):
        users = rng.permutation(40)[: rng.choice([1, 3, 10, 40])]
        posts = [visits(rng, places[: rng.choice([1, 25])], 12) for _ in users]
        flat = pack(*np.concatenate(posts).T)
        population.put(users, np.array([len(hers) for hers in posts]), flat, rng.random(len(users)) < 0.1)
        index.update(users)
        lists.begin(users)
        for some in np.array_split(users, rng.integers(1, 5)):
            apply(lists.advance(some), held)
            if rng.random() < 0.1:
                lists = restarted(population, index, k, held)
                lists.begin(users[list(users).index(some[-1]) + 1 :] if len(some) else users[:0])
        if turn % 4 == 3:
            everyone = Finder(population, measure, prune=False)
            for user in range(40):
                found = [(other, ticks / TICKS) for ticks, other in ordered(population, held.get(user, {}))]
                assert found == (everyone.nearest(user, k) if user % 4 else [])


@pytest.mark.parametrize("name", ["mnd", "overlap"])
def test_an_index_of_many_groups_finds_what_an_unpruned_search_does(name):
    rng, measure = np.random.default_rng(3), measures.named(name)
    towns = [venues(rng, scene, 200) for scene in SCENES]
    population = Population.of({str(i): pack(*np.array(visits(rng, towns[i % 5])).T) for i in range(1500)})
    fast, slow = Finder(population, measure), Finder(population, measure, prune=False)
    index, everyone, held = measure.index(population), np.arange(1500), {}
    index.update(everyone)
    lists = Lists(population, index, 10)
    lists.keep(everyone)
    lists.begin(everyone)
    apply(lists.advance(everyone), held)
    for user in range(0, 1500, 100):
        built = [(other, ticks / TICKS) for ticks, other in ordered(population, held.get(user, {}))]
        assert built == fast.nearest(user, 10) == slow.nearest(user, 10)
