# The outbox that the examples write to, and the inbox that python-worker reads.
outboxes:
  - {table: outbox, layout: events, topic: orders}
inboxes:
  - {table: inbox, topics: [orders]}
