# assay sends its own alerts, but cannot say that it is down itself. The first
# group does; the second is for teams that route everything through Alertmanager.
groups:
  - name: assay-availability
    rules:
      - alert: AssayDown
        expr: absent(assay_store_up)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No assay server answers, so nothing is watching quality.
      - alert: AssayStoreDown
        expr: max(assay_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: assay cannot reach its store, and is refusing events.
      - alert: AssayRefusingEvents
        expr: sum by (suite, code) (rate(assay_ingest_refused_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: events are being refused with {{ $labels.code }}."
      - alert: AssaySpansLackText
        expr: sum by (suite) (rate(assay_spans_rejected_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: model spans arrive with no text to score."

  - name: assay-quality
    rules:
      - alert: AssayIncident
        expr: max by (suite) (assay_alerts_firing) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: one of the monitor's own alerts is firing."
      - alert: AssayMetricFailing
        expr: |
          sum by (suite, metric) (rate(assay_scores_total{status="errored"}[10m]))
            / sum by (suite, metric) (rate(assay_scores_total{status=~"scored|errored"}[10m])) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: over a fifth of {{ $labels.metric }} scores are failing."
      - alert: AssayBacklog
        expr: max by (suite) (assay_queue_oldest_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: events wait over ten minutes to be scored."
      - alert: AssayNoTraffic
        expr: time() - max by (suite) (assay_last_event_timestamp_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: no event has come for an hour."
      - alert: AssayBudgetNearlySpent
        expr: max by (suite) (assay_judge_spent_today_usd) > 0.9 * max by (suite) (assay_judge_budget_usd)
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.suite }}: nine tenths of today's judge budget is spent."
