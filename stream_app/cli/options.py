"""Settings as flags."""

import functools
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]

SERVERS = ("redis_url", "kafka_bootstrap", "namespace")
RULES = ("measures", "k", "min_posts", "max_posts")
HOMES = ("homes_method", "homes_alpha", "homes_beta", "homes_sigma")


def settings_options(*names: str, stored_rules: bool = False) -> Callable[[Command], Command]:
    """Give a command a `settings` parameter, with flags for the servers and for these other settings.

    With `stored_rules`, a rule that is not given is the store's, not the default.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(*args: Any, config: str | None, **rest: Any) -> Any:
            from stream_app.settings import Settings

            flags = {name: rest.pop(f"setting_{name}") for name in SERVERS + names}
            settings = Settings.load(flags, config)
            if stored_rules:
                settings = Settings.load(flags, config, settings.store().rules())
            return command(*args, settings=settings, **rest)

        wrapped: Command = click.option("--config", metavar="FILE", help="A TOML file of settings.")(run)
        for name in reversed(SERVERS + names):
            flag, about = f"--{name.replace('_', '-')}", f"Overrides GEOKIN_{name.upper()}."
            wrapped = click.option(flag, f"setting_{name}", metavar="VALUE", help=about)(wrapped)
        return wrapped

    return decorate
