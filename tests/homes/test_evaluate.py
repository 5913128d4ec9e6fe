import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from index_store.errors import GeokinError
from index_store.evaluate import homes
from index_store.evaluate.homes_curves import observe
from index_store.homes.cities import atlas
from index_store.homes.evidence import NO_CITY
from index_store.homes.options import Options
from index_store.places import pack
from index_store.updates import NOWHERE
from stream_app.cli import geokin
from stream_app.cli.file_options import Files
from stream_app.evaluate.homes_evidence import read_evidence
from stream_app.generate import generate
from tests.homes.worlds import LIMA, PARIS, TOKYO, World, random_parts


def read(folder, posts=None, follows=None, declared=None, bad_home=print):
    files = Files((str(folder / posts),) if posts else (), str(folder / follows), str(folder / declared))
    return read_evidence(files.posts(), files.follows(), files.homes(), bad_home)


def evaluate(*arguments):
    return CliRunner().invoke(geokin, ["evaluate", "homes", *map(str, arguments)], catch_exceptions=False)


def test_moving_the_hidden_users_changes_no_answer():
    parts, truth = random_parts(3, users=600, cities=8, follows=1500)
    posts = [(name, truth[name]) for name in list(truth)[::2]] * 5
    evidence = World(**parts, posts=posts).evidence
    trial = homes.hide(evidence, 0.3, 0, "either")
    hidden = np.isin(np.arange(600), trial.users)
    moved = replace(
        evidence,
        declared=np.where(hidden & (evidence.declared != NOWHERE), pack(*LIMA), evidence.declared),
        post_places=np.where(hidden[evidence.post_owners], pack(*LIMA), evidence.post_places),
    )
    other = homes.hide(moved, 0.3, 0, "either")
    assert (other.truth != trial.truth).all()
    for method in homes.methods(evidence):
        assert (
            homes.answer(trial, method, Options()).city == homes.answer(other, method, Options()).city
        ).all()


def test_no_answer_is_a_miss_and_distances_are_over_the_answers():
    paris, tokyo, meaux = atlas().at(pack(*np.transpose([PARIS, TOKYO, (48.96, 2.88)])))
    cities = np.array([paris, paris, paris, meaux, tokyo, NO_CITY], np.int32)
    scores = homes.score(homes.Answers(cities, np.array([0.9] * 5 + [0]), atlas().places[[paris] * 6]))
    assert (scores.city, scores.region, scores.within_161_km, scores.coverage) == (3 / 6, 4 / 6, 4 / 6, 5 / 6)
    assert (scores.median_km, scores.calibration_error) == (0, pytest.approx(0.3))
    assert scores.aed_80_km == pytest.approx(41 / 4, abs=0.5)
    assert scores.aed_100_km == pytest.approx((41 + 9712) / 5, abs=5)


def test_the_probability_of_friendship_is_friends_over_pairs():
    places = {f"p{i}": PARIS for i in range(10)} | {f"t{i}": TOKYO for i in range(10)}
    follows = [("p0", f"p{i}") for i in range(1, 10)] + [("p0", "t0"), ("t0", "p0"), ("p0", "unknown")]
    assert observe(World(places, follows).evidence).friendship.y == pytest.approx([9 / 90, 1 / 100], rel=0.01)


def test_files_lose_what_was_deleted_or_replaced(tmp_path):
    rows = {
        "posts": [
            {"user": "a", "id": "1", "time": 9, "text": "gone", "lat": 1, "lon": 1},
            {"user": "a", "id": "1", "time": 2, "deleted": True},
            {"user": "b", "id": "1", "time": 2, "text": "new new", "visual_words": [4], "lat": 2, "lon": 2},
            {"user": "b", "id": "1", "time": 1, "text": "old", "lat": 3, "lon": 3},
        ],
        "follows": [
            {"follower": "b", "followee": "a", "time": 2},
            {"follower": "b", "followee": "a", "time": 1, "deleted": True},
            {"follower": "a", "followee": "b", "time": 1, "deleted": True},
            {"follower": "a", "followee": "b", "time": 1},
        ],
        "homes": [
            {"user": "b", "time": 2, "city": "Lima", "country": "PE"},
            {"user": "b", "time": 1, "lat": 5, "lon": 5},
            {"user": "a", "time": 1, "city": "Springfield", "country": "US"},
        ],
    }
    for name, theirs in rows.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, theirs)))
    bad = []
    evidence = read(tmp_path, "posts.jsonl", "follows.jsonl", "homes.jsonl", lambda *row: bad.append(row))
    assert (list(evidence.followers), list(evidence.followees)) == ([1], [0])
    assert (list(evidence.post_owners), list(evidence.post_places)) == ([1], [pack(2, 2)])
    assert (evidence.text.toarray().tolist(), evidence.visual.toarray().tolist()) == ([[0], [2]], [[0], [1]])
    assert evidence.declared[0] == NOWHERE
    assert atlas()[atlas().at(evidence.declared[1:])[0]].name == "Lima"
    assert [(line, reason[:14]) for line, reason in bad] == [(3, "ambiguous city")]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    generate(600, 4, city_size=100, texts=True).write_csv(folder)
    return [folder / "posts.csv", "--follows", folder / "follows.csv", "--homes", folder / "homes.csv"]


def test_the_command_prints_both_tables_and_draws_four_figures(files, tmp_path):
    printed = evaluate(*files, "--plots", tmp_path / "new").stdout
    for part in (*homes.TABLES, "FindMe", "UDI", "paper, content", "AED at 80%", "coverage"):
        assert part in printed
    assert [path.read_bytes()[:4] for path in (tmp_path / "new").iterdir()] == [b"\x89PNG"] * 4


def test_json_pools_the_seeds(files):
    runs = [
        json.loads(evaluate(*files, "--json", *(f"--seed={s}" for s in seeds)).stdout)
        for seeds in ("1", "2", "12")
    ]
    right = [run["methods"]["default"]["city"] * run["scored"] for run in runs]
    assert right[0] + right[1] == pytest.approx(right[2])
    assert runs[2]["methods"]["default"]["city"] > 0.8


def test_files_that_cannot_be_evaluated_are_refused_with_a_remedy(files):
    with pytest.raises(GeokinError, match=r"0 users with a known home.*--homes"):
        evaluate(*files[1:3])
    with pytest.raises(GeokinError, match=r"hidden users has friends.*--follows"):
        evaluate(*files[3:])
    with pytest.raises(GeokinError, match="cannot write figures"):
        evaluate(*files, "--plots", files[0] / "inside")


def scored(evidence, share, method, seeds=range(5)):
    trials = [homes.hide(evidence, share, seed, homes.usual_among(evidence)) for seed in seeds]
    return homes.score(homes.pooled([homes.answer(trial, method, Options()) for trial in trials]))


def test_the_default_is_accurate_and_calibrated_on_brightkite(data):
    evidence = read(data / "brightkite-graph", None, "follows.csv.gz", "homes.csv.gz")
    ours = scored(evidence, 0.2, homes.DEFAULT)
    assert ours.within_161_km >= 0.65
    assert ours.city >= 0.5
    assert ours.calibration_error < 0.05
    ours, *rivals = (scored(evidence, 0.2, name, [0]) for name in homes.TABLES["Against the baselines"])
    assert all(rival.within_161_km < ours.within_161_km and rival.city < ours.city for rival in rivals)
    assert scored(evidence, 0.9, homes.DEFAULT, [0]).within_161_km >= 0.47


def test_text_and_graph_together_beat_either_alone_on_geotext(data):
    evidence = read(data / "geotext", "posts.csv.gz", "follows.csv.gz", "homes.csv.gz")
    ours = scored(evidence, 0.2, homes.DEFAULT)
    assert ours.within_161_km >= 0.62
    assert ours.calibration_error < 0.05
    for alone in (homes.GRAPH_ONLY, homes.WORDS_ONLY):
        assert scored(evidence, 0.2, alone).within_161_km < ours.within_161_km
