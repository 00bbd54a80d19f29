groups:
  - name: litefit
    rules:
      - alert: LitefitDown
        expr: up{job="litefit"} == 0 or absent(up{job="litefit"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A server cannot be scraped.

      - alert: LitefitInternalErrors
        expr: sum(increase(litefit_requests_total{status="INTERNAL"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A call met a fault in litefit. Its log line has the level "error".

      - alert: LitefitTurningCallsAway
        expr: |
          sum(rate(litefit_refusals_total{reason=~"queue_full|evicted"}[5m]))
            / sum(rate(litefit_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of calls find the servers busy. Add replicas or memory.

      - alert: LitefitQueueFilling
        expr: litefit_queue_depth / litefit_queue_limit > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A server's queue stays over half full. Add replicas or memory.

      - alert: LitefitMemoryAboveBudget
        expr: process_resident_memory_bytes - litefit_memory_budget_bytes > 512 * 2^20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A server holds over 512 MiB more than its budget, and may be killed for it.

      - alert: LitefitDamagedUploads
        expr: sum(increase(litefit_refusals_total{reason="bad_checksum"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: An upload failed its checksum. Suspect the network or a proxy.
