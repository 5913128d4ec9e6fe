"""`send` and `load` of each file format

Whole commands, run once, on files of random posts, fifty to a user. `send` ends when Kafka holds every row.
`load` runs on an empty Redis with a `GEOKIN_MIN_POSTS` that nobody reaches, as ranking is the same for every
format. `--rows` sets the large size.
"""

from pathlib import Path

from benchmarks import files
from benchmarks.harness import Options, Site, check, local_servers, seconds, warm_up
from benchmarks.report import table

SMALL, LARGE = 10_000, 10_000_000


def run(options: Options) -> list[dict]:
    cases = [(name, rows) for rows in (SMALL, options.rows or LARGE) for name in files.FORMATS]
    if options.quick:
        cases = [(name, options.rows or SMALL) for name in ("csv", "csv on standard input", "parquet")]
    with local_servers(kafka=False) as servers:
        warm_up(servers)
    return [_measure(name, rows) for name, rows in cases]


def _measure(name: str, rows: int) -> dict:
    """On new servers, so that the disk holds one file's records at a time."""
    with local_servers() as servers, Site(servers, measures="overlap", min_posts=1000) as site:
        path = files.write(site.folder / "posts", name, rows)
        site.broker.ensure_topics()
        send, load = (_seconds(site, command, path, "standard input" in name) for command in ("send", "load"))
        check(site.produced() == rows, f"`send` lost rows of {name}")
        pipeline = site.redis.pipeline(transaction=False)
        for user in site.redis.zrange(site.keys.feed, 0, -1):
            pipeline.hget(site.keys.user.encode() + user, "posts")
        check(sum(map(int, pipeline.execute())) == rows, f"`load` lost rows of {name}")
        megabytes = path.stat().st_size / 1e6
    return {
        "format": name,
        "rows": rows,
        "MB": megabytes,
        "`send`, s": send,
        "`load`, s": load,
    }


def _seconds(site: Site, command: str, path: Path, piped: bool) -> float:
    with path.open("rb") as file:
        return seconds(lambda: site.run(command, "-" if piped else path, stdin=file))


def tables(rows: list[dict]):
    return [table(rows)]


def targets(rows: list[dict]):
    return []
