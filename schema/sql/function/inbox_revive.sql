CREATE OR REPLACE FUNCTION pgcrier.inbox_revive(inbox regclass, ids uuid[] DEFAULT NULL)
RETURNS SETOF uuid LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Gives dead messages a fresh set of attempts; without ids, all. Returns those that it found.
BEGIN
    PERFORM pgcrier.feed_guard(ARRAY[inbox]);
    RETURN QUERY EXECUTE pgcrier.inbox_expand(inbox, $sql$
        UPDATE {table} SET {state} = 'pending', {attempt} = 0, {scheduled_at} = now(), {updated_at} = now()
        WHERE {state} = 'dead' AND ($1 IS NULL OR {id} = ANY ($1)) RETURNING {id}$sql$) USING ids;
END $$;
