# Prometheus rules. Every sidecar reports every table, so they are aggregated by job and table.
groups:
  - name: pgcrier
    rules:
      - alert: OutboxLate
        expr: max by (job, table) (pgcrier_oldest_pending_seconds > 60)
        for: 2m
        labels: {severity: page}
        annotations: {summary: "Events of {{ $labels.table }} are late; run pgcrier status"}
      # A figure that is not known is NaN, which no comparison lets through.
      - alert: OutboxUnknown
        expr: >
          count by (job, table) (last_over_time(pgcrier_oldest_pending_seconds[1d]))
          unless count by (job, table) (pgcrier_oldest_pending_seconds >= 0)
        for: 2m
        labels: {severity: page}
        annotations: {summary: "No sidecar can tell how {{ $labels.table }} is doing; run pgcrier check"}
      # A pause is deliberate, and gaps and quarantined rows have rules of their own.
      - alert: OutboxStalled
        expr: >
          max by (job, table) (pgcrier_stalled > 0)
          unless max by (job, table) (pgcrier_paused > 0)
          unless max by (job, table) (pgcrier_capture_gap > 0)
          unless max by (job, table) (pgcrier_rows{state="quarantined"} > 0)
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.table }} is stalled; pgcrier status says why"}
      - alert: CaptureGap
        expr: max by (job, table) (pgcrier_capture_gap > 0)
        for: 1m
        labels: {severity: page}
        annotations: {summary: "Changes may be missing from {{ $labels.table }}; run pgcrier status, then pgcrier verify --repair"}
      - alert: OutboxQuarantine
        expr: max by (job, table) (pgcrier_rows{state="quarantined"} > 0)
        labels: {severity: ticket}
        annotations: {summary: "Rows of {{ $labels.table }} need a person; run pgcrier quarantine list"}
      - alert: BrokersAway
        expr: pgcrier_broker_up == 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} cannot reach Kafka or another sink; /readyz says which"}
      - alert: FeedStalled
        expr: max by (job, table) (pgcrier_feed_stalled > 0)
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.table }} takes nothing in; run pgcrier status"}
      - alert: InboxDeadMessages
        expr: max by (job, table) (pgcrier_inbox_messages{state="dead"} > 0)
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.table }} has dead messages; run pgcrier inbox list"}
