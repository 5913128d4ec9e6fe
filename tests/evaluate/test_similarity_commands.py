import json

import pytest
from click.testing import CliRunner

from index_store import measures
from index_store.errors import GeokinError
from index_store.places import pack
from stream_app.cli import geokin
from stream_app.cli.file_options import Files
from stream_app.evaluate.homes_evidence import standing_follows
from stream_app.evaluate.posts import posts_by_user
from stream_app.generate import generate


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    generate(40, 30).write_csv(folder)
    return folder


def evaluate(*arguments):
    return CliRunner().invoke(geokin, ["evaluate", *map(str, arguments)], catch_exceptions=False)


def test_by_default_every_measure_goes_through_every_sweep(folder):
    report = json.loads(evaluate("similarity", folder / "posts.csv", "--queries", 5, "--json").stdout)
    assert [result["measure"] for result in report["base"]["results"]] == measures.NAMES
    assert list(report["sweeps"]) == ["k", "users", "threshold", "portion", "split"]
    assert [trial["setting"]["split"] for trial in report["sweeps"]["split"]] == ["random", "time"]
    for result in report["base"]["results"]:
        assert result["interval"][0] <= result["accuracy"] <= result["interval"][1]


def test_the_papers_run_compares_optimisations_and_draws_each_sweep(folder, tmp_path):
    options = ["--paper", "--sweep", "k=1,3", "--sweep", "split", "--plots", tmp_path / "new"]
    text = evaluate("similarity", folder / "posts.csv", *options).stdout
    for words in ("95% interval", "by split", "mnd's ms by k", "early termination", "CMD pruning"):
        assert words in text
    assert "overlap" not in text
    drawn = {path.stem for path in (tmp_path / "new").iterdir() if path.read_bytes().startswith(b"\x89PNG")}
    assert drawn == {"similarity", "similarity-by-k", "similarity-by-split", "mnd-optimisations-by-k"}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--sweep=depth", "or none, and got 'depth'"),
        ("--sweep=k=0", "0 is not in the range"),
        ("--portion=1", "not in the range"),
        ("--portion=nan", "nan is no share"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(folder, option, message):
    result = evaluate("similarity", folder / "posts.csv", option)
    assert result.exit_code == 2
    assert message in result.stderr


def test_matches_prints_the_rates_that_its_json_holds(folder):
    arguments = ["matches", folder / "posts.csv", "--follows", folder / "follows.csv", "--runs", 2]
    rates, text = json.loads(evaluate(*arguments, "--json").stdout), evaluate(*arguments).stdout
    assert rates["recall"]["mean"] > rates["false_alarms"]["mean"]
    for rate, line in zip(rates.values(), text.splitlines()[1:], strict=True):
        assert f"{rate['mean']:.1%}" in line


def test_files_are_read_as_a_worker_would_keep_them(tmp_path):
    def write(name, *events):
        (tmp_path / name).write_text("".join(json.dumps(event) + "\n" for event in events))
        return str(tmp_path / name)

    def post(day, lat, **more):
        return {"user": "ann", "time": f"2024-01-0{day}T00:00:00Z", "lat": lat, "lon": 5} | more

    def follow(followee, day, deleted):
        return {"follower": "ann", "followee": followee, "time": post(day, 0)["time"], "deleted": deleted}

    deletion, unlocated = {"user": "ann", "id": "x", "deleted": True}, post(6, 0, lon=0)
    posts = [deletion, post(1, 10), post(2, 20), post(2, 20), post(3, 30, id="x"), post(4, 40), unlocated]
    follows = [follow("bo", 2, True), follow("bo", 1, False), follow("cy", 1, True), follow("cy", 2, False)]
    files = Files((write("posts.jsonl", *posts),), write("follows.jsonl", *follows))
    kept = posts_by_user(files.posts(), 3, lambda *_: None)["ann"]
    assert sorted(kept.places) == pack([20, 40], [5, 5]).tolist()
    assert standing_follows(files.follows()) == {("ann", "cy")}


@pytest.mark.parametrize("command", ["similarity", "matches"])
def test_files_with_too_little_in_them_are_refused_with_the_cause(command, tmp_path):
    with pytest.raises(GeokinError, match="give one or more files"):
        evaluate(command)
    for row, message in (("ann,0,0", "posts with a location"), ("ann,40.7,-74", "needs two users")):
        (tmp_path / "posts.csv").write_text(f"user,lat,lon\n{row}\n")
        with pytest.raises(GeokinError, match=message):
            evaluate(command, tmp_path / "posts.csv")
