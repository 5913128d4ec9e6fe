"""Keeps each benchmark's latest figures, and writes docs/benchmarks.md from them.

A benchmark is a module. Its docstring is its title and method on the page, `run(options)` returns its
figures, and `tables(figures)` and `targets(figures)` present them.
"""

import importlib
import inspect
import os
import platform
import re
from datetime import date
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
import psutil

from benchmarks.harness import ROOT
from benchmarks.report import FASTER, Table, Target

USUAL = (
    *("queries", "refresh", "reads", "ingest", "stream", "load", "latency", "scale", "scale_out"),
    *("interfaces", "files", "measures", "homes"),
)
NAMES = (*USUAL, "formats", "soak")  # These two take longest, and run only when named.
RESULTS = ROOT / "benchmarks" / "results"
PAGE = ROOT / "docs" / "benchmarks.md"
PLOT = "benchmarks.png"

_LIBRARIES = "numba faust-streaming redis scipy pandas quixstreams faiss-cpu pynndescent scikit-network"
_INTRODUCTION = """\
# Benchmarks

`python -m benchmarks --data FOLDER` measures everything here but `formats` and `soak`, and writes this page,
so edit the benchmarks and not the page. Name some, as in `python -m benchmarks load soak`, to run those, and
add `--quick` for a small trial that saves nothing. The peers need `pip install -e '.[bench]'`.

We wrote the peers ourselves, as well as we could: they are in [benchmarks/peers](../benchmarks/peers). Each
gets the same cores and data as geokin, and its answers are checked against ours. A figure with brackets is
the median of three runs, with the least and the greatest. Kafka and Redis run as `geokin up` starts them, on
the same cores, and Redis logs every write.

Generated users live in cities of 5,000 that are as dense as Gowalla's New York, and have twenty posts each on
average, with a heavy tail. The `gowalla` sets (Cho, Myers and Leskovec, KDD 2011) are not ours to ship:
FOLDER holds each as `NAME/posts.csv.gz`, and without it the benchmarks that need them are skipped."""


def benchmark(name: str) -> Any:
    return importlib.import_module(f"benchmarks.{name}")


class Result(msgspec.Struct):
    name: str
    day: date
    machine: str
    seconds: int
    figures: Any

    @classmethod
    def of(cls, name: str, figures: object, seconds: float) -> "Result":
        plain = msgspec.json.decode(msgspec.json.encode(figures))
        return cls(name, date.today(), _machine(), round(seconds), plain)

    def save(self, folder: Path = RESULTS) -> None:
        folder.mkdir(exist_ok=True)
        (folder / f"{self.name}.json").write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")

    def targets(self) -> list[Target]:
        return list(benchmark(self.name).targets(self.figures))

    def tables(self) -> str:
        return "\n\n".join(table.markdown() for table in benchmark(self.name).tables(self.figures))

    def summary(self) -> str:
        parts = self.tables(), _verdicts(self.targets()), f"{self.name} took {self.seconds} s\n"
        return "\n\n".join(filter(None, parts))

    def section(self) -> str:
        title, _, method = inspect.getdoc(benchmark(self.name)).partition("\n\n")
        rerun = f"`python -m benchmarks {self.name}` took {self.seconds:,} s on {self.day}."
        return f"## {title}\n\n{method}\n\n{self.tables()}\n\n{rerun}"


def write(folder: Path = RESULTS, page: Path = PAGE) -> None:
    paths = {name: folder / f"{name}.json" for name in NAMES}
    results = [
        msgspec.json.decode(path.read_bytes(), type=Result) for path in paths.values() if path.exists()
    ]
    targets = [target for result in results for target in result.targets()]
    machines: dict[str, list[str]] = {}
    for result in results:
        machines.setdefault(result.machine, []).append(result.name)
    parts = [_INTRODUCTION]
    for machine, names in machines.items():
        parts.append(f"The machine{' for ' + ', '.join(names) if len(machines) > 1 else ''}: {machine}.")
    if missing := [name for name, path in paths.items() if not path.exists()]:
        parts.append(f"Not measured: {', '.join(missing)}.")
    if targets:
        parts += ["## Targets", _verdicts(targets)]
    if races := [target for target in targets if target.unit == FASTER]:
        _plot(races, page.with_name(PLOT))
        parts.append(f"![How many times as fast geokin is as each peer, beside the target]({PLOT})")
    page.write_text("\n\n".join(parts + [result.section() for result in results]) + "\n", "utf-8")


def _verdicts(targets: list[Target]) -> str:
    rows = [target.row() for target in targets]
    return Table(("work", "target", "measured", "met"), rows).markdown() if rows else ""


def _machine() -> str:
    described = Path("/proc/cpuinfo").read_text()
    model = found[1] if (found := re.search(r"model name\s*: (.*)", described)) else platform.machine()
    installed = {each.name.lower(): each.version for each in metadata.distributions()}
    libraries = ", ".join(f"{name} {installed[name]}" for name in _LIBRARIES.split() if name in installed)
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model}, {psutil.virtual_memory().total / 1e9:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}, {libraries}"
    )


def _plot(races: list[Target], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 1.2 + 0.3 * len(races)), layout="constrained")
    axes, names = figure.subplots(), [race.work.replace("`", "") for race in races]
    colours = ["#2a7ab0" if race.met else "#d9822b" for race in races]
    axes.barh(names, [race.figure - 1 for race in races], left=1, color=colours, height=0.6)
    axes.scatter(
        [race.goal for race in races], names, marker="|", s=220, color="black", label="target", zorder=3
    )
    axes.set(xscale="log", xlabel="times as fast as the peer (orange: under its target)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.legend(loc="lower right", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
