CREATE OR REPLACE FUNCTION pgcrier.blockers(target oid, row_lane bigint, id bigint, holds boolean)
RETURNS SETOF pgcrier.failure LANGUAGE sql STABLE AS $$
    -- The ordering rule, which is written nowhere else. A row waits behind the earlier rows of its
    -- lane that have failed, and if the outbox holds keys, behind those that are quarantined. A lane
    -- is a hash of topic and key; a row without a key has none.
    --
    -- It has no SET clause, so that it is inlined into each read. The casts keep the planner on the
    -- index of lanes.
    SELECT * FROM pgcrier.failure f
    WHERE f.lane OPERATOR(pg_catalog.=) row_lane AND f.row_id OPERATOR(pg_catalog.<) id
      AND f.outbox::pg_catalog.int8 OPERATOR(pg_catalog.=) target::pg_catalog.int8
      AND (holds OR f.next_try_at IS NOT NULL)
$$;
