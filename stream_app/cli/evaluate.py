"""`geokin evaluate`: the papers' experiments."""

import click

from stream_app.cli import evaluate_homes, evaluate_matches, evaluate_similarity


@click.group("evaluate")
def command() -> None:
    """Run the papers' experiments on your own files, with no server."""


command.add_command(evaluate_homes.command)
command.add_command(evaluate_matches.command)
command.add_command(evaluate_similarity.command)
