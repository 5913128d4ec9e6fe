"""Run the named benchmarks, or the usual ones, and write docs/benchmarks.md from the latest figures of each.

The peers come with `pip install -e '.[bench]'`. Nothing else should be running meanwhile.
"""

import time
import traceback
from pathlib import Path

import click

from benchmarks import page
from benchmarks.harness import Options, Skipped


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(page.NAMES))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder of public data sets.",
)
@click.option("--quick", is_flag=True, help="One small run of each, printed and not saved.")
@click.option("--rows", type=click.IntRange(1), help="The size of the large files.")
@click.option("--page", "page_only", is_flag=True, help="Run nothing, and write the page again.")
def main(names: tuple[str, ...], data: Path | None, quick: bool, rows: int | None, page_only: bool) -> None:
    failed = []
    for name in () if page_only else names or page.USUAL:
        click.echo(f"Running {name}", err=True)
        began = time.monotonic()
        try:
            figures = page.benchmark(name).run(Options(data, quick, rows))
        except Skipped as reason:
            click.echo(f"Skipped {name}: {reason}", err=True)
        except Exception:  # One failure should not cost the others their turn.
            traceback.print_exc()
            failed.append(name)
        else:
            result = page.Result.of(name, figures, time.monotonic() - began)
            if not quick:
                result.save()
            click.echo(result.summary())
    if not quick:
        page.write()
    if failed:
        raise click.ClickException(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
