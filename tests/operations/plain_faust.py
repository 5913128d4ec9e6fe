"""A Faust app with none of geokin's overrides. Run as: plain_faust.py BOOTSTRAP TOPIC.

It prints each value, and raises at `poison`.
"""

import asyncio
import sys

import faust


async def main(bootstrap, name):
    app = faust.App(
        name,
        broker=f"kafka://{bootstrap}",
        loop=asyncio.get_running_loop(),
        web_enabled=False,
        topic_disable_leader=True,
        stream_recovery_delay=0,
        broker_commit_interval=0.1,
    )

    @app.agent(app.topic(name, value_serializer="raw"))
    async def show(values):
        async for value in values:
            if value == b"poison":
                raise ValueError
            print(value.decode(), flush=True)

    await app.start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
