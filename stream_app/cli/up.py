"""`geokin up`: local Redis and Kafka in the foreground."""

import signal
import time
from contextlib import suppress
from pathlib import Path

import click

PORT = click.IntRange(1, 65535)


@click.command("up")
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    show_default="geokin in the user's data folder",
    help="Where the servers keep their data between runs.",
)
@click.option("--redis-port", type=PORT, default=6379, help="Redis's port on loopback.")
@click.option("--kafka-port", type=PORT, default=9092, help="Kafka's port on loopback.")
@click.option("--no-kafka", is_flag=True, help="Run Redis alone, which needs no Java.")
def command(folder: Path | None, redis_port: int, kafka_port: int, no_kafka: bool) -> None:
    """Run local Redis and Kafka until Ctrl-C."""
    import platformdirs

    from stream_app.local import servers

    folder = folder or platformdirs.user_data_path("geokin")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), servers(folder, redis_port, kafka_port, not no_kafka) as running:
        kafka = f" GEOKIN_KAFKA_BOOTSTRAP={running.kafka.bootstrap}" if running.kafka else ""
        click.echo(f"ready GEOKIN_REDIS_URL={running.redis.url}{kafka}")
        click.echo(f"data is in {folder}; Ctrl-C stops the servers", err=True)
        while True:
            running.check()
            time.sleep(0.2)
