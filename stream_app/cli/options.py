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
            # MIN_POSTS cannot be checked until the store's MAX_POSTS is known.
            rules = Settings.load(flags | {"min_posts": 1}, config).store().rules() if stored_rules else None
            return command(*args, settings=Settings.load(flags, config, rules), **rest)

        wrapped: Command = click.option("--config", metavar="FILE", help="A TOML file of settings.")(run)
        for name in reversed(SERVERS + names):
            flag, about = f"--{name.replace('_', '-')}", f"Overrides GEOKIN_{name.upper()}."
            wrapped = click.option(flag, f"setting_{name}", metavar="VALUE", help=about)(wrapped)
        return wrapped

    return decorate
