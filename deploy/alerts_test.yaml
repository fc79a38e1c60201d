# promtool test rules deploy/alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'pgcrier_oldest_pending_seconds{table="late",instance="a"}', values: 0+60x10}
      - {series: 'pgcrier_oldest_pending_seconds{table="late",instance="b"}', values: NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN}
      - {series: 'pgcrier_oldest_pending_seconds{table="fine"}', values: 0x10}
      - {series: 'pgcrier_oldest_pending_seconds{table="blind"}', values: 0 NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN}
      - {series: 'pgcrier_oldest_pending_seconds{table="gone"}', values: 0 stale}
      - {series: 'pgcrier_rows{table="late",state="quarantined"}', values: 0 1x9}
      - {series: 'pgcrier_stalled{table="late"}', values: 0 1x9}
      - {series: 'pgcrier_stalled{table="stuck"}', values: 0 1x9}
      - {series: 'pgcrier_stalled{table="resting"}', values: 0 1x9}
      - {series: 'pgcrier_paused{table="resting"}', values: 0 1x9}
      - {series: 'pgcrier_stalled{table="captured"}', values: 0 1x9}
      - {series: 'pgcrier_capture_gap{table="captured"}', values: 0 1x9}
      - {series: 'pgcrier_broker_up{instance="a"}', values: 1 0x9}
      - {series: 'pgcrier_feed_stalled{table="inbox"}', values: 0 1x9}
      - {series: 'pgcrier_inbox_messages{table="inbox",state="dead"}', values: 0 1x9}
    promql_expr_test:
      - eval_time: 0m
        expr: ALERTS
        exp_samples: []
      - eval_time: 10m
        expr: count by (alertname, table) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="OutboxLate",table="late"}', value: 1}
          - {labels: '{alertname="OutboxUnknown",table="blind"}', value: 1}
          - {labels: '{alertname="OutboxUnknown",table="gone"}', value: 1}
          - {labels: '{alertname="OutboxQuarantine",table="late"}', value: 1}
          - {labels: '{alertname="OutboxStalled",table="stuck"}', value: 1}
          - {labels: '{alertname="CaptureGap",table="captured"}', value: 1}
          - {labels: '{alertname="BrokersAway"}', value: 1}
          - {labels: '{alertname="FeedStalled",table="inbox"}', value: 1}
          - {labels: '{alertname="InboxDeadMessages",table="inbox"}', value: 1}
