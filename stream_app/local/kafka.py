"""Apache Kafka on loopback: one process that is both broker and controller."""

import base64
import uuid

from index_store.errors import GeokinError
from stream_app.local import programs
from stream_app.local.process import HOST, Command, cause, free_port, run
from stream_app.local.server import LocalServer

SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "log.dirs": "data",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "INTERNAL",
    "listener.security.protocol.map": "CLIENT:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "share.coordinator.state.topic.replication.factor": "1",
    "share.coordinator.state.topic.min.isr": "1",
    "log.cleaner.dedupe.buffer.size": str(8 << 20),
    # A start waits for a heartbeat or two, and after a crash for the old session to lapse.
    "broker.heartbeat.interval.ms": "200",
    "broker.session.timeout.ms": "4000",
}
JAVA_OPTIONS = [
    "-Xms256m",
    "-Xmx1g",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",  # The quick compiler alone: a third less CPU to start, and enough for I/O.
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss.SSS",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
]


class LocalKafka(LocalServer):
    """Kafka with transactions, and with no topic made unasked. `config` holds server properties.

    `port` belongs to the listener named CLIENT. The broker talks to itself on INTERNAL and CONTROLLER, so
    `listener.security.protocol.map` can secure CLIENT alone.
    """

    name = "Kafka"
    ready_line = b"Kafka Server started"

    @property
    def bootstrap(self) -> str:
        return f"{HOST}:{self.port}"

    def _prepare(self) -> Command:
        home = programs.java_home()
        java: Command = [home / "bin/java", *JAVA_OPTIONS, "-cp", programs.kafka_jars(home) / "*"]
        file = self.folder / "server.properties"
        settings = {**SETTINGS, **self._addresses(), **self.config}
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        if not (self.folder / settings["log.dirs"] / "meta.properties").exists():
            cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "--config", file.name]
            if not run([*java, *tool], self.log):
                raise GeokinError(f"Kafka cannot set up its folder ({cause(self.log)}); see {self.log}")
        return [*java, "kafka.Kafka", file.name]

    def _addresses(self) -> dict[str, str]:
        """The quorum is static: a dynamic one stores its port, which may be taken at the next start."""
        ports = {self.port}
        while len(ports) < 3:
            ports.add(free_port())
        internal, controller = (f"{HOST}:{port}" for port in ports - {self.port})
        return {
            "listeners": f"CLIENT://{self.bootstrap},INTERNAL://{internal},CONTROLLER://{controller}",
            "controller.quorum.voters": f"1@{controller}",
        }
