-- Whether row r of outbox $7 may be sent now: it is not waiting for its own next try, its topic is
-- not among $6, and no failure holds it up. The tests come in this order because the topic or the
-- lane of a failed row may be impossible to work out.
CASE WHEN CASE WHEN r.id <= (SELECT max(row_id) FROM pgcrier.failure WHERE outbox = $7::oid)
               THEN (SELECT f.delivered OR coalesce(f.next_try_at > now(), true) FROM pgcrier.failure f
                     WHERE f.outbox = $7::oid AND f.row_id = r.id) END THEN false
     WHEN cardinality($6::text[]) > 0 AND r.topic IN (SELECT unnest($6::text[])) THEN false
     WHEN (SELECT min(row_id) FROM pgcrier.failure WHERE outbox = $7::oid) IS NULL THEN true
     ELSE NOT EXISTS (SELECT FROM pgcrier.blockers($7::oid, r.lane, r.id, {holds})) END
