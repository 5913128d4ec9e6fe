"""Where Redis, Java and Kafka are: installed already, or fetched once into the user's cache."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import platformdirs

from index_store.errors import GeokinError
from stream_app.local.process import cause, run

KAFKA_VERSION = "4.1.2"
COPY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>geokin</groupId><artifactId>local-kafka</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""


def redis_server() -> Path:
    """The program of Redis or Valkey, version 7 or later."""
    for name in ("redis-server", "valkey-server"):
        program = shutil.which(name)
        version = program and re.search(r" v=(\d+)\.", _output(program, "--version"))
        if program and version and int(version[1]) >= 7:
            return Path(program).absolute()
    return _from_conda("redis-server", ">=7", "install Redis 7 or later") / "bin/redis-server"


def java_home() -> Path:
    """The folder of Java 17 or later."""
    chosen = Path(os.environ["JAVA_HOME"], "bin/java") if os.environ.get("JAVA_HOME") else "java"
    for program in filter(None, map(shutil.which, dict.fromkeys([chosen, "java"]))):
        settings = _output(program, "-XshowSettings:properties", "-version")
        version = re.search(r"java\.specification\.version = (\d+)", settings)
        home = re.search(r"java\.home = (.+)", settings)
        if version and home and int(version[1]) >= 17:
            return Path(home[1])
    return _from_conda("openjdk", "=21", "install Java 17 or later") / "lib/jvm"


def kafka_jars(java: Path) -> Path:
    """The folder of Apache Kafka's jars. `java` is a Java home, which Maven needs."""

    def copy(folder: Path, log: Path) -> bool:
        # Alone, as conda would bring a second Java with it.
        maven = shutil.which("mvn") or _from_conda("maven", "=3", "install Maven", "--alone") / "bin/mvn"
        (folder / "pom.xml").write_text(POM)
        goal = [f"{COPY_PLUGIN}:copy-dependencies", "-DoutputDirectory=jars"]
        # Without --update-snapshots, Maven remembers a failed download for a day.
        flags = ["--batch-mode", "--quiet", "--update-snapshots", "--file", str(folder / "pom.xml")]
        return run([Path(maven).absolute(), *flags, *goal], log, {"JAVA_HOME": str(java)})

    remedy = "use --no-kafka. A proxy goes in ~/.m2/settings.xml, and its trust store in MAVEN_OPTS"
    return fetched(f"kafka-{KAFKA_VERSION}", copy, remedy) / "jars"


def fetched(name: str, fill: Callable[[Path, Path], bool], remedy: str) -> Path:
    """The cache's folder `name`, which `fill(folder, log)` fills if nobody has yet.

    A conda prefix cannot be moved, so it is filled in place, under a lock, and marked complete at the end.
    What an interrupted fetch left is thrown away.
    """
    cache = platformdirs.user_cache_path("geokin").absolute()
    folder, log = cache / name, cache / f"{name}.log"
    complete = folder / ".complete"
    try:
        if complete.exists():
            return folder
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if complete.exists():
                return folder
            print(f"fetching {name} into {cache} (once)", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            if not fill(folder, log):
                raise GeokinError(
                    f"cannot fetch {name}: {cause(log)}; check the network and try again, or {remedy} "
                    f"(log: {log})"
                )
            complete.touch()
    except OSError as error:
        raise GeokinError(
            f"cannot write to {cache}: {error.strerror}; set XDG_CACHE_HOME to a writable folder"
        ) from error
    return folder


def _from_conda(package: str, version: str, remedy: str, *flags: str) -> Path:
    script: list[str | Path] = [sys.executable, "-P", Path(__file__).with_name("conda.py")]
    spec = package + version
    return fetched(package, lambda folder, log: run([*script, spec, folder, *flags], log), remedy)


def _output(*command: str | Path) -> str:
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ).stdout
