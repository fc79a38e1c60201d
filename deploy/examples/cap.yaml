# Publishes the table of DotNetCore.CAP, as its Kafka transport would.
outboxes:
  - table: cap.published
    layout: custom
    partitioner: crc32
    custom:
      # "Id" comes from the clock of whichever machine wrote the row, so it is not the order of commits.
      id: pgcrier_position
      # It is null for delayed messages, which are left to CAP's scheduler.
      pending: >-
        CASE WHEN strpos(split_part("Content", '"Value":', 1), '"cap-delaytime":') = 0
        THEN "StatusName" IN ('Scheduled', 'Failed') END
      # CAP deletes the row once it has expired.
      mark: >-
        "StatusName" = 'Succeeded', "ExpiresAt" = now() + interval '1 day'
      # CAP writes the application's local time. Name its zone here.
      created_at: >-
        "Added" AT TIME ZONE 'UTC'
      topic: '"Name"'
      key: >-
        coalesce(nullif("Content"::json #>> '{Headers,cap-kafka-key}', ''), "Id"::text)
      payload: >-
        nullif(("Content"::json -> 'Value')::text, 'null')
      headers: >-
        "Content"::json -> 'Headers'
