# Kafka, Redis and two workers on one machine. See docs/deploy.md.
name: geokin

x-worker: &worker
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 60s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  volumes: ["kernels:/var/cache/geokin"]
  environment:
    GEOKIN_REDIS_URL: redis://redis:6379/0
    GEOKIN_KAFKA_BOOTSTRAP: kafka:19092
    GEOKIN_HTTP_HOST: 0.0.0.0
    GEOKIN_HTTP_TOKEN: ${GEOKIN_HTTP_TOKEN:?set it to a secret, such as the output of openssl rand -hex 32}
    GEOKIN_LOG_FORMAT: json
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:6066/readyz')"]
    interval: 10s
    timeout: 5s
    start_period: 120s

services:
  # Only one container can hold a port, so this worker serves HTTP and the next service scales.
  worker:
    <<: *worker
    ports: ["127.0.0.1:6066:6066"]

  more-workers:
    <<: *worker
    deploy: {replicas: 1}

  redis:
    image: redis:8.2
    restart: unless-stopped
    stop_grace_period: 60s
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 120s

  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    stop_grace_period: 60s
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # Programs on the host use HOST, and containers use INTERNAL.
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 30s
      timeout: 20s
      start_period: 120s

volumes:
  kafka:
  kernels:
  redis:
