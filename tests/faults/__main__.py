"""The long fault run: python -m tests.faults --workers 3 --events 200000 --faults 100 --seed 1"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import click

from tests.faults.suite import WEIGHTS, plan, trial


@click.command(context_settings={"show_default": True})
@click.option("--workers", type=click.IntRange(2, 4), default=3)
@click.option("--events", type=click.IntRange(5000), default=200_000)
@click.option("--faults", type=click.IntRange(1), default=100)
@click.option("--seed", default=1, help="Fixes the events and the faults, though not the workers' timing.")
@click.option("--only", type=click.Choice(list(WEIGHTS)), help="Inject this kind of fault alone.")
@click.option("--unfenced", is_flag=True, help="Remove the workers' fencing, to see the checker fail.")
def main(workers, events, faults, seed, only, unfenced):
    """Stream events through workers while things go wrong, then check the promises."""
    if events < 500 * faults:
        raise click.UsageError("give 500 events or more for each fault, so that every stage has work to lose")
    folder, began = Path(tempfile.mkdtemp(prefix="geokin-faults-")), time.monotonic()
    click.echo(f"logs are in {folder}, and stay there if the run fails")
    with trial(folder, events, seed) as prepared:
        click.echo(f"the undisturbed run took {time.monotonic() - began:.0f} s")
        report = prepared.run(
            [only] * faults if only else plan(faults, seed), workers, not unfenced, click.echo
        )
    for title, counts in (("faults", report.faults), ("checked", report.checked)):
        click.echo(f"{title}: " + ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items())))
    click.echo("\n".join(report.problems) or f"passed in {time.monotonic() - began:.0f} s")
    if report.problems:
        sys.exit(1)
    shutil.rmtree(folder)


main()
