"""`geokin evaluate homes`: how well each method finds the homes that were hidden from it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from index_store.homes.options import Options
from stream_app.cli.evaluate_options import plots_option, share, writing
from stream_app.cli.file_options import Files, file_options
from stream_app.cli.output import json_option, print_json, print_table, progress

if TYPE_CHECKING:
    from index_store.evaluate.homes import Among, Scores

_USUAL = Options()
_SHARE, _KM = "{:.1%}", "{:,.0f} km"
# A row's title, its field of Scores, and its format.
_ROWS = [
    ("right city", "city", _SHARE),
    ("right region", "region", _SHARE),
    ("within 161 km", "within_161_km", _SHARE),
    ("AED at 80%", "aed_80_km", _KM),
    ("AED at 100%", "aed_100_km", _KM),
    ("median error", "median_km", _KM),
    ("coverage", "coverage", _SHARE),
    ("calibration error", "calibration_error", "{:.3f}"),
]


@click.command("homes")
@file_options
@click.option(
    "--hide",
    type=share,
    metavar="SHARE",
    default=0.2,
    help="The share of known users to hide.",
)
@click.option(
    "--seed",
    "seeds",
    type=click.IntRange(min=0),
    multiple=True,
    default=[0],
    help="Decides who is hidden. Repeat it to pool several trials.",
)
@click.option(
    "--among",
    type=click.Choice(["friends", "words", "either"]),
    show_default="words if there are any, else friends",
    help="Score the hidden users who have this.",
)
@click.option("--alpha", default=_USUAL.alpha, help="The paper's method: content's share against friends.")
@click.option("--beta", default=_USUAL.beta, help="The paper's method: text's share against visual words.")
@click.option(
    "--sigma", default=_USUAL.sigma, help="The paper's method: the smaller, the more proximity counts."
)
@plots_option
@json_option
def command(
    files: Files,
    hide: float,
    seeds: tuple[int, ...],
    among: Among | None,
    alpha: float,
    beta: float,
    sigma: float,
    plots: Path | None,
    as_json: bool,
) -> None:
    """Hide some known homes, predict them, and compare with Xu et al.'s method and its baselines."""
    if not files:
        raise click.UsageError("give --follows or posts with text, and --homes or posts with locations")
    options = Options(alpha=alpha, beta=beta, sigma=sigma)

    from index_store.evaluate import homes
    from stream_app.evaluate.homes_evidence import read_evidence
    from stream_app.files import BadRow

    evidence = read_evidence(
        files.posts(),
        files.follows(),
        files.homes(),
        lambda line, reason: files.report(BadRow(str(files.homes_path), line, reason)),
    )
    among = among or homes.usual_among(evidence)
    trials = [homes.hide(evidence, hide, seed, among) for seed in seeds]
    methods, answers = homes.methods(evidence), {}
    with progress("Predicting") as show:
        for done, method in enumerate(methods):
            show(done, len(methods))
            answers[method] = homes.pooled([homes.answer(trial, method, options) for trial in trials])
    scores = {method: homes.score(theirs) for method, theirs in answers.items()}
    scored = sum(len(trial.users) for trial in trials)

    if as_json:
        trial = {"users": evidence.users, "hide": hide, "seeds": seeds, "among": among, "scored": scored}
        print_json(trial | {"methods": scores})
    else:
        having = "friends or words" if among == "either" else among
        click.echo(f"{evidence.users:,} users; {hide:.0%} of the known homes hidden")
        click.echo(f"Scored: {scored:,} hidden users with {having} (seed {', '.join(map(str, seeds))})")
        for title, columns in homes.TABLES.items():
            _print_scores(title, {method: scores[method] for method in columns if method in scores})

    if plots:
        from index_store.evaluate.homes_curves import observe
        from stream_app.evaluate.homes_plots import draw

        with writing(plots):
            for path in draw(plots, observe(evidence), answers):
                click.echo(f"wrote {path}", err=True)


def _print_scores(title: str, scores: Mapping[str, Scores]) -> None:
    rows = []
    for name, field, form in _ROWS:
        values = (getattr(theirs, field) for theirs in scores.values())
        rows.append([name, *("-" if value is None else form.format(value) for value in values)])
    click.echo()
    print_table([title, *scores], rows)
