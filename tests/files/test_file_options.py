import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from index_store.errors import GeokinError
from stream_app.cli.file_options import file_options
from tests.files.reading import CASES

CLEAN = CASES / "clean.csv"


@click.command()
@file_options
def show(files):
    for rows in (*files.posts(), *files.follows(), *files.homes()):
        click.echo(f"{type(rows).__name__} {len(rows)} {rows.done}")
    click.echo(f"{files.bad_rows} bad")


@click.command()
@file_options
def show_first(files):
    click.echo(len(next(files.posts())))


def run(*arguments, command=show, **more):
    return CliRunner().invoke(command, list(map(str, arguments)), **more)


def test_progress_runs_over_all_files_of_a_kind():
    result = run(CLEAN, CASES / "tweets.csv", "--follows", "-", input="1 2\n")
    assert result.output == "PostRows 18 0.5\nPostRows 18 1.0\nFollowRows 1 1.0\n0 bad\n"


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ([CASES / "day-or-month.csv"], "--date-order"),
        (["--homes", CASES / "absent.csv"], "absent.csv: no such file"),
        (["--follows", CASES], "a folder"),
        (["--follows", CLEAN], "no column for follower"),
        (["-", "--homes", "-"], "only one"),
        (["--encoding", "klingon"], "unknown"),
    ],
)
def test_no_batch_comes_before_the_last_file_is_settled(last, cause):
    result = run(CLEAN, *last, command=show_first)
    assert isinstance(result.exception, GeokinError)
    assert cause in str(result.exception)
    assert not result.output


def test_two_files_that_number_their_rows_alike_are_refused(save):
    files = [save(f"id,user,text\n1,ana,{month}\n2,ana,{month}\n") for month in ("May", "June")]
    assert "replace each other" in str(run(*files).exception)
    assert run(*files, "--columns", "id=").exit_code == 0


def test_columns_apply_to_the_files_that_have_them(save):
    arguments = [CASES / "nested.jsonl", CLEAN, "--homes", save("ana,1,2\n")]
    columns = ["--columns", "user=author.id,point=geo", "--columns", "homes.user=1,homes.lat=2,homes.lon=3"]
    assert run(*arguments, *columns).output == "PostRows 18 0.5\nPostRows 18 1.0\nHomeRows 1 1.0\n0 bad\n"


def test_the_first_bad_rows_are_printed_and_the_rest_counted(save):
    path = save("user,lat,lon\n" + "ana,\x1b[2J,1\n" * 25)
    result = run(path)
    lines = result.stderr.splitlines()
    assert lines[0] == rf"{path}:2: lat '\x1b[2J' is not a number of degrees"
    assert lines[20:] == ["... and 5 more bad rows"]
    assert result.stdout == "25 bad\n"


def test_the_options_import_nothing_heavy():
    code = "import sys, stream_app.cli.file_options; print({'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
