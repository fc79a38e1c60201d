CREATE OR REPLACE FUNCTION pgcrier.capture_columns(spec jsonb, source regclass, OUT tracked text[],
                                                   OUT kept text[], OUT keeps_all boolean)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Today's names of the columns that a capture tracks (null for one that is gone), and of those
    -- that it publishes. A column is followed by its number through a rename, or else by its name.
DECLARE
    -- These functions see the present even from an old snapshot; a query of pg_attribute does not.
    names text[] := ARRAY(
        SELECT CASE WHEN has_column_privilege(source, n::int2, 'SELECT') IS NOT NULL THEN
            (pg_identify_object_as_address('pg_class'::regclass, source, n)).object_names[3] END
        FROM generate_series(1, 64 + coalesce((SELECT relnatts FROM pg_class WHERE oid = source), 1600)) n);
    -- A restore gives the table a new oid, and its columns new numbers.
    numbered boolean := source::oid = (spec ->> 'oid')::oid;
BEGIN
    tracked := ARRAY(
        SELECT coalesce(CASE WHEN numbered THEN names[(spec -> 'numbers' ->> name)::int] END,
                        names[array_position(names, name)])
        FROM jsonb_array_elements_text(spec -> 'tracked') name);
    kept := ARRAY(
        SELECT name FROM unnest(names) WITH ORDINALITY AS c(name, n)
        WHERE name IS NOT NULL AND NOT EXISTS (
            SELECT FROM jsonb_array_elements_text(spec -> 'exclude') secret
            WHERE secret = name OR numbered AND (spec -> 'numbers' ->> secret)::int = n));
    keeps_all := cardinality(kept) = cardinality(array_remove(names, NULL));
END $$;
