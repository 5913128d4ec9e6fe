import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import answers, latency, page, queries
from benchmarks.__main__ import main
from benchmarks.data import Crowd
from benchmarks.harness import Options, Site, Spread, local_servers
from benchmarks.report import show
from index_store.places import pack
from index_store.population import Population
from stream_app.generate import generate


@pytest.fixture(scope="module")
def query_figures():
    world = generate(300, 40)
    places = pack(world.post_lat, world.post_lon)
    population = Population.of({name: places[world.post_user == n] for n, name in enumerate(world.names)})
    return [{"data": "gowalla-nyc"} | row for row in queries.compare(population, Options(quick=True))]


def test_the_page_gives_method_figures_targets_and_what_is_missing(query_figures, tmp_path):
    page.Result.of("queries", query_figures, 3).save(tmp_path)
    slow = {"lists": 9, "client, µs": Spread(40.0, 30.0, 50.0), "`ZRANGE`, µs": Spread(20.0, 20.0, 20.0)}
    page.Result.of("reads", [slow], 1).save(tmp_path)
    page.write(tmp_path, tmp_path / "page.md")
    text = (tmp_path / "page.md").read_text()
    assert "## Top-10 queries\n\nIn memory" in text
    assert text.count("times as fast |") == 2 * len(query_figures) == 6
    assert "| at most 1.5 times its time | 2.00 times its time | **no** |" in text
    assert "| 9 | 40.0 (30.0 to 50.0) | 20.0 |" in text
    assert "Not measured: refresh, ingest," in text
    assert (tmp_path / page.PLOT).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", page.NAMES)
def test_every_benchmark_has_the_parts_that_the_runner_uses(name):
    benchmark = page.benchmark(name)
    assert all(map(callable, (benchmark.run, benchmark.tables, benchmark.targets)))
    assert "\n\n" in benchmark.__doc__.strip()


def test_a_quick_run_says_what_it_skips_and_saves_nothing():
    files = [page.PAGE, *page.RESULTS.glob("*")]
    before = [file.read_bytes() for file in files]
    result = CliRunner().invoke(main, ["--quick", "queries", "reads"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert "Skipped queries: it needs the public data set" in result.stderr
    assert "reading a list, beside a bare `ZRANGE`" in result.stdout
    assert [file.read_bytes() for file in (page.PAGE, *page.RESULTS.glob("*"))] == before


def test_every_probe_is_heard_and_every_offered_post_stored():
    crowd = Crowd(200, to_come=200)
    with local_servers() as servers, Site(servers, measures="overlap") as site:
        site.run("load", crowd.write(site.folder))
        trials = latency.Trials(site, site.worker(), crowd)
        trials.holds(200, 1)
        site.drain()
        probes = [site.redis.hget(key, "posts") for key in site.redis.keys(site.keys.user + "probe-*")]
        assert probes == [b"5"] * 50
        assert site.applied() == site.produced() == 200 + 4 * 50
    [row] = trials.rows
    assert 0 < row["p50, ms"] <= row["p99, ms"]


@pytest.mark.parametrize("limit", [200, 900, 1000, 3300, 7000])
def test_the_search_ends_on_a_long_trial_a_little_under_the_limit(limit):
    tried = []

    def holds(rate, seconds):
        tried.append((rate, seconds))
        return rate <= limit * (1.5 if seconds == latency.SHORT else 1)

    latency.search(holds, 1000)
    rate, seconds = tried[-1]
    assert seconds == latency.LONG
    assert 0.75 * limit <= rate <= limit


def test_lists_may_differ_only_in_who_ties_for_the_last_place():
    ours = {"u": [("a", 0.1), ("b", 0.2), ("c", 0.3)]}
    answers.check_lists(ours, {"u": [("a", 0.1), ("b", 0.2), ("d", 0.3)]})
    for wrong in ([("d", 0.1), *ours["u"][1:]], [*ours["u"][:2], ("d", 0.31)], ours["u"][:2]):
        with pytest.raises(RuntimeError, match="differ"):
            answers.check_lists(ours, {"u": wrong})
    assert np.isclose(answers.recall(ours, {"u": [("b", 0.2), ("d", 0.3)]}), 1 / 3)


def test_figures_are_shown_to_three_digits():
    assert list(map(show, (12345.6, 0.012345, 12345, 0.0, None))) == ["12,300", "0.0123", "12,345", "0.0", ""]
