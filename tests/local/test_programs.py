import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from index_store.errors import GeokinError
from stream_app.local import programs


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a shell script on a PATH that holds nothing else."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)

    def script(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
        return tmp_path / name

    return script


def test_an_installed_valkey_is_preferred_to_an_old_redis_and_to_a_download(install, cache):
    install("redis-server", "echo Redis server v=6.2.1 sha=0")
    valkey = install("valkey-server", "echo Valkey server v=8.1.0 sha=0")
    assert programs.redis_server() == valkey
    assert not cache.exists()


@pytest.mark.parametrize(("version", "installed"), [("1.8", False), ("11", False), ("17", True)])
def test_an_installed_java_is_used_from_version_17(install, cache, version, installed):
    (cache / "openjdk").mkdir(parents=True)
    (cache / "openjdk" / ".complete").touch()
    install("java", f"echo 'java.home = /jdk'; echo 'java.specification.version = {version}'")
    assert str(programs.java_home()) == ("/jdk" if installed else str(cache / "openjdk/lib/jvm"))


def test_a_failed_download_gives_its_cause_and_a_remedy_and_is_tried_again(install, tmp_path):
    install("mvn", "echo '[ERROR] Connection refused -> [Help 1]'; echo '[ERROR] Re-run Maven'; exit 1")
    with pytest.raises(GeokinError, match=r"cannot fetch kafka.*Connection refused.*--no-kafka"):
        programs.kafka_jars(tmp_path)
    install("mvn", "exit 0")
    assert programs.kafka_jars(tmp_path).name == "jars"


def test_what_an_interrupted_fetch_left_is_never_used():
    def interrupted(folder, log):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        programs.fetched("tool", interrupted, "")
    folder = programs.fetched("tool", lambda folder, log: (folder / "whole").write_text("x"), "")
    assert [file.name for file in folder.glob("[!.]*")] == ["whole"]


def test_many_who_fetch_at_once_share_one_download():
    together, downloads = threading.Barrier(4), []

    def slow(folder, log):
        downloads.append(folder)
        threading.Event().wait(0.2)
        return (folder / "whole").write_text("x")

    def fetch(_):
        together.wait()
        return (programs.fetched("tool", slow, "") / "whole").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fetch, range(4))) == ["x"] * 4
    assert len(downloads) == 1


def test_a_cache_that_cannot_be_written_is_explained(cache):
    cache.touch()
    with pytest.raises(GeokinError, match="XDG_CACHE_HOME"):
        programs.fetched("tool", lambda folder, log: True, "")
