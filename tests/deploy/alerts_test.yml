# For `promtool test rules`: each alert is quiet while all is well, and fires when it is not.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    # Twenty good minutes, then twenty bad ones.
    input_series:
      - {series: 'up{job="litefit"}', values: 1x20 0x20}
      - {series: 'litefit_requests_total{status="OK"}', values: 0+100x41}
      - {series: 'litefit_requests_total{status="INVALID_ARGUMENT"}', values: 0+50x41}
      - {series: 'litefit_requests_total{status="INTERNAL"}', values: 0x30 1x10}
      - {series: 'litefit_refusals_total{reason="queue_full"}', values: 0+1x20 40+20x20}
      - {series: 'litefit_refusals_total{reason="draining"}', values: 0+50x41}
      - {series: 'litefit_refusals_total{reason="bad_checksum"}', values: 0x30 1x10}
      - {series: litefit_queue_depth, values: 100x20 200x20}
      - {series: litefit_queue_limit, values: 256x41}
      - {series: litefit_memory_budget_bytes, values: 4000000000x41}
      - {series: process_resident_memory_bytes, values: 4200000000x20 4700000000x20}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 20m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="LitefitDamagedUploads"}', value: 1}
          - {labels: '{alertname="LitefitDown"}', value: 1}
          - {labels: '{alertname="LitefitInternalErrors"}', value: 1}
          - {labels: '{alertname="LitefitMemoryAboveBudget"}', value: 1}
          - {labels: '{alertname="LitefitQueueFilling"}', value: 1}
          - {labels: '{alertname="LitefitTurningCallsAway"}', value: 1}
