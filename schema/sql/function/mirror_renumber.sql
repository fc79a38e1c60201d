CREATE OR REPLACE FUNCTION pgcrier.mirror_renumber(mirror regclass, deleted regclass, renumbered regclass,
                                                   ids text[], sequences bigint[], times bigint[],
                                                   mark_sequences bigint[], mark_times bigint[])
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Makes way for events that are newer than a mark although their sequences are not above it, as
    -- happens when an outbox's ids start again. Unless such an event has been seen before, its entity's
    -- stored sequence falls below its own. Events of that entity up to the mark's time are then
    -- outdated, whatever their sequences. Times are in microseconds since 1970.
BEGIN
    EXECUTE format($sql$
        WITH fresh AS MATERIALIZED (
            SELECT * FROM (SELECT e.*, (SELECT r.latest FROM %3$s r WHERE r.entity_id = e.id) AS latest
                           FROM unnest($1, $2, $3, $4, $5) AS e(id, sequence, time, mark_sequence, mark_time)) e
            WHERE (time <= latest) IS NOT TRUE
        ), living AS (
            UPDATE %1$s m SET pgcrier_sequence = f.sequence - 1 FROM fresh f
            WHERE m.pgcrier_entity_id = f.id AND m.pgcrier_sequence BETWEEN f.sequence AND f.mark_sequence
            RETURNING f.id
        ), gone AS (
            UPDATE %2$s d SET sequence = f.sequence - 1 FROM fresh f
            WHERE d.entity_id = f.id AND d.sequence BETWEEN f.sequence AND f.mark_sequence RETURNING f.id)
        INSERT INTO %3$s AS r (entity_id, latest, outdated_through)
        SELECT id, time, CASE WHEN id IN (TABLE living UNION ALL TABLE gone) THEN greatest(mark_time, latest) END
        FROM fresh
        ON CONFLICT (entity_id) DO UPDATE
        SET latest = excluded.latest, outdated_through = greatest(r.outdated_through, excluded.outdated_through)
    $sql$, mirror, deleted, renumbered) USING ids, sequences, times, mark_sequences, mark_times;
END $$;
