# Publishes goharvest's table. A row is pending for as long as it exists.
outboxes:
  - table: outbox
    layout: custom
    partitioner: crc32
    custom:
      topic: kafka_topic
      key: kafka_key
      payload: kafka_value
      headers: json_object(kafka_header_keys, kafka_header_values)
      created_at: create_time
