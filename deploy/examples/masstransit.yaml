# Publishes the bus outbox of MassTransit 8 for Entity Framework Core, and deletes what has been sent.
# Rows without an OutboxId belong to the consumer outbox, which MassTransit goes on sending itself.
outboxes:
  - table: '"OutboxMessage"'
    layout: custom
    after_publish: delete
    headers: {MessageId: '"MessageId"', Content-Type: '"ContentType"'}
    custom:
      id: '"SequenceNumber"'
      pending: CASE WHEN "OutboxId" IS NOT NULL THEN true END
      due_at: '"EnqueueTime"'
      event_id: '"MessageId"'
      created_at: '"SentTime"'
      # rabbitmq://host/Shop.Contracts:OrderPlaced?bind=true gives Shop.Contracts.OrderPlaced.
      topic: >-
        replace(substring("DestinationAddress" FROM '^(?:[a-z]+:)?(?:[^?]*/)?([^/?]+)'), ':', '.')
      key: '"CorrelationId"'
      payload: '"Body"'
      headers: '"Headers"'
