"""Redis, or Valkey, on loopback."""

from stream_app.local import programs
from stream_app.local.process import HOST, Command
from stream_app.local.server import LocalServer


class LocalRedis(LocalServer):
    """Redis that logs every write and evicts nothing. Values in `config` are written as in redis.conf."""

    name = "Redis"
    ready_line = b"Ready to accept connections"

    @property
    def url(self) -> str:
        return f"redis://{HOST}:{self.port}/0"

    def _prepare(self) -> Command:
        settings = {
            "bind": HOST,
            "port": str(self.port),
            "appendonly": "yes",
            "save": "",
            "maxmemory-policy": "noeviction",
            **self.config,
        }
        file = self.folder / "redis.conf"
        file.write_text("".join(f"{key} {value or repr('')}\n" for key, value in settings.items()))
        return [programs.redis_server(), file]
