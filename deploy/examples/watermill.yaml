# Publishes the table of Watermill's Forwarder, as its Kafka publisher would. Each row's payload is an
# envelope around the message. The rows are only read; add after_publish: delete to remove them.
outboxes:
  - table: watermill_forwarder_topic
    layout: custom
    progress: receipts
    custom:
      id: offset
      event_id: uuid
      created_at: created_at
      topic: payload ->> 'destination_topic'
      # Name the metadata that your GeneratePartitionKey reads. Messages without it have no order.
      key: payload -> 'metadata' ->> 'partition_key'
      payload: decode(payload ->> 'payload', 'base64')
      headers: >-
        coalesce(nullif((payload -> 'metadata')::jsonb, 'null'), '{}')
        || jsonb_build_object('_watermill_message_uuid', payload ->> 'uuid')
