-- Where each partition of source $1 stands.
SELECT topic, partition, next_offset, coalesce(anchor_offset, -1) AS anchor_offset, anchor_hash, anchor_time,
       partitions, marks[1] AS highest, marks[2] AS highest_time, marks[3] AS earlier, marks[4] AS earlier_time,
       marks[5] AS latest, marks[6] AS other_keys, up_to_date_time, tombstone_ms
FROM {offsets} WHERE source = $1::text AND next_offset >= 0
