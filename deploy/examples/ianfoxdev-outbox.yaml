# Publishes the table of IanFoxDev/outbox, with CloudEvents headers.
outboxes:
  - table: outbox
    layout: custom
    topic: "{aggregate_type}.events"
    custom:
      pending: published_at IS NULL
      mark: published_at = now()
      event_id: event_id
      key: aggregate_id
      payload: payload
      headers: >-
        headers || jsonb_build_object(
          'ce_specversion', '1.0', 'ce_id', event_id, 'ce_source', source, 'ce_type', event_type,
          'ce_subject', aggregate_id, 'content-type', content_type,
          'ce_time', to_char(created_at, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'))
      created_at: created_at
      published_at: published_at
