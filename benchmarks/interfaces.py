"""Commands, client calls and routes

On a small and a large store of generated users, with the default measures, follows, declared homes, second
accounts and watches, and a worker running. The user asked about is the most active of those with a second
account. A command is timed as a whole process; those that work through every user run once. `up`, `demo`,
`schema` and `evaluate` use no store, so they run once, on the small store's files. `verify` takes a sample of
20 users, and there are 100 dead letters. A route gets 30 requests, about random users.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from itertools import islice

import numpy as np

from benchmarks import routes
from benchmarks.data import Crowd
from benchmarks.harness import GEOKIN, Options, Site, Spread, check, local_servers, seconds, warm_up
from benchmarks.report import Table, Target
from stream_app.client import Client, Post, Watch
from stream_app.local.process import HOST, free_port

QUICK_COMMANDS = ("--help", "home", "status", "similar")
GOAL_MS = 500
MANY = 1000

Timings = Iterator[tuple[str, Spread]]


def run(options: Options) -> dict:
    sizes = (300,) if options.quick else (1000, 20_000)
    figures = {}
    with local_servers() as servers:
        warm_up(servers)
        for users in sizes:
            with Site(servers, http_port=free_port()) as site:
                scene = Scene(site, users, options.runs)
                figures[f"{users:,} users"] = dict(scene.tour())
                if users == sizes[0]:
                    figures[f"{users:,} users"] |= dict(scene.without_a_store(options.quick))
    return figures


class Scene:
    def __init__(self, site: Site, users: int, runs: int) -> None:
        crowd = Crowd(users, follows_per_user=10)
        self._site, self._runs, self._world = site, runs, crowd.world
        self._posts = crowd.write(site.folder)
        self._files = (
            self._posts,
            "--follows",
            site.folder / "follows.csv",
            "--homes",
            site.folder / "homes.csv",
        )
        pairs, counts = crowd.world.second_accounts, np.bincount(crowd.world.post_user)
        self._pairs = [[crowd.world.names[user] for user in pair] for pair in pairs.tolist()]
        self._user, self._other = self._pairs[counts[pairs].min(axis=1).argmax()]

    def tour(self) -> Timings:
        site = self._site
        yield self._command("load FILES", "load", *self._files, once=True)
        with Client(site.settings) as client:
            began, worker = time.monotonic(), site.worker()
            yield "`geokin worker`, until it has partitions", _since(began)
            client.send(*(Watch(user=user, other=other) for user, other in self._pairs))
            client.flush()
            site.offer([(b"nobody", b"not JSON")] * 100).send()
            site.drain()
            worker.settle()
            check(client.home(self._user), "homes were not predicted")
            yield from self._reading_commands()
            yield from self._routes()
            yield from self._calls(client)
        yield self._command("propagate", once=True)
        yield self._command("send FILES", "send", *self._files, once=True)
        yield self._command("forget", "forget", self._user, once=True)
        yield self._command("status --wait, for both", "status", "--wait", once=True)
        worker.end(patience=30)
        yield self._command("rebuild", once=True)
        yield self._command("rewind", once=True)

    def _reading_commands(self) -> Timings:
        user, other = self._user, self._other
        yield self._command("--help")
        yield self._command("home", "home", user)
        yield self._command("status")
        yield self._command("similar", "similar", user)
        yield self._command("similar -k 100", "similar", user, "-k", 100, once=True)
        yield self._command("similar --measure qtd", "similar", user, "--measure", "qtd", once=True)
        yield self._command("distance", "distance", user, other)
        yield self._command("check", "check", user, "--other", other, "--at", "48.85,2.35", once=True)
        yield self._command("alerts --timeout 0", once=True)
        for kind in ("topk", "matches", "exposures", "homes"):
            yield self._command(f"export {kind}", once=True)
        for command in (
            "verify --sample 20",
            "worker --dry-run",
            "dead-letters list",
            "dead-letters resend --all",
        ):
            yield self._command(command, once=True)

    def _routes(self) -> Timings:
        with closing(HTTPConnection(HOST, self._site.settings.http_port)) as connection:
            for name, paths in routes.requests(self._site.store).items():
                yield f"`GET {name}`", Spread.of(routes.milliseconds(connection, path) for path in paths[:30])

    def _calls(self, client: Client) -> Timings:
        many = self._world.names[:MANY]
        for name in ("similar", "matches", "home"):
            yield f"`Client.{name}`", self._time(partial(getattr(client, name), self._user))
            call = partial(getattr(client, f"{name}_many"), many)
            yield f"`Client.{name}_many`, {len(many):,} users", self._time(call)

        def read_alerts() -> None:
            with client.alerts("topk", from_start=True) as alerts:
                list(islice(alerts, len(many)))

        def send(posts: list[Post]) -> None:
            client.send(*posts)
            client.flush()

        yield f"`Client.alerts`, the first {len(many):,}", self._time(read_alerts)
        posts = [Post(user=user, time=0, lat=48.85, lon=2.35) for user in many]
        yield "`Client.send` and `flush`", self._time(partial(send, posts[:1]))
        yield f"`Client.send` and `flush`, {len(posts):,} posts", self._time(partial(send, posts))
        self._site.drain()

    def without_a_store(self, quick: bool) -> Timings:
        site, began = self._site, time.monotonic()
        ports = "--redis-port", free_port(), "--kafka-port", free_port()
        up = site.start(*GEOKIN, "up", "--dir", site.folder / "up", *ports).wait_for("ready")
        yield "`geokin up`, until ready", _since(began)
        up.end(patience=30)
        yield self._command("schema", once=True)
        if not quick:
            yield self._command("demo FILES --exit", "demo", *self._files, "--exit", once=True)
            yield self._command("evaluate homes", "evaluate", "homes", *self._files, once=True)
            for command in ("evaluate similarity --measure mnd --users 100", "evaluate matches --users 100"):
                yield self._command(command, *command.split(), self._posts, once=True)

    def _command(self, name: str, *arguments: object, once: bool = False) -> tuple[str, Spread]:
        """The name is also the arguments, if there are no others."""
        return f"`geokin {name}`", self._time(partial(self._site.run, *arguments or name.split()), once)

    def _time(self, call: Callable[[], object], once: bool = False) -> Spread:
        return Spread.of(1000 * seconds(call) for _ in range(1 if once else self._runs))


def _since(began: float) -> Spread:
    return Spread.of([1000 * (time.monotonic() - began)])


def tables(figures: dict):
    names = dict.fromkeys(name for timings in figures.values() for name in timings)
    rows = [[name, *(timings.get(name) for timings in figures.values())] for name in names]
    return [Table(["", *(f"{size}, ms" for size in figures)], rows)]


def targets(figures: dict):
    *_, (size, timings) = figures.items()
    for name in QUICK_COMMANDS:
        yield Target(f"`geokin {name}`, {size}", timings[f"`geokin {name}`"][0], GOAL_MS, "ms", at_most=True)
