# Publishes QueueBox's outbox table. Rows go in the order of sequence; scheduled_at is not heeded.
outboxes:
  - table: outbox
    layout: custom
    headers: {x-message-id: id}
    custom:
      id: sequence
      pending: state = 'pending'
      mark: state = 'sent', updated_at = now()
      event_id: id
      topic: topic
      key: key
      payload: payload
      headers: headers
      created_at: created_at
      # Only rows that were sent expire; dead ones stay.
      published_at: CASE WHEN state = 'sent' THEN updated_at END
