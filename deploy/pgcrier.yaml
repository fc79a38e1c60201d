# pgcrier run --config pgcrier.yaml
# Every setting is in: pgcrier help settings

database_url: postgresql://app@db/shop
# database_password_file: /run/secrets/database-password
# listen_url: postgresql://app@db-direct/shop   # if database_url leads to a transaction pooler

brokers: kafka:9092
# kafka:                            # passed to librdkafka
#   security.protocol: SASL_SSL
#   sasl.mechanism: SCRAM-SHA-256
#   sasl.username: app
# kafka_password_file: /run/secrets/kafka-password

http: 127.0.0.1:9464                # /healthz, /readyz, /metrics and a status page
auto_migrate: true                  # false: a DBA runs what pgcrier migrate --dry-run prints

outboxes:
  - table: orders_outbox
    layout: entity                  # or events, debezium, custom
    sink: kafka                     # or webhook, nats, rabbitmq, stdout
    topic: orders                   # may hold {column}
    format: json                    # or cloudevents, raytree; debezium for a capture
    delivery: auto                  # exactly-once for a compacted topic, else at-least-once
    after_publish: keep             # or scrub, delete
    retention: 7d
    entity:
      type: Shop.Order
      state: {id: bigint, customer: text, total: "numeric(12,2)"}   # state_id, state_customer, ...
      # capture: orders             # instead of state: triggers on this table fill the outbox

# inboxes:
#   - {table: inbox, source: payments, topics: [payments]}
# mirrors:
#   - {table: reporting.orders, topic: orders}
