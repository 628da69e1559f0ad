# promtool test rules rules_test.yml
rule_files: [rules.yml]

tests:
  - name: a healthy monitor raises nothing
    interval: 1m
    input_series:
      - {series: assay_store_up, values: 1x70}
      - {series: 'assay_ingest_refused_total{suite="s",code="429"}', values: 3x70}
      - {series: 'assay_spans_rejected_total{suite="s"}', values: 0x70}
      - {series: 'assay_alerts_firing{suite="s"}', values: 0x70}
      - {series: 'assay_scores_total{suite="s",metric="m",status="scored"}', values: 0+9x70}
      - {series: 'assay_scores_total{suite="s",metric="m",status="errored"}', values: 0+1x70}
      - {series: 'assay_queue_oldest_seconds{suite="s"}', values: 5x70}
      - {series: 'assay_last_event_timestamp_seconds{suite="s"}', values: 0+60x70}
      - {series: 'assay_judge_spent_today_usd{suite="s"}', values: 5x70}
      - {series: 'assay_judge_budget_usd{suite="s"}', values: 20x70}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 70m, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: assay_store_up, values: 0x70}
      - {series: 'assay_ingest_refused_total{suite="s",code="429"}', values: 0+1x70}
      - {series: 'assay_spans_rejected_total{suite="s"}', values: 0+1x70}
      - {series: 'assay_alerts_firing{suite="s"}', values: 1x70}
      - {series: 'assay_scores_total{suite="s",metric="m",status="scored"}', values: 0+1x70}
      - {series: 'assay_scores_total{suite="s",metric="m",status="errored"}', values: 0+1x70}
      - {series: 'assay_queue_oldest_seconds{suite="s"}', values: 0+60x70}
      - {series: 'assay_last_event_timestamp_seconds{suite="s"}', values: 0x70}
      - {series: 'assay_judge_spent_today_usd{suite="s"}', values: 19x70}
      - {series: 'assay_judge_budget_usd{suite="s"}', values: 20x70}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="AssayStoreDown"}', value: 1}
          - {labels: '{alertname="AssayRefusingEvents"}', value: 1}
          - {labels: '{alertname="AssaySpansLackText"}', value: 1}
          - {labels: '{alertname="AssayIncident"}', value: 1}
          - {labels: '{alertname="AssayMetricFailing"}', value: 1}
          - {labels: '{alertname="AssayBacklog"}', value: 1}
          - {labels: '{alertname="AssayNoTraffic"}', value: 1}
          - {labels: '{alertname="AssayBudgetNearlySpent"}', value: 1}

  - name: a server that has gone is noticed
    interval: 1m
    input_series:
      - {series: assay_store_up, values: 1 1 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="AssayDown"}', value: 1}
