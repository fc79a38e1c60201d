# Publishes one queue of Symfony Messenger's Doctrine transport, and deletes what has been sent.
outboxes:
  - table: messenger_messages
    layout: custom
    topic: messages
    after_publish: delete
    custom:
      # It is null for the other queues, such as default and failed, which are left to Symfony.
      pending: CASE WHEN queue_name = 'outbox' THEN true END
      due_at: available_at AT TIME ZONE 'UTC'
      created_at: created_at AT TIME ZONE 'UTC'
      # One key keeps the whole queue in order. To spread it, use a field: body::json ->> 'orderId'
      key: queue_name
      payload: body
      # PHP writes no headers as an empty list.
      headers: nullif(headers, '[]')
