"""The `geokin` command. Each command imports what it needs when it runs, so that quick ones stay quick."""

import importlib
import sys

import click

from index_store.errors import GeokinError

# Each is `command` in the module of that name.
COMMANDS = [
    "demo",
    "up",
    "worker",
    "send",
    "load",
    "status",
    "similar",
    "distance",
    "home",
    "propagate",
    "alerts",
    "export",
    "forget",
    "schema",
    "verify",
    "check",
    "rebuild",
    "rewind",
    "dead-letters",
    "evaluate",
]


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="geokin")
def geokin() -> None:
    """Who goes to the same places, and which city does she live in? Live, from Kafka into Redis."""


def main() -> None:
    """Run a command. An expected failure is one line on standard error."""
    try:
        sys.exit(geokin(prog_name="geokin", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        sys.exit(130)
    except (GeokinError, OSError) as error:  # such as a full disk
        _fail(str(error), 1)
    except UnicodeEncodeError as error:
        _fail(f"{error.object!a} is not valid {error.encoding}: check the terminal's encoding", 1)


def _fail(message: str, code: int) -> None:
    click.echo(f"geokin: {' '.join(message.splitlines())}", err=True)
    sys.exit(code)
