"""Gives the runner the benchmarks that are also commands of their own. Each class is shaped like a module."""

from dataclasses import asdict

from benchmarks.data import public_folder
from benchmarks.harness import Options, Skipped, require
from benchmarks.report import table


class Adapter:
    def tables(self, rows: list[dict]):
        return [table(rows)]

    def targets(self, rows: list[dict]):
        return []


class Files(Adapter):
    """Reading files

    Each file is read once in a new process, start-up included, and goes to neither Kafka nor Redis. pandas is
    told the format and only parses.
    """

    def run(self, options: Options) -> list[dict]:
        from benchmarks import files, formats

        large = options.rows or formats.LARGE
        figures = files.measure([formats.SMALL], ["csv"]) if options.quick else files.measure([large])
        headings = ("format", "reader", "rows", "MB", "seconds", "CPU seconds", "peak memory, MB")
        return [dict(zip(headings, figure, strict=True)) for figure in figures]


class Measures(Adapter):
    """One distance

    `api.distance` between two sets of so many posts, beside the faster way in SciPy or POT, if any.
    Both start from arrays of degrees, and must agree. Fixes never repeat, and venues do.
    """

    def run(self, options: Options) -> list[dict]:
        from benchmarks import measures

        timings = measures.figures([10], 0.001) if options.quick else measures.figures(seconds=0.05)
        headings = ("measure", "posts at", "posts", "geokin, µs", "peer", "peer, µs")
        return [dict(zip(headings, asdict(timing).values(), strict=True)) for timing in timings]


class Homes(Adapter):
    """Homes

    Homes are predicted once in a new process, with a fifth of the known ones hidden: on Brightkite's graph
    (SNAP; homes by Malmi, Solin and Gionis) beside scikit-network's `DiffusionClassifier`, and on generated
    users.
    """

    def run(self, options: Options) -> list[dict]:
        require("sknetwork")
        data = public_folder(options, "brightkite-graph").parent
        if options.quick:
            raise Skipped("its peer needs 8 GB and half a minute, however few the generated users")
        from benchmarks import homes

        headings = (
            "users",
            "follows",
            "seconds",
            "CPU seconds",
            "peak memory, MB",
            "right city",
            "within 161 km",
        )
        runs = homes.figures(data).items()
        return [{"method": name} | dict(zip(headings, run.values(), strict=True)) for name, run in runs]


ADAPTED = {"files": Files(), "measures": Measures(), "homes": Homes()}
