CREATE OR REPLACE FUNCTION pgcrier.mirror_erase(mirror regclass, deleted regclass, ids text[])
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Applies tombstones that have no sequence. Each deletes its entity, and outdates the events before
    -- the row's own. That one must still count: if the topic is read again, the tombstone may be older.
BEGIN
    EXECUTE format($sql$
        WITH gone AS (DELETE FROM %s WHERE pgcrier_entity_id = ANY ($1) RETURNING pgcrier_entity_id, pgcrier_sequence)
        INSERT INTO %s AS d SELECT pgcrier_entity_id, pgcrier_sequence - 1 FROM gone
        ON CONFLICT (entity_id) DO UPDATE SET sequence = excluded.sequence WHERE d.sequence < excluded.sequence
    $sql$, mirror, deleted) USING ids;
END $$;
