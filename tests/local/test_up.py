import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from redis import Redis

from stream_app.local.process import free_port


@contextmanager
def up(folder):
    """`geokin up` once it is ready, and a client of its Redis."""
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "stream_app",
        "up",
        "--no-kafka",
        "--dir",
        folder,
        f"--redis-port={port}",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == f"ready GEOKIN_REDIS_URL=redis://127.0.0.1:{port}/0\n"
            with Redis("127.0.0.1", port) as client:
                yield process, client
        finally:
            process.kill()


def wait_until_dead(process):
    """An orphan stays a zombie where init does not collect it, as in many containers."""
    try:
        while process.status() != psutil.STATUS_ZOMBIE:
            psutil.wait_procs([process], timeout=0.05)
    except psutil.NoSuchProcess:
        pass


@pytest.mark.timeout(120)
@pytest.mark.parametrize(
    ("ending", "code"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_nothing_outlives_the_command_and_the_next_run_has_the_data(tmp_path, ending, code):
    with up(tmp_path) as (process, client):
        client.set("key", "kept")
        children = psutil.Process(process.pid).children(recursive=True)
        assert client.info()["process_id"] in [child.pid for child in children]
        process.send_signal(ending)
        assert process.wait() == code
        for child in children:
            wait_until_dead(child)
    with up(tmp_path) as (process, client):
        assert client.get("key") == b"kept"


def test_the_command_fails_when_a_server_dies(tmp_path):
    with up(tmp_path) as (process, client):
        os.kill(client.info()["process_id"], signal.SIGKILL)
        assert process.wait() == 1
        assert "geokin: Redis was killed by signal 9" in process.stderr.read()
