CREATE OR REPLACE FUNCTION pgcrier.feed_report(names text[], sources text[], kinds text[], exact_up_to bigint)
RETURNS TABLE (kind text, "table" text, source text, owner text, lag bigint, pending bigint, processing bigint,
               dead bigint, cause text, stalled_since timestamptz, stopped json)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- pgcrier.feed_status() with the stopped partitions: a row for each of the declared inboxes and
    -- mirrors in their order, even one whose table is missing. With null names, for all that are known.
    WITH declared AS (
        SELECT format('%I.%I', VARIADIC parse_ident(name)) AS shown, *
        FROM unnest($1, $2, $3) WITH ORDINALITY AS d(name, source, kind, place)
        UNION ALL
        SELECT target::text, NULL, source, mapping ->> 'kind', NULL FROM pgcrier.feed
        WHERE $1 IS NULL AND EXISTS (SELECT FROM pg_class WHERE oid = target)
        UNION ALL
        SELECT format('%I.%I', VARIADIC parse_ident(name)), name, source, kind, NULL FROM pgcrier.fault fault
        WHERE $1 IS NULL AND kind <> 'outbox' AND expires_at > now() AND NOT EXISTS (
            SELECT FROM pgcrier.feed f WHERE target::text = format('%I.%I', VARIADIC parse_ident(name))
            AND f.source = fault.source))
    SELECT d.kind, d.shown, nullif(d.source, ''), s.owner, s.lag, s.pending, s.processing, s.dead,
           CASE WHEN s.owner IS NOT NULL THEN s.cause ELSE coalesce(fault.cause, s.cause,
               'the table does not exist, or has not been migrated; run pgcrier migrate') END,
           CASE WHEN s.owner IS NOT NULL THEN s.stalled_since ELSE coalesce(fault.since, s.stalled_since, now()) END,
           (SELECT coalesce(json_agg(stop), '[]') FROM pgcrier.feed f, pgcrier.feed_stops(f.stops) stop
            WHERE f.target::text = d.shown AND f.source = d.source)
    FROM declared d
    LEFT JOIN pgcrier.feed_status($4) s ON s."table" = d.shown AND coalesce(s.source, '') = d.source
    LEFT JOIN pgcrier.fault_of(d.name, d.source) fault ON true
    ORDER BY d.place, d.shown, d.source
$$;
