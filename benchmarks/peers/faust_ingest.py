"""A plain Faust agent that stores each post: `python -m benchmarks.peers.faust_ingest worker`.

One script call for each record drops a repeat, or else stores the post and updates the cell's count, the
centre and the change feed. That is one round trip, and cheaper than a pipeline of the same commands.
"""

import os

import faust
import redis

from benchmarks.peers.geometry import cell

STORE = """
local prefix, user, time, lat, lon, cell, partition, offset = unpack(ARGV)
redis.call('HSET', prefix .. 'offsets', partition, offset)
if redis.call('ZADD', prefix .. 'posts:' .. user, 'NX', time, time .. ',' .. lat .. ',' .. lon) == 0 then
  return
end
redis.call('HINCRBY', prefix .. 'cells:' .. user, cell, 1)
local key, north, east = prefix .. 'user:' .. user, math.rad(lat), math.rad(lon)
local old = redis.call('HMGET', key, 'posts', 'x', 'y', 'z')
local x = (old[2] or 0) + math.cos(north) * math.cos(east)
local y = (old[3] or 0) + math.cos(north) * math.sin(east)
local z = (old[4] or 0) + math.sin(north)
redis.call('HSET', key, 'posts', (old[1] or 0) + 1, 'x', x, 'y', y, 'z', z,
  'lat', math.deg(math.atan2(z, math.sqrt(x * x + y * y))), 'lon', math.deg(math.atan2(y, x)))
redis.call('ZADD', prefix .. 'feed', redis.call('INCR', prefix .. 'clock'), user)
"""
NAMESPACE = os.environ["GEOKIN_NAMESPACE"]
PREFIX = f"{{{NAMESPACE}}}:"

app = faust.App(
    NAMESPACE,
    broker=f"kafka://{os.environ['GEOKIN_KAFKA_BOOTSTRAP']}",
    web_enabled=False,
    topic_allow_declare=False,
    topic_disable_leader=True,
    stream_buffer_maxsize=100_000,  # A full buffer stalls the consumer for up to a second.
)
store = redis.Redis.from_url(os.environ["GEOKIN_REDIS_URL"]).register_script(STORE)


@app.agent(app.topic(f"{NAMESPACE}.posts", key_type=bytes))
async def ingest(stream):
    async for event in stream.events():
        post, message = event.value, event.message
        user, lat, lon = post["user"], post["lat"], post["lon"]
        where = f"{cell(lon)},{cell(lat)}"
        store(args=(PREFIX, user, post["time"], lat, lon, where, message.partition, message.offset + 1))


if __name__ == "__main__":
    app.main()
