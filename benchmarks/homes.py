"""Homes

Homes are predicted once in a new process, with a fifth of the known ones hidden: on Brightkite's graph (SNAP;
homes by Malmi, Solin and Gionis) beside scikit-network's `DiffusionClassifier`, and on generated users. Peak
memory includes Python and all imports. geokin is timed from raw follows and coordinates, with loading the
atlas and the compiled kernels; scikit-network is handed its adjacency matrix and its labels ready-made.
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

import numpy as np

from benchmarks.data import public_folder
from benchmarks.harness import Options, Skipped, require
from benchmarks.report import FASTER, Target, table

HIDE = 0.2


def run(options: Options) -> list[dict]:
    require("sknetwork")
    folder = public_folder(options, "brightkite-graph")
    if options.quick:
        raise Skipped("its peer needs 8 GB and half a minute, however few the generated users")
    from scipy.sparse import csr_matrix

    from index_store.evaluate.homes import hide
    from index_store.homes.graph import friend_graph
    from index_store.homes.known import known_homes

    trial = hide(_brightkite(folder), HIDE, 0, "friends")
    labelled = csr_matrix(friend_graph(trial.visible).sign()), known_homes(trial.visible).city
    _measure(_geokin, trial.visible, trial)  # compiles the kernels, if this is their first use
    generated = hide(_generated(1_000_000), HIDE, 0, "friends")
    return [
        {"method": "geokin"} | _measure(_geokin, trial.visible, trial),
        {"method": "DiffusionClassifier"} | _measure(_diffusion, labelled, trial),
        {"method": "geokin, generated"} | _measure(_geokin, generated.visible, generated),
    ]


def _brightkite(folder: Path) -> Any:
    from stream_app.cli.file_options import Files
    from stream_app.evaluate.homes_evidence import read_evidence

    files = Files((), str(folder / "follows.csv.gz"), str(folder / "homes.csv.gz"))
    return read_evidence([], files.follows(), files.homes(), print)


def _generated(users: int) -> Any:
    from scipy.sparse import csr_array

    from index_store.homes.evidence import Evidence, stable_keys
    from index_store.places import pack
    from index_store.updates import NOWHERE
    from stream_app.generate import generate

    world = generate(users, posts_per_user=0, follows_per_user=10.5)  # repeats are dropped, leaving over 10
    return Evidence(
        keys=stable_keys(world.names),
        declared=np.where(world.declared, pack(world.home_lat, world.home_lon), NOWHERE),
        followers=world.follower,
        followees=world.followee,
        post_owners=world.post_user,
        post_places=pack(world.post_lat, world.post_lon),
        text=csr_array((users, 0)),
        visual=csr_array((users, 0)),
    )


def _geokin(evidence: Any) -> Callable[[], Any]:
    from index_store.homes import options
    from index_store.homes.predict import predict

    return lambda: predict(evidence, options.Options()).city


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
    return size | costs | {"right city": scores.city, "within 161 km": scores.within_161_km}


def _run(prepare: Callable[[Any], Callable[[], Any]], path: Path) -> tuple[Any, dict[str, float]]:
    with path.open("rb") as file:
        work = prepare(pickle.load(file))
    wall, cpu = time.perf_counter(), time.process_time()
    cities = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    # Linux only. getrusage would report the parent's peak, which a child inherits.
    peak_kb = int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0])
    return cities, {"seconds": wall, "CPU seconds": cpu, "peak memory, MB": peak_kb * 1024 / 1e6}


def tables(rows: list[dict]):
    return [table(rows)]


def targets(rows: list[dict]):
    ours, peer, million = rows
    memory = "peak memory, MB"
    yield Target("homes, beside DiffusionClassifier", peer["seconds"] / ours["seconds"], 10, FASTER)
    yield Target("memory for homes", 100 * ours[memory] / peer[memory], 10, "% of the peer's", at_most=True)
    yield Target(
        f"memory for {million['users']:,} users' homes", million[memory] / 1000, 4, "GB", at_most=True
    )
