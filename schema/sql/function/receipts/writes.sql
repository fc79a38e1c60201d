CREATE OR REPLACE FUNCTION pgcrier.writes(target regclass, OUT inserted bigint, OUT removed bigint)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The server's counts of the rows that were inserted into a table, and of those that were updated
    -- or deleted. They lag by up to ten seconds, and are null if the server keeps none.
BEGIN
    SELECT sum(pg_stat_get_tuples_inserted(t)), sum(pg_stat_get_tuples_updated(t) + pg_stat_get_tuples_deleted(t))
    INTO inserted, removed FROM unnest(pgcrier.tree(target)) t WHERE current_setting('track_counts')::boolean;
END $$;
