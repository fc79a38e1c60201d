# Publishes one listener's rows of Spring Modulith's event publication registry, and completes them.
outboxes:
  - table: event_publication
    layout: custom
    headers: {__TypeId__: event_type}
    custom:
      # A uuid gives no order, so the migration adds the column pgcrier_position.
      id: id
      # It is null for the rows of other listeners, so verify, replay and retention leave them alone.
      pending: CASE WHEN listener_id = 'pgcrier' THEN completion_date IS NULL END
      # Before Spring Modulith 2 the table has no status; leave that out.
      mark: completion_date = now(), status = 'COMPLETED'
      created_at: publication_date
      published_at: completion_date
      # The name of the event's class, in which $ stands before a nested one.
      topic: replace(event_type, '$', '.')
      # Name the field that identifies your aggregate. Events without it have no order.
      key: serialized_event::json ->> 'aggregateId'
      payload: serialized_event
