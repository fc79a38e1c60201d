CREATE OR REPLACE FUNCTION pgcrier.inbox_list_dead(inbox regclass)
RETURNS TABLE (id uuid, source text, idempotency_key text, aggregate_id text, attempt integer,
               died_at timestamptz, last_error text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The dead messages, oldest first.
BEGIN
    PERFORM pgcrier.vet(inbox, 'SELECT');
    RETURN QUERY EXECUTE pgcrier.inbox_expand(inbox, $sql$
        SELECT {id}, {source}::text, {idempotency_key}::text, {aggregate_id}::text, {attempt}, {updated_at},
            {last_error}
        FROM {table} WHERE {state} = 'dead' ORDER BY {sequence}$sql$);
END $$;
