# promtool test rules deploy/prometheus/alerts.test.yml
# Each test lists every alert that fires, so it also shows that the others stay quiet.
rule_files: [alerts.yml]
tests:
  - name: a healthy job that is catching up, with an idle worker and a lost one, raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="geokin", instance="a"}', values: 1x30}
      - {series: 'up{job="geokin", instance="b"}', values: 0x30}
      - {series: 'geokin_shards{job="geokin", instance="a"}', values: 64x30}
      - {series: 'geokin_shards{job="geokin", instance="c"}', values: 0x30}
      - {series: 'process_start_time_seconds{job="geokin", instance="a"}', values: 1x10 600x20}
      - {series: 'geokin_waiting{job="geokin", instance="a", server="redis"}', values: 0x19 1 0x10}
      - {series: 'geokin_lag_records{job="geokin", instance="a", topic="posts"}', values: 900000-10000x30}
      - {series: 'geokin_staleness_seconds{job="geokin", instance="a", stage="mnd"}', values: 20x30}
      - {series: 'geokin_staleness_seconds{job="geokin", instance="a", stage="homes"}', values: 900x30}
      - {series: 'geokin_outbox_bytes{job="geokin", instance="a"}', values: 5000x30}
      - {series: 'geokin_events_total{job="geokin", instance="a", topic="posts"}', values: 0+1000x30}
      - {series: 'geokin_dead_letters_total{job="geokin", instance="a", topic="posts"}', values: 0+1x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples: []

  - name: every worker is down
    interval: 1m
    input_series:
      - {series: 'up{job="geokin", instance="a"}', values: 0x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="GeokinNoWorker", alertstate="firing", severity="critical", job="geokin"}'
            value: 1

  - name: every worker is gone
    interval: 1m
    input_series:
      - {series: 'up{job="geokin", instance="a"}', values: 1x5}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="GeokinNoWorker", alertstate="firing", severity="critical"}'
            value: 1

  - name: a worker crashes again and again
    interval: 1m
    input_series:
      - {series: 'up{job="geokin", instance="a"}', values: 1x30}
      - {series: 'process_start_time_seconds{job="geokin", instance="a"}', values: 0+60x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="GeokinWorkerRestarting", alertstate="firing", severity="warning", job="geokin", instance="a"}'
            value: 1

  - name: Redis is down and half the shards have no worker
    interval: 1m
    input_series:
      - {series: 'up{job="geokin", instance="a"}', values: 1x30}
      - {series: 'geokin_waiting{job="geokin", instance="a", server="redis"}', values: 1x30}
      - {series: 'geokin_waiting{job="geokin", instance="a", server="kafka"}', values: 0x30}
      - {series: 'geokin_shards{job="geokin", instance="a"}', values: 32x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="GeokinServerDown", alertstate="firing", severity="critical", job="geokin", server="redis"}'
            value: 1
          - labels: 'ALERTS{alertname="GeokinShardsUnowned", alertstate="firing", severity="critical", job="geokin"}'
            value: 1

  - name: the backlog, summed over workers, stands still
    interval: 1m
    input_series:
      - {series: 'up{job="geokin", instance="a"}', values: 1x30}
      - {series: 'geokin_lag_records{job="geokin", instance="a", topic="posts"}', values: 6000x30}
      - {series: 'geokin_lag_records{job="geokin", instance="b", topic="posts"}', values: 6000x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="GeokinFallingBehind", alertstate="firing", severity="warning", job="geokin", topic="posts"}'
            value: 1

  - name: one measure and homes are stale
    interval: 1m
    input_series:
      - {series: 'up{job="geokin", instance="a"}', values: 1x30}
      - {series: 'geokin_staleness_seconds{job="geokin", instance="a", stage="overlap"}', values: 1x30}
      - {series: 'geokin_staleness_seconds{job="geokin", instance="a", stage="mnd"}', values: 400x30}
      - {series: 'geokin_staleness_seconds{job="geokin", instance="a", stage="homes"}', values: 4000x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="GeokinListsStale", alertstate="firing", severity="warning", job="geokin", stage="mnd"}'
            value: 1
          - labels: 'ALERTS{alertname="GeokinHomesStale", alertstate="firing", severity="warning", job="geokin"}'
            value: 1

  - name: the outbox does not drain
    interval: 1m
    input_series:
      - {series: 'up{job="geokin", instance="a"}', values: 1x30}
      - {series: 'geokin_outbox_bytes{job="geokin", instance="a"}', values: 2000000x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="GeokinOutboxStuck", alertstate="firing", severity="warning", job="geokin", instance="a"}'
            value: 1

  - name: a producer sends bad records
    interval: 1m
    input_series:
      - {series: 'up{job="geokin", instance="a"}', values: 1x30}
      - {series: 'geokin_events_total{job="geokin", instance="a", topic="posts"}', values: 0+1000x30}
      - {series: 'geokin_dead_letters_total{job="geokin", instance="a", topic="posts"}', values: 0+50x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="GeokinDeadLetters", alertstate="firing", severity="warning", job="geokin", topic="posts"}'
            value: 1
