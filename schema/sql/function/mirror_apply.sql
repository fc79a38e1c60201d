CREATE OR REPLACE FUNCTION pgcrier.mirror_apply(mirror regclass, deleted regclass, ids text[],
                                                sequences bigint[], states text[])
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Applies one event for each of the entities: its new state, or null for a delete. An event does
    -- nothing unless its sequence is above the last that was applied to its entity.
DECLARE
    names text;
    fresh text;
    updates text;
BEGIN
    SELECT string_agg(format(', %I', attname), ''), string_agg(format(', (e.whole).%I', attname), ''),
           string_agg(format(', %1$I = excluded.%1$I', attname), '') INTO names, fresh, updates
    FROM pg_attribute WHERE attrelid = mirror AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
      AND attname NOT IN ('pgcrier_entity_id', 'pgcrier_sequence');
    IF array_position(states, NULL) IS NOT NULL THEN
        EXECUTE format($sql$
            WITH gone AS (
                INSERT INTO %2$s AS d SELECT id, sequence FROM unnest($1, $2, $3) AS e(id, sequence, state)
                    WHERE state IS NULL
                ON CONFLICT (entity_id) DO UPDATE SET sequence = excluded.sequence WHERE d.sequence < excluded.sequence
                RETURNING *)
            DELETE FROM %1$s WHERE ctid = ANY (ARRAY(SELECT (
                SELECT m.ctid FROM %1$s m
                    WHERE m.pgcrier_entity_id = gone.entity_id AND m.pgcrier_sequence < gone.sequence) FROM gone))
        $sql$, mirror, deleted) USING ids, sequences, states;
    END IF;
    EXECUTE format($sql$
        INSERT INTO %1$s AS m (pgcrier_entity_id, pgcrier_sequence %3$s)
        SELECT e.id, e.sequence %4$s FROM (
            SELECT id, sequence, json_populate_record(NULL::%1$s, state::json) AS whole
            FROM unnest($1, $2, $3) AS e(id, sequence, state)
            WHERE CASE WHEN state IS NULL THEN false WHEN NOT EXISTS (TABLE %2$s) THEN true
                       ELSE coalesce(sequence > (SELECT d.sequence FROM %2$s d
                           WHERE d.entity_id = e.id), true) END OFFSET 0) e
        ON CONFLICT (pgcrier_entity_id) DO UPDATE SET pgcrier_sequence = excluded.pgcrier_sequence %5$s
        WHERE m.pgcrier_sequence < excluded.pgcrier_sequence
    $sql$, mirror, deleted, names, fresh, updates) USING ids, sequences, states;
END $$;
