# The workers of one geokin namespace are one scrape job, whose name starts with "geokin".
groups:
  - name: geokin
    rules:
      - alert: GeokinNoWorker
        expr: max by (job) (up{job=~"geokin.*"}) == 0 or absent(up{job=~"geokin.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker answers. Events wait in Kafka until its retention ends.

      - alert: GeokinWorkerRestarting
        expr: changes(process_start_time_seconds{job=~"geokin.*"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. Read its last log line, and check its memory limit."

      - alert: GeokinServerDown
        expr: max by (job, server) (geokin_waiting) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Workers are waiting for {{ $labels.server }}. They go on when it is back."

      - alert: GeokinShardsUnowned
        expr: sum by (job) (geokin_shards) < 64
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Some shards have no worker, so their users' lists stand still. Check the consumer group.

      - alert: GeokinFallingBehind
        # A backlog that is shrinking needs nobody.
        expr: >-
          sum by (job, topic) (geokin_lag_records) > 10000
          and sum by (job, topic) (geokin_lag_records) >= sum by (job, topic) (geokin_lag_records offset 5m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The backlog of {{ $labels.topic }} is not shrinking. Add workers, or check Redis's load."

      - alert: GeokinListsStale
        expr: max by (job, stage) (geokin_staleness_seconds{stage!="homes"}) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.stage }} lists are over 5 minutes behind. Add workers."

      - alert: GeokinHomesStale
        expr: max by (job) (geokin_staleness_seconds{stage="homes"}) > 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Homes are over an hour behind. Read the log of the worker that owns shard 0.

      - alert: GeokinOutboxStuck
        expr: geokin_outbox_bytes > 1e6
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not getting its alerts out. Ranking pauses when the outbox is full."

      - alert: GeokinDeadLetters
        expr: >-
          sum by (job, topic) (rate(geokin_dead_letters_total[5m]))
          > 0.01 * sum by (job, topic) (rate(geokin_events_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of {{ $labels.topic }} cannot be used. Each dead letter's headers give the reason."
