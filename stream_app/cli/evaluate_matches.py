"""`geokin evaluate matches`."""

import click

from stream_app.cli.evaluate_options import max_posts_option
from stream_app.cli.file_options import Files, file_options
from stream_app.cli.output import json_option, print_json, print_table, progress


@click.command("matches")
@file_options
@click.option("--users", type=click.IntRange(2), default=1000, help="How many users each run draws.")
@click.option("--threshold", type=click.IntRange(2), default=20, help="The fewest posts that they have.")
@click.option("--runs", type=click.IntRange(1), default=5, help="How many runs, each with the next seed.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The first run's seed.")
@max_posts_option
@json_option
def command(
    files: Files, users: int, threshold: int, runs: int, seed: int, max_posts: int, as_json: bool
) -> None:
    """How often the match rule errs on your data.

    False alarms are whole users who get a match, so real duplicates in your data count among them. Recall
    is users, split in two, whose halves match each other. Give --follows if you have them.
    """
    from index_store.evaluate.matches import error_rates
    from stream_app.evaluate.homes_evidence import standing_follows
    from stream_app.evaluate.posts import posts_by_user

    with progress("Reading") as advance:
        posts, follows = posts_by_user(files.posts(), max_posts, advance), standing_follows(files.follows())
    with progress("Matching") as advance:
        rates = error_rates(posts, follows, users, threshold, range(seed, seed + runs), advance)
    if as_json:
        print_json(rates)
        return
    named = {
        "false alarms": rates.false_alarms,
        "recall, split at random": rates.recall,
        "recall, split by time": rates.recall_by_time,
    }
    rows = [
        [name, f"{rate.users:,}", f"{rate.mean:.1%}", f"{rate.least:.1%} to {rate.most:.1%}"]
        if rate
        else [name, 0, "-", "too few posts have a time"]
        for name, rate in named.items()
    ]
    print_table(["", "users", "mean", "range over runs"], rows)
