import numpy as np
import pytest

from index_store import measures
from index_store.evaluate.figure9 import Figure9
from index_store.places import pack
from index_store.population import Population
from index_store.search.nearest import Finder
from tests.search.scenes import SCENES, venues, visits


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("prune", [False, True])
@pytest.mark.parametrize("stop_early", [False, True])
def test_each_variant_finds_the_exact_lists(scene, prune, stop_early):
    rng = np.random.default_rng(11)
    places = venues(rng, scene)
    sets = [pack(*np.transpose(visits(rng, places))) for _ in range(30)]
    population = Population.of({str(i): sets[i % 30] for i in range(40)}, min_posts=3)
    paper = Figure9(population, prune=prune, stop_early=stop_early)
    exact = Finder(population, measures.named("mnd"), prune=False)
    for user in range(15):
        expected = [(name, pytest.approx(km, abs=1e-8)) for name, km in exact.nearest(user, 4)]
        assert paper.nearest(user, 4) == expected
