"""Homes beside scikit-network, and on a million generated users: `python -m benchmarks.homes DATA_FOLDER`.

Each run is a new process that loads the same arrays, so its peak memory includes Python and all imports.
Ours is timed from raw follows and coordinates, with loading the atlas and the compiled kernels.
scikit-network is handed its adjacency matrix and its labels ready-made.
"""

import multiprocessing
import pickle
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import click
import numpy as np

from stream_app.cli.output import json_option, print_json, print_table

HIDE = 0.2


def figures(data: Path, users: int = 1_000_000) -> dict[str, dict[str, float]]:
    """Seconds, peak memory and accuracy of each run."""
    from scipy.sparse import csr_matrix

    from index_store.evaluate.homes import hide
    from index_store.homes.graph import friend_graph
    from index_store.homes.known import known_homes

    trial = hide(_brightkite(data / "brightkite-graph"), HIDE, 0, "friends")
    labelled = csr_matrix(friend_graph(trial.visible).sign()), known_homes(trial.visible).city
    _measure(_geokin, trial.visible, trial)  # compiles the kernels, if this is their first use
    generated = hide(_generated(users), HIDE, 0, "friends")
    return {
        "geokin": _measure(_geokin, trial.visible, trial),
        "DiffusionClassifier": _measure(_diffusion, labelled, trial),
        "geokin, generated": _measure(_geokin, generated.visible, generated),
    }


def _brightkite(folder: Path) -> Any:
    from stream_app.cli.file_options import Files
    from stream_app.evaluate.homes_evidence import read_evidence

    files = Files((), str(folder / "follows.csv.gz"), str(folder / "homes.csv.gz"))
    return read_evidence([], files.follows(), files.homes(), print)


def _generated(users: int) -> Any:
    from scipy.sparse import csr_array

    from index_store.homes.evidence import NO_PLACE, Evidence, stable_keys
    from index_store.places import pack
    from stream_app.generate import generate

    world = generate(users, posts_per_user=0, follows_per_user=10.5)  # repeats are dropped, leaving over 10
    return Evidence(
        keys=stable_keys(world.names),
        declared=np.where(world.declared, pack(world.home_lat, world.home_lon), NO_PLACE),
        followers=world.follower,
        followees=world.followee,
        post_owners=world.post_user,
        post_places=pack(world.post_lat, world.post_lon),
        text=csr_array((users, 0)),
        visual=csr_array((users, 0)),
    )


def _geokin(evidence: Any) -> Callable[[], Any]:
    from index_store.homes.options import Options
    from index_store.homes.predict import predict

    return lambda: predict(evidence, Options()).city


def _diffusion(labelled: Any) -> Callable[[], Any]:
    from sknetwork.classification import DiffusionClassifier

    return lambda: DiffusionClassifier().fit_predict(*labelled)


def _measure(prepare: Callable[[Any], Callable[[], Any]], given: Any, trial: Any) -> dict[str, float]:
    from index_store.evaluate.homes import Answers, score

    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        Path(folder, "given").write_bytes(pickle.dumps(given))
        cities, costs = process.submit(_run, prepare, Path(folder, "given")).result()
    scores = score(Answers(cities[trial.users], None, trial.truth))
    size = {"users": trial.visible.users, "follows": len(trial.visible.followers)}
    return size | costs | {"city": scores.city, "within_161_km": scores.within_161_km}


def _run(prepare: Callable[[Any], Callable[[], Any]], path: Path) -> tuple[Any, dict[str, float]]:
    with path.open("rb") as file:
        run = prepare(pickle.load(file))
    wall, cpu = time.perf_counter(), time.process_time()
    cities = run()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    # Linux only. getrusage would report the parent's peak, which a child inherits.
    peak_kb = int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0])
    return cities, {"seconds": wall, "cpu_seconds": cpu, "peak_mb": peak_kb * 1024 / 1e6}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--users", default=1_000_000, help="In the generated graph.")
@json_option
def main(data: Path, users: int, as_json: bool) -> None:
    """DATA holds brightkite-graph/. DiffusionClassifier needs about 8 GB."""
    runs = figures(data, users)
    if as_json:
        print_json(runs)
    else:
        rows = [[name, *(f"{round(value, 3):,}" for value in run.values())] for name, run in runs.items()]
        print_table(["", *runs["geokin"]], rows)


if __name__ == "__main__":
    main()
