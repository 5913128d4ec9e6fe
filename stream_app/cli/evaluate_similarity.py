"""`geokin evaluate similarity`: which measure finds the other half of a user's posts, and how fast."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from index_store.measures import NAMES
from stream_app.cli.evaluate_options import max_posts_option, plots_option, share, writing
from stream_app.cli.file_options import Files, file_options
from stream_app.cli.output import json_option, print_json, print_table, progress

if TYPE_CHECKING:
    from index_store.evaluate.similarity import Experiment, Result, Sweeps


# The fields of a Setting, and what each can be.
_TYPES: dict[str, Callable[[str], Any]] = {
    "k": click.IntRange(1),
    "users": click.IntRange(2),
    "threshold": click.IntRange(2),
    "portion": share,
    "split": click.Choice(["random", "time"]),
}


def _sweeps(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> Sweeps | None:
    """None if none is named. A sweep with no values takes its usual ones."""
    sweeps = {}
    for text in texts:
        name, _, values = text.partition("=")
        if name in _TYPES:
            sweeps[name] = [_TYPES[name](value) for value in values.split(",") if value]
        elif text != "none":
            raise click.BadParameter(f"expected {', '.join(_TYPES)} or none, and got {name!r}")
    return sweeps if texts else None


@click.command("similarity")
@file_options
@click.option(
    "--measure", "names", type=click.Choice(NAMES), multiple=True, help="Repeatable; by default all."
)
@click.option("-k", type=_TYPES["k"], default=4, help="The other half must be among this many nearest.")
@click.option("--users", type=_TYPES["users"], default=1000, help="How many users are split.")
@click.option("--threshold", type=_TYPES["threshold"], default=10, help="The fewest posts that they have.")
@click.option("--portion", type=share, metavar="SHARE", default=0.5, help="Of her posts, in the part sought.")
@click.option("--split", type=_TYPES["split"], default="random", help="By time, the earlier part is sought.")
@click.option(
    "--sweep",
    "asked",
    metavar="NAME[=V,V...]",
    multiple=True,
    callback=_sweeps,
    help="Vary k, users, threshold, portion or split, or none. Repeatable; by default all.",
)
@click.option("--queries", type=click.IntRange(1), default=300, help="Searches for each figure.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Decides the users, splits and queries.")
@click.option("--paper", "as_paper", is_flag=True, help="Kanza et al.'s measures, sweeps and optimisations.")
@max_posts_option
@plots_option
@json_option
def command(
    files: Files,
    names: Sequence[str],
    asked: Sweeps | None,
    queries: int,
    seed: int,
    as_paper: bool,
    max_posts: int,
    plots: Path | None,
    as_json: bool,
    **setting: Any,
) -> None:
    """Split each user's posts in two, and see which measures find one half from the other.

    A tie counts as a miss. Intervals are at 95%, and times are of one core.
    """
    from index_store.evaluate import paper, similarity
    from stream_app.evaluate.posts import posts_by_user

    with progress("Reading") as advance:
        posts = posts_by_user(files.posts(), max_posts, advance)
    base, usual = similarity.Setting(**setting), similarity.SWEEPS
    if as_paper:
        methods, usual = paper.methods(names or paper.MEASURES, posts), {**usual, **paper.SWEEPS}
    else:
        methods = similarity.methods_of(names or NAMES)
    sweeps = usual if asked is None else {name: values or usual[name] for name, values in asked.items()}
    with progress("Searching") as advance:
        found = similarity.experiment(posts, methods, base, sweeps, queries, seed, advance)
    optimised = None
    if as_paper and "mnd" in methods:
        with progress("Timing mnd's optimisations") as advance:
            optimised = paper.optimisations(posts, base, sweeps, queries, seed, advance)

    for name in sweeps:
        if name not in found.sweeps or (name == "split" and len(found.sweeps[name]) < len(set(sweeps[name]))):
            click.echo(f"too few users have enough posts, or times, to sweep {name}", err=True)
    if as_json:
        print_json({"seed": seed, "paper": as_paper, **asdict(found), "optimisations": optimised})
    else:
        _print(found, optimised)
    if plots:
        from stream_app.evaluate.similarity_plots import draw

        with writing(plots):
            for path in draw(plots, found, optimised):
                click.echo(f"wrote {path}", err=True)


def _print(found: Experiment, optimised: Experiment | None) -> None:
    setting, results = found.base.setting, found.base.results
    click.echo(
        f"{setting.users:,} users of {setting.threshold} posts or more, {setting.split} split, "
        f"portion {setting.portion}, k = {setting.k}, {results[0].queries:,} queries\n"
    )
    rows = [
        [result.measure, f"{result.accuracy:.1%}", "{:.1%} to {:.1%}".format(*result.interval), _ms(result)]
        for result in sorted(results, key=lambda result: -result.accuracy)
    ]
    print_table(["measure", "accuracy", "95% interval", "ms a query"], rows)
    _print_sweeps(found, "accuracy % (ms)", lambda result: f"{result.accuracy * 100:.0f} ({_ms(result)})")
    if optimised:
        click.echo()
        results = optimised.base.results
        print_table(["mnd's optimisations", "ms a query"], [[r.measure, _ms(r)] for r in results])
        _print_sweeps(optimised, "mnd's ms", _ms)


def _print_sweeps(found: Experiment, title: str, cell: Callable[[Result], str]) -> None:
    for name, trials in found.sweeps.items():
        rows = zip(*(trial.results for trial in trials), strict=True)
        click.echo()
        print_table(
            [f"{title} by {name}", *(str(getattr(trial.setting, name)) for trial in trials)],
            [[row[0].measure, *map(cell, row)] for row in rows],
        )


def _ms(result: Result) -> str:
    return f"{result.ms_per_query:,.2f}"
